//! The table of tabs, and the bar that chooses a tab and a run.

use std::sync::Arc;

use egui::{Align, ComboBox, Galley, Key, Layout, Modifiers, RichText, Sense, Ui, WidgetInfo, vec2};

use crate::base::text;
use crate::gui::state::action::Action;
use crate::gui::state::preferences::Part;
use crate::gui::state::{Selection, Shown, Tab, theme};
use crate::gui::views::cfg::CfgView;
use crate::gui::views::compare::CompareView;
use crate::gui::views::elf::ElfView;
use crate::gui::views::functions::FunctionsView;
use crate::gui::views::hot::HotView;
use crate::gui::views::matrix::MatrixView;
use crate::gui::views::phases::PhasesView;
use crate::gui::views::pipeline::PipelineView;
use crate::gui::views::plugins::PluginsView;
use crate::gui::views::profile::ProfileView;
use crate::gui::views::source::SourceView;
use crate::gui::views::steps::StepsView;
use crate::gui::widgets;
use crate::model::finding::Severity;
use crate::model::trace::{Phase, Run, Trace};

#[derive(Default)]
pub struct Views {
    pub pipeline: PipelineView,
    pub source: SourceView,
    pub steps: StepsView,
    pub profile: ProfileView,
    pub cfg: CfgView,
    pub functions: FunctionsView,
    pub hot: HotView,
    pub elf: ElfView,
    pub compare: CompareView,
    pub matrix: MatrixView,
    pub plugins: PluginsView,
    pub phases: PhasesView,
}

type Draw = fn(&mut Views, &mut Ui, &Shown) -> Option<Action>;

pub struct TabEntry {
    pub tab: Tab,
    pub title: &'static str,
    pub show: Draw,
    /// Draws the Details panel, if `has_details`.
    pub details: Draw,
    pub has_details: fn(Selection) -> bool,
    /// The number beside the title.
    pub count: fn(&Trace) -> usize,
    /// Whether it shows one run at a time, with the timeline below.
    pub follows_run: bool,
}

pub const TABS: &[TabEntry] = &[
    TabEntry {
        tab: Tab::Pipeline,
        title: "Pipeline",
        show: |views, ui, shown| views.pipeline.show(ui, shown),
        details: node_details,
        has_details: |selection| selection.node.is_some(),
        count: |_| 0,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Matrix,
        title: "Extension points",
        show: |views, ui, shown| views.matrix.show(ui, shown),
        details: |views, ui, shown| views.matrix.details(ui, shown),
        has_details: |_| true,
        count: |_| 0,
        follows_run: false,
    },
    TabEntry {
        tab: Tab::Plugins,
        title: "Plugins",
        show: |views, ui, shown| views.plugins.show(ui, shown),
        details: |_, _, _| None,
        has_details: |_| false,
        count: |trace| trace.plugins_of_note().count(),
        follows_run: false,
    },
    TabEntry {
        tab: Tab::Source,
        title: "Source",
        show: |views, ui, shown| views.source.show(ui, shown),
        details: |views, ui, shown| views.source.details(ui, shown),
        has_details: |_| true,
        count: |_| 0,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Steps,
        title: "Steps",
        show: |views, ui, shown| views.steps.show(ui, shown),
        details: |views, ui, shown| views.steps.details(ui, shown),
        has_details: |selection| selection.step.is_some(),
        count: |trace| trace.step_count() as usize,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Cfg,
        title: "CFG",
        show: |views, ui, shown| views.cfg.show(ui, shown),
        details: |views, ui, shown| if views.cfg.details(ui) { None } else { views.steps.details(ui, shown) },
        has_details: |selection| selection.step.is_some(),
        count: |_| 0,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Functions,
        title: "Functions",
        show: |views, ui, shown| views.functions.of_trace(ui, shown),
        details: |views, ui, _| views.functions.details(ui),
        has_details: |_| true,
        count: |_| 0,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Hot,
        title: "Hot code",
        show: |views, ui, shown| views.hot.of_trace(ui, shown),
        details: |_, _, _| None,
        has_details: |_| false,
        count: |_| 0,
        follows_run: false,
    },
    TabEntry {
        tab: Tab::Profile,
        title: "Profile",
        show: |views, ui, shown| views.profile.show(ui, shown),
        details: |views, ui, shown| views.steps.details(ui, shown),
        has_details: |selection| selection.step.is_some(),
        count: |_| 0,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Compare,
        title: "Compare",
        show: |views, ui, shown| views.compare.show(ui, shown),
        details: node_details,
        has_details: |selection| selection.node.is_some(),
        count: |_| 0,
        follows_run: true,
    },
    TabEntry {
        tab: Tab::Elf,
        title: "ELF",
        show: |views, ui, shown| views.elf.show(ui, shown),
        details: |views, ui, shown| views.elf.details(ui, shown),
        has_details: |selection| selection.object.is_some(),
        count: |trace| trace.objects.len(),
        follows_run: false,
    },
    TabEntry {
        tab: Tab::Phases,
        title: "Phases",
        show: |views, ui, shown| views.phases.show(ui, shown),
        details: |_, _, _| None,
        has_details: |_| false,
        count: |_| 0,
        follows_run: false,
    },
];

fn node_details(views: &mut Views, ui: &mut Ui, shown: &Shown) -> Option<Action> {
    let action = views.pipeline.details(ui, shown);
    views.steps.breakpoints.details(ui, shown);
    action
}

/// The three questions that people come with.
#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Pipeline,
    Code,
    Objects,
}

impl Tab {
    pub(super) fn group(self) -> Group {
        match self {
            Self::Pipeline | Self::Matrix | Self::Plugins => Group::Pipeline,
            Self::Elf | Self::Phases => Group::Objects,
            _ => Group::Code,
        }
    }

    pub(super) fn entry(self) -> &'static TabEntry {
        TABS.iter().find(|entry| entry.tab == self).expect("every tab is in the table")
    }

    /// A tab that could show nothing stays out of the bar. The View menu still opens it, and it says why.
    fn applies_to(self, shown: &Shown) -> bool {
        let Shown { trace, recipe, .. } = shown;
        match self {
            Self::Cfg | Self::Elf | Self::Hot | Self::Matrix if trace.is_only_mlir() => false,
            Self::Phases => {
                !recipe.lto.is_empty()
                    || trace.runs.iter().any(|run| run.lto.is_some())
                    || trace.objects.iter().any(|object| object.lto.is_some() && object.trace.is_none())
            }
            Self::Source => !trace.sources.is_empty() || trace.has_front_end(),
            Self::Hot => shown.file.is_some() && !shown.is_in_project && recipe.command.is_some(),
            Self::Functions => trace.step_count() > 0,
            Self::Matrix => shown.has_choices() && !trace.is_legacy(),
            Self::Elf | Self::Plugins => !shown.is_log(),
            _ => true,
        }
    }
}

fn in_bar(shown: &Shown) -> impl Iterator<Item = &'static TabEntry> {
    TABS.iter().filter(|entry| entry.tab == shown.tab || entry.tab.applies_to(shown))
}

/// As in a browser, the digits count from the left, and 9 is the last tab.
pub fn by_digit(ui: &Ui, shown: &Shown) -> Option<Tab> {
    let digits =
        [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];
    let index = digits
        .into_iter()
        .position(|key| ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, key)))?;
    if index + 1 == digits.len() { in_bar(shown).last() } else { in_bar(shown).nth(index) }
        .map(|entry| entry.tab)
}

pub const BAR_HEIGHT: f32 = 34.0;

const DIVIDER_WIDTH: f32 = 9.0;
const MENU_WIDTH: f32 = 70.0;
/// Narrower than this, the run chooser would cut off what tells the runs apart.
const CHOOSER_WIDTH: f32 = 200.0;

/// Returns whether the run chooser is wanted but did not fit, and so needs [`run_bar`].
pub fn bar(ui: &mut Ui, shown: &Shown, has_sidebar: bool, actions: &mut Vec<Action>) -> bool {
    let row = ui.horizontal_centered(|ui| {
        ui.spacing_mut().item_spacing.x = 0.0;
        actions.extend(sidebar_button(ui, shown, has_sidebar));
        let (mut group, mut hidden) = (None, Vec::new());
        let widths = in_bar(shown).map(|entry| tab_width(ui, entry, shown)).sum::<f32>();
        let needs_menu = widths + 3.0 * DIVIDER_WIDTH > ui.available_width();
        // The open tab always has its place.
        let mut room =
            ui.available_width() - MENU_WIDTH - 3.0 * DIVIDER_WIDTH - tab_width(ui, shown.tab.entry(), shown);
        for entry in in_bar(shown) {
            room -= if entry.tab == shown.tab { 0.0 } else { tab_width(ui, entry, shown) };
            if needs_menu && room < 0.0 && entry.tab != shown.tab {
                hidden.push(entry);
                continue;
            }
            if group.replace(entry.tab.group()) != Some(entry.tab.group()) {
                let (line, _) = ui.allocate_exact_size(vec2(DIVIDER_WIDTH, 18.0), Sense::hover());
                ui.painter().vline(line.center().x, line.y_range(), (1.0, shown.palette.strong_border));
            }
            if tab_button(ui, entry, shown) {
                actions.push(Action::OpenTab(entry.tab));
            }
        }
        if !hidden.is_empty() {
            ui.menu_button("More ▾", |ui| {
                actions.extend(
                    hidden
                        .iter()
                        .filter(|entry| ui.button(entry.title).clicked())
                        .map(|entry| Action::OpenTab(entry.tab)),
                );
            });
        }
        let is_wanted = shown.trace.runs.len() > 1 && shown.tab.entry().follows_run;
        let fits = ui.available_width() >= CHOOSER_WIDTH;
        if is_wanted && fits {
            run_bar(ui, shown, actions);
        }
        is_wanted && !fits
    });
    row.inner
}

/// The findings are in the sidebar, so while that is folded away the button counts the grave ones.
fn sidebar_button(ui: &mut Ui, shown: &Shown, is_open: bool) -> Option<Action> {
    let severities = shown.trace.findings.iter().map(|finding| finding.severity);
    let grave = severities.filter(|&severity| severity > Severity::Note && !is_open);
    let text = match grave.clone().max() {
        Some(worst) => RichText::new(format!("» ⚠ {}", grave.count())).color(shown.palette.severity(worst)),
        None => RichText::new(if is_open { "«" } else { "» Recipe" }).color(shown.palette.weak),
    };
    let label = if is_open { "Fold the recipe away" } else { "Show the recipe and the findings" };
    let button =
        ui.add(egui::Button::new(text).frame_when_inactive(false)).on_hover_text(format!("{label} (Ctrl+B)"));
    widgets::name(ui, &button, label);
    button.clicked().then_some(Action::Toggle(Part::Sidebar))
}

pub fn run_bar(ui: &mut Ui, shown: &Shown, actions: &mut Vec<Action>) {
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        ui.spacing_mut().item_spacing.x = 6.0;
        run_chooser(ui, shown, actions);
    });
}

fn padding(ui: &Ui) -> f32 {
    if ui.max_rect().width() < 1100.0 { 7.0 } else { 11.0 }
}

/// The title and the number beside it.
fn tab_text(ui: &Ui, entry: &TabEntry, shown: &Shown) -> [Arc<Galley>; 2] {
    let colour = if entry.tab == shown.tab { shown.palette.text } else { shown.palette.weak };
    let count = Some((entry.count)(shown.trace)).filter(|&count| count > 0);
    let count = count.map(|count| format!("  {}", text::number(count))).unwrap_or_default();
    [
        ui.painter().layout_no_wrap(entry.title.into(), theme::bold(theme::BODY_SIZE), colour),
        ui.painter().layout_no_wrap(count, egui::FontId::proportional(theme::SMALL_SIZE), shown.palette.weak),
    ]
}

fn tab_width(ui: &Ui, entry: &TabEntry, shown: &Shown) -> f32 {
    tab_text(ui, entry, shown).iter().map(|it| it.size().x).sum::<f32>() + 2.0 * padding(ui)
}

fn tab_button(ui: &mut Ui, entry: &TabEntry, shown: &Shown) -> bool {
    let (palette, is_open) = (shown.palette, entry.tab == shown.tab);
    let size = vec2(tab_width(ui, entry, shown), BAR_HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::click());
    response.widget_info(|| WidgetInfo::selected(egui::Role::Tab, true, is_open, entry.title));
    if response.hovered() || response.has_focus() {
        ui.painter().rect_filled(rect, 0, palette.raised);
    }
    if is_open {
        ui.painter().hline(rect.x_range().shrink(6.0), rect.bottom() - 2.0, (2.0, palette.accent));
    }
    let mut x = rect.left() + padding(ui);
    for galley in tab_text(ui, entry, shown) {
        let size = galley.size();
        ui.painter().galley(egui::pos2(x, rect.center().y - size.y / 2.0), galley, palette.text);
        x += size.x;
    }
    response.clicked()
}

/// The end may be cut off, so what differs most between runs comes first.
fn run_title(run: &Run) -> String {
    match run.phase {
        _ if run.target.is_empty() => format!("{}: {}", run.stage(), run.module),
        Phase::Compile => format!("{} for {}", run.module, run.target),
        _ => format!("{}: {} for {}", run.stage(), run.module, run.target),
    }
}

fn run_chooser(ui: &mut Ui, shown: &Shown, actions: &mut Vec<Action>) {
    const COUNTER_WIDTH: f32 = 90.0;
    let (runs, selected) = (&shown.trace.runs, shown.selection.run);
    let chooser = ComboBox::from_id_salt("run").selected_text(run_title(&runs[selected])).truncate();
    let has_counter = ui.available_width() >= 240.0 + COUNTER_WIDTH;
    let width = (ui.available_width() - if has_counter { COUNTER_WIDTH } else { 0.0 }).clamp(40.0, 380.0);
    let response = widgets::sized(ui, width, |ui| {
        chooser.width(width).show_ui(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            for (index, run) in runs.iter().enumerate() {
                if index > 0 && run.lto.is_some() && runs[index - 1].stage() != run.stage() {
                    ui.separator();
                }
                if ui.selectable_label(index == selected, run_title(run)).clicked() {
                    actions.push(Action::SelectRun(index));
                }
            }
        })
    });
    widgets::name(ui, &response.response, "Shown run");
    if has_counter {
        ui.label(RichText::new(format!("Run {} of {}", selected + 1, runs.len())).weak());
    }
}
