//! What is missing from a build's LTO links, which no one command can tell.

use super::summary::Part;
use super::{Group, Kind, PluginSummary, Summary};
use crate::base::text::{count, shell_line};
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::trace::Linkage;

pub(super) fn findings(traces: &[Summary], plugins: &[PluginSummary]) -> Vec<Group> {
    plugins.iter().filter_map(|summary| not_in_link(traces, summary)).chain(no_link(traces)).collect()
}

fn indices(traces: &[Summary], wanted: impl Fn(&Summary) -> bool) -> Vec<usize> {
    (0..traces.len()).filter(|&index| wanted(&traces[index])).collect()
}

fn not_in_link(traces: &[Summary], summary: &PluginSummary) -> Option<Group> {
    let (plugin, name) = (&summary.plugin, &summary.plugin.name);
    let has_it = |trace: &Summary| trace.part(name).is_some_and(|part| part.plugin.loaded);
    let compiles = indices(traces, |trace| trace.kind == Kind::PreLink && has_it(trace));
    let links = indices(traces, |trace| trace.kind.links());
    let is_its_file = |part: &&Part| part.plugin.path.file_name() == plugin.path.file_name();
    let says_so = |trace: &Summary| {
        let mut about_it = trace.plugins.iter().filter(is_its_file).flat_map(|part| &part.fate.findings);
        about_it.any(|&index| trace.findings[index].code == Code::PluginNotInLink)
    };
    let is_news = !links.iter().any(|&link| has_it(&traces[link])) && !traces.iter().any(says_so);
    if plugin.linkage == Linkage::Static || compiles.is_empty() || links.is_empty() || !is_news {
        return None;
    }
    let message = format!(
        "Plugin {name} was loaded in {}, but in no link. With LTO, part of the pipeline runs in the linker, \
         which loads only the plugins that it is given.",
        count(compiles.len(), "LTO compile")
    );
    let flag = shell_line(&[format!("-Wl,--load-pass-plugin={}", plugin.path.display())]);
    let fix = format!("If its passes should run at link time too, link with lld and {flag}.");
    Some(Group {
        finding: Finding::new(Code::PluginNotInLink, Severity::Warning, message, fix),
        traces: links,
    })
}

fn no_link(traces: &[Summary]) -> Option<Group> {
    let compiles = indices(traces, |trace| trace.kind == Kind::PreLink);
    let may_have_link =
        traces.iter().any(|trace| !matches!(trace.kind, Kind::Compile | Kind::PreLink | Kind::Outdated));
    let message = format!(
        "The folder has {} and no link, so the passes that run at link time are missing.",
        count(compiles.len(), "LTO compile")
    );
    let fix = "Run the link through passlens too. In CMake, set CMAKE_C_LINKER_LAUNCHER or CMAKE_CXX_LINKER_LAUNCHER.";
    let finding = Finding::new(Code::LinkNotRecorded, Severity::Note, message, fix);
    (!compiles.is_empty() && !may_have_link).then_some(Group { finding, traces: compiles })
}
