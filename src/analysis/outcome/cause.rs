//! Infers the step that made a function's outcome differ, from the function's steps on both sides.

use std::collections::BTreeMap;

use super::course::{Course, Visit};
use super::{Change, Kind};
use crate::analysis::compare::SIDES;
use crate::analysis::functions::lasting_name;
use crate::analysis::verdicts::Role;
use crate::base::text::number;

/// What these add around loops, later passes take away again.
const PREPARING: [&str; 2] = ["lcssa", "loop-simplify"];

const OF_SIZE: [&str; 2] =
    ["removed more instructions than on the other side", "added more instructions than on the other side"];
const OF_CHECKS: [&str; 2] = ["removed checks that the other side keeps", "added checks"];

#[derive(Default)]
pub struct Cause {
    /// With its side.
    pub step: Option<(usize, Visit)>,
    /// What the step did; or else why no step is to blame.
    pub reason: &'static str,
    /// The inlined function that the step ran on.
    callee: Option<String>,
}

impl Cause {
    fn at(side: usize, visit: &Visit, reason: &'static str) -> Self {
        Self { step: Some((side, visit.clone())), reason, callee: None }
    }

    pub fn none(reason: &'static str) -> Self {
        Self { step: None, reason, callee: None }
    }

    /// `loop-vectorize was skipped (right, step 412)`.
    pub fn text(&self) -> String {
        let Some((side, visit)) = &self.step else { return self.reason.into() };
        let trace = visit.module.trace.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
        let callee = self.callee.as_ref().map(|name| format!(", in the inlined {name}")).unwrap_or_default();
        format!(
            "{} {}{callee} ({}, step {}{trace})",
            visit.pass,
            self.reason,
            SIDES[*side],
            number(visit.number)
        )
    }
}

impl Change {
    /// Finds the cause of its gravest kind. Each course has all the function's stages.
    pub fn explain(&mut self, courses: &[Course; 2]) {
        if !self.has_steps() {
            self.cause = Cause::none("its trace is light, so its steps were not read");
            return;
        }
        let kind = self.kinds[0];
        let vectoriser = if self.is_about_loops() { Role::LoopVectoriser } else { Role::SlpVectoriser };
        let role = match kind {
            Kind::LostVectorization | Kind::GainedVectorization => Some(vectoriser),
            Kind::LostInlining | Kind::GainedInlining => Some(Role::Inliner),
            _ => None,
        };
        let worse = usize::from(kind.is_loss());
        let found = self.asked_for(courses, role).or_else(|| match kind {
            Kind::LostVectorization | Kind::GainedVectorization => {
                self.of_vectors(courses, worse, vectoriser)
            }
            Kind::LostInlining | Kind::GainedInlining => self.of_inlining(courses, worse),
            Kind::NewCheck | Kind::FewerChecks => {
                let inputs = courses.each_ref().map(|course| course.checks_before);
                largest_share(courses, worse, inputs, |visit| visit.checks, OF_CHECKS)
            }
            Kind::Larger | Kind::Smaller | Kind::SlowerLoop | Kind::FasterLoop => {
                self.of_size(courses, worse)
            }
            Kind::Missing | Kind::Added => Some(Cause::none(
                "the other side's front end made no code of this name, so nothing of it can be compared",
            )),
        });
        self.cause = found.unwrap_or(Cause::none("no recorded step accounts for it"));
    }

    pub fn has_steps(&self) -> bool {
        self.sides.iter().flatten().flat_map(|it| &it.stages).all(|stage| !stage.module.is_light)
    }

    /// Whether the inliner is blamed, though it has inlined the same calls on both sides.
    pub fn blames_same_inlining(&self) -> bool {
        let [left, right] = self.sides.each_ref().map(|side| Some(&side.as_ref()?.results.as_ref()?.inlined));
        let is_of_amount =
            matches!(self.kinds[0], Kind::Larger | Kind::Smaller | Kind::NewCheck | Kind::FewerChecks);
        is_of_amount
            && left == right
            && self.cause.step.as_ref().is_some_and(|(_, visit)| visit.role == Some(Role::Inliner))
    }

    /// Each course also has the steps of the callees that were inlined. `inputs` are their sizes, with the function's own.
    pub fn look_into_callees(&mut self, mut courses: [Course; 2], inputs: [i64; 2]) {
        courses.iter_mut().for_each(|course| {
            course.visits.retain(|it| it.role != Some(Role::Inliner) && !it.is_of_back_end)
        });
        let worse = usize::from(self.kinds[0].is_loss());
        let found = match self.kinds[0] {
            Kind::Larger | Kind::Smaller => {
                largest_share(&courses, worse, inputs, |visit| visit.instructions, OF_SIZE)
            }
            _ => largest_share(
                &courses,
                worse,
                courses.each_ref().map(|it| it.checks_before),
                |visit| visit.checks,
                OF_CHECKS,
            ),
        };
        if let Some(cause) = found {
            let callee = cause
                .step
                .as_ref()
                .map(|(_, visit)| lasting_name(&visit.function))
                .filter(|it| *it != self.demangled);
            self.cause = Cause { callee, ..cause };
        }
    }

    /// Where one optimiser got inputs of one size, a pass that only one side skips or adds is to blame.
    fn asked_for(&self, courses: &[Course; 2], role: Option<Role>) -> Option<Cause> {
        let [Some(left), Some(right)] = &self.sides else { return None };
        if left.first().module.optimiser != right.first().module.optimiser
            || left.instructions_before != right.instructions_before
        {
            return None;
        }
        let mut found = Vec::new();
        for side in [1, 0] {
            let (own, others) = (&courses[side].visits, &courses[1 - side].visits);
            let changed = |visit: &Visit| {
                let is_twin =
                    |other: &Visit| other.pass == visit.pass && (visit.is_added || other.node == visit.node);
                others.iter().any(|other| other.has_changed && is_twin(other))
            };
            // What comes after the pass that decides is too late to matter.
            let end = own
                .iter()
                .rposition(|visit| role.is_some() && visit.role == role)
                .map_or(own.len(), |last| last + 1);
            for visit in &own[..end] {
                if visit.is_skipped && changed(visit) {
                    found.push((side, visit, "was skipped"));
                } else if visit.is_added && visit.has_changed && !changed(visit) {
                    found.push((side, visit, "changed it on one side only"));
                }
            }
        }
        let deciding = found.iter().find(|(_, visit, _)| role.is_some() && visit.role == role);
        deciding.or(found.first()).map(|&(side, visit, reason)| Cause::at(side, visit, reason))
    }

    fn of_vectors(&self, courses: &[Course; 2], worse: usize, role: Role) -> Option<Cause> {
        let visits = |side: usize| courses[side].visits.iter().filter(move |visit| visit.role == Some(role));
        if !self.callees[worse].is_empty() && visits(worse).any(|visit| visit.blames_call) {
            return self.of_inlining(courses, worse);
        }
        let missed = visits(1)
            .rfind(|visit| worse == 1 && (visit.missed || visit.is_skipped || role == Role::SlpVectoriser));
        let missed = missed.map(|visit| {
            Cause::at(1, visit, if visit.is_skipped { "was skipped" } else { "did not vectorise it" })
        });
        missed.or_else(|| {
            Some(Cause::at(1 - worse, visits(1 - worse).find(|visit| visit.succeeded)?, "vectorised it"))
        })
    }

    fn of_inlining(&self, courses: &[Course; 2], worse: usize) -> Option<Cause> {
        let names_one = |names: &[String]| names.iter().any(|name| self.callees[worse].contains(name));
        let refused = courses[1].visits.iter().rfind(|visit| worse == 1 && names_one(&visit.refused));
        let better = || courses[1 - worse].visits.iter().filter(|visit| !visit.inlined.is_empty());
        let inlined = better().find(|visit| names_one(&visit.inlined)).or(better().next());
        refused
            .map(|visit| Cause::at(1, visit, "left the call"))
            .or(inlined.map(|visit| Cause::at(1 - worse, visit, "inlined the call")))
    }

    fn of_size(&self, courses: &[Course; 2], larger: usize) -> Option<Cause> {
        let is_gone = self.figures[1 - larger].instructions_after == 0;
        let reasons = if is_gone { ["left nothing of it", OF_SIZE[1]] } else { OF_SIZE };
        if self.figures[larger].instructions_after > self.figures[1 - larger].instructions_after {
            let inputs =
                self.sides.each_ref().map(|side| side.as_ref().map_or(0, |it| it.instructions_before.into()));
            let growth = |visit: &Visit| if visit.is_of_back_end { 0 } else { visit.instructions };
            return largest_share(courses, larger, inputs, growth, reasons);
        }
        let has_back_ends =
            courses.iter().all(|course| course.visits.iter().any(|visit| visit.is_of_back_end));
        let growth = |visit: &Visit| if visit.is_of_back_end { visit.instructions } else { 0 };
        match has_back_ends {
            true => largest_share(courses, larger, [0; 2], growth, reasons),
            false => Some(Cause::none(
                "the count of IR instructions does not explain it; --codegen records the back end",
            )),
        }
    }
}

/// The pass that does most to give the side `larger` more of an amount, unless the inputs do more.
/// The reasons are for a step that lessens the amount, and for one that adds to it.
fn largest_share(
    courses: &[Course; 2],
    larger: usize,
    inputs: [i64; 2],
    amount: impl Fn(&Visit) -> i64,
    reasons: [&'static str; 2],
) -> Option<Cause> {
    let all =
        || [0, 1].into_iter().flat_map(|side| courses[side].visits.iter().map(move |visit| (side, visit)));
    let share = |(side, visit): (usize, &Visit)| if side == larger { amount(visit) } else { -amount(visit) };
    let mut by_pass: BTreeMap<&str, i64> = BTreeMap::new();
    all().for_each(|found| *by_pass.entry(&found.1.pass).or_default() += share(found));
    by_pass.retain(|pass, _| !PREPARING.contains(pass));
    let (pass, most) = by_pass.into_iter().max_by_key(|(_, share)| *share).unwrap_or_default();
    let of_inputs = inputs[larger] - inputs[1 - larger];
    if of_inputs > 0 && of_inputs >= most {
        return Some(Cause::none("the inputs already differ in this"));
    }
    let (side, visit) =
        all().filter(|(_, visit)| most > 0 && *visit.pass == *pass).max_by_key(|&found| share(found))?;
    Some(Cause::at(side, visit, reasons[usize::from(side == larger)]))
}
