//! `passlens time-frames`, which is hidden: it serves `./dev bench`.

use std::path::PathBuf;

use anyhow::Result;

use super::output::{Terminal, Verdict};
use crate::gui::{self, FrameTimes};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    for FrameTimes { view, frames, comes_to_rest } in
        gui::frame_times(super::output::open_trace(&args.trace)?, args.trace)?
    {
        let [median, high, worst] =
            [50, 99, 100].map(|rank| frames[(frames.len() * rank).div_ceil(100) - 1].as_secs_f64() * 1e3);
        let idle = if comes_to_rest { "none when idle" } else { "NEVER IDLE" };
        out.line(&format!(
            "{view:<10} {:>4} frames: median {median:>5.1} ms, 99 % {high:>5.1} ms, worst {worst:>5.1} ms; {idle}",
            frames.len()
        ))?;
    }
    Ok(Verdict::Fine)
}
