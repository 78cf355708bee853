//! Every pair of some variants of each machine, judged by passlens and linked by lld and by GNU ld.

mod wide;

use serde_json::Value;

use super::report;
use crate::support::{Outcome, Sandbox, field, list};

/// What a link's messages say of other things than the ABI.
const OTHER_WARNINGS: [&str; 4] = ["executable stack", "NOTE:", "entry", "RWX"];

struct Grid {
    sandbox: Sandbox,
    triple: &'static str,
    /// GNU ld, with its emulation.
    gnu: &'static [&'static str],
}

impl Grid {
    fn new(triple: &'static str, gnu: &'static [&'static str]) -> Self {
        Self { sandbox: Sandbox::new(), triple, gnu }
    }

    /// A variant is clang's flags. `shared` after them makes a library, and `data` a source without functions.
    /// `blob` is a file that GNU ld wraps, and a variant that starts with a dot is assembly.
    fn build(&self, name: &str, variant: &str) -> String {
        let (source, object, library) = (format!("{name}.c"), format!("{name}.o"), format!("{name}.so"));
        self.sandbox.write(&source, format!("int {name}(int n) {{ return n - 3; }}"));
        if variant.ends_with("data") {
            self.sandbox.write(&source, format!("int {name} = 3;"));
        }
        if variant.starts_with('.') {
            super::assemble(&self.sandbox, &format!("{}\n{variant}\nnop", self.triple), &object);
            return object;
        }
        if variant == "blob" {
            self.gnu(&["-r", "-b", "binary", &source, "-o", &object]).ok();
            return object;
        }
        let usual = ["-target", self.triple, "-O1", "-fno-unwind-tables", "-c", &source, "-o", &object];
        let flags = variant.split_whitespace().filter(|word| !["shared", "data"].contains(word));
        self.sandbox.llvm("22", "clang", &usual.into_iter().chain(flags).collect::<Vec<_>>()).ok();
        if !variant.ends_with("shared") {
            return object;
        }
        self.sandbox.llvm("22", "ld.lld", &["-shared", &object, "-o", &library]).ok();
        library
    }

    fn gnu(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.sandbox.command(self.gnu[0]).args(&self.gnu[1..]).args(arguments))
    }

    /// Checks the verdict on these files against both linkers, and returns the report.
    fn compare(&self, files: &[&str], context: &str) -> Value {
        let arguments = [files, &["-e0", "-o", "out"]].concat();
        let lld = self.sandbox.llvm("22", "ld.lld", &[&arguments[..], &["--threads=1"]].concat());
        let ours = report(&self.sandbox, &[files]);
        let (link, findings) = (&ours["links"][0], list(&ours["findings"]));
        for (key, name, outcome) in [("lld", "lld", lld), ("gnu-ld", "GNU ld", self.gnu(&arguments))] {
            let is_of_abi = |line: &str| OTHER_WARNINGS.iter().all(|words| !line.contains(words));
            let real = match outcome.status {
                Some(0) if outcome.stderr.lines().any(is_of_abi) => "warns",
                Some(0) => "links",
                _ => "refuses",
            };
            let context = format!("{name} on {context}\n{}\n{link}\n{:#}", outcome.stderr, ours["findings"]);
            let is_excused = link["verdict"] == "unchecked" && real != "refuses";
            assert!(link["linkers"][key] == real || is_excused, "{context}");
            if real == "refuses" {
                let phrases = [format!("{name} refuses that"), "lld and GNU ld refuse that".into()];
                let names_it = |it: &Value| {
                    let message = it["message"].as_str().unwrap();
                    match it["code"].as_str().unwrap() {
                        "abi-unsupported" => message.contains(&format!("which {name} ")),
                        _ => {
                            it["severity"] == "error" && phrases.iter().any(|phrase| message.contains(phrase))
                        }
                    }
                };
                assert!(findings.iter().any(names_it), "{context}");
            }
        }
        // An error needs a linker that refuses, or two sides that call functions differently.
        for finding in findings.iter().filter(|it| it["severity"] == "error") {
            let message = finding["message"].as_str().unwrap();
            let reasons = ["refuse", "pass arguments differently", "floats in"];
            assert!(reasons.iter().any(|reason| message.contains(reason)), "{context}: {message}");
        }
        ours
    }

    fn build_all(&self, variants: &[&str]) -> Vec<String> {
        variants
            .iter()
            .enumerate()
            .map(|(index, variant)| self.build(&format!("v{index}"), variant))
            .collect()
    }

    /// Links each pair, in an order that alternates. Returns the verdicts that occur.
    fn check(&self, variants: &[&str]) -> Vec<String> {
        let files = self.build_all(variants);
        let mut verdicts = Vec::new();
        for (a, b) in (0..files.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
            let (a, b) = if (a + b) % 2 == 0 { (a, b) } else { (b, a) };
            let ours =
                self.compare(&[&files[a], &files[b]], &format!("{:?} with {:?}", variants[a], variants[b]));
            verdicts.push(ours["links"][0]["verdict"].as_str().unwrap().to_owned());
        }
        verdicts.sort();
        verdicts.dedup();
        verdicts
    }

    /// Two objects of one variant outvote one of another, and the flags of the fixes make it fit.
    fn check_fix(&self, usual: &str, odd: &str, expected: &str) {
        let files =
            [("a", usual), ("b", usual), ("odd", odd)].map(|(name, variant)| self.build(name, variant));
        let files = files.each_ref().map(String::as_str);
        let before = self.compare(&files, odd);
        let flags = |fix: &'_ str| {
            let rest = fix.strip_prefix("Build odd.o with ").expect(fix);
            rest.split(". ").next().unwrap().trim_end_matches('.').to_owned()
        };
        let fixes: Vec<String> = field(list(&before["findings"]), "fix").into_iter().map(flags).collect();
        assert!(fixes.iter().any(|fix| fix == expected), "{fixes:?}");
        self.build("odd", &format!("{odd} {}", fixes.join(" ")));
        assert_eq!(self.compare(&files, expected)["links"][0]["verdict"], "compatible", "{fixes:?}");
    }
}

#[test]
fn riscv_verdicts_are_the_linkers() {
    let grid = Grid::new("riscv32", &["riscv64-linux-gnu-ld", "-melf32lriscv"]);
    #[rustfmt::skip]
    let verdicts = grid.check(&[
        "-march=rv32imc -mabi=ilp32", "-march=rv32ifd -mabi=ilp32", "-march=rv32ifc -mabi=ilp32",
        "-march=rv32gc -mabi=ilp32d", "-march=rv32em -mabi=ilp32e", "-march=rv32im -mabi=ilp32e",
        "-march=rv32i_zfinx -mabi=ilp32", "-march=rv32i_zcmt -mabi=ilp32", "-march=rv32i_zclsd -mabi=ilp32",
        "-march=rv32i_xwchc -mabi=ilp32", "-march=rv32if -mabi=ilp32f shared", "blob",
    ]);
    assert_eq!(verdicts, ["compatible", "incompatible"]);
    grid.check_fix("-march=rv32gc -mabi=ilp32d", "-march=rv32gc -mabi=ilp32", "-mabi=ilp32d");
    grid.check_fix(
        "-march=rv32if -mabi=ilp32f",
        "-march=rv32i -mabi=ilp32",
        "-mabi=ilp32f -march=rv32if_zicsr",
    );
    grid.check_fix("-march=rv32ifd -mabi=ilp32", "-march=rv32i_zcmp -mabi=ilp32", "-march=rv32ifd_zicsr");
}

#[test]
fn a_third_object_can_make_or_end_a_clash() {
    let refusals = |grid: &Grid, variants: [&str; 3]| {
        let files = [0, 1, 2].map(|index| grid.build(&format!("v{index}"), variants[index]));
        let ours = grid.compare(&files.each_ref().map(String::as_str), &variants.join(", "));
        ["lld", "gnu-ld"].map(|linker| ours["links"][0]["linkers"][linker] == "refuses")
    };
    let riscv = Grid::new("riscv64", &["riscv64-linux-gnu-ld"]);
    let [float, zfinx, plain] = ["if", "i_zfinx", "i"].map(|isa| format!("-mabi=lp64 -march=rv64{isa}"));
    assert_eq!(refusals(&riscv, [&float, &zfinx, &plain]), [true, true]);
    assert_eq!(refusals(&riscv, [&plain, &float, &zfinx]), [true, false]);
    let mips = Grid::new("mips-linux-gnu", &["mips-linux-gnu-ld"]);
    let [three, narrow, wide] = ["3", "32", "64"].map(|isa| format!("-mabi=32 -march=mips{isa}"));
    assert_eq!(refusals(&mips, [&wide, &three, &narrow]), [false, false]);
    assert_eq!(refusals(&mips, [&three, &narrow, &wide]), [true, true]);
    // A shared library reconciles nothing.
    let arm = Grid::new("armv7a-none-eabi", &["arm-linux-gnueabihf-ld"]);
    assert_eq!(refusals(&arm, ["shared", "-march=armv4", "-march=armv8-m.main"]), [false, true]);
}

#[test]
fn gnu_ld_minds_data_that_comes_first() {
    let grid = Grid::new("armv7a-none-eabi", &["arm-linux-gnueabihf-ld"]);
    let [blob, code] = [("logo", "blob"), ("code", "")].map(|(name, variant)| grid.build(name, variant));
    let refused = grid.compare(&[&blob, &code], "data first");
    super::only(&refused, "abi-mismatch", &["GNU ld refuses that", "logo.o only because it comes first"]);
    assert!(refused["findings"][0]["fix"].as_str().unwrap().contains("name logo.o last"));
    assert_eq!(grid.compare(&[&code, &blob], "data last")["links"][0]["verdict"], "compatible");
}

#[test]
fn what_one_linker_lacks_is_named() {
    let riscv = Grid::new("riscv64", &["riscv64-linux-gnu-ld"]);
    let [a, b] = ["a", "b"].map(|name| riscv.build(name, "-march=rv64e -mabi=lp64e"));
    super::only(&riscv.compare(&[&a, &b], "RV64E"), "abi-unsupported", &["a.o and b.o", "GNU ld"]);
    let arm = Grid::new("armebv7", &["arm-linux-gnueabihf-ld", "-EB"]);
    super::assemble(&arm.sandbox, "armebv7 = 0x5800000", "be8.o");
    super::only(&arm.compare(&["be8.o", "be8.o"], "BE8"), "abi-unsupported", &["BE8", "GNU ld"]);
}

#[test]
fn arm_verdicts_are_the_linkers() {
    let grid = Grid::new("armv7a-none-eabi", &["arm-linux-gnueabihf-ld"]);
    #[rustfmt::skip]
    let verdicts = grid.check(&[
        "", "-mfloat-abi=hard", "-fshort-enums", "-fshort-wchar", "-frwpi", "-march=armv4", "-march=armv6-m",
        "-march=armv7-m", "-march=armv8-m.base", "-march=armv8-r", "-mfloat-abi=hard shared", "blob",
    ]);
    assert_eq!(verdicts, ["compatible", "doubtful", "incompatible"]);
    grid.check_fix("-mfloat-abi=hard", "-mfloat-abi=softfp", "-mfloat-abi=hard");
    grid.check_fix("", "-fshort-enums -fshort-wchar", "-fno-short-enums");
    grid.check_fix("-march=armv8-m.base", "-march=armv7-a", "-march=armv8-m.base");
}

#[test]
fn aarch64_verdicts_are_the_linkers() {
    let grid = Grid::new("aarch64-linux-pauthtest", &["aarch64-linux-gnu-ld"]);
    #[rustfmt::skip]
    let verdicts = grid.check(&[
        "", "-fno-ptrauth-auth-traps", "-fptrauth-elf-got", "-fno-ptrauth-calls shared", "-target aarch64-linux",
        "-target aarch64-linux -mbranch-protection=standard", "-target aarch64_be-linux", "blob",
    ]);
    assert_eq!(verdicts, ["compatible", "doubtful", "incompatible", "unchecked"]);
    grid.check_fix("", "-fno-ptrauth-returns -fptrauth-elf-got", "-fptrauth-returns -fno-ptrauth-elf-got");
}

#[test]
fn mips_verdicts_are_the_linkers() {
    let grid = Grid::new("mips-linux-gnu", &["mips-linux-gnu-ld"]);
    #[rustfmt::skip]
    let verdicts = grid.check(&[
        "", "-mfp32", "-mfp64", "-msoft-float", "-mnan=2008", "-march=mips32r6", "-mmicromips", "-mips16",
        "-mno-abicalls -fno-pic", "-msoft-float shared", "blob",
    ]);
    assert_eq!(verdicts, ["compatible", "doubtful", "incompatible"]);
    grid.check_fix("-mnan=2008", "", "-mnan=2008");
    grid.check_fix("-msoft-float", "", "-msoft-float");
}
