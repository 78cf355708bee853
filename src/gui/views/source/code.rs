//! A pane with a function's IR or assembly, whose rows are tied to source lines.

use std::sync::Arc;

use anyhow::Result;
use egui::{Align, FontId, Role, Sense, Ui, WidgetInfo, vec2};
use itertools::Itertools;

use super::marks::{heat_width, paint_heat, paint_line_colour};
use super::scrolling::Scrolling;
use super::{Place, Sight};
use crate::analysis::source::listing::{Code, Row};
use crate::base::text::printable;
use crate::gui::state::jobs::{Computed, discard};
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets;
use crate::gui::widgets::ir_line::{self, Line, Pen};
use crate::gui::widgets::rows::cell;
use crate::ir::Class;
use crate::ir::demangle::{brief_name, demangle, with_brief_names};
use crate::ir::highlight::{Segment, highlight};
use crate::ir::side::Side;

/// A line that was clicked, and the function that it was clicked in.
pub type Chosen = (Place, Option<Arc<str>>);

struct Loaded {
    code: Code,
    columns: usize,
    last_line: u32,
}

pub struct CodePane<K> {
    computed: Computed<K, Arc<Result<Loaded>>>,
    loaded: Option<Arc<Result<Loaded>>>,
    is_current: bool,
    scrolling: Scrolling,
    /// The line that the rows in sight were chosen for.
    revealed: Option<Place>,
}

impl<K> Default for CodePane<K> {
    fn default() -> Self {
        Self {
            computed: Computed::default(),
            loaded: None,
            is_current: false,
            scrolling: Scrolling::default(),
            revealed: None,
        }
    }
}

impl<K: Clone + PartialEq> CodePane<K> {
    pub fn load(&mut self, ui: &Ui, key: K, read: impl FnOnce() -> Result<Code> + Send + 'static) {
        let load = move || {
            let mut code = read()?;
            let mangled =
                code.rows.iter_mut().filter(|row| row.text.contains("_Z") || row.text.contains("_R"));
            mangled.for_each(|row| row.text = highlight(&row.text).iter().map(with_brief_symbol).collect());
            let columns = code.rows.iter().map(|row| row.text.len()).max().unwrap_or_default();
            let last_line = code
                .rows
                .iter()
                .filter_map(|row| Some(row.location.as_ref()?.own()?.line))
                .max()
                .unwrap_or_default();
            Ok(Loaded { code, columns, last_line })
        };
        let latest = self.computed.get(ui.ctx(), key.clone(), move || Arc::new(load()));
        self.is_current = latest.is_some_and(|(read, _)| *read == key);
        if let Some((_, new)) =
            latest.filter(|(_, new)| !self.loaded.as_ref().is_some_and(|old| Arc::ptr_eq(old, new)))
        {
            discard(self.loaded.replace(Arc::clone(new)));
            self.revealed = None;
        }
    }

    pub fn is_machine_ir(&self) -> bool {
        self.loaded.as_deref().is_some_and(|loaded| loaded.as_ref().is_ok_and(|it| it.code.is_machine_ir))
    }

    /// `if_empty` stands in for code that does not exist.
    pub fn show(&mut self, ui: &mut Ui, sight: &Sight, title: &str, if_empty: &str) -> Option<Chosen> {
        let loaded = self.loaded.as_deref();
        let function = loaded.and_then(|it| it.as_ref().ok()).map(|it| brief_name(&it.code.function));
        heading(ui, title, &function.unwrap_or_default());
        // The old code must not pass for that of the new heading.
        ui.multiply_opacity(if self.is_current { 1.0 } else { 0.55 });
        let Loaded { code, columns, last_line } = match loaded? {
            Ok(loaded) if loaded.code.rows.is_empty() => return nothing(ui, if_empty),
            Ok(loaded) => loaded,
            Err(error) => return nothing(ui, &format!("{error:#}")),
        };
        let (path, line) = &sight.place;
        if self.revealed.replace(sight.place.clone()).as_ref() != Some(&sight.place) {
            let lit = code.rows.iter().positions(|row| row.has_line(path, *line)).collect_vec();
            let has_news = lit.iter().any(|&row| code.rows[row].is_new);
            let has_samples = lit.iter().any(|&row| code.rows[row].share > Some(0.0));
            let stands_out = |row: &Row| row.is_new == has_news && (row.share > Some(0.0)) == has_samples;
            self.scrolling.reveal(lit.into_iter().filter(|&row| stands_out(&code.rows[row])));
        }
        let (pen, mut chosen) = (pen(ui, *last_line as usize), None);
        let heat = &sight.overview.answer.heat;
        let overflow =
            heat_width(heat) + pen.gutter(1) + (columns + 3) as f32 * pen.advance - ui.available_width();
        self.scrolling.show(ui, code.rows.len(), overflow, |ui, index, place, offset| {
            let row = &code.rows[index];
            // An expression's instructions share one figure, which stands by the first of them.
            let is_first =
                index.checked_sub(1).is_none_or(|it| expression(&code.rows[it]) != expression(row));
            let share =
                row.share.or_else(|| Some(heat.of_expression(row.location.as_ref().filter(|_| is_first)?)));
            let place = paint_heat(ui, place, heat, share.unwrap_or_default());
            let is_selected = row.has_line(path, *line);
            let in_file =
                row.location.as_ref().and_then(|at| at.own_lines().find(|at| at.file.path == *path));
            let mut segments = highlight(&row.text);
            segments
                .iter_mut()
                .take(1)
                .filter(|first| first.text == "\t")
                .for_each(|first| (first.class, first.text) = (Class::Plain, "  "));
            let numbers = &[in_file.map(|at| at.line as usize - 1)];
            pen.paint(
                ui,
                place.with_min_x(place.left() + 2.0),
                offset,
                &Line {
                    numbers,
                    segments: &segments,
                    change: row.is_new.then_some(Side::After),
                    is_selected,
                },
            );
            if let Some(at) = in_file {
                paint_line_colour(ui, place, at.line, is_selected);
            }
            let response = ui.interact(place, ui.scope_id().with(index), Sense::CLICK);
            response.widget_info(|| WidgetInfo::selected(Role::ListItem, true, is_selected, row.text.trim()));
            let own = in_file.or_else(|| row.location.as_ref()?.own());
            if let Some(own) = own.filter(|_| response.clicked()) {
                chosen = Some(((Arc::clone(&own.file.path), own.line), Some(code.function.as_str().into())));
            }
            let is_clipped = pen.gutter(1) + row.text.len() as f32 * pen.advance > place.width();
            if is_clipped
                || row.location.as_ref().is_some_and(|at| at.inlined_at.is_some() || in_file.is_none())
            {
                response.on_hover_ui(|ui| chain(ui, row));
            }
        });
        chosen
    }
}

/// In quotes, a symbol of the IR stays one token.
fn with_brief_symbol(segment: &Segment) -> String {
    match segment.text.strip_prefix('@').map(|name| name.trim_matches('"')) {
        Some(symbol) if demangle(symbol).is_some() => format!("@\"{}\"", brief_name(symbol)),
        _ => with_brief_names(segment.text),
    }
}

fn nothing(ui: &mut Ui, text: &str) -> Option<Chosen> {
    egui::Frame::new()
        .inner_margin(12)
        .show(ui, |ui| ui.add(egui::Label::new(egui::RichText::new(printable(text)).weak()).wrap()));
    None
}

fn chain(ui: &mut Ui, row: &Row) {
    widgets::code(ui, &printable(row.text.trim()));
    for (depth, at) in row.location.iter().flat_map(|at| at.chain()).enumerate() {
        let text =
            format!("{}{} in {}", if depth == 0 { "" } else { "inlined at " }, at.brief(), at.function);
        _ = if at.file.is_own { ui.label(printable(&text)) } else { ui.weak(printable(&text)) };
    }
}

pub fn pen(ui: &Ui, last_line: usize) -> Pen {
    let advance = ui.fonts_mut(|fonts| fonts.glyph_width(&ir_line::font(), '0'));
    Pen {
        part: None,
        palette: Palette::of(ui),
        demangle: false,
        advance,
        digits: last_line.to_string().len().max(2),
        location_columns: 0,
    }
}

/// What a pane shows, and of what.
pub fn heading(ui: &mut Ui, title: &str, subject: &str) {
    ui.spacing_mut().item_spacing.y = 0.0;
    let palette = Palette::of(ui);
    let (place, response) = ui.allocate_exact_size(vec2(ui.available_width(), 24.0), Sense::hover());
    response.widget_info(|| WidgetInfo::labeled(Role::Heading, true, format!("{title} {subject}")));
    ui.painter().rect_filled(place, 0, palette.raised);
    let place = place.shrink2(vec2(10.0, 0.0));
    let used = cell(ui, place, Align::Min, title, theme::bold(12.0), palette.text);
    cell(
        ui,
        place.with_min_x(used.right() + 8.0),
        Align::Min,
        subject,
        FontId::proportional(12.0),
        palette.weak,
    );
}

fn expression(row: &Row) -> Option<(u32, u32)> {
    row.location.as_ref()?.own().map(|at| (at.line, at.column))
}
