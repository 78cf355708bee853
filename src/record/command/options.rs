//! The LLVM options that a failed command's hosts rejected, and the plugins that define them.

use anyhow::Result;
use itertools::Itertools;

use super::amend::Amended;
use super::assemble::TraceBuilder;
use super::host::HostCommand;
use super::probing::Probed;
use crate::analysis::diagnose::command::options;
use crate::base::job::Cancelled;
use crate::base::scratch::Scratch;
use crate::base::text::{self, closest, option_name};
use crate::llvm::plugin::check::Checker;
use crate::llvm::plugin::library::{EntryPoint, Library};
use crate::llvm::probe::event::Role;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;
use crate::record::plugin_report;

const REJECTION: &str = "Unknown command line argument '";

/// A pass plugin that the command names.
struct Candidate<'a> {
    name: &'a str,
    /// The hosts that are given it as a pass plugin, or else those that open it.
    hosts: Vec<&'a HostCommand>,
    options: Vec<String>,
    has_points: bool,
}

/// One option that a plugin defines, or nearly.
struct Rejection<'a> {
    host: &'a HostCommand,
    option: &'a str,
    /// With the plugin's spelling.
    meant: String,
    plugin: &'a Candidate<'a>,
    /// The host that is to get it.
    taker: &'a HostCommand,
}

impl TraceBuilder<'_> {
    pub(super) fn review_options(&self, trace: &mut Trace) -> Result<()> {
        let mut rejected = Vec::new();
        for Probed { host, listener, .. } in self.probed().filter(|probed| probed.host.has_llvm_options()) {
            if listener.runs.is_empty() {
                rejected.extend(self.rejected_by(host)?.into_iter().map(|option| (host, option)));
            }
        }
        if rejected.is_empty() {
            return Ok(());
        }
        let candidates = self.candidates(&rejected, trace)?;
        let (texts, others): (Vec<_>, Vec<_>) = rejected.iter().partition(|(_, option)| {
            option_name(option) == "passes" && candidates.iter().all(|one| !one.defines("passes"))
        });
        let matched: Vec<Rejection> =
            others.iter().filter_map(|(host, option)| Rejection::of(host, option, &candidates)).collect();

        // One command line mends all of them.
        let mut amended = Amended::new(self.plan);
        for Rejection { host, option, meant, plugin, taker } in &matched {
            if option != meant || host.tool != taker.tool {
                amended.remove_llvm_option(host, option);
                amended.add_llvm_option(taker, meant);
            }
            amended.load_early(taker, plugin.name);
        }
        for (host, option) in &texts {
            amended.remove_llvm_option(host, option);
            amended.add_pipeline(host, pipeline_text(option));
        }
        for group in matched.chunk_by(|one, other| one.is_like(other)) {
            self.note(trace, group[0].plugin.name, Some(finding(group, &amended)));
        }
        for (host, option) in texts {
            self.note_pipeline_text(host, option, &candidates, &amended, trace);
        }
        Ok(())
    }

    /// Asks the host again, since its messages may have gone to a terminal. It reads its options in
    /// order, and `--version` ends it before it opens any file.
    fn rejected_by(&self, host: &HostCommand) -> Result<Vec<String>> {
        let flavor = host.tool.flavor.filter(|_| !host.words.has("flavor")).map(|flavor| ["-flavor", flavor]);
        let scratch = Scratch::new()?;
        let asking = Invocation::new(host.program.to_string_lossy())
            .args(flavor.into_iter().flatten())
            .args(host.words.iter().take_while(|word| *word != "--"))
            .args(host.tool.llvm_option_flag)
            .arg("--version")
            .in_folder(&self.plan.command.directory);
        let asking = asking.within_limits(&scratch.file("arguments"))?;
        let messages = asking.run(self.recipe.timeout(), self.job)?.whole_messages()?;
        let quoted = |line: &str| Some(line.split_once(REJECTION)?.1.rsplit_once("'.  Try: ")?.0.to_owned());
        Ok(messages.lines().filter_map(quoted).unique().collect_vec())
    }

    fn candidates(&self, rejected: &[(&HostCommand, String)], trace: &Trace) -> Result<Vec<Candidate<'_>>> {
        let mut candidates: Vec<Candidate> = Vec::new();
        let given = self
            .probed()
            .flat_map(|probed| probed.host.plugins().into_iter().map(move |name| (probed, name)));
        let opened = self
            .probed()
            .flat_map(|probed| probed.host.opened_libraries().into_iter().map(move |name| (probed, name)));
        // A command that only links still names the compiler's plugins.
        let unused = self
            .probed()
            .flat_map(|probed| self.plan.compiler_plugins().into_iter().map(move |name| (probed, name)));
        for (probed, name) in given.chain(opened).chain(unused) {
            let path = self.path_of(name);
            let is_plugin =
                Library::read(&path).is_ok_and(|library| library.entry_point == EntryPoint::Exported);
            if !is_plugin
                || self.is_faulty(name, trace)
                || candidates.iter().any(|one| self.is_one_file(one.name, name))
            {
                continue;
            }
            // A plugin may insist on its options.
            let all = Recipe {
                mllvm: rejected.iter().map(|(_, option)| option.clone()).collect(),
                ..Recipe::default()
            };
            let plugins = vec![path];
            let mllvm = Checker::new(&all, true, self.job).known_options(&plugins, &probed.toolchain)?;
            let mllvm = mllvm.into_iter().filter(|option| option_name(option) != "passes").collect();
            let register = |mllvm| {
                let recipe = Recipe { plugins: plugins.clone(), mllvm, ..Recipe::default() };
                plugin_report::register(&probed.toolchain, &recipe, self.job)
            };
            let registry = match register(Vec::new()).or_else(|_| register(mllvm)) {
                Err(error) if error.is::<Cancelled>() => return Err(error),
                Err(_) => continue,
                Ok((registry, _)) => registry,
            };
            let Some(own) = registry.registrants.into_iter().find(|one| one.role == Role::Plugin) else {
                continue;
            };
            let has_it =
                |host: &&HostCommand| host.plugins().iter().any(|other| self.is_one_file(other, name));
            let mut hosts: Vec<&HostCommand> =
                self.probed().map(|probed| &probed.host).filter(has_it).collect();
            if hosts.is_empty() {
                hosts.push(&probed.host);
            }
            let options = own.options.into_iter().map(|(name, _)| name).collect();
            candidates.push(Candidate { name, hosts, options, has_points: !own.extension_points.is_empty() });
        }
        Ok(candidates)
    }

    /// Whether an error already says why it does not load.
    fn is_faulty(&self, name: &str, trace: &Trace) -> bool {
        let is_it = |finding: &&Finding| matches!(finding.place, Some(Place::Plugin(at)) if self.is_one_file(&trace.plugins[at].path.to_string_lossy(), name));
        trace.findings.iter().filter(is_it).any(|finding| finding.severity == Severity::Error)
    }

    fn note_pipeline_text(
        &self,
        host: &HostCommand,
        option: &str,
        all: &[Candidate],
        amended: &Amended,
        trace: &mut Trace,
    ) {
        let own: Vec<&Candidate> =
            all.iter().filter(|one| one.hosts.iter().any(|own| own.tool == host.tool)).collect();
        let finding = match host.tool.pipeline_options.first() {
            Some(spelling) => options::passes_in_linker(host.tool.name, option, spelling, &amended.line()),
            None => {
                let idle: Vec<&str> = own.iter().filter(|one| !one.has_points).map(|one| one.name).collect();
                // clang itself runs a plugin that has extension points.
                let toolchain = self.compile().map(|probed| &probed.toolchain);
                let toolchain = toolchain.filter(|_| own.is_empty() || !idle.is_empty());
                let by_opt = toolchain
                    .and_then(|toolchain| amended.through_opt(host, pipeline_text(option), toolchain));
                options::passes_in_clang(
                    option,
                    &idle,
                    by_opt.is_some(),
                    &by_opt.unwrap_or_else(|| amended.line()),
                )
            }
        };
        match own.first() {
            Some(plugin) => self.note(trace, plugin.name, Some(finding)),
            None => trace.findings.push(finding),
        }
    }
}

impl Candidate<'_> {
    fn defines(&self, name: &str) -> bool {
        self.options.iter().any(|own| own == name)
    }
}

impl<'a> Rejection<'a> {
    fn of(host: &'a HostCommand, option: &'a str, candidates: &'a [Candidate<'a>]) -> Option<Self> {
        let name = option_name(option);
        let all = || candidates.iter().flat_map(|one| &one.options).map(String::as_str);
        let meant = closest(name, all()).filter(|near| strsim::damerau_levenshtein(name, near) <= 2)?;
        let plugin = candidates.iter().find(|one| one.defines(meant))?;
        let taker = plugin.hosts.iter().find(|own| own.tool == host.tool).or(plugin.hosts.first())?;
        Some(Self { host, option, meant: option.replacen(name, meant, 1), plugin, taker })
    }

    fn is_like(&self, other: &Self) -> bool {
        let are_exact = [self, other].iter().all(|one| one.option == one.meant);
        are_exact && self.host.tool == other.host.tool && self.plugin.name == other.plugin.name
    }
}

fn finding(group: &[Rejection], amended: &Amended) -> Finding {
    let Rejection { host, option, meant, plugin, taker } = &group[0];
    let (all, line): (Vec<&str>, _) = (group.iter().map(|one| one.option).collect(), amended.line());
    if option != meant {
        options::misspelt(host.tool.name, option, plugin.name, &format!("-{}", option_name(meant)), &line)
    } else if host.tool != taker.tool {
        options::for_other_host(host.tool.name, &all, plugin.name, taker.tool.name, &line)
    } else {
        let added = text::shell_line(&amended.early_load(host, plugin.name));
        options::loaded_late(host.tool.name, &all, plugin.name, &added, &line)
    }
}

fn pipeline_text(option: &str) -> &str {
    option.split_once('=').map_or("", |(_, text)| text)
}
