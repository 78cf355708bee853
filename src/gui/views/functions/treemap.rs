//! The listed functions as rectangles whose areas are their compile time, their size or their share of a profile.

use std::cmp::Reverse;

use egui::{Align, FontId, Rect, Sense, StrokeKind, Ui, pos2, vec2};

use super::Table;
use crate::base::text::{count, duration, percent, printable};
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::rows::cell;

/// More would be too small to point at. The others share one tile.
const TILES: usize = 120;
/// The amount of a whole profile.
const PARTS: f64 = 1e9;
const LINE_HEIGHT: f32 = 15.0;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Measure {
    #[default]
    Time,
    Size,
    Run,
}

struct Tile {
    /// Absent for the tile of all the others.
    row: Option<usize>,
    amount: u64,
    rect: Rect,
}

/// Returns the row that was clicked.
pub fn show(
    ui: &mut Ui,
    table: &Table,
    listed: &[usize],
    measure: Measure,
    selected: Option<usize>,
) -> Option<usize> {
    let (area, response) = ui.allocate_exact_size(ui.available_size(), Sense::CLICK);
    let has_bytes = listed.iter().any(|&row| table.rows[row].bytes.is_some());
    let amount = |row: usize| match measure {
        Measure::Time => table.rows[row].nanoseconds,
        Measure::Run => (table.rows[row].share.unwrap_or_default() * PARTS) as u64,
        Measure::Size if has_bytes => table.rows[row].bytes.unwrap_or(0),
        Measure::Size => table.rows[row].instructions_after,
    };
    let figure = |amount: u64| match measure {
        Measure::Time => duration(amount),
        Measure::Run => percent(amount as f64 / PARTS),
        Measure::Size => count(amount, if has_bytes { "byte" } else { "instruction" }),
    };
    let (tiles, others) = lay_out(listed.iter().map(|&row| (row, amount(row))).collect(), area);
    let name = |tile: &Tile| tile.row.map_or_else(|| count(others, "other"), |row| table.names[row].clone());
    let hovered =
        response.hover_pos().and_then(|pointer| tiles.iter().find(|tile| tile.rect.contains(pointer)));
    let palette = Palette::of(ui);
    let hues = [palette.accent, palette.target, palette.plugin, palette.option, palette.good, palette.site];
    for tile in &tiles {
        // The functions of one file have one hue, unless a profile colours them.
        let hue = tile.row.map_or(palette.faint, |row| hues[table.modules[row] % hues.len()]);
        let is_selected = tile.row.is_some() && tile.row == selected;
        let is_lit = is_selected || hovered.is_some_and(|hovered| hovered.row == tile.row);
        let place = tile.rect.shrink(1.0);
        let share = tile.row.and_then(|row| table.rows[row].share);
        let hue = if share.is_some() { palette.faint.gamma_multiply(0.5) } else { hue };
        ui.painter().rect_filled(place, 2, hue.gamma_multiply(if is_lit { 0.5 } else { 0.28 }));
        share.inspect(|&share| _ = ui.painter().rect_filled(place, 2, palette.heat_wash(share)));
        if is_selected {
            ui.painter().rect_stroke(place, 2, (1.5, palette.text), StrokeKind::Inside);
        }
        for (index, (text, ink)) in [
            (name(tile), palette.text),
            (figure(tile.amount), if share.is_some() { palette.text } else { palette.weak }),
        ]
        .iter()
        .enumerate()
        {
            let line = Rect::from_min_size(
                place.min + vec2(4.0, 2.0 + index as f32 * LINE_HEIGHT),
                vec2(place.width() - 8.0, LINE_HEIGHT),
            );
            if line.width() > 36.0 && line.bottom() <= place.bottom() {
                cell(ui, line, Align::Min, text, FontId::proportional(theme::SMALL_SIZE), *ink);
            }
        }
    }
    let tile = hovered?;
    let tip = format!("{}\n{}", printable(&name(tile)), figure(tile.amount));
    tile.row.filter(|_| response.on_hover_text_at_pointer(tip).clicked())
}

/// Also returns how many rows share the last tile.
fn lay_out(mut amounts: Vec<(usize, u64)>, area: Rect) -> (Vec<Tile>, usize) {
    amounts.retain(|&(_, amount)| amount > 0 && area.is_positive());
    let largest_first = |&(row, amount): &(usize, u64)| (Reverse(amount), row);
    if amounts.len() > TILES {
        amounts.select_nth_unstable_by_key(TILES, largest_first);
    }
    let others = amounts.split_off(amounts.len().min(TILES));
    amounts.sort_by_key(largest_first);
    let rest =
        others.iter().map(|&(_, amount)| amount).reduce(u64::saturating_add).map(|amount| (None, amount));
    let all = amounts.into_iter().map(|(row, amount)| (Some(row), amount)).chain(rest);
    let mut tiles: Vec<Tile> = all.map(|(row, amount)| Tile { row, amount, rect: Rect::NOTHING }).collect();
    let whole = streemap::Rect { x: area.left(), y: area.top(), w: area.width(), h: area.height() };
    let place = |tile: &mut Tile, at: streemap::Rect<f32>| {
        tile.rect = Rect::from_min_size(pos2(at.x, at.y), vec2(at.w, at.h))
    };
    if !tiles.is_empty() {
        streemap::squarify(whole, &mut tiles, |tile| tile.amount as f32, place);
    }
    (tiles, others.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn areas_are_in_proportion_and_the_smallest_share_a_tile() {
        let area = Rect::from_min_size(pos2(10.0, 20.0), vec2(900.0, 300.0));
        let (tiles, others) = lay_out((0..=200).map(|row| (row, row as u64)).collect(), area);
        assert_eq!((tiles[0].row, tiles[TILES].row, others), (Some(200), None, 80));
        for tile in tiles {
            assert!((tile.rect.area() / area.area() * 20100.0 / tile.amount as f32 - 1.0).abs() < 0.01);
            assert!(area.expand(0.1).contains_rect(tile.rect));
        }
    }
}
