//! What every report has: versions, commands, findings, the pipeline and the largest functions.

use anyhow::Result;
use itertools::Itertools;

use super::{Block, Request};
use crate::analysis::functions::{Build, Detail, Function, Row, read, rows};
use crate::analysis::graph::export::{Format, export, summary};
use crate::base::job::Job;
use crate::base::table::{Column, Table};
use crate::base::text::{list, list_some, shell_line};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::trace::Trace;
use crate::project::{Project, Runs};

const COMMANDS: usize = 50;
const FINDINGS: usize = 50;
const FUNCTIONS: usize = 20;

pub struct Overview {
    pub build: Build,
    /// Tools and plugins, each with its version.
    versions: Vec<[String; 2]>,
    /// Each with the name of its trace in a folder.
    commands: Vec<(Option<String>, String)>,
    /// Each with the names of the folder's traces that have it.
    findings: Vec<(Finding, Vec<String>)>,
}

impl Overview {
    pub fn read(request: &Request, job: &Job) -> Result<Self> {
        let (run, findings) = match &request.runs {
            Runs::Trace(trace) => {
                let step = request.step.map(|number| trace.numbered_step(number)).transpose()?;
                (
                    step.map_or(0, |step| step.run_index),
                    trace.findings.iter().map(|it| (it.clone(), Vec::new())).collect(),
                )
            }
            Runs::Folder(folder) => {
                let Project { traces, findings, .. } = Project::read(folder, job)?;
                let names = |indices: Vec<usize>| {
                    indices.iter().map(|&at| traces[at].file.display().to_string()).collect()
                };
                (0, findings.into_iter().map(|group| (group.finding, names(group.traces))).collect())
            }
        };
        let facts = |trace: &Trace, name: Option<&str>| {
            let commands =
                commands(trace).into_iter().map(|line| (name.map(String::from), line)).collect_vec();
            Ok((versions(trace), commands, read(trace, run, name, Detail::Table, job)?))
        };
        let answers = request.runs.ask_outcomes(job, facts)?;
        let (versions, commands, readings): (Vec<_>, Vec<_>, Vec<_>) = answers.all.into_iter().multiunzip();
        Ok(Self {
            build: Build::new(readings, answers.not_covered),
            versions: versions.into_iter().flatten().unique().collect(),
            commands: commands.into_iter().flatten().collect(),
            findings,
        })
    }

    pub fn subject(&self, chosen: Option<&Function>) -> String {
        let units = match chosen {
            Some(function) => vec![function.first().module.unit()],
            None => self.build.modules.iter().map(|module| module.unit()).unique().collect_vec(),
        };
        if units.is_empty() { "a trace".into() } else { list_some(&units, 3) }
    }

    /// With a chosen function, only its traces and its row count. The pipeline is that of its module, else of the first.
    pub fn blocks(&self, request: &Request, chosen: Option<&Function>, job: &Job) -> Result<Vec<Block>> {
        let concerns = |trace: Option<&str>| {
            chosen.is_none_or(|function| {
                function.stages.iter().any(|stage| stage.module.trace.as_deref() == trace)
            })
        };
        let commands = self
            .commands
            .iter()
            .filter(|(trace, _)| concerns(trace.as_deref()))
            .map(|(_, line)| line)
            .collect_vec();
        let findings = self
            .findings
            .iter()
            .filter(|(_, traces)| traces.is_empty() || traces.iter().any(|it| concerns(Some(it))));
        let findings = findings.map(|(finding, _)| finding.without_quoted_source()).collect_vec();
        let own = ["passlens".into(), env!("CARGO_PKG_VERSION").into()];
        let versions = self.versions.iter().chain([&own]).map(|pair| pair.to_vec());
        let mut blocks = vec![
            Block::Heading("Versions and commands".into()),
            Block::Table(Table::new(["Tool", "Version"].map(Column::text), versions)),
        ];
        blocks.extend(
            (!commands.is_empty()).then(|| Block::code("sh", commands.iter().take(COMMANDS).join("\n"))),
        );
        blocks.extend(Block::rest(commands.len(), COMMANDS, "commands"));
        blocks.push(Block::Heading("Findings".into()));
        for finding in findings.iter().take(FINDINGS) {
            let Finding { severity, code, message, fix, evidence, .. } = finding;
            blocks.push(Block::Paragraph(format!("{}[{code}]: {message} Fix: {fix}", severity.name())));
            // A build can print anything, such as its environment.
            let is_shown = !evidence.is_empty() && *code != Code::CommandFailed;
            blocks.extend(is_shown.then(|| Block::code("", evidence.join("\n"))));
        }
        blocks.extend(findings.is_empty().then(|| Block::Paragraph("There are none.".into())));
        blocks.extend(Block::rest(findings.len(), FINDINGS, "findings"));
        if let Some(module) = chosen.map(|function| &function.first().module).or(self.build.modules.first()) {
            let trace = request.runs.trace(module.trace.as_deref(), job)?;
            let runs = trace.runs.get(module.run..=module.run).unwrap_or_default();
            let figure = Block::Figure {
                svg: export(runs, Format::Svg, false),
                text: export(runs, Format::Tree, false),
            };
            let title = list(runs.iter().map(|run| {
                format!(
                    "{} on {}: {}",
                    if run.is_mlir() { "MLIR" } else { &run.pipeline_text },
                    run.module,
                    summary(run)
                )
            }));
            blocks.extend([Block::Heading("Pipeline".into()), Block::Fold(title, vec![figure])]);
        }
        blocks.extend(self.functions(chosen));
        Ok(blocks)
    }

    fn functions(&self, chosen: Option<&Function>) -> Vec<Block> {
        let all =
            rows(&self.build, true, |function| chosen.is_none_or(|chosen| std::ptr::eq(chosen, function)))
                .into_iter()
                .sorted_by_cached_key(|row| row.key(self.build.first_order()))
                .collect_vec();
        let headings = self.build.headings();
        let cells = |row: &Row| {
            [row.demangled.clone(), row.place()]
                .into_iter()
                .chain(headings.iter().map(|it| (it.cell)(row)))
                .collect_vec()
        };
        let columns = ["Function", "In"]
            .map(Column::text)
            .into_iter()
            .chain(headings.iter().map(|it| Column::numbers(it.title)));
        let table = Block::Table(Table::new(columns, all.iter().take(FUNCTIONS).map(cells)));
        let gaps = Block::Paragraph(format!(
            "Before and After count IR instructions. {}",
            self.build.table_gaps().join(" ")
        ));
        let rest = Block::rest(all.len(), FUNCTIONS, "functions");
        [
            Block::Heading(format!(
                "Functions by {} time",
                if self.build.has_samples() { "run" } else { "compile" }
            )),
            table,
        ]
        .into_iter()
        .chain(rest)
        .chain([gaps])
        .collect()
    }
}

fn versions(trace: &Trace) -> Vec<[String; 2]> {
    let llvm = trace.llvm.iter().map(|llvm| ["LLVM".into(), llvm.version.clone()]);
    let plugins = trace.plugins.iter().filter(|plugin| plugin.loaded);
    llvm.chain(plugins.map(|plugin| [format!("Plugin {}", plugin.name), plugin.version.clone()])).collect()
}

fn commands(trace: &Trace) -> Vec<String> {
    match &trace.recipe.command {
        Some(command) => vec![without_macros(&command.arguments)],
        None => trace.commands.iter().map(|command| without_macros(&command.arguments)).collect(),
    }
}

/// Keys and addresses get into programs by `-D`.
fn without_macros(arguments: &[String]) -> String {
    let shown = |(before, word): (&String, &String)| match word.split_once('=') {
        Some((name, value))
            if (name.starts_with("-D")
                || name.contains(",-D")
                || ["-D", "--define-macro"].contains(&&**before)
                || name == "--define-macro")
                && value.parse::<u32>().is_err() =>
        {
            format!("{name}=...")
        }
        _ => word.clone(),
    };
    shell_line(&[&String::new()].into_iter().chain(arguments).tuple_windows().map(shown).collect_vec())
}
