//! The code of each kind of finding. docs/findings.md explains them, and a test holds the two together.

use serde::{Deserialize, Serialize};

/// Scripts depend on the names, which are these in kebab case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[cfg_attr(test, derive(strum::EnumIter))]
#[serde(from = "String", into = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    AbiFlagConflict,
    AbiFlagIgnored,
    AbiFlagMissing,
    AbiMismatch,
    AbiUnsupported,
    AnalysisNotPreserved,
    AuditFailed,
    AuditPassed,
    AutoloadInvalid,
    BitcodeUnreadable,
    CflagIgnored,
    CodegenFailed,
    CommandFailed,
    CommandNotRecorded,
    IncrementalBuild,
    InputRetargeted,
    InputUnoptimisable,
    LegacyNoLevels,
    LinkNotRecorded,
    LlvmUntested,
    LogCutOff,
    LogImported,
    LogInterleaved,
    LtoCacheWarm,
    LtoEmptyObject,
    LtoHeaderDrift,
    LtoIndexOnly,
    LtoLinkFailed,
    LtoLinkUnwatched,
    LtoSitePassesIgnored,
    LtoSplitUnit,
    MlirNotRecorded,
    ModuleFlagConflict,
    ModuleFlagWeakened,
    ObjectUnreadable,
    OptionDropped,
    OptionUnknown,
    PassBrokeIr,
    PassChangedBehavior,
    PassCrashed,
    PassFailed,
    PassUnreportedChange,
    PluginAdded,
    PluginDuplicateOption,
    PluginLegacy,
    PluginLlvmMismatch,
    PluginLoadFailed,
    PluginMissing,
    PluginNamedTwice,
    PluginNoEntryPoint,
    PluginNoSite,
    PluginNotCompared,
    PluginNotInLink,
    PluginOptionUnknown,
    PluginOtherManager,
    PluginRanTwice,
    PluginSkipped,
    PluginUndefinedSymbol,
    PluginWrongFlag,
    RecordedFromDumps,
    RecordingIncomplete,
    ReplayDiffers,
    SectionDropped,
    SkipIgnored,
    SymbolDuplicate,
    SymbolUndefined,
    TargetMissing,
    ToolFailed,
    TraceOutdated,
    UndefinedBehavior,
    /// From a trace that a later release wrote.
    #[strum(default)]
    Unknown(String),
}

impl From<String> for Code {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<Code> for String {
    fn from(code: Code) -> Self {
        code.to_string()
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn the_manual_lists_each_code_once() {
        let rows = include_str!("../../docs/findings.md").lines().filter(|line| line.starts_with("| `"));
        let listed = rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2));
        let known = Code::iter().filter(|code| !matches!(code, Code::Unknown(_))).map(String::from);
        assert_eq!(listed.sorted().collect_vec(), known.sorted().collect_vec());
    }

    #[test]
    fn a_later_release_s_code_is_kept() {
        let json = r#"["plugin-no-site","from-the-future"]"#;
        let codes: Vec<Code> = serde_json::from_str(json).unwrap();
        assert_eq!(codes, [Code::PluginNoSite, Code::Unknown("from-the-future".into())]);
        assert_eq!(serde_json::to_string(&codes).unwrap(), json);
    }
}
