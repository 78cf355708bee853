//! What the inliner's and the vectorisers' remarks say was done or left.

use anyhow::Result;

use crate::model::trace::log::{Remark, RemarkKind};
use crate::model::trace::{Pass, Run};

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
        let name = self.name.to_lowercase().replace('-', "");
        let roles = [
            ("inline", Role::Inliner),
            ("alwaysinline", Role::Inliner),
            ("moduleinline", Role::Inliner),
            ("loopvectorize", Role::LoopVectoriser),
            ("slpvectorizer", Role::SlpVectoriser),
        ];
        roles.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, role)| role)
    }
}

impl Remark {
    /// Of the loop vectoriser's remarks on one loop, the reasons come first and this one last.
    pub fn ends_loop(&self) -> bool {
        self.kind != RemarkKind::Analysis && self.name != "VectorizationNotBeneficial"
    }

    pub fn verdict(&self) -> Option<Verdict<'_>> {
        let callee = || self.message.split(' ').next().unwrap_or_default().trim_matches('\'');
        Some(match (&*self.pass, self.kind) {
            ("inline" | "always-inline" | "module-inline", RemarkKind::Passed) => Verdict::Inlined(callee()),
            ("inline" | "always-inline" | "module-inline", RemarkKind::Missed) => {
                Verdict::NotInlined(callee())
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
