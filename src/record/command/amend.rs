//! The user's command with the changes that a finding proposes.

use std::path::Path;

use super::host::HostCommand;
use super::plan::Plan;
use super::words::Words;
use crate::base::text::shell_line;
use crate::llvm::toolchain::Toolchain;

pub struct Amended<'a> {
    plan: &'a Plan,
    /// What is added before the user's arguments.
    first: Vec<Vec<String>>,
    /// The user's arguments. Response files are read only if one of them has to change.
    own: Vec<String>,
    last: Vec<String>,
}

impl<'a> Amended<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, first: Vec::new(), own: plan.command.arguments[1..].to_vec(), last: Vec::new() }
    }

    pub fn line(&self) -> String {
        shell_line(&self.arguments())
    }

    /// The arguments with which `host` opens a library before it reads its LLVM options.
    pub fn early_load(&self, host: &HostCommand, library: &str) -> Vec<String> {
        let load = format!("-load={library}");
        match host.tool.llvm_option_flag {
            _ if host.is_compiler() => self.handed(host, &["-load", library]),
            None => vec![load],
            // lld reads these before any -mllvm.
            Some(_) if host.words.suffix(&["plugin-opt=-"]).is_some() => {
                self.handed(host, &[&format!("--plugin-opt={load}")])
            }
            Some(flag) => self.handed(host, &[flag, &load]),
        }
    }

    /// Also makes it a pass plugin of the host.
    pub fn load_early(&mut self, host: &HostCommand, library: &str) {
        self.put_first(self.early_load(host, library));
        self.add_plugin(host, library);
    }

    pub fn add_plugin(&mut self, host: &HostCommand, library: &str) {
        let option = format!("{}{library}", host.tool.plugin_option);
        if !host.plugins().contains(&library) {
            self.put_first(if host.is_compiler() { vec![option] } else { self.handed(host, &[&option]) });
        }
    }

    /// Writes `./library` wherever an option loads it.
    pub fn add_folder(&mut self, host: &HostCommand, library: &str) {
        self.spell_out(host);
        let loads = |option: &str| option.ends_with("-load") || option.ends_with("plugin");
        let mut follows_option = false;
        for word in self.own.iter_mut().filter(|word| !["-Xclang", "-Xlinker"].contains(&word.as_str())) {
            let start = word.strip_suffix(library).filter(|start| match start.strip_suffix('=') {
                Some(option) => loads(option),
                None => start.is_empty() && follows_option,
            });
            follows_option = loads(word);
            if let Some(start) = start {
                *word = format!("{start}./{library}");
            }
        }
    }

    pub fn add_llvm_option(&mut self, host: &HostCommand, option: &str) {
        self.last.extend(match host.tool.llvm_option_flag {
            // The driver takes this flag itself.
            Some(flag) if host.is_compiler() => vec![flag.into(), option.into()],
            Some(flag) => self.handed(host, &[flag, option]),
            None => vec![option.into()],
        });
    }

    /// clang takes none.
    pub fn add_pipeline(&mut self, host: &HostCommand, text: &str) {
        if let Some(option) = host.tool.pipeline_options.first() {
            self.last.extend(self.handed(host, &[&format!("{option}={text}")]));
        }
    }

    pub fn remove_llvm_option(&mut self, host: &HostCommand, option: &str) {
        self.spell_out(host);
        let through_driver = self.plan.has_driver && host.driver().is_some();
        let joined =
            ["-mllvm=", "--mllvm=", "-plugin-opt=", "--plugin-opt="].map(|start| format!("{start}{option}"));
        let mut forms: Vec<Vec<&str>> = match host.tool.llvm_option_flag {
            Some(_) => {
                let apart =
                    ["-mllvm", "--mllvm", "-plugin-opt", "--plugin-opt"].map(|flag| vec![flag, option]);
                apart.into_iter().chain(joined.iter().map(|word| vec![word.as_str()])).collect()
            }
            None => vec![vec![option]],
        };
        let through = host.tool.driver_flag;
        let handed = forms.iter().map(|form| form.iter().flat_map(|word| [through, word]).collect());
        let handed: Vec<Vec<&str>> = handed.collect();
        forms = if through_driver { handed } else { [handed, forms].concat() };
        for form in forms {
            while let Some(at) = self.own.windows(form.len()).position(|words| words == form) {
                self.own.drain(at..at + form.len());
            }
        }
    }

    /// Three commands, of which the second runs pipeline text on what clang's optimiser leaves.
    pub fn through_opt(&self, host: &HostCommand, text: &str, toolchain: &Toolchain) -> Option<String> {
        let source = host
            .input()
            .filter(|name| self.plan.has_driver && self.plan.compiles.len() == 1 && *name != "-")?;
        let all = Words(self.arguments()).without("o");
        let module = format!("./{}.passes.bc", Path::new(source).file_stem()?.to_string_lossy());
        let with = |words: &[String], more: &[&str]| {
            shell_line(
                &words.iter().cloned().chain(more.iter().map(|word| word.to_string())).collect::<Vec<_>>(),
            )
        };
        // With other inputs, the first command would write several files.
        let is_input = |word: &&str| {
            *word != source && self.plan.link.as_ref().is_some_and(|link| is_linked(link, word))
        };
        let alone: Vec<String> = all.iter().filter(|word| !is_input(word)).map(String::from).collect();
        let compile = with(&alone, &["-Qunused-arguments", "-c", "-emit-llvm", "-o", &module]);

        let mut opt = vec![toolchain.tool("opt").ok()?];
        let flags: &[&str] =
            if toolchain.major == 14 { &["-load", "-load-pass-plugin"] } else { &["-load-pass-plugin"] };
        opt.extend(
            host.plugins().iter().flat_map(|name| flags.iter().map(move |flag| format!("{flag}={name}"))),
        );
        let options = Words(all.iter().filter(|word| *word != "-Xclang").map(String::from).collect());
        opt.extend(options.values("mllvm").into_iter().map(String::from));
        let optimise = with(&opt, &[&format!("-passes={text}"), &module, "-o", &module]);

        let mut rest = all.without("x").0;
        *rest.iter_mut().find(|word| *word == source)? = module.clone();
        let output = self.plan.output().or(self.plan.words.value("o"))?;
        let finish = with(&rest, &["-Qunused-arguments", "-Xclang", "-disable-llvm-passes", "-o", output]);
        Some([compile, optimise, finish].join(" && "))
    }

    fn put_first(&mut self, words: Vec<String>) {
        if !self.first.contains(&words) {
            self.first.push(words);
        }
    }

    /// Makes each of the host's arguments a word of the command.
    fn spell_out(&mut self, host: &HostCommand) {
        if let Ok(words) = Words::expand(&self.own, &self.plan.command.directory) {
            self.own = words.0;
        }
        if self.plan.has_driver && host.driver().is_some() {
            self.own = self.own.drain(..).flat_map(spelled_apart).collect();
        }
    }

    fn arguments(&self) -> Vec<String> {
        let leading = match self.own.first().map(String::as_str) {
            Some("-flavor") => 2,
            Some("-cc1") => 1,
            Some("run") if !self.plan.has_driver => 1,
            _ => 0,
        };
        let (leading, own) = self.own.split_at(leading.min(self.own.len()));
        let (own, files) = own.split_at(own.iter().position(|word| word == "--").unwrap_or(own.len()));
        [&self.plan.command.arguments[..1], leading, &self.first.concat(), own, &self.last, files].concat()
    }

    /// `words` as the command's program passes them on to `host`.
    fn handed(&self, host: &HostCommand, words: &[&str]) -> Vec<String> {
        if !self.plan.has_driver {
            words.iter().map(|word| word.to_string()).collect()
        } else if host.driver().is_some() && !words.iter().any(|word| word.contains(',')) {
            vec![format!("-Wl,{}", words.join(","))]
        } else {
            words.iter().flat_map(|word| [host.tool.driver_flag.into(), word.to_string()]).collect()
        }
    }
}

/// Whether the driver hands this word on as one of the linker's files.
fn is_linked(link: &HostCommand, word: &str) -> bool {
    [".o", ".a", ".so", ".bc"].iter().any(|end| word.ends_with(end))
        && !word.starts_with('-')
        && link.words.iter().any(|own| own == word)
}

/// `-Wl,a,b` as `-Xlinker a -Xlinker b`.
fn spelled_apart(word: String) -> Vec<String> {
    match word.strip_prefix("-Wl,") {
        Some(list) => list.split(',').flat_map(|one| ["-Xlinker".into(), one.into()]).collect(),
        None => vec![word],
    }
}
