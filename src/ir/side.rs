//! The two sides of a step or of a diff.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Before,
    After,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Before, Self::After];

    pub fn name(self) -> &'static str {
        match self {
            Self::Before => "before",
            Self::After => "after",
        }
    }

    /// How many versions exist on this side of a step that made `versions`.
    pub fn moment(self, versions: &Range<u32>) -> u32 {
        match self {
            Self::Before => versions.start,
            Self::After => versions.end,
        }
    }
}
