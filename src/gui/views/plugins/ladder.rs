//! A plugin's ladder: a rail with a mark for each rung, and what the trace says beside it.

use egui::{Color32, Frame, Label, Pos2, RichText, Shape, Ui, pos2, vec2};

use super::{column, fix_button};
use crate::analysis::diagnose::fate::Fate;
use crate::analysis::diagnose::ladder::{Rung, Stage, State};
use crate::base::text;
use crate::gui::state::action::{Action, Suspects};
use crate::gui::state::wording::for_window;
use crate::gui::state::{Shown, theme};
use crate::gui::views::experiments::check_button;
use crate::gui::widgets;
use crate::model::finding::{Finding, Place, Severity};

const RADIUS: f32 = 8.0;
const RAIL_WIDTH: f32 = 26.0;
const TITLE_WIDTH: f32 = 156.0;
const ROW_GAP: f32 = 5.0;

pub fn show(ui: &mut Ui, plugin: usize, fate: &Fate, shown: &Shown) -> Option<Action> {
    let palette = shown.palette;
    let mut action = None;
    let mut above: Option<Pos2> = None;
    for stage in Stage::ALL {
        let rung = fate.ladder.iter().find(|rung| rung.stage == stage);
        let colour = match rung.map(|rung| rung.state) {
            Some(State::Passed) => palette.good,
            Some(State::Failed) => palette.severity(fate.severity.unwrap_or(Severity::Warning)),
            Some(State::Idle | State::Unknown) => palette.weak,
            None => palette.strong_border,
        };
        let centre = ui.cursor().left_top() + vec2(RADIUS, RADIUS);
        let is_next = |last: &Rung| match last.stage {
            Stage::IrChanged => last.state == State::Passed,
            _ => last.stage == stage && last.state == State::Unknown,
        };
        let offers_check = stage == Stage::BehaviorKept && fate.ladder.last().is_some_and(is_next);
        action = action.or(row(ui, stage, rung, colour, offers_check.then_some(plugin), shown));
        if let Some(above) = above {
            let ends = [above + vec2(0.0, RADIUS + 1.0), centre - vec2(0.0, RADIUS + 1.0)];
            ui.painter().line_segment(ends, (2.0, if rung.is_some() { colour } else { palette.border }));
        }
        mark(ui, centre, rung.map(|rung| rung.state), colour, palette.on_accent);
        above = Some(centre);
        ui.add_space(ROW_GAP);
    }
    let is_on_ladder = |index: usize| fate.ladder.iter().any(|rung| rung.finding == Some(index));
    let others = fate.findings.iter().filter(|&&index| !is_on_ladder(index));
    for finding in others.filter_map(|&index| shown.trace.findings.get(index)) {
        action = action.or(finding_box(ui, finding, finding.place, shown));
    }
    action
}

/// `to_check` is the plugin, if this row offers to check it.
fn row(
    ui: &mut Ui,
    stage: Stage,
    rung: Option<&Rung>,
    colour: Color32,
    to_check: Option<usize>,
    shown: &Shown,
) -> Option<Action> {
    let title = RichText::new(stage.title());
    let title = match rung.map(|rung| rung.state) {
        None => title.color(shown.palette.faint),
        Some(State::Failed) => title.font(theme::bold(theme::BODY_SIZE)).color(colour),
        Some(_) => title.font(theme::bold(theme::BODY_SIZE)),
    };
    let finding = rung.and_then(|rung| shown.trace.findings.get(rung.finding?));
    let line = ui.horizontal_top(|ui| {
        ui.add_space(RAIL_WIDTH);
        column(ui, TITLE_WIDTH, |ui| ui.label(title));
        let rung = rung.filter(|_| finding.is_none());
        column(ui, ui.available_width(), |ui| {
            let went = rung.and_then(|rung| {
                let detail = RichText::new(for_window(&rung.detail));
                ui.add(Label::new(if rung.state == State::Failed { detail } else { detail.weak() }).wrap());
                link(ui, rung.place, stage)
            });
            went.or(to_check
                .and_then(|plugin| check_button(ui, shown, "Check its steps", Suspects::Plugin(plugin))))
        })
    });
    let boxed = finding.zip(rung).and_then(|(finding, rung)| {
        let indented = ui.horizontal_top(|ui| {
            ui.add_space(RAIL_WIDTH);
            column(ui, ui.available_width(), |ui| finding_box(ui, finding, rung.place, shown))
        });
        indented.inner
    });
    line.inner.or(boxed)
}

fn link(ui: &mut Ui, place: Option<Place>, stage: Stage) -> Option<Action> {
    let label = match (place?, stage) {
        (Place::Node { .. }, Stage::SiteExists) => "Show the site".into(),
        (Place::Node { .. }, _) => "Show in the graph".into(),
        (Place::Step(number), _) => format!("Go to step {}", text::number(number)),
        _ => return None,
    };
    ui.link(RichText::new(label).small()).clicked().then_some(Action::GoTo(place?))
}

fn finding_box(ui: &mut Ui, finding: &Finding, place: Option<Place>, shown: &Shown) -> Option<Action> {
    let palette = shown.palette;
    let colour = palette.severity(finding.severity);
    let frame = Frame::new().fill(palette.canvas).stroke((1.0, colour)).corner_radius(6).inner_margin(10);
    let contents = |ui: &mut Ui| {
        ui.set_width(ui.available_width());
        ui.label(RichText::new(finding.code.to_string()).monospace().small().color(colour));
        ui.add(Label::new(for_window(&finding.message)).wrap());
        if !finding.evidence.is_empty() {
            widgets::code(ui, &finding.evidence.join("\n"));
        }
        ui.label(widgets::section_text(ui, "Fix"));
        ui.add(Label::new(for_window(&finding.fix)).wrap());
        fix_button(ui, finding, shown).or(link(ui, place, Stage::PassRan))
    };
    frame.show(ui, contents).inner
}

/// A tick, a cross, a dash or a ring, so that the state does not rest on colour alone.
fn mark(ui: &Ui, centre: Pos2, state: Option<State>, colour: Color32, ink: Color32) {
    let strokes: &[&[(f32, f32)]] = match state {
        Some(State::Passed) => &[&[(-3.6, 0.2), (-1.0, 2.8), (3.6, -2.6)]],
        Some(State::Failed) => &[&[(-3.0, -3.0), (3.0, 3.0)], &[(-3.0, 3.0), (3.0, -3.0)]],
        Some(State::Idle) => &[&[(-3.5, 0.0), (3.5, 0.0)]],
        Some(State::Unknown) | None => &[],
    };
    if strokes.is_empty() {
        ui.painter().circle_stroke(centre, RADIUS - 2.0, (1.5, colour));
    } else {
        ui.painter().circle_filled(centre, RADIUS, colour);
    }
    for stroke in strokes {
        let points = stroke.iter().map(|(x, y)| pos2(centre.x + x, centre.y + y)).collect();
        ui.painter().add(Shape::line(points, (1.8, ink)));
    }
}
