//! The linkers whose checks are known, and what each does about two values of a field.

use serde::Serialize;

use crate::model::object::Object;
use crate::model::object::abi::Linker;

impl Linker {
    pub const ALL: [Self; 2] = [Self::Lld, Self::GnuLd];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lld => "lld",
            Self::GnuLd => "GNU ld",
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Lld => Self::GnuLd,
            Self::GnuLd => Self::Lld,
        }
    }
}

/// In the order in which one outweighs another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reaction {
    #[default]
    Links,
    Warns,
    Unchecked,
    Refuses,
}

/// What becomes of a program whose objects disagree, if it is linked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    #[default]
    None,
    /// It depends on what the code does, or on the processor that runs it.
    Possible,
    /// The two sides call functions differently.
    Certain,
}

/// One linker's check of one field.
pub(super) struct Check {
    pub reaction: Reaction,
    /// Whether it looks at this object.
    pub sees: fn(&Object) -> bool,
    /// Whether it looks at the first of these objects, whatever that holds.
    pub sees_first: fn(&[&Object]) -> bool,
    /// Values that it lets meet although the rule does not. It is tried in both orders.
    pub spares: fn(u64, u64) -> bool,
    /// Values that make two kinds of file. It tells those apart in every file, even one that it does not look at.
    pub is_file_kind: fn(u64, u64) -> bool,
    /// What it does about a value that it does not support, whatever the other objects have.
    pub lacks: fn(u64) -> Option<Reaction>,
    /// Whether it meets such a value only when it merges the attributes of two objects.
    pub lacks_in_merge: bool,
}

impl Check {
    /// Most checks leave shared libraries out.
    pub const REFUSES: Self = Self {
        reaction: Reaction::Refuses,
        sees: |object| !object.is_shared(),
        sees_first: |_| false,
        spares: |_, _| false,
        is_file_kind: |_, _| false,
        lacks: |_| None,
        lacks_in_merge: false,
    };
    pub const REFUSES_ANY_FILE: Self = Self { is_file_kind: |_, _| true, ..Self::REFUSES };
    /// GNU ld skips the flags of an object that holds only data.
    pub const REFUSES_CODE: Self = Self {
        sees: |object| object.is_shared() || object.has_code(),
        sees_first: is_dynamic,
        ..Self::REFUSES
    };
    pub const WARNS: Self = Self { reaction: Reaction::Warns, ..Self::REFUSES };
    pub const LINKS: Self = Self { reaction: Reaction::Links, ..Self::REFUSES };
}

/// GNU ld adds a dynamic link's own sections, such as `.plt`, to the first input, which then counts as code.
pub(super) fn is_dynamic(objects: &[&Object]) -> bool {
    objects.iter().any(|object| object.is_shared())
}
