//! Diffs of small functions, and properties over generated ones.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The changed rows, with marked words in brackets.
fn changes(before: &str, after: &str, mode: Mode) -> Vec<String> {
    let diff = Diff::new(before.into(), after.into(), mode);
    let spell = |segment: &Segment| match segment.changed {
        true => format!("[{}]", segment.text),
        false => segment.text.to_owned(),
    };
    let describe = |row| {
        let Row::One(pair, side) = row else { return None };
        let line: String = diff.segments(pair, side).iter().map(spell).collect();
        Some(format!("{} {}", if side == Side::Before { '-' } else { '+' }, line.trim().replace("][", "")))
    };
    diff.rows(Layout::Unified, 0, |_| false).into_iter().filter_map(describe).collect()
}

fn function(body: &str) -> String {
    format!("define i32 @f(i32 %0, ptr %1) {{\n{}\n}}\n", body.replace(" | ", "\n  ").replace(" || ", "\n\n"))
}

#[track_caller]
fn check(before: &str, after: &str, expected: &[&str]) {
    let indented = |body: &str| function(&format!("  {body}"));
    assert_eq!(changes(&indented(before), &indented(after), Mode::Quiet), expected);
}

#[test]
fn renumbered_values_and_blocks_are_not_changes() {
    let before = "%3 = add i32 %0, 1 | %4 = mul i32 %0, 7 | br label %5 || 5:    ; preds = %2 | ret i32 %4";
    let after = "%3 = mul i32 %0, 7 | br label %4 || 4:     ; preds = %2 | ret i32 %3";
    check(before, after, &["- %3 = add i32 %0, 1"]);
    let exact = changes(&function(before), &function(after), Mode::Exact);
    assert!(exact.contains(&"+ ret i32 [%3]".to_owned()), "{exact:?}");
}

#[test]
fn a_changed_operand_shows() {
    check(
        "%3 = load i32, ptr %1 | %4 = load i32, ptr %1 | %5 = sub i32 %3, %4 | ret i32 %5",
        "%3 = load i32, ptr %1 | %4 = sub i32 %3, %3 | ret i32 %4",
        &["- %4 = load i32, ptr %1", "- %5 = sub i32 %3, [%4]", "+ %4 = sub i32 %3, [%3]"],
    );
}

#[test]
fn a_changed_operand_shows_even_if_it_has_the_old_number() {
    check(
        "%3 = add i32 %0, 1 | %4 = mul i32 %0, 7 | ret i32 %3",
        "%3 = mul i32 %0, 7 | ret i32 %3",
        &["- %3 = add i32 %0, 1", "- ret i32 [%3]", "+ ret i32 [%3]"],
    );
}

#[test]
fn the_users_of_a_rewritten_or_moved_instruction_are_unchanged() {
    check(
        "%3 = mul i32 %0, 8 | ret i32 %3",
        "%3 = shl nsw i32 %0, 3 | ret i32 %3",
        &["- %3 = [mul] i32 %0, [8]", "+ %3 = [shl nsw] i32 %0, [3]"],
    );
    check(
        "%3 = load i32, ptr %1 | store i32 0, ptr %1 | %4 = mul i32 %0, 7 | ret i32 %4",
        "%3 = mul i32 %0, 7 | %4 = load i32, ptr %1 | store i32 0, ptr %1 | ret i32 %3",
        &["+ %3 = mul i32 %0, 7", "- %4 = mul i32 %0, 7"],
    );
}

#[test]
fn lines_of_one_shape_are_told_apart_by_their_users() {
    check(
        "%3 = alloca i32 | %4 = alloca i32 | %5 = alloca i32 | store i32 1, ptr %4 | store i32 2, ptr %5",
        "%3 = alloca i32 | %4 = alloca i32 | store i32 1, ptr %3 | store i32 2, ptr %4",
        &["- %3 = alloca i32"],
    );
}

#[test]
fn a_number_in_a_string_is_text() {
    let lines = changes("@s = constant c\"%1\"\n", "@s = constant c\"%2\"\n", Mode::Quiet);
    assert_eq!(lines, ["- @s = constant [c\"%1\"]", "+ @s = constant [c\"%2\"]"]);
}

/// An opcode and two operands, each reduced to a value defined earlier.
type Instruction = (usize, usize, usize);

fn body() -> impl Strategy<Value = Vec<Instruction>> {
    prop::collection::vec((0..3usize, 0..99usize, 0..99usize), 1..30)
}

/// Prints the body with its results numbered `stride` apart.
fn print(body: &[Instruction], stride: usize) -> String {
    let slot = |value: usize| if value < 2 { value } else { 3 + (value - 2) * stride };
    let line = |(index, &(opcode, left, right)): (usize, &Instruction)| {
        let [result, left, right] = [index + 2, left % (index + 2), right % (index + 2)].map(slot);
        format!("  %{result} = {} i32 %{left}, %{right}", ["add", "mul", "xor"][opcode])
    };
    function(&body.iter().enumerate().map(line).collect::<Vec<_>>().join("\n"))
}

fn text() -> impl Strategy<Value = String> {
    let noise = prop::collection::vec("[ %@!;:\"=0-2a-cé+\r]{0,8}", 0..12);
    let noise = noise.prop_map(|lines| lines.iter().map(|line| format!("{line}\n")).collect());
    prop_oneof![noise, body().prop_map(|body| print(&body, 1))]
}

fn joined(segments: &[Segment]) -> String {
    segments.iter().map(|segment| segment.text).collect()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn applying_an_exact_diff_to_its_before_gives_its_after(before in text(), after in text(), context in 0..4usize) {
        let diff = Diff::new(before.clone(), after.clone(), Mode::Exact);
        let mut source = before.split_inclusive('\n');
        let mut patched = String::new();
        for row in diff.rows(Layout::Unified, context, |_| false) {
            match row {
                Row::Fold(pairs) => patched.extend(source.by_ref().take(pairs.len())),
                Row::Both(_) => patched.extend(source.next()),
                Row::One(pair, side) => {
                    let line = joined(&diff.segments(pair, side)) + "\n";
                    match side {
                        Side::Before => prop_assert_eq!(Some(line.as_str()), source.next()),
                        Side::After => patched += &line,
                    }
                }
            }
        }
        prop_assert_eq!((patched, source.next()), (after, None));
    }

    #[test]
    fn the_segments_of_a_side_join_to_its_text(before in text(), after in text()) {
        let diff = Diff::new(before.clone(), after.clone(), Mode::Quiet);
        for (side, text) in [(Side::Before, before), (Side::After, after)] {
            let present = diff.pairs().iter().filter(|pair| pair.line(side).is_some());
            prop_assert_eq!(present.map(|&pair| joined(&diff.segments(pair, side)) + "\n").collect::<String>(), text);
        }
    }

    #[test]
    fn a_quiet_diff_is_empty_just_when_only_numbers_differ(body in body(), at in 0..99usize, operand in 0..4usize) {
        let mut edited = body.clone();
        edited[at % body.len()].1 += operand;
        let is_same = print(&body, 1) == print(&edited, 1);
        prop_assert_eq!(changes(&print(&body, 1), &print(&edited, 2), Mode::Quiet).is_empty(), is_same);
    }
}
