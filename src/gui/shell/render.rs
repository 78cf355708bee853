//! Draws the window into an image, with no display.

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use eframe::egui_wgpu::{self, WgpuConfiguration};
use egui_kittest::Harness;
use egui_kittest::wgpu::{WgpuTestRenderer, default_wgpu_setup};

use super::app::{App, Environment};
use crate::base::job::Job;
use crate::base::text;
use crate::gui::state::Tab;
use crate::gui::state::action::Action;
use crate::gui::state::files::Handled;
use crate::gui::state::jobs::settle;
use crate::gui::state::session::Source;
use crate::model::trace::{Outcome, Trace};
use crate::project;

pub const DRIVER_ADVICE: &str = "passlens draws with Vulkan, and a software driver will do: install \
                                 mesa-vulkan-drivers (Debian, Ubuntu, Fedora) or vulkan-swrast (Arch)";

/// The largest side of a texture that every driver takes.
const MAX_PIXELS: f32 = 8192.0;

pub struct Picture {
    pub tab: Tab,
    /// The number of the step to select.
    pub step: Option<u32>,
    /// The run to show, counted from 1.
    pub run: Option<usize>,
    /// The line that the Source tab selects, after the end of its file's path.
    pub line: Option<(String, u32)>,
    /// The other side of the Compare tab.
    pub against: Option<PathBuf>,
    pub is_dark: bool,
    /// In points.
    pub size: [u32; 2],
    /// Pixels to a point.
    pub scale: f32,
}

/// The window on `trace`, which was read from `path`, as a PNG file's bytes.
pub fn render(trace: Trace, path: PathBuf, picture: &Picture) -> Result<Vec<u8>> {
    let selecting = picture.selection_in(&trace)?;
    let compared = |path: &PathBuf| {
        project::open(path, &Job::silent()).map(|other| Handled::TraceToCompare(other.into(), path.clone()))
    };
    let against = picture.against.as_ref().map(compared).transpose()?;
    let size = picture.size.map(|side| side as f32);
    let fits = size.iter().all(|side| side * picture.scale <= MAX_PIXELS);
    ensure!(fits, "a picture has at most {MAX_PIXELS} pixels a side: lower --size or --scale");
    let mut harness = Harness::builder()
        .with_size(size)
        .with_pixels_per_point(picture.scale)
        .with_theme(egui::Theme::from_dark_mode(picture.is_dark))
        .allow_missing_glyphs()
        .with_accessibility_check(false)
        .renderer(renderer()?)
        .build_eframe(|creation| {
            let mut app = App::new(creation, Environment::headless());
            app.session.open(trace, Source::File(path));
            picture.line.iter().for_each(|(file, line)| app.views.source.select(file, *line));
            app.tab = picture.tab;
            against.into_iter().for_each(|other| app.take_in(other));
            selecting.into_iter().for_each(|action| app.apply(action));
            app
        });
    settle(&mut harness);
    let image = harness.render().map_err(|error| anyhow!("cannot draw the window: {error}"))?;
    let mut png = std::io::Cursor::new(Vec::new());
    image.write_to(&mut png, image::ImageFormat::Png)?;
    Ok(png.into_inner())
}

impl Picture {
    fn selection_in(&self, trace: &Trace) -> Result<Option<Action>> {
        if let Some(number) = self.step {
            let steps = text::count(trace.step_count(), "step");
            ensure!(trace.step(number).is_some(), "there is no step {number}: the trace has {steps}");
            return Ok(Some(Action::SelectStep(number)));
        }
        let run = self.run.unwrap_or(1);
        if !(1..=trace.runs.len()).contains(&run) {
            let runs = text::count(trace.runs.len(), "run");
            ensure!(self.run.is_none(), "there is no run {run}: the trace has {runs}");
            return Ok(None);
        }
        let first_change = trace.steps_of(run - 1).find(|step| step.outcome == Outcome::Changed);
        Ok(Some(match first_change {
            Some(step) if matches!(self.tab, Tab::Steps | Tab::Cfg) => Action::SelectStep(step.number),
            _ => Action::SelectRun(run - 1),
        }))
    }
}

/// The harness's own way to make a renderer panics when there is no driver.
fn renderer() -> Result<WgpuTestRenderer> {
    let configuration = WgpuConfiguration { wgpu_setup: default_wgpu_setup(), ..Default::default() };
    let state = pollster::block_on(async {
        let instance = configuration.wgpu_setup.new_instance().await;
        egui_wgpu::RenderState::create(
            &configuration,
            &instance,
            None,
            egui_wgpu::RendererOptions::PREDICTABLE,
        )
        .await
    });
    let state = state.map_err(|error| anyhow!("cannot draw: {error}\n{DRIVER_ADVICE}"))?;
    Ok(WgpuTestRenderer::from_render_state(state))
}
