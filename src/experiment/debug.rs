//! Runs the recorded command again up to a step, and hands it to a debugger.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::ir::side::Side;
use crate::llvm::trial::NeverReached;
use crate::model::trace::{Outcome, StepRef, Trace};
use crate::record::command::{Again, Replay, Variant};

const PRINTING: &str = "(void)passlens_print_ir()";

/// A process that waits just before the step. It is killed when this is dropped, or when the thread that started it ends.
pub struct Stopped {
    replay: Replay,
    /// The pass's `run`.
    function: String,
    scratch: Scratch,
}

pub fn stop_at(trace: &Trace, step: StepRef, trusted: bool, job: &Job) -> Result<Stopped> {
    step.ensure_llvm_ir("`debug`")?;
    ensure!(
        step.run.is_optimiser() && !step.run.is_legacy(),
        "only a step of the optimiser's new pass manager can be debugged"
    );
    ensure!(
        step.outcome != Outcome::Skipped,
        "step {} was skipped, so its pass was not entered",
        step.number
    );
    let class = &step.pass().class;
    ensure!(
        !class.contains(|c: char| c.is_control() || "'\"$`".contains(c)),
        "a debugger cannot be told of the class {class}"
    );
    // A function tells the run's module from the others of its command.
    let defined = step.run.ir.defined_functions(&step.run.steps[0].versions, Side::Before);
    let known = step.unit().functions.iter().map(String::as_str).find(|it| defined.contains(it));
    let function = known.or(defined.first().copied()).context("its module has no function")?;
    let again = Again::new(trace, step.run_index, function, &[], trusted, job)?;
    job.progress(format!("Running up to step {}", step.number), None);
    let replay = again.start(&Variant { step: Some((step.index, class.clone())), ..Variant::default() }, job).map_err(|error| match error.is::<NeverReached>() {
        true => anyhow::anyhow!("its command no longer comes to that step, so an input, a plugin or the compiler has changed. Record it again"),
        false => error,
    })?;
    // gcc and clang spell an anonymous namespace in two ways, and a debugger needs no scope.
    let name = if class.contains('<') { class } else { class.rsplit("::").next().unwrap_or_default() };
    Ok(Stopped { replay, function: format!("{name}::run"), scratch: Scratch::new()? })
}

impl Stopped {
    /// `words` start with gdb or lldb. If the pass's `run` has no symbol, it stays just before that call.
    pub fn debugger(&self, words: &[String]) -> Result<Command> {
        let (Self { function, .. }, (program, own)) = (self, words.split_first().context("name a debugger")?);
        let (mut command, script) = (Command::new(program), self.scratch.file("script"));
        command.args(["-p", &self.replay.host.process_id()?]);
        if program.rsplit('/').next().is_some_and(|name| name.contains("lldb")) {
            // With only line tables, lldb finds no method by its name.
            let name = function.replace(|c: char| "(){}[]*+".contains(c), ".");
            let stop =
                format!("breakpoint set --one-shot true --thread-id current --func-regex '(^|::){name}[(]'");
            let lines =
                [&format!("command alias ir expression -- {PRINTING}"), "continue", &stop, "continue"];
            command.args(lines.into_iter().flat_map(|line| ["-o", line]));
        } else {
            // A library calls its own functions through stubs, which have the same name.
            let lines = [
                &format!("define ir\ncall {PRINTING}\nend\ncontinue\nset breakpoint pending off"),
                &format!("eval \"break '{function}' thread %d\", $_thread\ncontinue"),
                "pipe info symbol $pc | grep -q @plt\nif $_shell_exitcode == 0\ncontinue\nend\ndelete $bpnum\n",
            ];
            std::fs::write(&script, lines.join("\n"))?;
            command.args(["-q", "-x"]).arg(&script);
        }
        command.args(own);
        Ok(command)
    }
}
