//! The command line with which each of a toolchain's tools loads a plugin and takes its options.

use serde::Serialize;

use super::PRE_CODEGEN;
use crate::base::text::shell_line;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{Invocation, loadable};
use crate::llvm::toolchain::legacy::LAST_AT_LINK;
use crate::model::recipe::Driver;
use crate::model::trace::Plugin;

const LTO2_FILES: [&str; 4] = ["input.bc", "-r=input.bc,main,px", "-o", "output"];
const LTO2_REMARK: &str = "it needs one -r for each symbol";

#[derive(Serialize)]
pub struct Usage {
    pub tool: &'static str,
    /// Absent if this version of the tool loads no plugins.
    pub line: Option<String>,
    pub remarks: Vec<String>,
}

pub struct Lines<'a> {
    pub toolchain: &'a Toolchain,
    pub plugin: &'a Plugin,
    pub options: &'a [String],
    /// Pipeline text, for a plugin that no default pipeline runs.
    pub passes: Option<&'a str>,
}

impl Lines<'_> {
    pub fn all(&self) -> Vec<Usage> {
        let has_hook = self.plugin.extension_points.iter().any(|point| point == PRE_CODEGEN);
        [self.opt(), self.clang(), self.lld(), self.lto2()]
            .into_iter()
            .chain(has_hook.then(|| self.llc()))
            .collect()
    }

    /// For a legacy plugin. Of the versions that run one, only the oldest can in more tools than opt.
    pub fn legacy(&self) -> Vec<Usage> {
        let passes = format!("-{}", self.passes.unwrap_or("O2"));
        let opt =
            Invocation::new("opt").args(["-enable-new-pm=0".into(), self.flag("-load")]).args(self.options);
        let mut usages =
            vec![self.usage("opt", opt.args([&passes, "input.ll", "-S", "-o", "output.ll"]), None)];
        if self.toolchain.major <= LAST_AT_LINK && self.passes.is_none() {
            let clang = Invocation::new("clang")
                .args(["-O2".into(), "-flegacy-pass-manager".into(), self.flag("-fplugin")])
                .args(through_mllvm(self.options.iter().cloned()))
                .args(["-c", "input.c", "-o", "output.o"]);
            let lto2 = Invocation::new("llvm-lto2")
                .args(["run".into(), "-use-new-pm=0".into(), self.flag("-load")])
                .args(self.options)
                .args(LTO2_FILES);
            usages
                .extend([self.usage("clang", clang, None), self.usage("llvm-lto2", lto2, Some(LTO2_REMARK))]);
        }
        usages
    }

    fn opt(&self) -> Usage {
        let arguments = Invocation::new("opt")
            .args(self.early("-load").filter(|_| self.toolchain.major == 14))
            .arg(self.flag("-load-pass-plugin"))
            .args(self.options)
            .arg(format!("-passes={}", self.passes.unwrap_or("default<O2>")))
            .args(["input.ll", "-S", "-o", "output.ll"]);
        self.usage("opt", arguments, None)
    }

    fn clang(&self) -> Usage {
        let arguments = Invocation::new("clang")
            .args(["-O2".into(), self.flag("-fpass-plugin")])
            .args(self.early("-fplugin").filter(|_| self.toolchain.major < 22))
            .args(through_mllvm(self.options.iter().cloned()))
            .args(["-c", "input.c", "-o", "output.o"]);
        let remark =
            self.passes.map(|_| "clang takes no pipeline text, so it loads the plugin and runs none of it");
        self.usage("clang", arguments, remark)
    }

    fn lld(&self) -> Usage {
        if !self.toolchain.loads_plugins(Driver::Lld) {
            return Usage {
                tool: "lld",
                line: None,
                remarks: vec!["lld loads plugins from LLVM 15 on".into()],
            };
        }
        let arguments = Invocation::new("ld.lld")
            .arg(self.flag("--load-pass-plugin"))
            .args(through_mllvm(self.early("-load").into_iter().chain(self.options.iter().cloned())))
            .args(self.passes.map(|passes| format!("--lto-newpm-passes={passes}")))
            .args(["-shared", "input.bc", "-o", "output.so"]);
        self.usage(
            "lld",
            arguments,
            Some("through clang, write -Wl, before each: -fpass-plugin does not reach the linker"),
        )
    }

    fn lto2(&self) -> Usage {
        let arguments = Invocation::new("llvm-lto2")
            .arg("run")
            .args(self.early("-load"))
            .arg(self.flag("-load-pass-plugin"))
            .args(self.options)
            .args(self.passes.map(|passes| format!("-opt-pipeline={passes}")))
            .args(LTO2_FILES);
        self.usage("llvm-lto2", arguments, Some(LTO2_REMARK))
    }

    fn llc(&self) -> Usage {
        let arguments = Invocation::new("llc")
            .arg(self.flag("-load-pass-plugin"))
            .args(self.options)
            .args(["input.ll", "-o", "output.s"]);
        self.usage("llc", arguments, Some("it calls the pre-codegen hook, which opt does not"))
    }

    fn flag(&self, name: &str) -> String {
        format!("{name}={}", loadable(&self.plugin.path))
    }

    /// Most tools read their options before they load pass plugins, so a second flag must load it sooner.
    fn early(&self, name: &str) -> Option<String> {
        (!self.plugin.options.is_empty() || !self.options.is_empty()).then(|| self.flag(name))
    }

    fn usage(&self, tool: &'static str, mut command: Invocation, remark: Option<&str>) -> Usage {
        let mut remarks: Vec<String> = remark.into_iter().map(String::from).collect();
        match self.toolchain.tool(&command.arguments[0]) {
            Ok(program) => command.arguments[0] = program,
            Err(absence) => remarks.push(absence.to_string()),
        }
        Usage { tool, line: Some(shell_line(&command.arguments)), remarks }
    }
}

fn through_mllvm(options: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    options.flat_map(|option| ["-mllvm".into(), option])
}
