//! Ties a log's remarks to steps. A pass prints its remarks as it runs, so they precede its banner.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::Result;

use crate::model::blob::Spool;
use crate::model::trace::log::{Log, LogWriter, Remark};
use crate::model::trace::{Pass, Unit};

/// How many steps a remark from another thread may lag behind.
const LAG: usize = 200;

pub struct LoggedRemark {
    pub remark: Remark,
    /// Whether another thread printed it, maybe after the banners of later steps.
    pub is_late: bool,
}

struct Ended {
    index: u32,
    /// The pass's name and its class, by [`letters`].
    names: [String; 2],
    /// Empty unless it ran on just one.
    function: String,
}

pub struct Remarks {
    writer: LogWriter,
    waiting: Vec<LoggedRemark>,
    /// The latest first.
    steps: VecDeque<Ended>,
}

/// `loopvectorize` of `loop-vectorize`, and `loopvectorizepass` of `LoopVectorizePass`.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

impl Ended {
    fn is_named_by(&self, remark: &Remark) -> bool {
        let (pass, aliases) =
            (letters(&remark.pass), [("loopunroll", "loopfullunroll"), ("regalloc", "greedy")]);
        let alias = aliases.iter().filter(|(name, _)| *name == pass).map(|(_, alias)| *alias);
        // LLVM's remarks on sizes start with the pass's description.
        let described =
            (pass == "sizeinfo").then(|| letters(remark.message.split(": ").next().unwrap_or_default()));
        let mut names = alias.chain([&*pass]).chain(described.as_deref()).filter(|name| !name.is_empty());
        names.any(|name| self.names.iter().any(|own| own.starts_with(name)))
    }
}

impl Remarks {
    pub fn new(spool: Arc<Spool>) -> Self {
        Self { writer: LogWriter::new(Some(spool)), waiting: Vec::new(), steps: VecDeque::new() }
    }

    pub fn hear(&mut self, heard: Vec<LoggedRemark>) {
        self.waiting.extend(heard);
    }

    /// `follows_directly` says that no pass ran unseen since the step before.
    pub fn step_ended(&mut self, index: u32, pass: &Pass, unit: &Unit, follows_directly: bool) -> Result<()> {
        let function = if let [only] = &unit.functions[..] { only.clone() } else { String::new() };
        self.steps.truncate(LAG);
        self.steps.push_front(Ended { index, names: [letters(&pass.name), letters(&pass.class)], function });
        self.place(follows_directly)
    }

    fn place(&mut self, follows_directly: bool) -> Result<()> {
        let Some(latest) = self.steps.front() else { return Ok(()) };
        for LoggedRemark { mut remark, is_late } in self.waiting.drain(..) {
            let named =
                self.steps.iter().take(if is_late { LAG } else { 1 }).find(|step| step.is_named_by(&remark));
            let author = named.or((follows_directly && !is_late).then_some(latest));
            // The same pass may have gone on to another function by the time that a late remark is printed.
            let mut alike = self.steps.iter().filter(|step| is_late && step.is_named_by(&remark));
            let sure = author.filter(|author| alike.all(|step| step.function == author.function));
            remark.function = sure.map(|step| step.function.clone()).unwrap_or_default();
            remark.step_inferred = sure.is_none();
            self.writer.at(author.unwrap_or(latest).index)?.remarks.push(remark);
        }
        Ok(())
    }

    /// What follows the last banner goes to the last step.
    pub fn finish(mut self) -> Result<Log> {
        self.place(false)?;
        self.writer.snapshot()
    }
}
