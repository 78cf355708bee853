//! Colours, fonts and spacing, for the light and the dark theme.

use std::sync::Arc;

use egui::{
    Color32, CornerRadius, FontData, FontFamily, FontId, Margin, Stroke, TextStyle, Theme, ThemePreference,
    vec2,
};

use crate::ir::Class;
use crate::model::finding::Severity;
use crate::model::pipeline::OriginKind;
use crate::model::trace::Outcome;

pub const CHOICES: [(ThemePreference, &str); 3] = [
    (ThemePreference::System, "System theme"),
    (ThemePreference::Light, "Light theme"),
    (ThemePreference::Dark, "Dark theme"),
];

/// Every colour but the surfaces and the diff's backgrounds is legible as text on any surface.
pub struct Palette {
    /// Behind the graph, diffs and tables.
    pub canvas: Color32,
    /// Behind the toolbar and the side panels.
    pub panel: Color32,
    /// Buttons, cards and table headers.
    pub raised: Color32,
    pub hovered: Color32,
    pub selected: Color32,
    pub border: Color32,
    pub strong_border: Color32,
    pub text: Color32,
    /// Labels and secondary facts.
    pub weak: Color32,
    /// What recedes, such as line numbers.
    pub faint: Color32,
    pub accent: Color32,
    /// Text on a fill of the accent, the site's or an origin's colour.
    pub on_accent: Color32,
    pub site: Color32,
    pub target: Color32,
    pub plugin: Color32,
    pub static_plugin: Color32,
    pub option: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
    pub added_line: Color32,
    pub added_word: Color32,
    pub removed_line: Color32,
    pub removed_word: Color32,
    pub syntax: Syntax,
}

pub struct Syntax {
    pub keyword: Color32,
    pub type_name: Color32,
    pub global: Color32,
    pub local: Color32,
    pub label: Color32,
    pub number: Color32,
    pub string: Color32,
    pub metadata: Color32,
    pub comment: Color32,
}

const fn rgb(value: u32) -> Color32 {
    Color32::from_rgb((value >> 16) as u8, (value >> 8) as u8, value as u8)
}

const LIGHT: Palette = Palette {
    canvas: rgb(0xffffff),
    panel: rgb(0xf4f5f8),
    raised: rgb(0xe9ecf1),
    hovered: rgb(0xdde2ea),
    selected: rgb(0xd6e4fd),
    border: rgb(0xd9dde5),
    strong_border: rgb(0xa6aebd),
    text: rgb(0x1b2130),
    weak: rgb(0x555f72),
    faint: rgb(0x7c8596),
    accent: rgb(0x1f5fd6),
    on_accent: rgb(0xffffff),
    site: rgb(0xa85a00),
    target: rgb(0x08787a),
    plugin: rgb(0x8a35d1),
    static_plugin: rgb(0x5a6f12),
    option: rgb(0xbf2a78),
    good: rgb(0x187738),
    warning: rgb(0x8f6200),
    error: rgb(0xc4262e),
    added_line: rgb(0xe4f8e9),
    added_word: rgb(0xaeeabd),
    removed_line: rgb(0xfeeceb),
    removed_word: rgb(0xfbc2bf),
    syntax: Syntax {
        keyword: rgb(0x7a30bd),
        type_name: rgb(0x086f74),
        global: rgb(0x984c00),
        local: rgb(0x174fb0),
        label: rgb(0xad2269),
        number: rgb(0x2f6b14),
        string: rgb(0x7d5a00),
        metadata: rgb(0x626c80),
        comment: rgb(0x737c8c),
    },
};

const DARK: Palette = Palette {
    canvas: rgb(0x14171d),
    panel: rgb(0x1b1f27),
    raised: rgb(0x272c37),
    hovered: rgb(0x333a48),
    selected: rgb(0x243c66),
    border: rgb(0x303643),
    strong_border: rgb(0x535d70),
    text: rgb(0xe0e4ec),
    weak: rgb(0xa0a9ba),
    faint: rgb(0x778194),
    accent: rgb(0x6ea8ff),
    on_accent: rgb(0x10131a),
    site: rgb(0xf5ae4d),
    target: rgb(0x45cfc6),
    plugin: rgb(0xc79bff),
    static_plugin: rgb(0xb3cc66),
    option: rgb(0xff8cc3),
    good: rgb(0x62d284),
    warning: rgb(0xebc55a),
    error: rgb(0xff8079),
    added_line: rgb(0x162c20),
    added_word: rgb(0x1f5434),
    removed_line: rgb(0x341c20),
    removed_word: rgb(0x6a2a2f),
    syntax: Syntax {
        keyword: rgb(0xc9a2ff),
        type_name: rgb(0x5fd0c8),
        global: rgb(0xf5b86b),
        local: rgb(0x93beff),
        label: rgb(0xff99c8),
        number: rgb(0xa8d98a),
        string: rgb(0xe3cd85),
        metadata: rgb(0x939db0),
        comment: rgb(0x7f899c),
    },
};

impl Palette {
    pub fn of(ui: &egui::Ui) -> &'static Self {
        Self::of_theme(Theme::from_dark_mode(ui.visuals().dark_mode))
    }

    pub fn of_theme(theme: Theme) -> &'static Self {
        match theme {
            Theme::Dark => &DARK,
            Theme::Light => &LIGHT,
        }
    }

    pub fn origin(&self, kind: OriginKind) -> Color32 {
        match kind {
            OriginKind::Llvm | OriginKind::Unknown => self.weak,
            OriginKind::Target => self.target,
            OriginKind::Plugin => self.plugin,
            OriginKind::Static | OriginKind::Host => self.static_plugin,
            OriginKind::Option => self.option,
        }
    }

    pub fn severity(&self, severity: Severity) -> Color32 {
        match severity {
            Severity::Note => self.accent,
            Severity::Warning => self.warning,
            Severity::Error => self.error,
        }
    }

    pub fn outcome(&self, outcome: Outcome) -> Color32 {
        match outcome {
            Outcome::Changed => self.good,
            Outcome::Unchanged => self.faint,
            Outcome::Unknown => self.weak,
            Outcome::Skipped => self.warning,
            Outcome::Crashed => self.error,
        }
    }

    pub fn token(&self, class: Class) -> Color32 {
        let syntax = &self.syntax;
        match class {
            Class::Plain => self.text,
            Class::Keyword => self.weak,
            Class::Comment => syntax.comment,
            Class::Opcode => syntax.keyword,
            Class::Type => syntax.type_name,
            Class::Local => syntax.local,
            Class::Global => syntax.global,
            Class::Label => syntax.label,
            Class::Constant => syntax.number,
            Class::String => syntax.string,
            Class::Metadata => syntax.metadata,
        }
    }

    /// For a share of a profile. A few places take most of the time, and the root keeps the others apart.
    pub fn heat(&self, share: f64) -> Color32 {
        self.warning.lerp_to_gamma(self.error, (share as f32 * 4.0).clamp(0.0, 1.0).sqrt())
    }

    /// The same as a background, which fades out with the share.
    pub fn heat_wash(&self, share: f64) -> Color32 {
        self.heat(share).gamma_multiply(0.6 * (share as f32 * 4.0).clamp(0.0, 1.0).sqrt())
    }

    /// An opaque wash of `colour`, as a background for text of that colour.
    pub fn tint(&self, colour: Color32) -> Color32 {
        self.canvas.lerp_to_gamma(colour, 0.14)
    }
}

pub const BODY_SIZE: f32 = 13.0;
pub const SMALL_SIZE: f32 = 11.0;
pub const CODE_SIZE: f32 = 12.0;

pub fn bold(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("bold".into()))
}

/// Sets the fonts and both themes. Fonts take effect in the next frame.
pub fn install(ctx: &egui::Context) {
    ctx.set_fonts(fonts());
    for (theme, palette) in [(Theme::Light, &LIGHT), (Theme::Dark, &DARK)] {
        ctx.style_mut_of(theme, |style| {
            set_metrics(style);
            set_colours(&mut style.visuals, palette);
        });
    }
}

/// DejaVu has the arrows and shapes that egui's own fonts lack.
fn fonts() -> egui::FontDefinitions {
    let mut fonts = egui::FontDefinitions::default();
    let fallbacks = fonts.families.get(&FontFamily::Proportional).cloned().unwrap_or_default();
    for (name, family, bytes) in [
        ("sans", FontFamily::Proportional, dejavu::sans_condensed::regular()),
        ("bold", bold(BODY_SIZE).family, dejavu::sans_condensed::bold()),
        ("mono", FontFamily::Monospace, dejavu::sans_mono::regular()),
    ] {
        fonts.font_data.insert(name.into(), Arc::new(FontData::from_static(bytes)));
        let own = [name, "sans"].map(String::from);
        fonts.families.insert(family, own.into_iter().chain(fallbacks.iter().cloned()).collect());
    }
    fonts
}

fn set_metrics(style: &mut egui::Style) {
    style.text_styles.extend([
        (TextStyle::Small, FontId::proportional(SMALL_SIZE)),
        (TextStyle::Body, FontId::proportional(BODY_SIZE)),
        (TextStyle::Button, FontId::proportional(BODY_SIZE)),
        (TextStyle::Monospace, FontId::monospace(CODE_SIZE)),
        (TextStyle::Heading, bold(16.0)),
    ]);
    style.spacing.item_spacing = vec2(6.0, 5.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.interact_size = vec2(24.0, 22.0);
    style.spacing.window_margin = Margin::same(16);
    style.spacing.combo_height = 420.0;
    style.interaction.tooltip_delay = 0.35;
}

fn set_colours(visuals: &mut egui::Visuals, palette: &Palette) {
    visuals.panel_fill = palette.panel;
    visuals.window_fill = palette.panel;
    visuals.window_stroke = Stroke::new(1.0, palette.strong_border);
    visuals.extreme_bg_color = palette.canvas;
    visuals.faint_bg_color = palette.canvas.lerp_to_gamma(palette.raised, 0.4);
    visuals.weak_text_color = Some(palette.weak);
    visuals.hyperlink_color = palette.accent;
    visuals.warn_fg_color = palette.warning;
    visuals.error_fg_color = palette.error;
    visuals.selection.bg_fill = palette.selected;
    visuals.selection.stroke = Stroke::new(1.0, palette.accent);
    let widgets = &mut visuals.widgets;
    for (widget, fill, border) in [
        (&mut widgets.noninteractive, palette.panel, palette.border),
        (&mut widgets.inactive, palette.raised, palette.border),
        (&mut widgets.hovered, palette.hovered, palette.strong_border),
        (&mut widgets.active, palette.selected, palette.accent),
        (&mut widgets.open, palette.hovered, palette.strong_border),
    ] {
        widget.bg_fill = fill;
        widget.weak_bg_fill = fill;
        widget.bg_stroke = Stroke::new(1.0, border);
        widget.fg_stroke = Stroke::new(1.0, palette.text);
        widget.corner_radius = CornerRadius::same(5);
        widget.expansion = 0.0;
    }
}
