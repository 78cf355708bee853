//! The LLVMs of this machine, as the window offers them.

use crate::llvm::toolchain::{Lack, Toolchain};

pub struct Installed {
    pub toolchain: Toolchain,
    pub lacks: Vec<Lack>,
}

impl Installed {
    /// How a recipe names one of `all`. A major version names its first installation only.
    pub fn choice(all: &[Self], index: usize) -> String {
        let toolchain = &all[index].toolchain;
        let is_first = all[..index].iter().all(|other| other.toolchain.major != toolchain.major);
        if is_first { toolchain.major.to_string() } else { toolchain.prefix.display().to_string() }
    }
}

/// The LLVMs of this machine, newest first, and what to install if there are none.
pub struct Toolchains {
    pub installed: Vec<Installed>,
    pub advice: String,
}
