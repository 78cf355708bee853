//! The list of keys, and what passlens is.

use egui::{Grid, RichText, ScrollArea, Ui};

use crate::gui::shell::{commands, palette};
use crate::gui::views::{cfg, matrix, pipeline, project, source, steps};
use crate::gui::widgets;
use crate::gui::widgets::modal::{Reply, buttons};

/// Those that egui handles itself.
const BUILT_IN_KEYS: [(&str, &str); 3] = [
    ("Ctrl++ Ctrl+− Ctrl+0", "Zoom the whole window"),
    ("Tab Shift+Tab", "Next and previous control"),
    ("Esc", "Close a dialog or a menu"),
];

pub(super) fn keys(ui: &mut Ui) -> Reply {
    let general = commands::all().into_iter().filter(|command| !command.shortcuts.is_empty());
    let general = general.map(|command| (command.keys(ui.ctx()), command.title.trim_end_matches('…')));
    let general: Vec<_> = general.chain(BUILT_IN_KEYS.map(|(keys, effect)| (keys.into(), effect))).collect();
    let owned =
        |table: &[(&str, &'static str)]| table.iter().map(|&(keys, effect)| (keys.into(), effect)).collect();
    let groups = [
        ("Stepping", owned(steps::KEYS)),
        ("Source", owned(source::KEYS)),
        ("Graph", owned(pipeline::KEYS)),
        ("CFG", owned(cfg::KEYS)),
        ("Command palette", owned(palette::KEYS)),
        ("Extension points", owned(matrix::KEYS)),
        ("Project", owned(project::KEYS)),
        ("Window", general),
    ];
    let height = ui.ctx().content_rect().height() - 180.0;
    ScrollArea::vertical().min_scrolled_height(height).max_height(height).show(ui, |ui| {
        ui.take_available_width();
        ui.spacing_mut().interact_size.y = 16.0;
        for (title, rows) in groups {
            widgets::section(ui, title);
            Grid::new(title).min_col_width(170.0).show(ui, |ui| {
                for (keys, effect) in rows {
                    ui.label(RichText::new(keys).monospace());
                    ui.label(effect);
                    ui.end_row();
                }
            });
        }
    });
    buttons(ui, "Close", None)
}

pub(super) fn about(ui: &mut Ui) -> Reply {
    ui.label(concat!(env!("CARGO_PKG_DESCRIPTION"), "."));
    ui.label("Whatever the window shows, the command line can print: see passlens --help.");
    ui.weak(concat!("Licence: ", env!("CARGO_PKG_LICENSE"), ". The text is set in DejaVu."));
    buttons(ui, "Close", None)
}
