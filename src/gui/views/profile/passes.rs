//! The sortable table of passes.

use std::ops::Range;

use egui::{Align, Frame, Layout, Margin, Panel, Rect, Role, ScrollArea, Sense, Ui, WidgetInfo};

use crate::analysis::profile::{Grouping, Order, Profile, Row};
use crate::base::text::{count, duration, number, signed};
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::wording::for_window;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets::rows::list_row;
use crate::gui::widgets::scroll::Rows;
use crate::gui::widgets::table::{self, Cell, ROW_HEIGHT, Width};
use crate::model::trace::StepRef;

const HEADINGS: [(&str, Order); 9] = [
    ("Pass", Order::Name),
    ("Origin", Order::Origin),
    ("Place", Order::Pipeline),
    ("Time", Order::Time),
    ("Share", Order::Time),
    ("Slowest", Order::Slowest),
    ("Runs", Order::Runs),
    ("Changed", Order::Changed),
    ("Instr.", Order::Instructions),
];

#[derive(Clone, Copy, Default, PartialEq)]
struct Choice {
    grouping: Grouping,
    order: Order,
    is_reversed: bool,
}

struct Table {
    profile: Profile,
    /// For each row.
    places: Vec<String>,
    largest_share: f64,
}

#[derive(Default)]
pub struct PassTable {
    choice: Choice,
    /// Keyed first by the trace's generation and revision.
    table: Computed<(u64, u64, Range<usize>, Choice), Table>,
}

impl PassTable {
    pub fn tools(&mut self, ui: &mut Ui, shown: &Shown) {
        ui.selectable_value(&mut self.choice.grouping, Grouping::Name, "By name");
        ui.selectable_value(&mut self.choice.grouping, Grouping::Node, "By place");
        let Some((_, table)) = self.table.latest() else { return };
        let total = table.profile.total;
        let summary = match shown.trace.log {
            Some(_) => format!("{}. A log has no times.", count(total.runs, "pass run")),
            None => format!("{} in {}", duration(total.nanoseconds), count(total.runs, "pass run")),
        };
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| ui.weak(summary));
    }

    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, runs: Range<usize>) -> Option<Action> {
        if let Some((_, table)) = self.table.latest() {
            let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(8, 5));
            let text = for_window(&table.profile.not_covered.join(" ")).into_owned();
            Panel::bottom("profile coverage").frame(bar).resizable(false).show(ui, |ui| ui.weak(text));
        }
        self.headings(ui, shown);
        let (trace, choice) = (shown.trace.clone(), self.choice);
        let key = (shown.generation, shown.revision, runs.clone(), choice);
        let (key, table) = self.table.get(ui.ctx(), key, move || {
            let mut profile = Profile::new(&trace, runs, choice.grouping, choice.order);
            if choice.is_reversed {
                profile.rows.reverse();
            }
            let places = profile.rows.iter().map(|row| row.place(&trace, profile.has_several_runs)).collect();
            let largest_share = profile.rows.iter().map(|row| profile.share(row)).fold(0.0, f64::max);
            Table { profile, places, largest_share }
        })?;
        let mut clicked = None;
        let rows = Rows { count: table.places.len(), height: ROW_HEIGHT, overflow: 0.0 };
        rows.show(ui, ScrollArea::vertical().id_salt("passes"), |ui, index, place, _| {
            let row = &table.profile.rows[index];
            let is_selected = shown.step().is_some_and(|step| holds(row, step));
            let label = || format!("{}: {}", row.name, count(row.stats.runs, "run"));
            if list_row(ui, place, index, Sense::click(), is_selected, label).clicked() {
                clicked = Some(Action::SelectStep(row.slowest_step));
            }
            table.paint_row(ui, shown, index, cells(place, key.3.grouping, shown));
        });
        // The last trace's table stays until the next is there, but its steps are others.
        clicked.filter(|_| key.0 == shown.generation)
    }

    fn headings(&mut self, ui: &mut Ui, shown: &Shown) {
        let (Choice { grouping, order, is_reversed }, palette) = (self.choice, shown.palette);
        // Of two columns with one order, the first has the arrow.
        let sorted = HEADINGS.iter().position(|(_, sorts)| *sorts == order);
        for ((index, (title, sorts)), cell) in
            HEADINGS.into_iter().enumerate().zip(cells(table::heading_row(ui), grouping, shown))
        {
            if cell.rect.width() < 1.0 {
                continue;
            }
            let response = ui.interact(cell.rect, ui.scope_id().with(title), Sense::click());
            response.widget_info(|| WidgetInfo::labeled(Role::Button, true, format!("Sort by {title}")));
            let is_rising = matches!(order, Order::Name | Order::Origin | Order::Pipeline) != is_reversed;
            let text = match sorted == Some(index) {
                true => format!("{title} {}", if is_rising { '▴' } else { '▾' }),
                false => title.into(),
            };
            let is_lit = sorts == order || response.hovered() || response.has_focus();
            let colour = if is_lit { palette.text } else { palette.weak };
            cell.text_in(ui, &text, theme::bold(theme::SMALL_SIZE), colour);
            if response.on_hover_cursor(egui::CursorIcon::PointingHand).clicked() {
                self.choice = Choice { grouping, order: sorts, is_reversed: sorts == order && !is_reversed };
            }
        }
    }
}

fn holds(row: &Row, step: StepRef) -> bool {
    let is_there = row.node.is_none_or(|node| node == (step.run_index, step.node));
    is_there && row.name == step.pass().name && row.origin == *step.origin()
}

fn cells(row: Rect, grouping: Grouping, shown: &Shown) -> [Cell; 9] {
    use Width::{Number, Share};
    let (place, share) = if grouping == Grouping::Node { (3.6, 2.2) } else { (0.0, 3.5) };
    let [time, slowest, runs, changed, delta] = [56.0, 62.0, 50.0, 66.0, 58.0].map(Number);
    let (name, place, none) = (Share(3.8), Share(place), Share(0.0));
    let widths = match shown.is_log() {
        true => [name, none, place, none, none, none, runs, changed, delta],
        false => [name, Share(1.3), place, time, Share(share), slowest, runs, changed, delta],
    };
    table::cells(row, widths)
}

impl Table {
    fn paint_row(&self, ui: &Ui, shown: &Shown, index: usize, cells: [Cell; 9]) {
        const PERCENT_WIDTH: f32 = 42.0;
        let [name, origin, place, time, share, slowest, runs, changed, delta] = cells;
        let (row, palette) = (&self.profile.rows[index], shown.palette);
        let added = (row.origin.kind.is_added()).then(|| palette.origin(row.origin.kind));
        name.text(ui, &row.name, added.unwrap_or(palette.text));
        origin.text(ui, &row.origin.name, added.unwrap_or(palette.faint));
        place.text(ui, &self.places[index], palette.weak);
        time.text(ui, &shown.trace.time_text(row.stats.nanoseconds), palette.text);
        slowest.text(ui, &shown.trace.time_text(row.slowest_nanoseconds), palette.weak);
        runs.text(ui, &number(row.stats.runs), palette.weak);
        let ink = if row.stats.changed > 0 { palette.good } else { palette.faint };
        changed.text(ui, &number(row.stats.changed), ink);
        delta.text(ui, &signed(row.instruction_delta), palette.text);

        let (percent, bar) = share.rect.split_left_right_at_x(share.rect.left() + PERCENT_WIDTH);
        if shown.is_log() {
            return;
        }
        let part = self.profile.share(row);
        Cell { rect: percent, align: Align::Max }.text(ui, &format!("{:.1}%", 100.0 * part), palette.weak);
        let mut bar = bar.shrink2(egui::vec2(6.0, 6.0));
        if part > 0.0 && bar.is_positive() {
            bar.set_width((bar.width() * (part / self.largest_share) as f32).max(1.0));
            ui.painter().rect_filled(bar, 2, added.unwrap_or(palette.accent).gamma_multiply(0.75));
        }
    }
}
