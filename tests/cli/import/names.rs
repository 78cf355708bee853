//! A banner prints a function's name as it is, so a name may look like any other part of it.

use serde_json::json;

use super::{opt_log, steps_of};
use crate::support::{LLVMS, Sandbox};

const NAMES: [&str; 12] = [
    "read (twice)",
    "map(f) on lists",
    "runs on",
    "(first, second)",
    "[module]",
    "loop %body in function main",
    "stars *** within",
    "error: no input",
    "note: x.rs:1:2 inline (missed): no",
    "back\\\\41slash",
    "two\nlines",
    "größe",
];

#[test]
fn any_name_is_read_as_it_is() {
    let sandbox = Sandbox::new();
    let define = |name: &&str| {
        let escaped: String = name.bytes().map(|byte| format!("\\{byte:02X}")).collect();
        format!("define i8 @\"{escaped}\"(i8 %x) {{\n  %y = mul i8 %x, 1\n  ret i8 %y\n}}\n")
    };
    sandbox.write("m.ll", NAMES.iter().map(define).collect::<String>());
    let steps_on = |name: &&str| {
        [json!(["DCEPass", [name], "unchanged"]), json!(["InstSimplifyPass", [name], "changed"])]
    };
    let expected: Vec<_> = NAMES.iter().flat_map(steps_on).collect();
    for llvm in LLVMS {
        for options in [&["-print-changed"][..], &["-print-before-all", "-print-after-all"]] {
            let log =
                opt_log(&sandbox, llvm, &[&["m.ll", "-passes=function(dce,instsimplify)"], options].concat());
            let steps = steps_of(&sandbox, log);
            let steps = steps.iter().filter(|step| step["class"] != "VerifierPass");
            let found: Vec<_> =
                steps.map(|step| json!([step["class"], step["functions"], step["outcome"]])).collect();
            assert_eq!(found, expected, "LLVM {llvm} {options:?}");
        }
    }
}
