//! What an object was made from: the evidence for why its header is as it is.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provenance {
    /// The program that wrote the object: `llc`, `clang`, or an LTO driver.
    pub tool: String,
    /// The modules whose code it holds, as they were before any pass. None for the empty combined
    /// module of a ThinLTO link; all of the link's if it failed before it wrote this object.
    pub modules: Vec<ModuleFacts>,
    /// The options of that program that bear on the target: `-target-abi=ilp32f`, `-mattr=+f`.
    pub options: Vec<String>,
}

/// What a module says of its target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModuleFacts {
    /// The input's file name.
    pub name: String,
    pub triple: String,
    pub data_layout: String,
    /// The module flags that are a number, a string, or a list of strings, which commas then join.
    pub flags: BTreeMap<String, String>,
    /// Each different pair of CPU and features among the function definitions.
    pub functions: Vec<FunctionTarget>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FunctionTarget {
    /// The first function that has these attributes.
    pub function: String,
    pub cpu: String,
    pub features: String,
}

impl Provenance {
    /// `arguments` is the program's command line, in which any option may be wrapped for a linker.
    pub fn new(tool: &str, modules: Vec<ModuleFacts>, arguments: &[String]) -> Self {
        const OPTIONS: [&str; 9] =
            ["target-abi", "mabi", "mattr", "mcpu", "march", "float-abi", "mfloat-abi", "mfpu", "mmcu"];
        // clang's driver hands these on as two arguments.
        let words: Vec<&str> =
            arguments.iter().map(String::as_str).filter(|word| *word != "-Xclang").collect();
        let option = |(index, word): (usize, &&str)| {
            let bare = word.trim_start_matches('-');
            let bare = ["plugin-opt=", "mllvm="]
                .iter()
                .find_map(|wrapper| bare.strip_prefix(wrapper))
                .unwrap_or(bare);
            let bare = bare.trim_start_matches('-');
            let (name, value) = bare.split_once('=').or_else(|| Some((bare, *words.get(index + 1)?)))?;
            let name = match name {
                "target-cpu" => "mcpu",
                "target-feature" => "mattr",
                name => name,
            };
            (word.starts_with('-') && OPTIONS.contains(&name)).then(|| format!("-{name}={value}"))
        };
        Self { tool: tool.into(), modules, options: words.iter().enumerate().filter_map(option).collect() }
    }

    /// The values of `-NAME=`, in order.
    pub fn options_named(&self, name: &str) -> impl Iterator<Item = &str> {
        self.options
            .iter()
            .filter_map(move |option| option.strip_prefix('-')?.strip_prefix(name)?.strip_prefix('='))
    }

    /// The last one counts.
    pub fn option(&self, name: &'static str) -> Option<&str> {
        self.options_named(name).last()
    }

    /// This module flag's value in each module that has it.
    pub fn flags(&self, name: &'static str) -> impl Iterator<Item = &str> {
        self.modules.iter().filter_map(move |module| module.flags.get(name).map(String::as_str))
    }
}
