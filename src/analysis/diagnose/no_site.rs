//! A plugin none of whose passes is in the pipeline: why, and what would run it.

use itertools::Itertools;

use super::phases;
use super::presence::{Presence, is_loaded_in, passes_in};
use crate::analysis::matrix::{Column, Matrix};
use crate::base::text::{count, list, list_with};
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::pipeline::{NamedPass, Node, NodeId, NodeKind, UnitKind};
use crate::model::recipe::{Level, NAMED_PIPELINES};
use crate::model::trace::Phase;

const REGISTER: &str = "In the callback that llvmGetPassPluginInfo returns, register at an extension point or call \
                        registerPipelineParsingCallback.";
const REGISTER_LEGACY: &str = "Define a static RegisterStandardPasses or RegisterPass.";
/// Its manager crashes on a module pass, and a legacy pass does not tell its kind.
const LEGACY_FUNCTION_POINT: &str = "early-as-possible";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    NoCallback,
    OnlyByName,
    SpelledOut,
    NoSite,
    AddedNothing,
}

impl Cause {
    /// For a plugin that has no pass in the trace.
    pub fn of(presence: &Presence) -> Self {
        let is_named = |text: &str| NAMED_PIPELINES.iter().any(|name| text.contains(&format!("{name}<O")));
        match presence.points().is_empty() {
            true if presence.offers().is_some() => Self::OnlyByName,
            true => Self::NoCallback,
            false if !presence.sites.is_empty() => Self::AddedNothing,
            false if presence.trace.runs.iter().any(|run| is_named(&run.pipeline_text)) => Self::NoSite,
            false => Self::SpelledOut,
        }
    }

    pub fn sentence(self, presence: &Presence) -> String {
        self.cause(presence) + &phases::missed_links(presence.trace)
    }

    fn cause(self, presence: &Presence) -> String {
        let (name, pipelines) = (&presence.plugin.name, presence.pipelines());
        let points = list(presence.points());
        match self {
            Self::NoCallback => {
                format!("{name} registers at no extension point, and offers no pass by name.")
            }
            Self::OnlyByName => {
                format!("{name} only offers passes by name, and none of them is named in {pipelines}.")
            }
            Self::SpelledOut => format!(
                "{name} registers at {points}, but {pipelines} is spelled out pass by pass, and so has no sites."
            ),
            Self::NoSite => {
                format!("{name} registers at {points}, for which there is no site in {pipelines}.")
            }
            Self::AddedNothing => format!(
                "{name}'s callback was called at {} in {pipelines}, but added no pass.",
                list(presence.sites.iter().map(|site| &site.node.name).unique())
            ),
        }
    }
}

/// `matrix` is what the toolchain builds with this plugin, if it could be asked.
pub fn finding(presence: &Presence, matrix: Option<&Matrix>) -> Finding {
    let cause = Cause::of(presence);
    let by_pipeline = matrix.and_then(|matrix| {
        if presence.trace.recipe.command.is_some() {
            return super::command::way_to_run(presence, matrix);
        }
        let with_lto = (!presence.trace.recipe.lto.is_empty()).then(|| phases::way_to_run(presence, matrix));
        with_lto.flatten().or_else(|| Some(other_pipelines(presence, matrix, cause)))
    });
    let ways = match cause {
        Cause::NoCallback => vec![Some(format!(
            "{}{}",
            if presence.trace.is_legacy() { REGISTER_LEGACY } else { REGISTER },
            other_points(presence, matrix)
                .map(|points| format!(" This pipeline has sites for {points}."))
                .unwrap_or_default()
        ))],
        Cause::OnlyByName | Cause::SpelledOut => vec![by_name(presence, matrix), by_pipeline],
        Cause::NoSite => {
            let by_point = other_points(presence, matrix)
                .map(|points| format!("To run in this pipeline, register at {points}."));
            vec![by_pipeline, by_point, by_name(presence, matrix)]
        }
        Cause::AddedNothing => vec![by_pipeline, by_name(presence, matrix)],
    };
    let ways: Vec<String> = ways.into_iter().flatten().collect();
    let fix = match ways.is_empty() {
        true if presence.trace.is_legacy() => {
            "Check the conditions in its callback, or name its pass without --lto.".into()
        }
        true => "`passlens matrix` shows where it would run.".into(),
        false => ways.join(" "),
    };
    let sites_of = |point: &str| presence.sites.iter().filter(|site| site.node.name == point).count();
    let evidence =
        presence.points().into_iter().map(|point| format!("{point}: {}", count(sites_of(point), "site")));
    Finding::new(Code::PluginNoSite, Severity::Warning, cause.sentence(presence), fix).with_evidence(evidence)
}

fn by_name(presence: &Presence, matrix: Option<&Matrix>) -> Option<String> {
    let offers = presence.offers()?;
    if presence.trace.recipe.command.is_some() {
        let names = if offers.is_empty() { "its passes".into() } else { list(offers) };
        let points = other_points(presence, matrix).filter(|_| presence.points().is_empty());
        let register = points
            .map(|points| format!(" To run in this pipeline, register at an extension point: {points}."));
        return Some(format!(
            "opt's -passes and lld's --lto-newpm-passes can name {names}; clang takes no such text.{}",
            register.unwrap_or_default()
        ));
    }
    // With LTO, the text is the link's.
    let run = presence.trace.runs.iter().find(|run| run.phase != Phase::PreLink)?;
    if presence.trace.is_legacy() && run.phase == Phase::Link {
        return None;
    }
    let pipeline = run.passes_text();
    let pass = offers.first().map_or("NAME", String::as_str);
    // A list that starts with a function's or a loop's pass takes no adaptor after it.
    let is_on_module = NAMED_PIPELINES.iter().any(|name| pipeline.starts_with(&format!("{name}<")));
    let text = if is_on_module { format!("{pipeline},{pass}") } else { format!("{pass},{pipeline}") };
    let others = if offers.len() > 1 { format!(" It offers {}.", list(offers)) } else { String::new() };
    Some(format!("To run its pass by name, give --passes='{text}'.{others}"))
}

/// The points that every target's pipelines have a site for, and that can take the plugin's passes.
fn other_points(presence: &Presence, matrix: Option<&Matrix>) -> Option<String> {
    let pipelines =
        matrix.iter().flat_map(|it| &it.columns).filter_map(|column| column.pipeline.as_ref().ok());
    let units =
        pipelines.flat_map(|it| passes_in(it, presence.plugin).into_iter().map(|id| it.node(id).unit));
    let offered =
        presence.offers().into_iter().flatten().map(|it| NamedPass::inside(it, UnitKind::Module).unit);
    // An adaptor lets a site take a pass on a smaller unit.
    let largest = units.chain(offered).min_by_key(|unit| *unit as u8);
    let can_take = |site: &&Node| match presence.trace.is_legacy() {
        true => site.name != LEGACY_FUNCTION_POINT,
        false => largest.is_none_or(|unit| site.unit as u8 <= unit as u8),
    };
    let runs = &presence.trace.runs;
    let target = &runs.first()?.target;
    let runs = runs.iter().filter(|run| is_loaded_in(run, presence.plugin));
    let sites = runs.filter(|run| run.target == *target && run.is_optimiser()).flat_map(|run| {
        run.pipeline.find(NodeId::ROOT, NodeKind::Site).into_iter().map(|site| run.pipeline.node(site))
    });
    let sites = sites.filter(can_take).map(|site| &site.name);
    Some(sites.unique().collect_vec())
        .filter(|points| !points.is_empty())
        .map(|points| list_with(points, "or"))
}

fn other_pipelines(presence: &Presence, matrix: &Matrix, cause: Cause) -> String {
    let has_pass = |column: &&Column| {
        column.pipeline.as_ref().is_ok_and(|pipeline| !passes_in(pipeline, presence.plugin).is_empty())
    };
    let columns: Vec<&Column> = matrix.columns.iter().filter(has_pass).collect();
    let recipe = &presence.trace.recipe;
    let distance = |column: &&&Column| {
        let is_same = recipe.pipeline_text().starts_with(&format!("{}<", column.name));
        (!is_same, column.level != recipe.effective_level(), column.level != Level::O2)
    };
    let Some(nearest) = columns.iter().min_by_key(distance) else {
        let options = presence.plugin.options.iter().map(|option| format!("--mllvm=-{option}"));
        return match cause {
            Cause::AddedNothing if options.len() > 0 => format!(
                "It adds none in any named pipeline at any level, so its callback may wait for an option: {}.",
                list_with(options, "or")
            ),
            _ => "It adds no pass in any named pipeline at any level: check the conditions in its callback."
                .into(),
        };
    };
    let without_lto = if recipe.lto.is_empty() { "" } else { " without --lto" };
    format!("Its pass is in {}: try --passes='{}'{without_lto}.", summarise(&columns), nearest.text())
}

/// `default and lto-pre-link at every level; thinlto at O2 and O3`.
fn summarise(columns: &[&Column]) -> String {
    let levels_of = |name: &str| -> Vec<&str> {
        columns.iter().filter(|column| column.name == name).map(|column| column.level.name()).collect()
    };
    let names = columns.iter().map(|column| column.name).unique().collect_vec();
    let groups = names.iter().map(|name| levels_of(name)).unique().map(|levels| {
        let alike = list(names.iter().filter(|name| levels_of(name) == levels));
        format!(
            "{alike} at {}",
            if levels.len() == Level::ALL.len() { "every level".into() } else { list(levels) }
        )
    });
    groups.collect::<Vec<_>>().join("; ")
}
