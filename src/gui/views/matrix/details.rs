//! A cell of the matrix in words, for the Details panel and for tooltips.

use egui::{Label, RichText, Ui};

use super::Spot;
use crate::analysis::graph::export::origin_text;
use crate::analysis::matrix::{Band, Table};
use crate::base::text;
use crate::gui::state::Shown;
use crate::gui::widgets;
use crate::model::recipe::Level;

/// `peephole in default<O1–Oz>: 4 sites, 4 passes added`.
pub fn name(table: &Table, spot: Spot) -> String {
    format!(
        "{} in {}: {}",
        table.rows[spot.row].extension_point,
        table.bands[spot.band].title(),
        counts(table, spot)
    )
}

fn counts(table: &Table, spot: Spot) -> String {
    let cell = &table.rows[spot.row].cells[spot.band];
    match (cell.sites.len(), cell.passes().count()) {
        _ if table.bands[spot.band].problem.is_some() => "not built".into(),
        (0, _) => "no site".into(),
        (sites, 0) => text::count(sites, "empty site"),
        (sites, passes) => format!("{}, {} added", text::count(sites, "site"), text::count(passes, "pass")),
    }
}

pub fn cell(ui: &mut Ui, shown: &Shown, table: &Table, spot: Spot) {
    let (row, band) = (&table.rows[spot.row], &table.bands[spot.band]);
    widgets::title(ui, &row.extension_point);
    ui.weak(format!("{}: {}", band.title(), counts(table, spot)));
    let sites = &row.cells[spot.band].sites;
    if let Some(problem) = &band.problem {
        ui.add(Label::new(RichText::new(problem).color(shown.palette.error)).wrap());
    } else if sites.is_empty() {
        ui.add(Label::new("This pipeline never calls the callbacks that are registered here.").wrap());
    }
    let mut first = 1;
    for alike in sites.chunk_by(|a, b| a == b) {
        if !alike[0].is_empty() {
            let title = match alike.len() {
                _ if sites.len() == 1 => "At the site".into(),
                count if count == sites.len() => "At each site".into(),
                1 => format!("At site {first}"),
                count => format!("At sites {first} to {}", first + count - 1),
            };
            widgets::section(ui, &title);
        }
        first += alike.len();
        for series in alike[0].chunk_by(|a, b| a.origin == b.origin) {
            let origin = &series[0].origin;
            ui.weak(format!("{} from {}", text::count(series.len(), "pass"), origin_text(origin)));
            let names: Vec<_> = series.iter().map(|pass| text::printable(&pass.name)).collect();
            ui.add(
                Label::new(RichText::new(names.join(", ")).color(shown.palette.origin(origin.kind))).wrap(),
            );
        }
    }
}

/// Returns the level whose graph is to open.
pub fn levels(ui: &mut Ui, band: &Band) -> Option<Level> {
    widgets::section(ui, "Open the graph");
    let mut chosen = None;
    ui.horizontal_wrapped(|ui| {
        for &level in &band.levels {
            let button = ui.button(level.name());
            widgets::name(ui, &button, &format!("Open {}<{}>", band.name, level.name()));
            chosen = chosen.or(button.clicked().then_some(level));
        }
    });
    chosen
}

/// Stands in until a cell is chosen.
pub fn introduction(ui: &mut Ui, shown: &Shown, table: Option<&Table>) {
    widgets::title(ui, "Extension points");
    let meaning = "A plugin or a target registers a callback at an extension point. A pipeline calls it at \
                   each of its sites for that point, and never if it has none.";
    ui.add(Label::new(meaning).wrap());
    let Some(table) = table else { return };
    for plugin in &shown.trace.plugins {
        let rows = table.rows.iter().filter(|row| plugin.extension_points.contains(&row.extension_point));
        let points: Vec<&str> = rows.map(|row| row.extension_point.as_str()).collect();
        if !points.is_empty() {
            ui.add_space(6.0);
            ui.weak(format!("{} registers at", text::printable(&plugin.name)));
            ui.add(Label::new(points.join(", ")).wrap());
        }
    }
}
