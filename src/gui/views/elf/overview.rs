//! All columns at a glance: the build that each belongs to, and which need attention.

use std::ops::Range;

use egui::{Button, RichText, Ui};

use super::folding::Folding;
use crate::base::place::file_name;
use crate::base::text::printable;
use crate::elf::table::{Table, Topic};
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::model::finding::{Place, Severity};
use crate::model::object::Object;
use crate::model::trace::Trace;

/// Of more columns than this, the strip has only marked ones.
const STRIP_LIMIT: usize = 40;

pub struct Overview {
    /// Empty unless LTO, LLVMs or traces are compared.
    pub bands: Vec<Band>,
    /// For each column.
    pub names: Vec<String>,
    /// For each column: the gravest of its verdict and its findings.
    pub marks: Vec<Option<Severity>>,
    /// Objects that were compiled to be compared keep their columns and their order.
    pub can_fold: bool,
    pub folding: Folding,
}

/// Neighbouring columns from one build.
pub struct Band {
    pub label: String,
    pub columns: Range<usize>,
}

impl Overview {
    pub fn new(trace: &Trace, table: &Table) -> Self {
        let mut marks = vec![None; trace.objects.len()];
        for finding in &trace.findings {
            if let Some(Place::Object(index)) = finding.place
                && let Some(mark) = marks.get_mut(index)
            {
                *mark = Some(finding.severity).max(*mark);
            }
        }
        let verdicts =
            table.groups.iter().filter(|group| group.topic == Topic::Link).flat_map(|group| &group.rows);
        for row in verdicts {
            for (column, mark) in marks.iter_mut().enumerate() {
                let odd = row.own_cell(column).filter(|cell| cell.differs_from.is_some());
                *mark = odd.map(|cell| cell.severity()).max(*mark);
            }
        }
        let name = |object: &Object| {
            if object.target.is_some() { object.name.clone() } else { object.title().0.into() }
        };
        let (bands, names) = (bands(&trace.objects), trace.objects.iter().map(name).collect());
        let can_fold = bands.is_empty() && trace.objects.len() > 2 && trace.recipe.targets.len() < 2;
        Self { bands, names, marks, can_fold, folding: Folding::none(table) }
    }

    /// `3  combined.o, full LTO, lld`.
    pub fn full_name(&self, table: &Table, column: usize) -> String {
        let name = match self.bands.iter().find(|band| band.columns.contains(&column)) {
            Some(band) if !band.label.is_empty() => format!("{}, {}", self.names[column], band.label),
            _ => table.columns[column].title.clone(),
        };
        format!("{}  {}", column + 1, printable(&name))
    }

    /// A button for each column, with its `e_flags`.
    pub fn strip(&self, ui: &mut Ui, table: &Table, shown: &Shown) -> Option<Action> {
        let is_listed = |&column: &usize| self.folding.0.len() <= STRIP_LIMIT || self.marks[column].is_some();
        let mut listed =
            self.folding.0.iter().map(|set| set[0]).filter(is_listed).take(STRIP_LIMIT).peekable();
        listed.peek()?;
        let mut action = None;
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().item_spacing = egui::vec2(3.0, 3.0);
            ui.spacing_mut().button_padding = egui::vec2(5.0, 1.0);
            ui.weak("e_flags ");
            for column in listed {
                let band = self.bands.iter().find(|band| band.columns.contains(&column));
                if band.is_some_and(|band| band.columns.start == column && column > 0) {
                    ui.add_space(7.0);
                }
                let name = format!("Column {}", self.full_name(table, column));
                let response = ui.add(self.chip(table, column, shown));
                widgets::name(ui, &response, &name);
                if response.on_hover_text(name).clicked() {
                    action = Some(Action::SelectObject(Some(column)));
                }
            }
        });
        action
    }

    fn chip(&self, table: &Table, column: usize, shown: &Shown) -> Button<'static> {
        let palette = shown.palette;
        let flags = |column: usize| table.columns[column].header.as_ref().map(|header| header.flags);
        let differs = flags(column).is_some() && flags(column) != flags(table.columns[column].reference);
        let colour =
            self.marks[column].map(|severity| palette.severity(severity)).or(differs.then_some(palette.site));
        let value = flags(column).map_or("none".into(), |flags| format!("{flags:#x}"));
        let number = RichText::new((column + 1).to_string()).small().color(palette.faint);
        let value = RichText::new(value).size(12.0).color(colour.unwrap_or(palette.text));
        let border = match colour {
            _ if shown.selection.object == Some(column) => (2.0, palette.accent),
            Some(colour) if self.marks[column].is_some() => (1.0, colour),
            _ => (1.0, palette.border),
        };
        Button::new((number, value))
            .fill(colour.map_or(palette.canvas, |colour| palette.tint(colour)))
            .stroke(border)
    }
}

fn bands(objects: &[Object]) -> Vec<Band> {
    let sources = source_names(objects);
    let mut targets = objects.iter().filter_map(|object| object.target.as_ref());
    let has_targets = targets.next().is_some_and(|first| targets.any(|other| other != first));
    let has_lto = objects.iter().any(|object| object.lto.is_some());
    if !has_lto && sources.iter().all(Option::is_none) {
        return Vec::new();
    }
    let mut bands: Vec<Band> = Vec::new();
    for (column, (object, source)) in objects.iter().zip(sources).enumerate() {
        let build = (has_lto && object.target.is_some()).then(|| object.build_name());
        let parts = [source, build, object.target.clone().filter(|_| has_targets)];
        let label = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        match bands.last_mut().filter(|band| band.label == label) {
            Some(band) => band.columns.end += 1,
            None => bands.push(Band { label, columns: column..column + 1 }),
        }
    }
    bands
}

/// For each object, what tells its source from the others: `old.json`, `LLVM 14`, or nothing.
fn source_names(objects: &[Object]) -> Vec<Option<String>> {
    let mut versions: Vec<&str> = objects.iter().filter_map(|object| object.llvm.as_deref()).collect();
    versions.sort_unstable();
    versions.dedup();
    let major = |version: &str| version.split('.').next().unwrap_or_default().to_owned();
    let majors_differ = versions.windows(2).all(|pair| major(pair[0]) != major(pair[1]));
    let name = |object: &Object| {
        let version = object.llvm.as_deref().filter(|_| versions.len() > 1);
        let llvm =
            version.map(|full| format!("LLVM {}", if majors_differ { major(full) } else { full.into() }));
        let parts: Vec<String> =
            llvm.into_iter().chain(object.trace.as_ref().map(|path| file_name(path.as_ref()))).collect();
        Some(parts.join(", ")).filter(|name| !name.is_empty())
    };
    objects.iter().map(name).collect()
}
