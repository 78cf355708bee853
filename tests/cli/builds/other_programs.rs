//! The programs of a build that have nothing to do with LLVM run as they do unwatched.

use super::{Build, codes, phases};
use crate::support::target_folder;

const COMPILE: &str = "clang -O2 -c b.c -o out/b.o";
/// Starts its first argument in each way that libc has.
const STARTER: &str = "#define _GNU_SOURCE\n#include <spawn.h>\n#include <sys/wait.h>\n#include <unistd.h>\n\
    int main(int count, char **w) {\n  pid_t id;\n  int status, failed = 0;\n\
    for (int way = 0; way < 8; way++) {\n\
      if (way == 0) posix_spawn(&id, w[1], 0, 0, w + 1, environ);\n\
      else if (way == 1) posix_spawnp(&id, w[1], 0, 0, w + 1, environ);\n\
      else if (!(id = vfork())) _exit(way == 2 ? execv(w[1], w + 1) : way == 3 ? execvp(w[1], w + 1)\n\
        : way == 4 ? execve(w[1], w + 1, environ) : way == 5 ? execl(w[1], w[1], w[2], NULL)\n\
        : way == 6 ? execlp(w[1], w[1], w[2], NULL) : execle(w[1], w[1], \"x\", NULL, environ));\n\
      failed |= waitpid(id, &status, 0) < 0 || status;\n  }\n  return failed;\n}\n";

/// The script must print and write the same with passlens, which must still see a compile after it.
#[track_caller]
fn assert_undisturbed(build: &Build, script: &str) {
    build.sandbox.write("build.sh", format!("{script}\n{COMPILE}"));
    assert_eq!(phases(&build.trace("", "sh -e build.sh")), ["compile"]);
}

#[test]
fn programs_of_musl_and_of_no_libc_run() {
    let build = Build::new();
    build.sandbox.write("starter.c", STARTER);
    build.sandbox.write("bare.c", "void _start(void) { __builtin_trap(); }\n");
    build.shell("musl-gcc starter.c -o starter && cc -nostdlib -pie bare.c -o bare").ok();
    assert_undisturbed(&build, "./starter /bin/echo said\nLD_BIND_NOW=1 ./bare || echo $?");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_program_gets_no_warning_however_it_is_started() {
    let build = Build::new();
    build.sandbox.write("starter.c", STARTER);
    build.sandbox.write("small.c", "void _start(void) { __asm__(\"int $0x80\" : : \"a\"(1), \"b\"(0)); }\n");
    build.shell("cc starter.c -o starter && cc -m32 -nostdlib -pie small.c -o small").ok();
    assert_undisturbed(
        &build,
        "./small\n./starter ./small\nPATH=$PATH:. env small\nLD_PRELOAD=$LD_PRELOAD: ./small",
    );
}

#[test]
fn ldd_and_the_sanitizers_options_show_nothing_of_passlens() {
    let build = Build::new();
    build.sandbox.write("own.c", "const char *__asan_default_options(void) { return \"detect_leaks=0\"; }\n");
    build.shell("gcc -fsanitize=address a.c b.c own.c -o shared && gcc -fsanitize=address -static-libasan a.c b.c -o static").ok();
    assert_undisturbed(&build, "ldd /bin/sh | cut -d'(' -f1\necho ${ASAN_OPTIONS-unset}\n./shared\n./static");
}

#[test]
fn a_low_limit_on_open_files_is_enough() {
    let build = Build::new();
    let passlens = env!("CARGO_BIN_EXE_passlens");
    build.shell(&format!("ulimit -n 64 && {passlens} record -o t.json -- sh -c '{COMPILE}'")).ok();
    assert_eq!(phases(&build.read("t.json")), ["compile"]);
}

#[test]
#[ignore = "./dev test-llvms installs it"]
fn a_program_of_an_old_glibc_from_conda_runs_and_starts_others() {
    let build = Build::new();
    build.sandbox.write("starter.c", STARTER);
    let script = format!(
        "root=$(echo {}/llvm/others/*/sysroot); L=$root/lib64 U=$root/usr/lib64\n\
         cc -nostdlib $U/Scrt1.o $U/crti.o starter.c $L/libc.so.6 $U/libc_nonshared.a $U/crtn.o \
         -Wl,-dynamic-linker,$(echo $L/ld-linux*),-rpath,$L -o starter",
        target_folder().display()
    );
    build.shell(&script).ok();
    assert_undisturbed(&build, "./starter /bin/echo said");
}

#[test]
#[ignore = "./dev test-llvms installs it"]
fn a_compile_behind_sccache_from_conda_is_recorded_though_its_server_has_it() {
    let build = Build::new();
    let [cache, socket] = ["cache", "socket"].map(|name| build.sandbox.path(name).display().to_string());
    let build = build
        .with("SCCACHE_DIR", &cache)
        .with("SCCACHE_SERVER_UDS", &socket)
        .with("SCCACHE_IDLE_TIMEOUT", "60");
    let sccache = format!("{}/llvm/others/bin/sccache", target_folder().display());
    build.shell(&format!("mkdir bin && ln -s {sccache} bin/clang")).ok();
    build.sandbox.write("Makefile", format!("all:\n\t{sccache} {COMPILE}\n"));
    build.sandbox.write("linked.sh", format!("PATH=$PWD/bin:$PATH {COMPILE}"));
    for command in [&format!("{sccache} {COMPILE}"), "make -s", "sh linked.sh"] {
        let trace = build.trace("", command);
        assert_eq!((phases(&trace), codes(&trace)), (vec!["compile"], vec![]), "{command}");
    }
    build.shell("cargo new -q --vcs none --lib p && echo '[workspace]' >>p/Cargo.toml").ok();
    let build = build.with("RUSTC_WRAPPER", &sccache);
    build.passlens("cargo -o traces --release --manifest-path p/Cargo.toml").ok();
    build.run(&[&sccache, "--stop-server"]).ok();
    build.sandbox.write("stops.sh", format!("{sccache} {COMPILE} && {sccache} --stop-server"));
    build.passlens("record -o stops.passlens -- sh stops.sh").ok();
    assert_eq!(build.traces().len(), 1);
}
