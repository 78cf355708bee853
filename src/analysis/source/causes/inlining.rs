//! Why a call was not inlined.

use anyhow::Result;
use itertools::Itertools;

use super::Cause;
use crate::analysis::locations::Location;
use crate::analysis::source::reader::Reader;
use crate::analysis::source::remarks::sentence;
use crate::base::text::list;
use crate::ir::demangle::brief_name;
use crate::model::trace::log::Remark;
use crate::model::trace::{Phase, StepRef};

/// Where no more is known, the cause has LLVM's words.
pub fn cause(
    reader: &mut Reader,
    step: StepRef,
    remark: &Remark,
    callee: &str,
    at: &Location,
) -> Result<Cause> {
    let (name, is_rust) = (brief_name(callee), at.is_rust());
    if remark.name == "NoDefinition" {
        return Ok(without_definition(&name, is_rust, reader.run.phase));
    }
    if remark.name == "TooCostly" {
        let [cost, threshold] = ["Cost", "Threshold"].map(|key| remark.argument(key).unwrap_or_default());
        let mark = if is_rust { "#[inline(always)]" } else { "__attribute__((always_inline)) inline" };
        let text = format!(
            "It is too large: its cost reached {cost}, and the threshold at this call is {threshold}."
        );
        return Ok(Cause::new(
            text,
            if at.file.is_own { format!("Mark `{name}` as `{mark}`.") } else { String::new() },
        ));
    }
    let reason = remark.argument("Reason").unwrap_or(&remark.message);
    let mut header = |function: &str| reader.header(function, step.versions.start);
    let known = match reason {
        "interposable" => Some(interposable(&name, &header(callee)?)),
        "noinline function attribute" => Some(marked(&name, &header(callee)?, is_rust)),
        _ if reason.starts_with("conflicting") => {
            let (of_callee, of_caller) = (header(callee)?, header(&remark.function)?);
            let is_x86 = ["x86_64", "i686", "i386"].iter().any(|start| reader.run.target.starts_with(start));
            lacking_features(&of_callee, &of_caller).map(|features| {
                needs_features(&name, &brief_name(&remark.function), &features, is_rust, is_x86)
            })
        }
        _ => None,
    };
    Ok(known.unwrap_or_else(|| Cause::new(format!("LLVM: {}", sentence(reason)), "")))
}

fn without_definition(name: &str, is_rust: bool, phase: Phase) -> Cause {
    let text = "Its body is not in this module.";
    match (is_rust, phase) {
        (true, _) => Cause::new(text, format!("If `{name}` is yours, mark it as `#[inline]`.")),
        (false, Phase::Link) => Cause::new("The link has no body of it to inline.", ""),
        (false, Phase::PreLink) => Cause::new(format!("{text} The link may still inline it."), ""),
        (false, _) => Cause::new(
            text,
            format!("If `{name}` is yours, define it in a header, or compile and link with -flto."),
        ),
    }
}

fn interposable(name: &str, header: &str) -> Cause {
    if header.split(' ').take(2).any(|word| word == "weak" || word == "linkonce") {
        let text = "It is weak, and so interposable: the linker may choose another body.";
        return Cause::new(text, format!("Remove `__attribute__((weak))` from `{name}`."));
    }
    let text = "It is interposable: another library may replace it when the program starts.";
    Cause::new(text, format!("Compile with -fno-semantic-interposition, or make `{name}` static."))
        .with_flags(["-fno-semantic-interposition"])
}

fn marked(name: &str, header: &str, is_rust: bool) -> Cause {
    match (header.contains(" optnone "), is_rust) {
        (true, _) => {
            Cause::new("It is marked optnone, as -O0 does.", format!("Compile `{name}` with -O1 or more."))
        }
        (_, true) => {
            Cause::new("It is marked noinline.", format!("Remove `#[inline(never)]` from `{name}`."))
        }
        (_, false) => Cause::new(
            "It is marked noinline.",
            format!("Remove `__attribute__((noinline))` from `{name}`, or -fno-inline from the flags."),
        ),
    }
}

/// The target features that only the callee has.
fn lacking_features<'a>(callee: &'a str, caller: &str) -> Option<Vec<&'a str>> {
    fn features(header: &str) -> Vec<&str> {
        let listed = header.split_once("\"target-features\"=\"").and_then(|(_, rest)| rest.split('"').next());
        listed.unwrap_or_default().split(',').filter_map(|feature| feature.strip_prefix('+')).collect()
    }
    let own = features(caller);
    Some(features(callee).into_iter().filter(|feature| !own.contains(feature)).collect_vec())
        .filter(|it| !it.is_empty())
}

fn needs_features(callee: &str, caller: &str, features: &[&str], is_rust: bool, is_x86: bool) -> Cause {
    let (signed, joined) = (features.iter().map(|it| format!("+{it}")).collect_vec(), features.join(","));
    let noun = if features.len() == 1 { "feature" } else { "features" };
    let text = format!("`{callee}` has the target {noun} {}, which `{caller}` lacks.", list(&signed));
    let (attribute, flags) = match (is_rust, is_x86) {
        (true, _) => (
            format!("#[target_feature(enable = \"{joined}\")]"),
            vec![format!("-Ctarget-feature={}", signed.join(","))],
        ),
        (_, true) => (
            format!("__attribute__((target(\"{joined}\")))"),
            features.iter().map(|it| format!("-m{it}")).collect(),
        ),
        (_, false) => (format!("__attribute__((target(\"{}\")))", signed.concat()), Vec::new()),
    };
    let by_flags =
        if flags.is_empty() { String::new() } else { format!(", or compile with {}", flags.join(" ")) };
    let fix = format!("Add the {noun} to those of `{caller}`, as with `{attribute}`{by_flags}.");
    Cause::new(text, fix).with_flags(flags)
}
