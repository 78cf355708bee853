//! A toolchain as a plugin meets it: the libraries, symbols and interface that its opt offers.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::PathBuf;

use super::library::{Library, Provider};
use super::symbols::{self, PassModel};
use crate::llvm::toolchain::Toolchain;

pub struct OptInterface<'a> {
    pub toolchain: &'a Toolchain,
    pub opt: Provider,
    /// LLVM's shared libraries. There are none if opt is linked statically.
    pub libraries: Vec<PathBuf>,
    exports: OnceCell<HashSet<String>>,
}

impl<'a> OptInterface<'a> {
    pub fn new(toolchain: &'a Toolchain) -> Self {
        // An opt that is a script offers nothing to read, and only trials tell anything.
        let opt = Provider::read(&toolchain.prefix.join("bin/opt")).unwrap_or_default();
        let find = |name: &String| {
            let places = ["lib", "lib64"].map(|folder| toolchain.prefix.join(folder).join(name));
            places.into_iter().find(|path| path.is_file()).unwrap_or_else(|| name.into())
        };
        let libraries = opt.needed.iter().filter(|name| name.starts_with("libLLVM")).map(find).collect();
        Self { toolchain, opt, libraries, exports: OnceCell::new() }
    }

    pub fn exports(&self) -> &HashSet<String> {
        self.exports.get_or_init(|| {
            let opt = self.toolchain.prefix.join("bin/opt");
            self.libraries.iter().chain([&opt]).flat_map(|path| Provider::exports(path)).flatten().collect()
        })
    }

    /// The symbols of LLVM that the library needs and this toolchain does not have.
    pub fn lacks(&self, library: &Library) -> Vec<String> {
        let lacks = |symbol: &&String| !self.exports().is_empty() && !self.exports().contains(*symbol);
        library.imports.iter().filter(|symbol| symbols::is_llvm(symbol)).filter(lacks).cloned().collect()
    }

    pub fn pass_model(&self) -> Option<PassModel> {
        PassModel::among(self.exports().iter().map(String::as_str))
    }

    pub fn api_version(&self) -> Option<u32> {
        ["Plugins", "Passes"].into_iter().find_map(|folder| {
            let header = self.toolchain.prefix.join("include/llvm").join(folder).join("PassPlugin.h");
            let text = std::fs::read_to_string(header).ok()?;
            text.lines()
                .find_map(|line| line.strip_prefix("#define LLVM_PLUGIN_API_VERSION")?.trim().parse().ok())
        })
    }
}
