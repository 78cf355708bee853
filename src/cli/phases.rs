//! LTO's phases as text: a few lines for `record`, and three columns for `explain`.

use anyhow::Result;
use clap::builder::styling::Style;

use super::output::Terminal;
use crate::analysis::phases::{Flow, Link, ObjectSummary, RunSummary};
use crate::base::text::{count, printable};

const COLUMN_WIDTH: usize = 40;

/// For each kind of LTO and each target, what there is, and a line for each plugin.
pub fn summary(flows: &[Flow], out: &mut Terminal) -> Result<()> {
    for flow in flows {
        let link = |link: &Link| {
            let tasks = if link.loads_plugins { count(link.tasks.len(), "task") } else { "no steps".into() };
            let objects = link.objects.iter().filter(|object| object.flags.is_some()).count();
            format!("; {}: {tasks}, {}", link.driver.name(), count(objects, "object"))
        };
        let links: String = flow.links.iter().map(link).collect();
        let runs = count(flow.pre_link.len(), "pre-link run");
        out.line(&format!("{} for {}: {runs}{links}.", flow.title(), flow.target))?;
        plugin_lines(flow, out)?;
    }
    Ok(())
}

pub fn columns(flows: &[Flow], out: &mut Terminal) -> Result<()> {
    for flow in flows {
        let title = format!("{} for {}", flow.title(), flow.target);
        out.raw(&format!("\n{}\n", out.paint(&title, Style::new().bold())))?;
        plugin_lines(flow, out)?;
        let mut columns = [vec!["PRE-LINK".to_owned()], Vec::new(), Vec::new()];
        columns[0].extend(flow.pre_link.iter().flat_map(run_lines));
        for link in &flow.links {
            let [_, tasks, objects] = &mut columns;
            link_lines(link, tasks, objects);
        }
        out.line("")?;
        for row in 0..columns.iter().map(Vec::len).max().unwrap_or_default() {
            let [left, middle, right] =
                columns.each_ref().map(|lines| lines.get(row).map_or("", String::as_str));
            out.line(format!("  {left:COLUMN_WIDTH$} | {middle:COLUMN_WIDTH$} | {right}").trim_end())?;
        }
    }
    Ok(())
}

fn plugin_lines(flow: &Flow, out: &mut Terminal) -> Result<()> {
    flow.plugin_lines().iter().try_for_each(|(name, line)| out.line(&format!("  {name}: {line}.")))
}

/// Each object stands beside the task that made it.
fn link_lines(link: &Link, tasks: &mut Vec<String>, objects: &mut Vec<String>) {
    let mut add = |left: Vec<String>, right: Vec<String>| {
        let end = tasks.len() + left.len().max(right.len());
        for (column, lines) in [(&mut *tasks, left), (&mut *objects, right)] {
            column.extend(lines);
            column.resize(end, String::new());
        }
    };
    let made_by =
        |run| link.objects.iter().filter(|object| object.run == run).flat_map(object_lines).collect();
    add(vec![format!("LINK by {}", link.driver.name())], vec!["OBJECTS".into()]);
    for task in &link.tasks {
        add(run_lines(task), made_by(Some(task.run)));
    }
    add(link.reason.iter().flat_map(|reason| wrap(reason, "")).collect(), made_by(None));
}

fn run_lines(run: &RunSummary) -> Vec<String> {
    let shares = run.plugins.iter().map(|share| format!("{}: {}", share.name, share.words()));
    let mut lines = wrap(&format!("{}: {}", run.module, run.pipeline), "");
    let sites = count(run.sites, "site") + if run.used_sites.is_empty() { ", none used" } else { "; used:" };
    lines.extend([run.steps_text(), sites].iter().flat_map(|fact| wrap(fact, "  ")));
    lines.extend(run.used_sites.iter().flat_map(|point| wrap(point, "    ")));
    lines.extend(shares.flat_map(|share| wrap(&share, "  ")));
    lines
}

fn object_lines(object: &ObjectSummary) -> Vec<String> {
    [wrap(&object.name, ""), wrap(&object.header_text(), "  ")].concat()
}

/// Breaks between words, and inside a word that is wider than a column.
fn wrap(text: &str, indent: &str) -> Vec<String> {
    let width = COLUMN_WIDTH - indent.len();
    let mut lines: Vec<String> = Vec::new();
    for word in printable(text).split_whitespace() {
        for piece in word.chars().collect::<Vec<_>>().chunks(width) {
            match lines.last_mut().filter(|line| line.chars().count() + piece.len() < COLUMN_WIDTH) {
                Some(line) => line.push(' '),
                None => lines.push(indent.into()),
            }
            lines.last_mut().into_iter().for_each(|line| line.extend(piece));
        }
    }
    lines
}
