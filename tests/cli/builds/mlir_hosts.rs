//! The programs of Debian's that run MLIR's passes.

use itertools::Itertools;

use super::{Build, codes, has_sites, phases};
use crate::mlir::dumps;
use crate::support::{field, source_path};

fn with_examples() -> Build {
    let build = Build::new();
    build.shell(&format!("cp {0}/saxpy.f90 {0}/sum.mlir .", source_path("assets/examples"))).ok();
    build
}

#[test]
fn a_line_of_fortran_has_one_story_from_mlir_to_assembly() {
    let build = with_examples();
    let trace = build.trace("--locations --codegen", "flang -O2 -c saxpy.f90 -o out/saxpy.o");
    assert_eq!((phases(&trace), codes(&trace)), (vec!["mlir", "compile", "codegen"], vec![]));
    assert!(has_sites(&trace["runs"][1]));
    let story = build.passlens("why t.json saxpy.f90:5 --story").ok().stdout;
    let mut rest = story.split_once("Step by step").unwrap().1;
    for part in [
        "InlineElementalConversion",
        "from _QPsaxpy to saxpy_",
        "`llvm.load`",
        "instcombine",
        " machine instructions",
    ] {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("no {part} in its turn: {story}")).1;
    }
}

#[test]
fn each_step_of_flang_leaves_what_flang_dumps() {
    let build = with_examples();
    let command = "flang -O2 -c saxpy.f90 -o out/saxpy.o";
    build.trace("", command);
    let flags =
        "-mmlir -mlir-print-ir-after-all -mmlir -mlir-print-local-scope -mmlir -mlir-disable-threading";
    // Such an attribute is numbered for each printing.
    let alike =
        |text: &str| text.split("distinct[").map(|it| it.trim_start_matches(char::is_numeric)).join("");
    let expected = dumps(&alike(&build.shell(&format!("{command} {flags}")).ok().stderr));
    let steps = build.passlens("steps t.json --json").ok().json_lines();
    let steps = steps.iter().filter(|step| step["phase"] == "mlir");
    let after = |number: usize| build.passlens(&format!("show t.json --step {number} --after")).ok().stdout;
    let got = field(steps, "class")
        .into_iter()
        .zip(1..)
        .map(|(class, step)| (class.into(), alike(after(step).trim_end())));
    assert!(expected.len() > 40);
    assert_eq!(got.sorted().collect_vec(), expected);
}

#[test]
fn a_compilers_own_opt_is_recorded_as_mlir_opt_is() {
    let build = with_examples();
    let trace = build.trace("", "fir-opt sum.mlir --canonicalize -o out/sum.mlir");
    assert_eq!((phases(&trace), codes(&trace)), (vec!["mlir"], vec![]));
    assert!(build.passlens("extract t.json --step 1 -o m.mlir").ok().stdout.starts_with("fir-opt "));
    build.passlens("try t.json --step 1 -o u.json").refuses(&["only mlir-opt's steps"]);
}

/// A copy of the library belongs to no installation, so the headers are borrowed.
#[test]
fn borrowed_headers_pass_a_self_test_or_else_dumps_are_read() {
    let build = with_examples();
    build.shell("mkdir own && cp /usr/lib/llvm-22/lib/libMLIR.so.22* own/").ok();
    let own = build.sandbox.path("own").display().to_string();
    let build = build.with("LD_LIBRARY_PATH", &own);
    let command = "mlir-opt sum.mlir --lower-affine --convert-scf-to-cf -o out/sum.mlir";
    assert_eq!(codes(&build.trace("", command)), [""; 0]);
    let watched = build.passlens("show t.json --step 2").ok().stdout;
    assert!(watched.contains("Applied: ForLowering"), "{watched}");

    // Only the self-test parses a string.
    let symbol =
        "_ZN4mlir17parseSourceStringEN4llvm9StringRefEPNS_5BlockERKNS_12ParserConfigES1_PNS_12LocationAttrE";
    build.sandbox.write("misfit.c", format!("void {symbol}(void) {{ __builtin_trap(); }}"));
    build.shell("clang -shared misfit.c -o own/misfit.so").ok();
    let build = build.with("LD_PRELOAD", &format!("{own}/misfit.so"));
    let trace = build.trace("", command);
    assert_eq!(codes(&trace), ["recorded-from-dumps"]);
    assert!(trace["findings"].to_string().contains("failed its self-test"));
    let without_patterns = watched.lines().filter(|line| !line.starts_with("Applied")).join("\n");
    assert_eq!(build.passlens("show t.json --step 2").ok().stdout.trim_end(), without_patterns);
}

/// The preloaded library stands in for dlopen, which goes by its caller.
#[test]
fn a_program_finds_its_libraries_as_it_does_unwatched() {
    let build = Build::new();
    let opener = "#include <dlfcn.h>\nint main(void) { return !dlopen(\"libb.so\", RTLD_NOW) || !dlopen(\"$ORIGIN/near/libb.so\", RTLD_NOW); }";
    build.sandbox.write("opener.c", opener);
    build.shell("mkdir near && clang -shared b.c -o near/libb.so && clang opener.c -Wl,-rpath,'$ORIGIN/near' -o opener").ok();
    build.sandbox.write("build.sh", "./opener && clang -O2 -c b.c -o out/b.o");
    build.trace("", "sh build.sh");
}
