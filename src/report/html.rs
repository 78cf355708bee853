//! A report as one page that loads nothing and runs nothing.

use itertools::Itertools;

use super::Block;
use crate::analysis::graph::export::svg::escape;
use crate::analysis::step_diff::{CONTEXT, EntityDiff};
use crate::ir::diff::{Layout, Pair, Row};
use crate::ir::side::Side;

const STYLE: &str = include_str!("style.css");

pub fn page(title: &str, blocks: &[Block]) -> String {
    let title = escape(title);
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<link rel=\"icon\" href=\"data:,\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{}\n</body>\n</html>\n",
        blocks.iter().map(block).join("\n")
    )
}

fn block(shown: &Block) -> String {
    match shown {
        Block::Heading(text) => format!("<h2>{}</h2>", escape(text)),
        Block::Paragraph(text) => format!("<p>{}</p>", text.lines().map(escape).join("<br>")),
        Block::Table { headings, numbers, rows } => {
            let cell = |tag: &str, column: usize, text: &str| {
                let class = if numbers.contains(&column) { " class=\"number\"" } else { "" };
                format!("<{tag}{class}>{}</{tag}>", escape(text))
            };
            let row = |cells: &Vec<String>| {
                format!(
                    "<tr>{}</tr>\n",
                    cells.iter().enumerate().map(|(at, text)| cell("td", at, text)).join("")
                )
            };
            let headings = headings.iter().enumerate().map(|(at, text)| cell("th", at, text)).join("");
            format!("<table>\n<tr>{headings}</tr>\n{}</table>", rows.iter().map(row).join(""))
        }
        Block::Code { language, text } => {
            format!("<pre class=\"{language}\">{}</pre>", text.lines().map(code).join("\n"))
        }
        Block::Diff(diff) => patch(diff),
        Block::Figure { svg, .. } => format!("<figure>{}</figure>", &svg[svg.find("<svg").unwrap_or(0)..]),
        Block::Fold(title, inside) => {
            format!(
                "<details><summary>{}</summary>\n{}\n</details>",
                escape(title),
                inside.iter().map(block).join("\n")
            )
        }
    }
}

fn code(text: &str) -> String {
    text.split('\t').map(escape).join("\t")
}

fn patch(change: &EntityDiff) -> String {
    let diff = &change.diff;
    let line = |pair: Pair, side: Side, tag: &str, sign: char| {
        let words = diff.segments(pair, side).into_iter().map(|segment| match segment.changed {
            true => format!("<mark>{}</mark>", code(&segment.demangled())),
            false => code(&segment.demangled()),
        });
        format!("<{tag}>{sign}{}\n</{tag}>", words.collect::<String>())
    };
    let hunk = |hunk| -> String {
        let row = |row: Row| match row {
            Row::Both(pair) => line(pair, Side::After, "span", ' '),
            Row::One(pair, Side::Before) => line(pair, Side::Before, "del", '-'),
            Row::One(pair, Side::After) => line(pair, Side::After, "ins", '+'),
            #[cfg(feature = "gui")]
            Row::Fold(_) => String::new(),
        };
        diff.unfolded(hunk, Layout::Unified).into_iter().map(row).collect()
    };
    let hunks = diff.hunks(change.context(CONTEXT)).into_iter().map(hunk).join("<i>⋮\n</i>");
    format!(
        "<pre class=\"patch\"><b>{}\n</b>{hunks}</pre>",
        escape(&change.demangled().unwrap_or_else(|| change.title()))
    )
}
