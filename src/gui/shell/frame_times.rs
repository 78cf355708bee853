//! Times the window's frames on a trace, for `./dev bench`.
//!
//! A frame is the CPU time of the window's thread up to the triangles, which the graphics driver draws.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use egui::{Event, Modifiers, MouseWheelSource, MouseWheelUnit, Pos2, TouchPhase, pos2, vec2};
use egui_kittest::Harness;

use super::app::{App, Environment};
use super::tabs::TABS;
use crate::gui::state::Tab;
use crate::gui::state::action::Action;
use crate::gui::state::jobs::{settle, settle_with};
use crate::gui::state::session::Source;
use crate::model::pipeline::UnitKind;
use crate::model::trace::{Outcome, Trace};

const STEPS: usize = 100;
const WHEEL_TURNS: usize = 100;
/// Over the left and the right part of the view.
const POINTERS: [Pos2; 2] = [pos2(330.0, 500.0), pos2(1000.0, 600.0)];

pub struct FrameTimes {
    pub view: &'static str,
    /// The quickest first.
    pub frames: Vec<Duration>,
    /// Whether it asks for no frame once it is left alone.
    pub comes_to_rest: bool,
}

/// In each view, steps through the changes to the largest function, and then scrolls.
pub fn frame_times(trace: Trace, path: PathBuf) -> Result<Vec<FrameTimes>> {
    let (function, steps) = changes_to_largest_function(&trace).context("no step changed a function")?;
    let builder = Harness::builder().with_size([1600.0, 1000.0]).allow_missing_glyphs();
    let mut window = builder.with_accessibility_check(false).build_eframe(|creation| {
        let mut app = App::new(creation, Environment::headless());
        app.session.open(trace, Source::File(path));
        app
    });
    window.state_mut().apply(Action::ShowFunction(function));
    settle(&mut window);
    let views = TABS.iter().filter(|entry| entry.tab != Tab::Matrix).map(|entry| {
        let mut frames = Vec::new();
        let mut draw = |window: &mut Harness<App>| frames.push(time_frame(window));
        let selections = steps.iter().map(|&step| Action::SelectStep(step));
        for action in [Action::OpenTab(entry.tab)].into_iter().chain(selections) {
            window.state_mut().apply(action);
            settle_with(&mut window, &mut draw);
        }
        for pointer in POINTERS {
            window.input_mut().events.push(Event::PointerMoved(pointer));
            for _ in 0..WHEEL_TURNS {
                window.input_mut().events.push(wheel_turn());
                draw(&mut window);
            }
        }
        window.input_mut().events.push(Event::PointerGone);
        settle(&mut window);
        frames.sort();
        FrameTimes { view: entry.title, frames, comes_to_rest: !window.ctx.has_requested_repaint() }
    });
    Ok(views.collect())
}

fn changes_to_largest_function(trace: &Trace) -> Option<(String, Vec<u32>)> {
    let changes = || {
        trace
            .steps()
            .filter(|step| step.outcome == Outcome::Changed && step.unit().kind == UnitKind::Function)
    };
    let largest = changes().max_by_key(|step| step.instructions_after)?;
    let name = largest.unit().functions.first()?;
    let steps: Vec<u32> =
        changes().filter(|step| step.unit().functions.contains(name)).map(|step| step.number).collect();
    Some((name.clone(), steps.iter().copied().step_by(steps.len().div_ceil(STEPS)).collect()))
}

fn time_frame(window: &mut Harness<App>) -> Duration {
    let started = thread_time();
    window.step();
    window.ctx.tessellate(window.output().shapes.clone(), window.output().pixels_per_point);
    thread_time() - started
}

fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn wheel_turn() -> Event {
    let (unit, source, delta) = (MouseWheelUnit::Point, MouseWheelSource::Wheel, vec2(0.0, -300.0));
    Event::MouseWheel { unit, source, delta, phase: TouchPhase::Move, modifiers: Modifiers::NONE }
}
