//! The probe forks its host, whatever the host's other threads are doing.

use super::{Build, codes};

/// Holds the loader's lock most of the time. glibc does not release that in a fork.
const HOLDER: &str = "#define _GNU_SOURCE\n#include <link.h>\n#include <pthread.h>\n#include <unistd.h>\n\
    static int linger(struct dl_phdr_info *file, size_t size, void *data) { usleep(1500); return 1; }\n\
    static void *hold(void *data) { for (;;) dl_iterate_phdr(linger, 0), usleep(700); }\n\
    __attribute__((constructor)) static void start(void) { pthread_t thread; pthread_create(&thread, 0, hold, 0); }\n";

#[test]
fn a_lock_that_another_thread_holds_costs_neither_the_shape_nor_the_assembly() {
    let build = Build::new();
    build.sandbox.write("holder.c", HOLDER);
    build.shell("cc -shared -fPIC holder.c -o holder.so").ok();
    build.sandbox.write(
        "build.sh",
        "for n in 1 2 3 4 5 6; do LD_PRELOAD=$LD_PRELOAD:./holder.so clang -O2 -c b.c -o out/$n.o; done",
    );
    let trace = build.trace("--codegen", "sh -e build.sh");
    assert_eq!(codes(&trace), [""; 0], "{}", trace["findings"]);
    assert_eq!(trace.to_string().matches("\"twice:").count(), 6);
}
