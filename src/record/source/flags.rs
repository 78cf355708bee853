//! Which of the user's flags for clang a recording cannot heed.

use std::path::Path;

use crate::analysis::diagnose::input::{self, Obstacle};
use crate::llvm::toolchain::invocation::suits_lto;
use crate::model::finding::Finding;
use crate::model::recipe::Recipe;
use crate::record::command::Words;

/// The starts of the flags that clang's optimiser reads, and that leave no equal in the front end's IR.
const FOR_OPTIMISER: &[&str] = &[
    "--coverage",
    "-coverage",
    "-fauto-profile",
    "-fcs-profile-generate",
    "-fdebug-pass-manager",
    "-fexperimental-sanitize-metadata",
    "-flegacy-pass-manager",
    "-floop-interchange",
    "-fmemory-profile",
    "-fmerge-functions",
    "-fno-loop-interchange",
    "-fno-slp-vectorize",
    "-fno-tree-slp-vectorize",
    "-fno-tree-vectorize",
    "-fno-unroll-loops",
    "-fno-vectorize",
    "-foptimization-record-",
    "-fpass-plugin=",
    "-fprofile-arcs",
    "-fprofile-generate",
    "-fprofile-instr-generate",
    "-fprofile-sample-use",
    "-fprofile-use",
    "-fpseudo-probe-for-profiling",
    "-fsanitize-coverage=",
    "-fsave-optimization-record",
    "-fslp-vectorize",
    "-ftest-coverage",
    "-ftree-slp-vectorize",
    "-ftree-vectorize",
    "-funroll-loops",
    "-fveclib=",
    "-fvectorize",
    "-mllvm=",
    "-Rpass",
];
/// The sanitizers that need a pass. The front end writes the others' checks itself.
const SANITIZER_PASSES: &[&str] = &[
    "address",
    "alloc-token",
    "bounds",
    "dataflow",
    "fuzzer",
    "fuzzer-no-link",
    "hwaddress",
    "kcfi",
    "kernel-address",
    "kernel-hwaddress",
    "kernel-memory",
    "local-bounds",
    "memory",
    "numerical",
    "realtime",
    "thread",
    "type",
];
/// The starts of the flags that only clang's back end reads, and not llc.
const FOR_BACK_END: &[&str] = &[
    "-faddrsig",
    "-fbasic-block-",
    "-fdata-sections",
    "-femulated-tls",
    "-ffp-contract=",
    "-ffunction-sections",
    "-fglobal-isel",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-fsplit-machine-functions",
    "-fstack-size-section",
    "-fstack-usage",
    "-gsplit-dwarf",
    "-gz",
    "-Wa,",
];

/// The starts of the flags that only steer the driver, the preprocessor, the parser or their messages.
const FOR_PARSER: &[&str] = &[
    "-c",
    "-D",
    "-U",
    "-I",
    "-i",
    "-M",
    "-O",
    "-o",
    "-Q",
    "-W",
    "-w",
    "-x",
    "-std=",
    "-stdlib=",
    "-nostd",
    "-pedantic",
    "-pipe",
    "-pthread",
    "-save-temps",
    "--sysroot",
    "-fcolor-",
    "-fdiagnostics-",
    "-ferror-limit",
];

/// Each flag with its values.
pub fn grouped(recipe: &Recipe) -> Vec<Vec<String>> {
    let mut flags: Vec<Vec<String>> = Vec::new();
    for word in expanded(recipe).0 {
        let hands_on = |flag: &[String]| matches!(flag, [only] if only.starts_with("-X") || only == "-mllvm");
        match flags.last_mut() {
            Some(flag) if hands_on(flag) || !word.starts_with('-') => flag.push(word),
            _ => flags.push(vec![word]),
        }
    }
    flags
}

/// Whether no list here tells what becomes of it without clang's own optimiser and back end.
pub fn is_doubtful(flag: &[String], recipe: &Recipe) -> bool {
    let word = flag.iter().find(|word| *word != "-Xclang").map_or("", String::as_str);
    let is_listed =
        [FOR_PARSER, FOR_OPTIMISER, FOR_BACK_END].iter().any(|starts| starts_with_any(word, starts));
    !is_listed && word != "-mllvm" && !needs_sanitizer_pass(word) && suits_lto(word, !recipe.lto.is_empty())
}

fn needs_sanitizer_pass(word: &str) -> bool {
    let sanitizers = word.strip_prefix("-fsanitize=").unwrap_or_default();
    sanitizers.split(',').any(|name| SANITIZER_PASSES.contains(&name))
}

/// The flags that opt, in clang's place, knows nothing of.
pub fn lost_in_opt(recipe: &Recipe, obstacle: &Obstacle) -> Option<Finding> {
    let words = expanded(recipe);
    let mut lost = Vec::new();
    let mut rest = words.iter().filter(|word| *word != "-Xclang");
    while let Some(word) = rest.next() {
        if word == "-mllvm" {
            lost.push(format!("-mllvm {}", rest.next().unwrap_or_default()));
        } else if starts_with_any(word, FOR_OPTIMISER) || needs_sanitizer_pass(word) {
            lost.push(word.into());
        }
    }
    let level = words.iter().rfind(|word| word.starts_with("-O"));
    lost.extend(level.filter(|word| word[1..] != *recipe.effective_level().name()).map(String::from));
    (!lost.is_empty()).then(|| input::flags_miss_opt(&lost, obstacle))
}

/// The flags that llc, in clang's place, knows nothing of.
pub fn lost_in_llc(recipe: &Recipe) -> Option<Finding> {
    let mut lost = expanded(recipe).0;
    lost.retain(|word| starts_with_any(word, FOR_BACK_END));
    (!lost.is_empty()).then(|| input::flags_miss_llc(&lost))
}

/// The flags that clang was never given.
pub fn unused(recipe: &Recipe, has_source: bool) -> Option<Finding> {
    if !has_source {
        return (!recipe.cflags.is_empty()).then(|| input::flags_without_source(&recipe.cflags));
    }
    let has_lto = !recipe.lto.is_empty();
    let mut lost = recipe.cflags.clone();
    lost.retain(|flag| !suits_lto(flag, has_lto));
    (!lost.is_empty()).then(|| input::flags_against_lto(&lost, has_lto))
}

pub fn flags_without_plugins(recipe: &Recipe) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for word in expanded(recipe).0 {
        if word.starts_with("-fpass-plugin=") {
            kept.pop_if(|before| before == "-Xclang");
        } else {
            kept.push(word);
        }
    }
    kept
}

/// clang has the last word on a response file that cannot be read.
fn expanded(recipe: &Recipe) -> Words {
    Words::expand(&recipe.cflags, Path::new(".")).unwrap_or_else(|_| Words(recipe.cflags.clone()))
}

fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}
