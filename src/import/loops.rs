//! Compares a loop's dump, which shows only some blocks, with the blocks of its function.

use std::collections::HashSet;

use super::line::{Hashes, is_label, shape, split_label};

/// How far from its old place a block is looked for.
const REACH: usize = 24;

fn is_caption(line: &str) -> bool {
    line.starts_with("; ")
}

/// The blocks of a function or of a loop's dump, each as its lines. A caption is a block of its own.
fn blocks(text: &str) -> Vec<Vec<&str>> {
    let mut blocks: Vec<Vec<&str>> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with("define ") && *line != "}") {
        match blocks.last_mut() {
            Some(block) if !is_label(line) && !is_caption(line) && !is_caption(block[0]) => block.push(line),
            _ => blocks.push(vec![line]),
        }
    }
    blocks
}

pub fn block_prints(text: &str) -> impl Iterator<Item = u64> {
    blocks(text).into_iter().filter(|block| !is_caption(block[0])).map(|block| Hashes::of(block).loose)
}

/// The label of the loop's header.
pub fn header(dump: &str) -> Option<&str> {
    let from_header = dump.split_once("; Loop:\n").map_or(dump, |(_, rest)| rest);
    Some(split_label(from_header.lines().next()?)?.0)
}

/// How many of the dump's lines the function has, but for their numbers.
pub fn equality(dump: &str, function: &str) -> usize {
    let shapes: HashSet<u64> = function.lines().map(shape).collect();
    dump.lines().filter(|line| is_caption(line) || shapes.contains(&shape(line))).count()
}

/// The blocks of `function` that became those of `dump`, laid out as the dump is.
pub fn earlier_blocks(dump: &str, function: &str) -> String {
    let mut old = blocks(function);
    old.retain(|block| !is_caption(block[0]));
    let numbers: Vec<Option<usize>> = old.iter().map(|block| name(block).parse().ok()).collect();
    let (mut lines, mut is_used) = (Vec::new(), vec![false; old.len()]);
    for block in blocks(dump) {
        let partner = match name(&block).parse::<usize>() {
            _ if is_caption(block[0]) => {
                lines.push(block[0]);
                continue;
            }
            Err(_) => old.iter().position(|old| name(old) == name(&block)),
            Ok(number) => {
                let distance = |at: usize| numbers[at].map_or(usize::MAX, |old| old.abs_diff(number));
                let nearest = (0..old.len()).min_by_key(|&at| distance(at)).unwrap_or_default();
                let shapes: HashSet<u64> = block.iter().map(|line| shape(line)).collect();
                let shared = |at: usize| old[at].iter().filter(|line| shapes.contains(&shape(line))).count();
                let unlike = |at: usize| (old[at].len() + block.len()).saturating_sub(2 * shared(at));
                let near = nearest.saturating_sub(REACH)..old.len().min(nearest + REACH);
                near.filter(|&at| !is_used[at] && numbers[at].is_some())
                    .min_by_key(|&at| (unlike(at), distance(at)))
            }
        };
        if let Some(at) = partner.filter(|&at| !std::mem::replace(&mut is_used[at], true)) {
            lines.extend(&old[at]);
        }
    }
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}

/// Empty for an unnamed entry block.
fn name<'a>(block: &[&'a str]) -> &'a str {
    split_label(block[0]).map_or("", |(name, _)| name)
}
