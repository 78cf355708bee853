//! Damaged IR and machine IR, through numbering, tokens, diffs, graphs and blame.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::traces::{damaged, some_step};
use super::{config, damage, read_step};
use crate::ir::highlight::highlight;
use crate::model::store::{Edit, StoreWriter};
use crate::model::trace::Trace;

static TRACES: LazyLock<[Trace; 3]> =
    LazyLock::new(|| ["v1-command", "v1-codegen", "v1-log"].map(|fixture| damaged(fixture, &[])));

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn damaged_lines_of_a_step(fixture in 0..3_usize, choice: usize, damage in damage::some(60)) {
        let mut trace = TRACES[fixture].clone();
        let (number, run) = some_step(&trace, choice).map(|step| (step.number, step.run_index)).unwrap();
        let (old, end) = (&trace.runs[run].ir, trace.step(number).unwrap().versions.end);
        let mut versions: Vec<_> = old.versions().map(|(at, &version)| (version, old.edits_of(at).ok())).collect();
        let edits = versions[..end as usize].iter_mut().flat_map(|(_, edits)| edits.iter_mut().flatten());
        let mut lines: Vec<_> = edits.filter_map(|edit| if let Edit::Add(line) = edit { Some(line) } else { None }).collect();
        for damage in damage {
            let line = damage.choose(&mut lines);
            damage.within().to_text(line);
            prop_assert_eq!(&highlight(line).iter().map(|segment| segment.text).collect::<String>(), &**line);
        }
        let mut writer = StoreWriter::new(None);
        old.entities().iter().for_each(|entity| _ = writer.entity(entity.clone()));
        versions.iter().for_each(|(version, edits)| writer.add(*version, edits.as_deref()).unwrap());
        trace.runs[run].ir = writer.snapshot().unwrap();
        read_step(&trace, trace.step(number).unwrap());
    }
}
