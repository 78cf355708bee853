//! Makes a module into a test for lit, and tries that test with FileCheck.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::base::text::shell_line;
use crate::ir::check_lines::{deleted, directives, pattern};
use crate::ir::module::{is_mir, without_identifier};
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust::Consent;
use crate::model::trace::check::Counterexample;

const TIME_LIMIT: Duration = Duration::from_secs(20);

/// The words that print a file with or without running the pass on it.
pub type Command<'a> = dyn Fn(&Toolchain, &Path, bool) -> Vec<String> + 'a;

/// Returns the test, and a sentence on when it passes. It expects what the pass does now, unless that is `wrong`.
pub fn test(
    module: &str,
    command: &Command,
    wrong: Option<&Counterexample>,
    consent: &Consent,
    job: &Job,
) -> Result<(String, String)> {
    let (toolchain, scratch, module) =
        (consent.toolchain()?, Scratch::new()?, without_identifier(module).trim_start());
    let (input, test, output) = (scratch.file("input"), scratch.file("test"), scratch.file("output"));
    std::fs::write(&input, module)?;
    let print = |runs_pass: bool| {
        let arguments = command(toolchain, &input, runs_pass);
        let own = arguments.iter().filter(|word| *word == "-passes=verify" || word.starts_with("-run-pass="));
        consent.allow(
            &arguments,
            &own.map(String::as_str).chain([&*input.to_string_lossy()]).collect_vec(),
            job,
        )?;
        let finished = Invocation { arguments, ..Invocation::new("") }.run(TIME_LIMIT, job)?;
        ensure!(!finished.was_interrupted(), Cancelled);
        anyhow::Ok(finished.into_output())
    };
    let (before, after) = (print(false)??, print(true)?.ok());
    let mark = if is_mir(module) { '#' } else { ';' };
    let mut words = command(toolchain, Path::new("FILE"), true);
    words[0] = words[0].rsplit('/').next().unwrap_or_default().into();
    let run = words.iter().map(|word| if word == "FILE" { "%s".into() } else { for_lit(word) }).join(" ");
    let Some(after) = after else {
        return Ok((
            format!("{mark} RUN: {run}\n\n{module}"),
            "The test fails until the pass is mended. It only expects the pass to end well.".into(),
        ));
    };
    let (lines, absent) = match wrong {
        Some(wrong) if wrong.instruction_after.is_empty() => {
            (vec![format!("CHECK: {}", pattern(&wrong.instruction_before, None))], Vec::new())
        }
        Some(wrong) => (vec![format!("CHECK-NOT: {}", pattern(&wrong.instruction_after, None))], Vec::new()),
        None => (directives(&before, &after), deleted(&before, &after)),
    };
    let options = absent.iter().map(|it| format!("--implicit-check-not={it}")).collect_vec();
    let checker =
        ["FileCheck %s".to_owned()].into_iter().chain(options.iter().map(|it| for_lit(it))).join(" ");
    let lines = lines.iter().map(|line| format!("{mark} {line}\n")).join("");
    let text = format!("{mark} RUN: {run} | {checker}\n\n{lines}\n{module}");
    let Ok(file_check) = toolchain.tool("FileCheck") else {
        return Ok((text, format!("The test was not tried, since {} has no FileCheck.", toolchain.name())));
    };
    std::fs::write(&test, &text)?;
    let passes = |printed: &str| {
        std::fs::write(&output, printed)?;
        let check = Invocation::new(&file_check).path(&test).arg("--input-file").path(&output).args(&options);
        anyhow::Ok(check.run(TIME_LIMIT, job)?.ending.is_success())
    };
    let verdict = match (passes(&before)?, passes(&after)?, wrong.is_some()) {
        (false, true, false) => "Under FileCheck, the test passes with the pass and fails without it.",
        (true, true, false) => {
            "The test passes with the pass, and without it too: alone, the pass changes nothing here."
        }
        (true, false, true) => {
            "Under FileCheck, the test fails with the pass and passes without it. It only rules out the wrong instruction."
        }
        _ => "Under FileCheck, the test does not tell the pass's work from its input. Edit its CHECK lines.",
    };
    Ok((text, verdict.into()))
}

/// lit reads `%` as the start of a substitution.
fn for_lit(word: &str) -> String {
    shell_line(&[word.into()]).replace('%', "%%")
}
