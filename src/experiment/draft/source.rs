//! One of the user's files, and one function's assembly, by the recorded command.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::{Draft, Origin, Refusal, check_length};
use crate::base::job::{Cancelled, Job};
use crate::ir::assembly::essentials;
use crate::llvm::trial::Request;
use crate::model::trace::Trace;
use crate::record::command::{Again, Variant};

const SECONDS: u64 = 600;
const SHOWN_MESSAGES: usize = 12;

impl Draft {
    /// `run` is any run of the build that is on screen.
    pub fn of_source(trace: &Trace, run: usize, path: &str, function: &str, job: &Job) -> Result<Self> {
        let has_it = |index: &usize| {
            trace.runs[*index].is_optimiser()
                && trace.runs[*index].ir.function_symbols().any(|it| it == function)
        };
        let run = trace.runs_beside(run).into_iter().rfind(has_it).context("no run has that function")?;
        let again = Again::new(trace, run, function, &[], false, job)?;
        ensure!(again.has_front_end(), "the recorded command starts from IR");
        let recorded =
            again.editable.get(path).context("the trace does not have that file's text")?.read()?;
        let recorded = String::from_utf8(recorded).context("the editor takes only UTF-8")?;
        check_length(&recorded)?;
        let (text, origin) =
            (recorded.replace("\r\n", "\n"), Origin::File(again.directory().join(path), recorded));
        let (file, path) = (origin.clone(), path.to_owned());
        let compile = move |text: &str, _: &str, job: &Job| {
            let variant =
                Variant { files: vec![(path.clone(), file.with(text).into_bytes())], ..Variant::default() };
            let started = again.start(&variant, job);
            ensure!(!job.is_cancelled(), Cancelled);
            let replay = match started {
                Ok(replay) => replay,
                Err(error) => return Ok(Err(refusal(&path, &format!("{error:#}")))),
            };
            let ending = replay
                .host
                .ask(&Request { wants_assembly: true, seconds: SECONDS, ..Request::default() }, job)?;
            let assembly =
                ending.context("nothing is left of the function, as when it is inlined everywhere")?.assembly;
            Ok(Ok(essentials("", &assembly.lines().collect_vec())
                .into_iter()
                .flatten()
                .map(|line| line + "\n")
                .collect()))
        };
        let result = compile(&text, "", job)?
            .map_err(|it: Refusal| anyhow::anyhow!("its command does not run again: {}", it.message))?;
        let not_covered = vec![
            "Only this function is compiled to assembly, without the back end's options of the command."
                .into(),
        ];
        Ok(Self {
            function: function.into(),
            text,
            passes: String::new(),
            result,
            not_covered,
            origin,
            compile: Box::new(compile),
        })
    }
}

/// clang and rustc both name a place as `FILE:LINE:`.
fn refusal(path: &str, messages: &str) -> Refusal {
    let said = messages.lines().skip_while(|line| !line.contains("error")).take(SHOWN_MESSAGES).join("\n");
    let name = format!("{}:", path.rsplit('/').next().unwrap_or_default());
    let line = said
        .split(&name)
        .skip(1)
        .find_map(|rest| rest.split_once(':')?.0.parse::<usize>().ok()?.checked_sub(1));
    Refusal { line, message: if said.is_empty() { messages.into() } else { said } }
}
