//! Draws a run, an object, or the reason why a link has no runs.

use std::cmp::Reverse;

use egui::text::LayoutJob;
use egui::{
    Align, Color32, CursorIcon, FontId, Id, Rect, Response, Role, Sense, Shape, Stroke, StrokeKind, Ui,
    WidgetInfo, vec2,
};

use crate::analysis::phases::{ObjectSummary, Reach, RunSummary, Share};
use crate::base::text::{count, printable};
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets::rows::cell;
use crate::model::finding::Place;

const PADDING: f32 = 9.0;
const TITLE_HEIGHT: f32 = 20.0;
const LINE_HEIGHT: f32 = 16.0;
const SHARE_HEIGHT: f32 = 25.0;
const TOP: f32 = 6.0;
pub const TITLE_MIDDLE: f32 = TOP + TITLE_HEIGHT / 2.0;
pub const OBJECT_HEIGHT: f32 = 2.0 * TOP + TITLE_HEIGHT + 2.0 * LINE_HEIGHT;
pub const REASON_HEIGHT: f32 = OBJECT_HEIGHT + LINE_HEIGHT;

pub fn run_height(run: &RunSummary) -> f32 {
    OBJECT_HEIGHT + run.plugins.len() as f32 * SHARE_HEIGHT + 2.0
}

fn small() -> FontId {
    FontId::proportional(theme::SMALL_SIZE + 0.5)
}

fn sites_text(run: &RunSummary) -> String {
    match (run.sites, &run.used_sites[..]) {
        (0, _) => "no sites".into(),
        (sites, []) => format!("{}, none used", count(sites, "site")),
        (_, used) => used.join(", "),
    }
}

/// Cuts a line off the top of `rest`.
fn take(rest: &mut Rect, height: f32) -> Rect {
    let line;
    (line, *rest) = rest.split_top_bottom_at_y(rest.top() + height);
    line
}

pub struct Cards<'a> {
    pub ui: &'a Ui,
    pub shown: &'a Shown<'a>,
}

impl Cards<'_> {
    pub fn run(&self, run: &RunSummary, rect: Rect, id: Id) -> Option<Action> {
        let (ui, palette) = (self.ui, self.shown.palette);
        let name = self.shown.trace.runs.get(run.run)?.title();
        let ran = run.plugins.iter().find(|share| share.state == Reach::Ran);
        let response = self.card(rect, id, &name, ran.map(|share| self.colour(share)));
        let mut rest = rect.shrink2(vec2(PADDING, TOP));
        let line = take(&mut rest, TITLE_HEIGHT);
        let title = cell(ui, line, Align::Min, &run.module, theme::bold(theme::BODY_SIZE), palette.text);
        cell(ui, line.with_min_x(title.right() + 8.0), Align::Max, &run.pipeline, small(), palette.weak);
        cell(ui, take(&mut rest, LINE_HEIGHT), Align::Min, &run.steps_text(), small(), palette.weak);
        let (mark, colour) =
            if run.used_sites.is_empty() { ("◇", palette.weak) } else { ("◆", palette.site) };
        cell(
            ui,
            take(&mut rest, LINE_HEIGHT),
            Align::Min,
            &format!("{mark} {}", sites_text(run)),
            small(),
            colour,
        );
        let mut action = response.clicked().then_some(Action::OpenRun(run.run));
        for (index, share) in run.plugins.iter().enumerate() {
            let line = take(&mut rest, SHARE_HEIGHT);
            if self.share(share, line.with_min_y(line.top() + 4.0), id.with(index), &name).clicked() {
                let place = share.node.map(|node| Place::Node { run: run.run, node });
                action = Some(place.map_or(Action::OpenRun(run.run), Action::GoTo));
            }
        }
        let lines = [&name, &run.pipeline, &sites_text(run), "Click to open its graph."];
        response.on_hover_text(printable(&lines.join("\n")));
        action
    }

    fn colour(&self, share: &Share) -> Color32 {
        if share.is_static { self.shown.palette.static_plugin } else { self.shown.palette.plugin }
    }

    /// Filled where the pass ran, outlined where it is only there, and faint where it is not.
    fn share(&self, share: &Share, rect: Rect, id: Id, run: &str) -> Response {
        let (ui, palette, colour) = (self.ui, self.shown.palette, self.colour(share));
        let response = self.button(rect, id, &format!("{}: {}, in {run}", share.name, share.words()));
        let (fill, border, ink) = match share.state {
            Reach::Ran => (colour, colour, palette.on_accent),
            Reach::Inserted => (palette.tint(colour), colour, colour),
            Reach::Skipped => (palette.tint(palette.warning), palette.warning, palette.warning),
            Reach::NotLoaded | Reach::NoSite | Reach::NoPass => {
                (palette.canvas, palette.border, palette.faint)
            }
        };
        let border = if response.hovered() || response.has_focus() { palette.text } else { border };
        ui.painter().rect(rect, 5, fill, (1.0, border), StrokeKind::Inside);
        let line = rect.shrink2(vec2(7.0, 0.0));
        let words = cell(ui, line, Align::Max, &share.words(), small(), ink);
        cell(ui, line.with_max_x(words.left() - 6.0), Align::Min, &share.name, theme::bold(12.0), ink);
        response
    }

    pub fn object(&self, object: &ObjectSummary, rect: Rect, id: Id) -> Option<Action> {
        let (ui, palette, place) = (self.ui, self.shown.palette, Place::Object(object.object));
        let findings = self.shown.trace.findings.iter().filter(|finding| finding.place == Some(place));
        let gravest = findings.min_by_key(|finding| Reverse(finding.severity));
        let alarm = gravest.map(|finding| palette.severity(finding.severity));
        let alarm = alarm.or(object.error.as_ref().map(|_| palette.error));
        let name = format!("{}, column {}", object.name, object.object + 1);
        let response = self.card(rect, id, &name, alarm);
        let mut rest = rect.shrink2(vec2(PADDING, TOP));
        let title = take(&mut rest, TITLE_HEIGHT);
        cell(ui, title, Align::Min, &object.name, theme::bold(theme::BODY_SIZE), palette.text);
        self.paragraph(&object.header_text(), rest, alarm.unwrap_or(palette.weak));
        let advice = gravest.map_or("Click to open its column.", |finding| &finding.message);
        let tooltip = format!("{name}\n{}\n{advice}", object.header_text());
        response.on_hover_text(printable(&tooltip)).clicked().then_some(Action::GoTo(place))
    }

    pub fn reason(&self, reason: &str, rect: Rect, id: Id) -> Option<Action> {
        let (ui, palette) = (self.ui, self.shown.palette);
        ui.interact(rect, id, Sense::hover()).widget_info(|| WidgetInfo::labeled(Role::Label, true, reason));
        let edge = rect.shrink(0.5);
        let outline =
            [edge.left_top(), edge.right_top(), edge.right_bottom(), edge.left_bottom(), edge.left_top()];
        ui.painter().extend(Shape::dashed_line(&outline, Stroke::new(1.0, palette.strong_border), 4.0, 3.0));
        let mut rest = rect.shrink2(vec2(PADDING, TOP));
        let title = take(&mut rest, TITLE_HEIGHT);
        cell(ui, title, Align::Min, "No sites or steps", theme::bold(theme::BODY_SIZE), palette.weak);
        self.paragraph(reason, rest, palette.weak);
        None
    }

    fn button(&self, rect: Rect, id: Id, name: &str) -> Response {
        let response = self.ui.interact(rect, id, Sense::click()).on_hover_cursor(CursorIcon::PointingHand);
        response.widget_info(|| WidgetInfo::labeled(Role::Button, true, name));
        response
    }

    fn card(&self, rect: Rect, id: Id, name: &str, border: Option<Color32>) -> Response {
        let (palette, response) = (self.shown.palette, self.button(rect, id, name));
        let stroke = match response.hovered() || response.has_focus() {
            true => (2.0, palette.accent),
            false => (1.0, border.unwrap_or(palette.strong_border)),
        };
        self.ui.painter().rect(rect, 7, palette.canvas, stroke, StrokeKind::Inside);
        response
    }

    fn paragraph(&self, text: &str, rect: Rect, colour: Color32) {
        let mut job = LayoutJob::simple(printable(text).into(), small(), colour, rect.width());
        job.wrap.max_rows = (rect.height() / LINE_HEIGHT).round() as usize;
        self.ui.painter().galley(rect.min + vec2(0.0, 1.0), self.ui.painter().layout_job(job), colour);
    }
}
