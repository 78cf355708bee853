//! Why a call was not inlined.

use anyhow::Result;
use itertools::Itertools;

use super::Cause;
use crate::analysis::language::{Language, Table, is_x86};
use crate::analysis::locations::Location;
use crate::analysis::source::reader::Reader;
use crate::analysis::source::remarks::sentence;
use crate::base::text::list;
use crate::ir::attributes::Header;
use crate::ir::demangle::brief_name;
use crate::ir::module::is_ifunc;
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::log::Remark;
use crate::model::trace::{Phase, StepRef};

pub const COLD_THRESHOLD: &str = " That is the threshold for a cold call.";
/// Each implies those before it. From SSE 4.2 on, they imply the first two too.
const X86_LADDER: [&str; 11] =
    ["crc32", "popcnt", "sse", "sse2", "sse3", "ssse3", "sse4.1", "sse4.2", "xsave", "avx", "avx2"];

/// Where no more is known, the cause has LLVM's words.
pub fn cause(
    reader: &mut Reader,
    step: StepRef,
    remark: &Remark,
    callee: &str,
    at: &Location,
) -> Result<Cause> {
    let (name, table) = (brief_name(callee), at.language.table());
    let header = reader.header(callee, step.versions.start)?;
    let definition = reader.locations.of_item(&header)?;
    let can_edit = definition.as_ref().map_or(at.file.is_own, |at| at.file.is_own);
    let edit = |mark: &str, fix: String| if can_edit && !mark.is_empty() { fix } else { String::new() };
    let attributes = reader.locations.tables.attributes(&header)?;
    let reason = remark.argument("Reason").unwrap_or(&remark.message);
    Ok(match (&*remark.name, reason) {
        ("NoDefinition", _) => without_definition(&name, table, at.file.is_own, reader.run.phase),
        ("TooCostly", _) => {
            let [cost, threshold] = ["Cost", "Threshold"].map(|key| remark.argument(key).unwrap_or_default());
            let text = format!(
                "It is too large: its cost reached {cost}, and the threshold at this call is {threshold}."
            );
            let text = text + if is_threshold_lowered(remark) { COLD_THRESHOLD } else { "" };
            Cause::new(
                text,
                edit(table.always_inline, format!("Mark `{name}` as `{}`.", table.always_inline)),
            )
        }
        (_, "interposable") if Header(&header).is_weak() => Cause::new(
            "It is weak, and so interposable: the linker may choose another body.",
            edit(table.always_inline, format!("Remove `__attribute__((weak))` from `{name}`.")),
        ),
        (_, "interposable") => Cause::by_flags(
            "It is interposable: another library may replace it when the program starts.",
            &format!("Make `{name}` static, or"),
            table.no_interposition,
        ),
        (_, "noinline function attribute") if attributes.is_unoptimised() => Cause::new(
            "It is marked optnone.",
            edit(
                table.never_inline,
                match reader.run.phase {
                    Phase::Link => format!(
                        "Remove `__attribute__((optnone))` from `{name}`, or compile its file with -O1 or more."
                    ),
                    _ => format!("Remove `__attribute__((optnone))` from `{name}`."),
                },
            ),
        ),
        (_, "noinline function attribute") => {
            let flag = if at.language == Language::Rust { "" } else { ", or -fno-inline from the flags" };
            let fix = format!("Remove `{}` from `{name}`{flag}.", table.never_inline);
            Cause::new("It is marked noinline.", edit(table.never_inline, fix))
        }
        _ => {
            let of_caller =
                reader.locations.tables.attributes(&reader.header(&remark.function, step.versions.start)?)?;
            let mut lacking = attributes.features();
            lacking.retain(|feature| {
                reason.starts_with("conflicting") && !of_caller.features().contains(feature)
            });
            let written = definition.map(|at| written_features(reader, &at)).transpose()?.unwrap_or_default();
            let lacking = as_users_name_them(lacking, &written, &reader.run.target);
            match lacking.is_empty() {
                true => Cause::new(format!("LLVM: {}", sentence(reason)), ""),
                false => needs_features(&brief_name(&remark.function), &lacking, at, &reader.run.target),
            }
        }
    })
}

/// `None` unless the symbol is an ifunc or an alias.
pub fn through_symbol(reader: &Reader, symbol: &str) -> Result<Option<Cause>> {
    let global = reader.run.ir.history(&Entity { kind: EntityKind::Global, name: symbol.into() });
    Ok(global.items(u32::MAX)?.first().map(|line| match is_ifunc(line) {
        true => Cause::new(
            "It is an ifunc, as `target_clones` makes: the loader chooses its body when the program starts.",
            "Put the work in a static inline function without clones, and call that from the functions with clones.",
        ),
        false => Cause::new("It is an alias, which the linker may give another body.", ""),
    }))
}

/// Whether the user has marked the callee as noinline. With optnone, that is rather a mistake in the flags.
pub fn is_deliberate(reader: &mut Reader, step: StepRef, remark: &Remark, callee: &str) -> Result<bool> {
    let header = reader.header(callee, step.versions.start)?;
    Ok(remark.argument("Reason") == Some("noinline function attribute")
        && !reader.locations.tables.attributes(&header)?.is_unoptimised())
}

/// The lowest threshold that a level sets for speed is 225. A cold call gets 45.
pub fn is_threshold_lowered(remark: &Remark) -> bool {
    remark.argument("Threshold") == Some("45")
}

fn without_definition(name: &str, table: &Table, is_own_call: bool, phase: Phase) -> Cause {
    let text = "Its body is not in this module.";
    let fix = if is_own_call { table.for_missing_body.replace("{}", name) } else { String::new() };
    match phase {
        Phase::Link if fix.contains("-flto") => Cause::new("The link has no body of it to inline.", ""),
        Phase::PreLink if fix.contains("-flto") => {
            Cause::new(format!("{text} The link may still inline it."), "")
        }
        _ => Cause::new(text, fix),
    }
}

/// The quoted words on the lines that start a definition.
fn written_features(reader: &Reader, definition: &Location) -> Result<Vec<String>> {
    const ABOVE: usize = 4;
    let source = reader.trace.sources.iter().find(|source| *source.path == *definition.file.path);
    let bytes = source.map(|source| source.contents.read()).transpose()?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.lines().take(definition.line as usize).tail(ABOVE);
    let quoted = lines.flat_map(|line| line.split('"').skip(1).step_by(2));
    Ok(quoted.flat_map(|list| list.split([',', '+'])).map(|word| word.trim().into()).collect())
}

/// LLVM also lists what a feature implies, by names that compilers need not take.
fn as_users_name_them<'a>(lacking: Vec<&'a str>, written: &[String], target: &str) -> Vec<&'a str> {
    let named =
        lacking.iter().copied().filter(|feature| written.iter().any(|it| it == feature)).collect_vec();
    let rung = |feature: &str| X86_LADDER.iter().position(|it| *it == feature).filter(|_| is_x86(target));
    let highest = lacking.iter().filter_map(|feature| rung(feature)).max();
    match named.is_empty() {
        true => lacking
            .into_iter()
            .filter(|feature| rung(feature).is_none() || rung(feature) == highest)
            .collect(),
        false => named,
    }
}

fn needs_features(caller: &str, features: &[&str], at: &Location, target: &str) -> Cause {
    let (table, signed) = (at.language.table(), features.iter().map(|it| format!("+{it}")).collect_vec());
    let noun = if features.len() == 1 { "feature" } else { "features" };
    let text = format!("It has the target {noun} {}, which `{caller}` lacks.", list(&signed));
    let spelled = match target {
        _ if at.language == Language::Rust => features.join(","),
        _ if target.starts_with("aarch64") => signed.concat(),
        _ if target.starts_with("riscv") => format!("arch={}", signed.join(",")),
        _ => features.join(","),
    };
    let (attribute, flags) =
        (table.feature_attribute.replace("{}", &spelled), table.flags_for_features(features, target));
    let fix = format!(
        "Add the {noun} to those of `{caller}`, as with `{attribute}`, or compile with {}.",
        flags.join(" ")
    );
    Cause {
        attribute,
        ..Cause::new(text, if flags.is_empty() { String::new() } else { fix }).with_flags(flags)
    }
}
