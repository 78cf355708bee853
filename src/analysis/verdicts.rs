//! What the inliner's and the vectorisers' remarks say was done or left.

use anyhow::Result;

use crate::model::trace::log::{Remark, RemarkKind};
use crate::model::trace::{Pass, Run};

/// After one of these the loop vectoriser leaves a loop without a last word.
const FINAL_REASONS: [&str; 4] = [
    "PotentiallyFaultingLoadsNotSupported",
    "UncountableEarlyExitLoopsDisabled",
    "UncountableEarlyExitUnsupported",
    "StructCallVectorizationUnsupported",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Inliner,
    LoopVectoriser,
    /// Of straight-line code.
    SlpVectoriser,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict<'a> {
    /// With the callee's symbol.
    Inlined(&'a str),
    NotInlined(&'a str),
    LoopVectorized,
    LoopMissed,
    SlpVectorized,
}

impl Pass {
    pub fn role(&self) -> Option<Role> {
        // A log has only the class.
        let letters = || self.name.bytes().filter(|&byte| byte != b'-').map(|byte| byte.to_ascii_lowercase());
        let roles = [
            ("inline", Role::Inliner),
            ("alwaysinline", Role::Inliner),
            ("moduleinline", Role::Inliner),
            ("loopvectorize", Role::LoopVectoriser),
            ("slpvectorizer", Role::SlpVectoriser),
        ];
        roles
            .into_iter()
            .find(|(start, _)| letters().take(start.len()).eq(start.bytes()))
            .map(|(_, role)| role)
    }

    pub fn inlines(&self) -> bool {
        self.role() == Some(Role::Inliner)
    }
}

impl Remark {
    /// Whether the loop vectoriser is done with a loop. Its reasons come before this.
    pub fn ends_loop(&self) -> bool {
        match self.kind {
            RemarkKind::Analysis => FINAL_REASONS.contains(&&*self.name),
            _ => self.name != "VectorizationNotBeneficial",
        }
    }

    /// Without arguments, only the inliner's are known, from its wording.
    pub fn argument(&self, key: &str) -> Option<&str> {
        if !self.arguments.is_empty() {
            return self
                .arguments
                .iter()
                .find(|argument| argument.key == key)
                .map(|argument| &*argument.value);
        }
        let message = &*self.message;
        let figure = |name: &str| message.rsplit_once(name)?.1.split([',', ')']).next();
        match key {
            "Callee" => match message.strip_prefix('\'') {
                Some(quoted) => Some(quoted.split_once("' ")?.0),
                None => Some(message.split_once(" will not be inlined into ")?.0),
            },
            "Cost" => figure("(cost="),
            "Threshold" => figure(", threshold="),
            "Reason" => Some(message.rsplit_once("): ").or(message.rsplit_once("': "))?.1),
            _ => None,
        }
    }

    pub fn verdict(&self) -> Option<Verdict<'_>> {
        let callee = || self.argument("Callee");
        Some(match (&*self.pass, self.kind) {
            ("inline" | "always-inline" | "module-inline", RemarkKind::Passed) => Verdict::Inlined(callee()?),
            ("inline" | "always-inline" | "module-inline", RemarkKind::Missed) => {
                Verdict::NotInlined(callee()?)
            }
            ("slp-vectorizer", RemarkKind::Passed) => Verdict::SlpVectorized,
            ("loop-vectorize", RemarkKind::Passed) if self.name == "Vectorized" => Verdict::LoopVectorized,
            ("loop-vectorize", _) if self.ends_loop() => Verdict::LoopMissed,
            _ => return None,
        })
    }
}

/// The remarks of the steps that have a role, each with its step's index.
pub fn remarks_of_roles(run: &Run) -> Result<impl Iterator<Item = (usize, Remark)>> {
    let has_role: Vec<bool> = run.passes.iter().map(|pass| pass.role().is_some()).collect();
    let entries = run
        .log
        .entries_of(|step| run.steps.get(step as usize).is_some_and(|step| has_role[step.pass as usize]))?;
    Ok(entries
        .into_iter()
        .flat_map(|entry| entry.remarks.into_iter().map(move |remark| (entry.step as usize, remark))))
}
