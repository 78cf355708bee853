//! Compares two builds by what became of their functions. Whatever there are two of is an array, the left first.

mod baseline;
mod cause;
mod course;
mod differences;
mod groups;
mod remarks;
mod units;

use std::cmp::{Ordering, Reverse};

use serde::Serialize;

use super::compare::SIDES;
use super::functions::{Build, Figures, Function};
use super::source::{self, Diagnostic};
use crate::base::text::{count, list, list_some, number};
pub use baseline::Baseline;
pub use cause::Cause;
pub use course::{Course, courses};
pub use differences::{Difference, DifferenceKind, Undoing, differences};
use groups::{Group, Groups};
pub use remarks::{DifferingRemark, differing_remarks};
pub use units::Units;

/// The gravest comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    LostVectorization,
    LostInlining,
    NewCheck,
    /// By llvm-mca; both sides need --codegen and locations
    SlowerLoop,
    /// Only the left side has code for it
    Missing,
    GainedVectorization,
    GainedInlining,
    FewerChecks,
    FasterLoop,
    Larger,
    Smaller,
    /// Only the right side has code for it
    Added,
}

impl Kind {
    /// That of the notes which tell of such a loss.
    pub fn note_kind(self) -> Option<source::Kind> {
        match self {
            Self::LostVectorization => Some(source::Kind::NotVectorized),
            Self::LostInlining => Some(source::Kind::NotInlined),
            Self::NewCheck => Some(source::Kind::CheckRemains),
            _ => None,
        }
    }

    pub fn is_loss(self) -> bool {
        matches!(
            self,
            Self::LostVectorization
                | Self::LostInlining
                | Self::NewCheck
                | Self::SlowerLoop
                | Self::Missing
                | Self::Larger
                | Self::Added
        )
    }
}

pub struct Change {
    /// The right side's symbol, if it has the function.
    pub function: String,
    pub demangled: String,
    pub unit: String,
    /// None is there twice, and the gravest comes first.
    pub kinds: Vec<Kind>,
    pub figures: [Figures; 2],
    /// For each side, the callees that it still calls where the other side has inlined them.
    pub callees: [Vec<String>; 2],
    /// Of several instances, the largest.
    pub sides: [Option<Function>; 2],
    /// Inferred, by [`Change::explain`].
    pub cause: Cause,
    /// The differences that make it.
    pub because: Vec<Difference>,
    /// Whether trials have shown that.
    pub tested: bool,
    /// Between two LLVMs, the part that makes it: `the front end`.
    pub stage: Option<&'static str>,
    /// A phrase for each kind of change in its loops' costs.
    pub loops: Vec<(Kind, String)>,
    /// On the lines that it comes from.
    pub notes: Vec<Diagnostic>,
}

pub struct Outcome {
    /// The hottest first, and then the worst.
    pub changes: Vec<Change>,
    /// How many functions were compared.
    pub functions: usize,
    /// For each folder, whether it has a file that the other lacks.
    pub has_unpaired: [bool; 2],
    pub units: Units,
    /// Of the compiles that have a change.
    pub differences: Vec<Difference>,
    pub not_covered: Vec<String>,
}

impl Outcome {
    /// The builds must have been read with their callees.
    pub fn new(builds: [&Build; 2]) -> Self {
        let units = Units::new(builds);
        let groups = Groups::new(builds, &units);
        let changes: Vec<Change> = groups.pairs().filter_map(|pair| Change::new(&groups, pair)).collect();
        let (functions, has_unpaired) = (groups.pairs().count(), groups.has_unpaired);
        let not_covered = groups.not_covered;
        let mut outcome =
            Self { changes, functions, has_unpaired, units, differences: Vec::new(), not_covered };
        outcome.sort();
        outcome
    }

    pub fn sort(&mut self) {
        self.changes.sort_by_cached_key(|change| Reverse(change.gravity()));
    }

    /// The functions of a file that only one side has are missing or added, though they are not listed.
    pub fn has(&self, kind: Kind) -> bool {
        let of_files =
            [Kind::Missing, Kind::Added].into_iter().zip(self.has_unpaired).any(|it| it == (kind, true));
        of_files || self.changes.iter().any(|change| change.kinds.contains(&kind))
    }

    /// The verdict.
    pub fn summary(&self) -> String {
        let all = count(self.functions, "function");
        let having = |kinds: &[Kind], verb: &str| {
            let found = self
                .changes
                .iter()
                .filter(|change| kinds.iter().any(|kind| change.kinds.contains(kind)))
                .count();
            (found > 0).then(|| format!("{} {verb}", number(found)))
        };
        let parts = [
            having(&[Kind::LostVectorization], "lost vectorisation"),
            having(&[Kind::LostInlining], "lost inlining"),
            having(&[Kind::NewCheck], "gained checks"),
            having(&[Kind::SlowerLoop], "got a slower loop"),
            having(&[Kind::Missing], "went missing"),
            having(&[Kind::Larger], "grew"),
            having(&[Kind::GainedVectorization], "gained vectorisation"),
            having(&[Kind::GainedInlining], "gained inlining"),
            having(&[Kind::FewerChecks], "lost checks"),
            having(&[Kind::FasterLoop], "got a faster loop"),
            having(&[Kind::Smaller], "shrank"),
            having(&[Kind::Added], "appeared"),
        ];
        match (self.functions, self.changes.len()) {
            (0, _) => "No function could be compared by its outcome.".into(),
            (_, 0) if self.has_unpaired.contains(&true) => {
                format!("Nothing got worse or better in {all}, but the sides have different files.")
            }
            (_, 0) => format!("Nothing got worse or better in {all}."),
            _ => format!("Of {all}, {}.", list(parts.into_iter().flatten())),
        }
    }
}

impl Change {
    fn new<'a>(groups: &Groups<'a>, pair: [Option<&Group<'a>>; 2]) -> Option<Self> {
        let figures = pair.map(|group| group.map_or(Figures::of(&[]), Group::figures));
        let callees = groups.callees_left_uninlined(pair);
        // A loop or a check that stayed in a callee is not gone, and one that came with a callee is not new.
        let compare = |part: fn(&Figures) -> Option<u64>| -> Option<Ordering> {
            let own = [part(&figures[0])?, part(&figures[1])?];
            let with_callees = [0, 1].map(|side| {
                let of_callees =
                    callees[side].iter().filter_map(|name| groups.callee(side, name, pair[side]?));
                own[side] + of_callees.filter_map(|callee| part(&callee.figures())).sum::<u64>()
            });
            let is_in_both = figures.iter().all(|side| side.instructions_after > 0);
            Some(own[1].cmp(&own[0]))
                .filter(|order| is_in_both && *order == with_callees[1].cmp(&with_callees[0]))
        };
        // How many pieces of straight-line code are vectorised is mostly chance, but having none is news.
        let vectors = compare(|it| it.loops_vectorized).filter(|order| order.is_ne());
        let vectors =
            vectors.or(compare(|it| Some(u64::from(it.slp_vectorized? + it.loops_vectorized? > 0))));
        let choose = |order: Option<Ordering>, less: Kind, more: Kind| match order? {
            Ordering::Less => Some(less),
            Ordering::Equal => None,
            Ordering::Greater => Some(more),
        };
        let sizes = sizes(&figures).0;
        let kinds = [
            choose(vectors, Kind::LostVectorization, Kind::GainedVectorization),
            (!callees[1].is_empty()).then_some(Kind::LostInlining),
            (!callees[0].is_empty()).then_some(Kind::GainedInlining),
            choose(compare(|it| it.checks), Kind::FewerChecks, Kind::NewCheck),
            match pair {
                [Some(_), Some(_)] => choose(Some(sizes[1].cmp(&sizes[0])), Kind::Smaller, Kind::Larger),
                _ => choose(Some(sizes[1].cmp(&sizes[0])), Kind::Missing, Kind::Added),
            },
        ];
        let mut kinds: Vec<Kind> = kinds.into_iter().flatten().collect();
        kinds.sort();
        let named = pair[1].or(pair[0]).filter(|_| !kinds.is_empty())?;
        Some(Self {
            function: named.largest().first().symbol.clone(),
            demangled: named.name.clone(),
            unit: groups.unit(usize::from(pair[1].is_some()), named).into(),
            kinds,
            figures,
            callees,
            sides: pair.map(|group| Some(group?.largest().clone())),
            cause: Cause::default(),
            because: Vec::new(),
            tested: false,
            stage: None,
            loops: Vec::new(),
            notes: Vec::new(),
        })
    }

    /// The larger of the two sides' shares of their profiles.
    pub fn share(&self) -> Option<f64> {
        self.figures.iter().filter_map(|side| side.share).reduce(f64::max)
    }

    /// Losses by their kinds, then changes of size alone, then gains.
    fn gravity(&self) -> impl Ord + use<> {
        let has = |kind: Kind| self.kinds.contains(&kind);
        let hides_loops = has(Kind::Missing) && self.figures[0].loops_vectorized > Some(0);
        let losses = [
            has(Kind::LostVectorization),
            has(Kind::LostInlining),
            has(Kind::NewCheck),
            has(Kind::SlowerLoop),
            hides_loops,
        ];
        let gains =
            [Kind::GainedVectorization, Kind::GainedInlining, Kind::FewerChecks, Kind::FasterLoop].map(has);
        let ([before, after], _) = sizes(&self.figures);
        let growth = i128::from(after) - i128::from(before);
        // Losing a large callee shrinks the caller, and is the graver for it.
        (
            (self.share().unwrap_or_default() * 1e3).round() as u64,
            losses,
            Reverse(gains),
            if losses.contains(&true) { growth.abs() } else { growth },
        )
    }

    /// A phrase for each kind: `vectorised loops 2 → 0`.
    pub fn phrases(&self) -> Vec<(Kind, String)> {
        let arrow = |part: fn(&Figures) -> Option<u64>| {
            self.figures.map(|side| number(part(&side).unwrap_or(0))).join(" → ")
        };
        let phrase = |kind: Kind| match kind {
            Kind::LostVectorization | Kind::GainedVectorization if self.is_about_loops() => {
                format!("vectorised loops {}", arrow(|it| it.loops_vectorized))
            }
            Kind::LostVectorization => "straight-line code is no longer vectorised".into(),
            Kind::GainedVectorization => "straight-line code is now vectorised".into(),
            Kind::LostInlining => format!("no longer inlines {}", list_some(&self.callees[1], 2)),
            Kind::GainedInlining => format!("now inlines {}", list_some(&self.callees[0], 2)),
            Kind::NewCheck | Kind::FewerChecks => format!("checks {}", arrow(|it| it.checks)),
            Kind::SlowerLoop | Kind::FasterLoop => {
                self.loops.iter().filter(|it| it.0 == kind).map(|it| it.1.clone()).collect()
            }
            Kind::Missing | Kind::Added => {
                let (side, (sizes, noun)) = (usize::from(kind == Kind::Added), sizes(&self.figures));
                let loops = self.figures[side].loops_vectorized.filter(|&loops| loops > 0);
                let loops = loops
                    .map(|loops| format!(" and {}", count(loops, "vectorised loop")))
                    .unwrap_or_default();
                format!("only the {} has it, with {} {noun}{loops}", SIDES[side], number(sizes[side]))
            }
            Kind::Larger | Kind::Smaller => {
                let (sizes, noun) = sizes(&self.figures);
                format!("{} {noun}", sizes.map(number).join(" → "))
            }
        };
        self.kinds.iter().map(|&kind| (kind, phrase(kind))).collect()
    }

    pub fn text(&self) -> String {
        self.phrases().into_iter().map(|(_, phrase)| phrase).collect::<Vec<_>>().join("; ")
    }

    /// `only the left has -fno-math-errno (tested)`.
    pub fn because_text(&self) -> Option<String> {
        let (all, mark) = (
            list(self.because.iter().map(Difference::text)),
            if self.tested { "tested" } else { "untested" },
        );
        let stage = self.stage.map(|stage| format!(", in {stage}")).unwrap_or_default();
        (!all.is_empty()).then(|| format!("{all}{stage} ({mark})"))
    }

    fn is_about_loops(&self) -> bool {
        self.figures[0].loops_vectorized != self.figures[1].loops_vectorized
    }
}

/// In bytes if both sides tell them.
fn sizes(figures: &[Figures; 2]) -> ([u64; 2], &'static str) {
    match figures.map(|side| side.bytes.or((side.instructions_after == 0).then_some(0))) {
        [Some(left), Some(right)] => ([left, right], "bytes"),
        _ => (figures.map(|side| side.instructions_after), "instructions"),
    }
}
