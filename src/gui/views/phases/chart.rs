//! Places one flow's cards in three columns, and joins them with lines.

use egui::epaint::CubicBezierShape;
use egui::{Align, Color32, Rangef, Rect, Sense, Shape, Stroke, StrokeKind, Ui, pos2, vec2};

use super::cards::{self, Cards};
use crate::analysis::phases::{Flow, Link, ObjectSummary, RunSummary};
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets::rows::cell;

pub const MIN_WIDTH: f32 = 660.0;
pub const MAX_WIDTH: f32 = 1120.0;
const HEADING_HEIGHT: f32 = 28.0;
const BAND_PADDING: f32 = 8.0;
const GAP: f32 = 8.0;

enum Card<'a> {
    Run(&'a RunSummary),
    Object(&'a ObjectSummary),
    /// Stands for the tasks of a link that has none to show.
    Reason(&'a str),
}

#[derive(Default)]
struct Chart<'a> {
    cards: Vec<(Rect, Card<'a>)>,
    /// Indices into `cards`.
    edges: Vec<(usize, usize)>,
    /// The box around each phase, with the heading of each of its columns.
    bands: Vec<Rect>,
    headings: Vec<(Rect, String)>,
}

pub fn show(ui: &mut Ui, flow: &Flow, shown: &Shown) -> Option<Action> {
    let chart = Chart::new(flow, ui.available_rect_before_wrap());
    let bounds = chart.bands.iter().fold(Rect::NOTHING, |all, band| all.union(*band));
    ui.allocate_rect(bounds, Sense::hover());
    let palette = shown.palette;
    for band in &chart.bands {
        ui.painter().rect(*band, 10, palette.panel, (1.0, palette.border), StrokeKind::Inside);
    }
    for (place, text) in &chart.headings {
        cell(ui, *place, Align::Min, text, theme::bold(theme::SMALL_SIZE), palette.weak);
    }
    let hovered = chart.cards.iter().position(|(rect, _)| ui.rect_contains_pointer(*rect));
    for &(from, to) in &chart.edges {
        let is_lit = hovered == Some(from) || hovered == Some(to);
        let stroke =
            if is_lit { Stroke::new(2.0, palette.accent) } else { Stroke::new(1.2, palette.strong_border) };
        arrow(ui, chart.cards[from].0, chart.cards[to].0, stroke);
    }
    let cards = Cards { ui, shown };
    let visible = chart.cards.iter().enumerate().filter(|(_, (rect, _))| ui.is_rect_visible(*rect));
    visible.fold(None, |action, (index, (rect, card))| {
        let id = ui.scope_id().with(index);
        action.or(match card {
            Card::Run(run) => cards.run(run, *rect, id),
            Card::Object(object) => cards.object(object, *rect, id),
            Card::Reason(reason) => cards.reason(reason, *rect, id),
        })
    })
}

/// From title to title, so that cards in one row are joined by a straight line.
fn arrow(ui: &Ui, from: Rect, to: Rect, stroke: Stroke) {
    const HEAD: f32 = 6.0;
    let start = pos2(from.right(), from.top() + cards::TITLE_MIDDLE);
    let tip = pos2(to.left() - 1.0, to.top() + cards::TITLE_MIDDLE);
    if !ui.is_rect_visible(Rect::from_two_pos(start, tip).expand(HEAD)) {
        return;
    }
    let end = tip - vec2(HEAD, 0.0);
    let bend = vec2((end.x - start.x) * 0.6, 0.0);
    let points = [start, start + bend, end - bend, end];
    ui.painter().add(CubicBezierShape::from_points_stroke(points, false, Color32::TRANSPARENT, stroke));
    let head = vec![tip, end + vec2(0.0, 3.5), end - vec2(0.0, 3.5)];
    ui.painter().add(Shape::convex_polygon(head, stroke.color, Stroke::NONE));
}

impl<'a> Chart<'a> {
    fn new(flow: &'a Flow, space: Rect) -> Self {
        let (wide_gap, narrow_gap) = ((space.width() * 0.07).round(), 24.0);
        let spare = space.width() - 2.0 * BAND_PADDING - wide_gap - narrow_gap;
        let run_width = (spare * 0.365).round();
        let column = |left: f32, width: f32| Rangef::new(left, left + width);
        let inputs = column(space.left() + BAND_PADDING, run_width);
        let tasks = column(inputs.max + wide_gap, run_width);
        let objects = Rangef::new(tasks.max + narrow_gap, space.right() - BAND_PADDING);

        let mut chart = Self::default();
        let title = if flow.pre_link.is_empty() { "Pre-link: not in this trace" } else { "Pre-link" };
        let mut y = chart.heading(inputs, space.top(), title.into());
        for run in &flow.pre_link {
            y = chart.add(Card::Run(run), inputs, y, cards::run_height(run));
        }
        chart.bands.push(Rect::from_x_y_ranges(inputs.expand(BAND_PADDING), space.top()..=y));
        let mut top = space.top();
        for link in &flow.links {
            top = chart.link(flow, link, [tasks, objects], top) + GAP;
        }
        chart
    }

    /// Like `add` and `link`, it returns where the next thing goes.
    fn heading(&mut self, x: Rangef, top: f32, text: String) -> f32 {
        self.headings.push((Rect::from_x_y_ranges(x.shrink(2.0), top..=top + HEADING_HEIGHT), text));
        top + HEADING_HEIGHT
    }

    fn add(&mut self, card: Card<'a>, x: Rangef, top: f32, height: f32) -> f32 {
        self.cards.push((Rect::from_x_y_ranges(x, top..=top + height), card));
        top + height + GAP
    }

    fn link(&mut self, flow: &Flow, link: &'a Link, [tasks, objects]: [Rangef; 2], top: f32) -> f32 {
        self.heading(objects, top, "Objects".into());
        let mut y = self.heading(tasks, top, format!("Link by {}", link.driver.name()));
        for task in link.tasks.iter().map(Some).chain([None]) {
            let maker = self.cards.len();
            let below = match (task, &link.reason) {
                (Some(task), _) => self.add(Card::Run(task), tasks, y, cards::run_height(task)),
                (None, Some(reason)) => self.add(Card::Reason(reason), tasks, y, cards::REASON_HEIGHT),
                (None, None) => y,
            };
            let has_maker = self.cards.len() > maker;
            // The pre-link runs are the first cards.
            let feeding = flow.pre_link.iter().enumerate();
            let feeding = feeding
                .filter(|(_, input)| has_maker && task.is_none_or(|task| task.inputs.contains(&input.run)));
            self.edges.extend(feeding.map(|(input, _)| (input, maker)));
            for object in link.objects.iter().filter(|object| object.run == task.map(|task| task.run)) {
                self.edges.extend(has_maker.then_some((maker, self.cards.len())));
                y = self.add(Card::Object(object), objects, y, cards::OBJECT_HEIGHT);
            }
            y = y.max(below);
        }
        self.bands
            .push(Rect::from_x_y_ranges(Rangef::new(tasks.min, objects.max).expand(BAND_PADDING), top..=y));
        y
    }
}
