//! `passlens render`: draws the window with no display.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use crate::base::draft;
use crate::gui::{self, Picture, Tab};
use crate::model::file::Contents;

#[derive(clap::Args)]
pub struct Args {
    /// A .passlens or .json trace
    trace: PathBuf,
    /// The tab to draw
    #[arg(long, value_enum, default_value = "pipeline")]
    view: Tab,
    /// The PNG file to write
    #[arg(short, long, value_name = "FILE.png")]
    output: PathBuf,
    /// The step to select [default for the steps view: the first that changed something]
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    /// The run to show, counted from 1, when the trace has several inputs, targets or phases
    #[arg(long, value_name = "N", conflicts_with = "step")]
    run: Option<usize>,
    /// The line that the source view selects [default: the weightiest that LLVM missed something on]
    #[arg(long, value_name = "FILE:LINE", value_parser = super::why::parse_place)]
    line: Option<(String, u32)>,
    /// The trace that the compare view compares with
    #[arg(long, value_name = "TRACE", required_if_eq("view", "compare"))]
    against: Option<PathBuf>,
    /// The colours
    #[arg(long, value_enum, default_value = "light")]
    theme: Theme,
    /// The window's size in points
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "1600x1000", value_parser = parse_size)]
    size: [u32; 2],
    /// Pixels to a point, from 0.5 to 4
    #[arg(long, default_value = "1", value_parser = parse_scale)]
    scale: f32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Theme {
    Light,
    Dark,
}

fn parse_size(text: &str) -> Result<[u32; 2], String> {
    let sides = text
        .split_once(['x', '×'])
        .and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
    let [width, height] = gui::MIN_SIZE;
    match sides {
        Some(sides) if sides[0] >= width && sides[1] >= height => Ok(sides),
        Some(_) => {
            Err(format!("the window needs at least {width}x{height}; --scale 0.5 makes a smaller picture"))
        }
        None => Err("a size looks like 1600x1000".into()),
    }
}

fn parse_scale(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|scale| (0.5..=4.0).contains(scale)).ok_or("a scale is a number from 0.5 to 4")
}

pub fn run(args: Args) -> Result<()> {
    let Args { trace, view, output, step, run, line, against, theme, size, scale } = args;
    // Mesa's layer for choosing a device looks for a Wayland session, and complains if there is none.
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    super::output::check_output(
        &output,
        Contents::Picture,
        &against.iter().chain([&trace]).collect::<Vec<_>>(),
    )?;
    let picture = Picture { tab: view, step, run, line, against, is_dark: theme == Theme::Dark, size, scale };
    let png = gui::render(super::output::open_trace(&trace)?, trace, &picture)?;
    draft::write_atomically(&output, |out| Ok(out.write_all(&png)?))?;
    super::output::warn_of_name(&output, Contents::Picture);
    Ok(())
}
