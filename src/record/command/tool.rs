//! What each kind of host is, and how its command line spells things. A new host starts here.

use crate::model::recipe::{Driver, Level};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It reads source code.
    Compiler,
    /// It runs pipeline text on IR.
    Optimiser,
    Linker(Driver),
    Rustc,
    /// passlens reads none of its arguments.
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Tool {
    pub name: &'static str,
    pub role: Role,
    /// What makes clang's driver hand it the next word.
    pub driver_flag: &'static str,
    /// What its long options start with.
    pub dashes: &'static str,
    /// The option that loads a pass plugin, up to its value.
    pub plugin_option: &'static str,
    /// Why no argument can load the probe.
    pub takes_no_flag_because: Option<&'static str>,
    /// The options that take pipeline text, the usual one first.
    pub pipeline_options: &'static [&'static str],
    /// What stands before the level, as `O` does in `-O2`.
    pub level_prefixes: &'static [&'static str],
    pub default_level: Level,
    /// What hands the next word to LLVM's option parser. Without one, that parser reads all its arguments.
    pub llvm_option_flag: Option<&'static str>,
    /// Whether it ends when `-load` cannot open a library. The others go on without it.
    pub needs_every_library: bool,
    /// What it has to be told first when it is run by the name of its file.
    pub flavor: Option<&'static str>,
    /// What makes it print LLVM's dumps, one module after the other.
    pub dump_options: Option<&'static [&'static str]>,
    /// Whether it always ends in a way that tells the preloaded library its status.
    pub tells_status: bool,
    pub reads_native_files: bool,
}

/// `clang -cc1`.
pub const CLANG: Tool = Tool {
    name: "clang",
    role: Role::Compiler,
    driver_flag: "-Xclang",
    plugin_option: "-fpass-plugin=",
    pipeline_options: &[],
    llvm_option_flag: Some("-mllvm"),
    needs_every_library: true,
    dump_options: Some(&["-mllvm", "-print-changed"]),
    ..OPT
};

pub const OPT: Tool = Tool {
    name: "opt",
    role: Role::Optimiser,
    driver_flag: "",
    dashes: "-",
    plugin_option: "-load-pass-plugin=",
    takes_no_flag_because: None,
    pipeline_options: &["-passes", "-p"],
    level_prefixes: &["O"],
    default_level: Level::O0,
    llvm_option_flag: None,
    needs_every_library: false,
    flavor: None,
    dump_options: Some(&["-print-changed"]),
    tells_status: true,
    reads_native_files: false,
};

pub const LLVM_LTO2: Tool = Tool {
    name: "llvm-lto2",
    role: Role::Linker(Driver::LlvmLto2),
    pipeline_options: &["-opt-pipeline"],
    default_level: Level::O2,
    dump_options: Some(&["-print-changed", "-thinlto-threads=1"]),
    ..OPT
};

pub const LLD: Tool = Tool {
    name: "lld",
    role: Role::Linker(Driver::Lld),
    takes_no_flag_because: None,
    pipeline_options: &["--lto-newpm-passes"],
    llvm_option_flag: Some("-mllvm"),
    flavor: Some("gnu"),
    dump_options: Some(&["-mllvm=-print-changed", "--thinlto-jobs=1"]),
    tells_status: true,
    ..OTHER_LINKER
};

/// GNU ld, gold or mold.
pub const OTHER_LINKER: Tool = Tool {
    name: "the linker",
    role: Role::Linker(Driver::Gold),
    driver_flag: "-Xlinker",
    dashes: "--",
    plugin_option: "--load-pass-plugin=",
    takes_no_flag_because: Some("this linker runs LLVMgold, which loads no plugins"),
    pipeline_options: &[],
    level_prefixes: &["lto-O", "plugin-opt=O"],
    default_level: Level::O2,
    llvm_option_flag: Some("-plugin-opt"),
    needs_every_library: false,
    flavor: None,
    dump_options: Some(&["-plugin-opt=-print-changed", "-plugin-opt=jobs=1"]),
    tells_status: false,
    reads_native_files: true,
};

pub const RUSTC: Tool = Tool {
    name: "rustc",
    role: Role::Rustc,
    dump_options: Some(&["-Cllvm-args=-print-changed"]),
    tells_status: true,
    ..OTHER
};

pub const LLC: Tool =
    Tool { name: "llc", dump_options: Some(&["-print-after-all"]), tells_status: true, ..OTHER };

pub const FLANG: Tool =
    Tool { name: "flang", plugin_option: CLANG.plugin_option, dump_options: CLANG.dump_options, ..OTHER };

/// Or a compiler's own, such as triton-opt.
pub const MLIR_OPT: Tool = Tool {
    name: "mlir-opt",
    pipeline_options: &["--pass-pipeline"],
    dump_options: Some(&[
        "--mlir-print-ir-before-all",
        "--mlir-print-ir-after-all",
        "--mlir-print-debuginfo",
        "--mlir-disable-threading",
    ]),
    tells_status: true,
    ..OTHER
};

/// `zig cc`.
pub const ZIG: Tool = Tool { name: "zig", dump_options: CLANG.dump_options, ..OTHER };

/// Any other program that builds a pipeline.
pub const OTHER: Tool = Tool {
    name: "",
    role: Role::Other,
    pipeline_options: &[],
    llvm_option_flag: Some("-mllvm"),
    dump_options: None,
    tells_status: false,
    ..OPT
};
