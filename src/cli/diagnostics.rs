//! Notes and changes in the forms that editors and CI services read.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::output::{Terminal, note};
use crate::analysis::functions::lasting_name;
use crate::analysis::source::Diagnostic;
use crate::base::uri::uri_of;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    /// FILE:LINE:COLUMN: as a compiler prints it
    Lines,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

/// A file below the current folder is named from there.
pub fn print(all: &[Diagnostic], not_covered: &[String], format: Format, out: &mut Terminal) -> Result<()> {
    let here = std::env::current_dir()?;
    let path = |it: &Diagnostic| it.path.strip_prefix(&here).unwrap_or(&it.path).to_owned();
    if let Format::Lines = format {
        not_covered.iter().for_each(|sentence| note(&format!("Not covered: {sentence}")));
        return all.iter().try_for_each(|it| {
            let (line, column) = (it.line.max(1), it.column.max(1));
            out.line(&format!(
                "{}:{line}:{column}: {}: {} [{}]",
                path(it).display(),
                level(it),
                text(it),
                it.rule
            ))
        });
    }
    let rules = all.iter().map(|it| it.rule).sorted().dedup().map(|id| json!({"id": id}));
    let gaps = not_covered.iter().map(|it| json!({"level": "note", "message": message(it)}));
    let run = json!({
        "tool": {"driver": {"name": "passlens", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect_vec()}},
        "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": gaps.collect_vec()}],
        "columnKind": "utf16CodeUnits",
        "results": all.iter().map(|it| result(it, &path(it))).collect_vec(),
    });
    out.json(&json!({"version": "2.1.0", "runs": [run]}))
}

fn level(it: &Diagnostic) -> &'static str {
    if it.is_warning { "warning" } else { "note" }
}

fn text(it: &Diagnostic) -> String {
    it.fix.as_ref().map_or(it.message.clone(), |fix| format!("{} Fix: {fix}", it.message))
}

/// In SARIF a brace starts a placeholder, and a square bracket may start a link.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (")})
}

fn result(it: &Diagnostic, path: &Path) -> Value {
    let mut place =
        json!({"artifactLocation": {"uri": uri_of(path)}, "region": {"startLine": it.line.max(1)}});
    it.utf16_column.inspect(|&column| place["region"]["startColumn"] = column.into());
    let function = json!({"kind": "function", "fullyQualifiedName": lasting_name(&it.function)});
    json!({
        "ruleId": it.rule,
        "level": level(it),
        "message": message(&text(it)),
        "locations": [{"physicalLocation": place, "logicalLocations": [function]}],
    })
}
