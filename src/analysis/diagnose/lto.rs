//! What the user should know of an LTO link itself.

use crate::llvm::toolchain::process::Ending;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::recipe::{Driver, LtoMode, Recipe};

const EVIDENCE_LINES: usize = 12;

pub fn unwatched(driver: Driver, recipe: &Recipe) -> Finding {
    let program = match driver {
        Driver::Gold => "LLVMgold",
        Driver::Lld => "This version of lld",
        other => other.name(),
    };
    let mut message = format!(
        "{program} loads no plugins, not even passlens's probe, so its link has objects but no graph, sites or steps."
    );
    let loses_work = recipe.libraries().next().is_some() || recipe.link_passes().is_some();
    if loses_work {
        message += " It ran its default pipeline, without any plugin.";
    }
    let severity = if loses_work { Severity::Warning } else { Severity::Note };
    Finding::new(
        Code::LtoLinkUnwatched,
        severity,
        message,
        "Use --lto-driver llvm-lto2, or a recent lld, to see inside the link.",
    )
}

pub fn link_failed(driver: Driver, mode: LtoMode, ending: Ending, failure: &str) -> Finding {
    let fix = match ending {
        Ending::TimedOut(_) => {
            "Raise --timeout if the link is only slow. A data layout that does not fit the triple can hang it."
        }
        _ => {
            "Mend what the linker names; an abi-* finding gives the cause of a refused ABI. --link-arg passes it options."
        }
    };
    Finding::new(
        Code::LtoLinkFailed,
        Severity::Error,
        format!("{} {ending} in the {} LTO link.", driver.name(), mode.name()),
        fix,
    )
    .with_evidence(failure.lines().take(EVIDENCE_LINES).map(str::to_owned))
}

pub fn split_unit(input: &str) -> Finding {
    Finding::new(
        Code::LtoSplitUnit,
        Severity::Note,
        format!(
            "{input} is a split LTO unit, which opt cannot read, so it is linked as it is: with no pre-link run \
             and no object without LTO. Its thin half is a task of its own, and the other joins the combined module."
        ),
        "To see its pre-link run too, give its source, or its IR as text.",
    )
}

pub fn site_passes_before_link() -> Finding {
    Finding::new(
        Code::LtoSitePassesIgnored,
        Severity::Note,
        "--passes-ep-* is an option of opt alone, so its passes are in the pre-link runs and not in the link.",
        "To add passes at link time, use a plugin, or give the link's whole pipeline with --passes.",
    )
}
