//! `passlens matrix`

use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use serde_json::{Value, json};

use super::output::{self, Terminal, Verdict};
use super::recipe_flags::RecipeFlags;
use crate::analysis::matrix::{Band, Column, Matrix, Row, Table};
use crate::model::pipeline::OriginKind;
use crate::model::recipe::Level;
use crate::record::survey::{Survey, survey};

/// Of output that does not go to a terminal.
const DEFAULT_WIDTH: usize = 100;
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const KEY: &str = "◇ empty sites   ◆ sites with passes   + passes added   · none\n\
                   Levels that agree share a column: O1+ is O1, O2, O3, Os and Oz.";

#[derive(clap::Args)]
pub struct Args {
    /// IR as text or bitcode, or C or C++ source. Only its target matters
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let recipe = args.recipe.into_recipe(args.files)?;
    let Survey { trace, matrices } = output::with_progress(|job| survey(&recipe, job))?;
    let llvm = trace.llvm.as_ref().map_or("", |llvm| &llvm.version);
    if args.json {
        let matrices: Vec<Value> = matrices.iter().map(report).collect();
        out.json(&json!({"llvm": llvm, "matrices": matrices, "plugins": trace.plugins, "findings": trace.findings}))?;
        return output::verdict(&trace);
    }
    let width =
        terminal_size::terminal_size_of(std::io::stdout()).map_or(DEFAULT_WIDTH, |(width, _)| width.0.into());
    for matrix in &matrices {
        out.raw(&out.paint(&format!("Extension points of LLVM {llvm} for {}", matrix.target), BOLD))?;
        out.line("\n")?;
        print(&Table::new(matrix), width, out)?;
    }
    if !matrices.is_empty() {
        KEY.split('\n').try_for_each(|line| out.line(line))?;
    }
    out.findings(&trace.findings)?;
    output::verdict(&trace)
}

fn report(matrix: &Matrix) -> Value {
    let pipeline = |column: &Column| {
        let sites = matrix.extension_points.iter().flat_map(|point| {
            let sites = column.cell(point).sites.into_iter();
            sites.map(move |passes| json!({"extension_point": point, "passes": passes}))
        });
        json!({
            "text": column.text(),
            "name": column.name,
            "level": column.level,
            "error": column.pipeline.as_ref().err(),
            "sites": sites.collect::<Vec<_>>(),
        })
    };
    let pipelines: Vec<Value> = matrix.columns.iter().map(pipeline).collect();
    json!({"target": matrix.target, "extension_points": matrix.extension_points, "pipelines": pipelines})
}

type Text = (String, Style);

/// A line of the table: its label, and a text for each band.
type Entry = (Text, Vec<Text>);

/// Pipelines that do not fit into `width` go into a further block below.
fn blocks(table: &Table, widths: &[usize], width: usize) -> Vec<Vec<Range<usize>>> {
    let mut blocks: Vec<Vec<Range<usize>>> = Vec::new();
    let mut room = 0;
    for bands in table.pipelines() {
        let needed: usize = widths[bands.clone()].iter().sum();
        if blocks.is_empty() || needed > room {
            blocks.push(Vec::new());
            room = width + 1;
        }
        room = room.saturating_sub(needed);
        blocks.last_mut().into_iter().for_each(|block| block.push(bands.clone()));
    }
    blocks
}

fn print(table: &Table, width: usize, out: &mut Terminal) -> Result<()> {
    let levels = (Text::default(), table.bands.iter().map(|band| (levels(band), DIM)).collect());
    let entries: Vec<Entry> =
        [levels].into_iter().chain(table.rows.iter().flat_map(|row| entries(table, row))).collect();
    let label_width = table.rows.iter().map(|row| row.extension_point.len()).max().unwrap_or_default();
    let widths = band_widths(table, &entries);
    for block in blocks(table, &widths, width.saturating_sub(label_width)) {
        let name = |bands: &Range<usize>| heading(table.bands[bands.start].name);
        for part in (0..2).filter(|&part| block.iter().any(|bands| !name(bands)[part].is_empty())) {
            let headings = block
                .iter()
                .map(|bands| ((name(bands)[part].into(), BOLD), widths[bands.clone()].iter().sum()));
            print_line(out, &Text::default(), label_width, headings)?;
        }
        for (label, texts) in &entries {
            let cells = block.iter().cloned().flatten().map(|band| (texts[band].clone(), widths[band]));
            print_line(out, label, label_width, cells)?;
        }
        out.line("")?;
    }
    for (band, problem) in table.bands.iter().filter_map(|band| Some((band, band.problem.as_ref()?))) {
        out.paragraph(&format!("! {}: {problem}", band.title()))?;
        out.line("")?;
    }
    Ok(())
}

/// Each with the gap after it. A pipeline's last band has a wider gap, and makes room for the heading.
fn band_widths(table: &Table, entries: &[Entry]) -> Vec<usize> {
    let widest = |band: usize| entries.iter().map(|(_, texts)| texts[band].0.chars().count()).max();
    let mut widths: Vec<usize> =
        (0..table.bands.len()).map(|band| widest(band).unwrap_or_default() + 1).collect();
    for bands in table.pipelines() {
        let [upper, lower] = heading(table.bands[bands.start].name).map(str::len);
        let taken: usize = widths[bands.clone()].iter().sum();
        widths[bands.end - 1] += 1 + (upper.max(lower) + 1).saturating_sub(taken);
    }
    widths
}

fn print_line(
    out: &mut Terminal,
    (label, style): &Text,
    label_width: usize,
    cells: impl Iterator<Item = (Text, usize)>,
) -> Result<()> {
    let mut line = out.paint(&label.replace(['\n', '\t'], " "), *style);
    // A long label has a line to itself.
    let mut gap = label_width.checked_sub(label.chars().count()).unwrap_or_else(|| {
        line.push('\n');
        label_width
    }) + 1;
    for ((text, style), width) in cells {
        if !text.is_empty() {
            line += &(" ".repeat(std::mem::take(&mut gap)) + &out.paint(&text, style));
        }
        gap += width - text.chars().count();
    }
    out.raw(&(line + "\n"))
}

/// A pipeline's name on two lines.
fn heading(name: &str) -> [&str; 2] {
    name.split_at(name.find('-').map_or(0, |at| at + 1)).into()
}

/// `O0`, `O0-1`, or `O2+` for those up to the last.
fn levels(band: &Band) -> String {
    match &band.levels[..] {
        [first, .., last] if Some(last) == Level::ALL.last() => format!("{}+", first.name()),
        [first, .., last] => format!("{}-{}", first.name(), &last.name()[1..]),
        _ => band.span(),
    }
}

fn entries(table: &Table, row: &Row) -> Vec<Entry> {
    let site = AnsiColor::Yellow.on_default();
    let cells = table.bands.iter().zip(&row.cells).map(|(band, cell)| match cell.sites.len() {
        _ if band.problem.is_some() => ("!".into(), AnsiColor::Red.on_default()),
        0 => ("·".into(), DIM),
        sites if cell.is_used() => (format!("◆{sites}"), site.bold()),
        sites => (format!("◇{sites}"), site),
    });
    let lines = row.lines.iter().map(|line| {
        let style = match line.origin.kind {
            OriginKind::Llvm | OriginKind::Unknown => Style::new(),
            OriginKind::Target => AnsiColor::Cyan.on_default(),
            OriginKind::Plugin => AnsiColor::Magenta.on_default(),
            OriginKind::Static | OriginKind::Host => AnsiColor::Green.on_default(),
            OriginKind::Option => AnsiColor::BrightMagenta.on_default(),
        };
        let count =
            |&count: &usize| if count == 0 { ("·".into(), DIM) } else { (format!("+{count}"), style) };
        ((format!("  {} [{}]", line.label, line.tag()), style), line.counts.iter().map(count).collect())
    });
    [((row.extension_point.clone(), Style::new()), cells.collect())].into_iter().chain(lines).collect()
}
