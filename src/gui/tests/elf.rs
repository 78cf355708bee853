//! The ELF tab, on objects from a real llc.

use egui::{Key, Panel, Theme, Ui};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::support::{ViewHarness, bench, settle, snapshot};
use crate::base::job::Job;
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, Tab};
use crate::gui::views::elf::ElfView;
use crate::model::object::Object;
use crate::model::recipe::{Recipe, Target};
use crate::model::trace::Trace;
use crate::record::{Goal, record};

const MODULE: &str = "
source_filename = \"twice.c\"
@count = global i32 0
declare float @scale(float)
define float @twice(float %x) {
  %y = call float @scale(float %x)
  %sum = fadd float %y, %x
  ret float %sum
}";

const RISCV: [&str; 3] = ["riscv32,abi=ilp32f,+f", "riscv32,abi=ilp32,+f", "riscv32,abi=ilp32f,+f,+c"];

fn compiled(targets: &[&str]) -> Trace {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("twice.ll");
    std::fs::write(&input, MODULE).unwrap();
    let targets = targets.iter().map(|target| target.parse().unwrap()).collect();
    let recipe = Recipe { inputs: vec![input], llvm: Some("22".into()), targets, ..Recipe::default() };
    let mut trace = record(&recipe, Goal { objects: true, ..Goal::default() }, &Job::silent()).unwrap();
    // The temporary folder's name must not get into the pictures.
    trace.objects.iter_mut().for_each(|object| object.name = "twice.ll".into());
    trace
}

fn open(trace: Trace, theme: Theme, size: [f32; 2]) -> Harness<'static, ViewHarness<ElfView>> {
    bench(trace, Tab::Elf, theme, size, |view: &mut ElfView, ui: &mut Ui, shown: &Shown| {
        let details = Panel::right("details").exact_size(270.0).show(ui, |ui| view.details(ui, shown)).inner;
        view.show(ui, shown).or(details)
    })
}

fn click(harness: &mut Harness<'_, ViewHarness<ElfView>>, label: &str) {
    harness.get_by_label(label).click();
    settle(harness);
}

#[test]
fn the_odd_float_abi_stands_out_against_the_chosen_baseline() {
    let mut harness = open(compiled(&RISCV), Theme::Light, [1280.0, 800.0]);
    harness.get_by_label("soft-float, differs from column 1");
    click(&mut harness, RISCV[1]);
    assert_eq!(harness.state().selection.object, Some(1));
    snapshot(&mut harness, "elf-riscv");

    click(&mut harness, "Use as baseline");
    assert_eq!(harness.query_all_by_label("single-float, differs from column 2").count(), 2);
    harness.get_by_label("Byte order");
    click(&mut harness, "Hide equal rows");
    assert!(harness.query_by_label("Byte order").is_none());
    harness.get_by_label("Bits");
    click(&mut harness, "Flags");
    assert!(harness.query_by_label("Bits").is_none());
}

#[test]
fn a_target_without_elf_shows_its_reason_among_the_others() {
    let targets = [
        "x86_64-linux-gnu",
        "riscv64,abi=lp64d,+d,+c",
        "wasm32",
        "mips-linux-gnu",
        "armv7-linux-gnueabihf",
        "avr",
    ];
    let mut harness = open(compiled(&targets), Theme::Dark, [1600.0, 1000.0]);
    harness.get_by_label("not ELF but WebAssembly");
    click(&mut harness, "mips-linux-gnu");
    snapshot(&mut harness, "elf-targets");
}

#[test]
fn a_single_column_offers_more_targets_and_keeps_its_own() {
    let mut trace = compiled(&["x86_64-linux-gnu"]);
    trace.recipe.targets.clear();
    let mut harness = open(trace, Theme::Light, [1000.0, 600.0]);
    let requested = |harness: &Harness<'_, ViewHarness<ElfView>>| match harness.state().actions.last() {
        Some(Action::SetRecipe(recipe)) => recipe.targets.iter().map(Target::to_string).collect::<Vec<_>>(),
        other => panic!("expected a recipe, got {other:?}"),
    };
    click(&mut harness, "+ hexagon");
    assert_eq!(requested(&harness), ["x86_64-linux-gnu", "hexagon"]);

    click(&mut harness, "Target to compare");
    harness.get_by_label("Target to compare").type_text("avr,cpu=avr5");
    harness.key_press(Key::Enter);
    settle(&mut harness);
    assert_eq!(requested(&harness), ["x86_64-linux-gnu", "avr,cpu=avr5"]);
}

#[test]
fn a_far_column_scrolls_into_sight_beside_the_labels() {
    let mut trace = compiled(&RISCV[..1]);
    let member =
        |number| Object { name: format!("lib.a(m{number}.o)"), target: None, ..trace.objects[0].clone() };
    trace.objects = (0..500).map(member).collect();
    let mut harness = open(trace, Theme::Light, [1280.0, 800.0]);
    harness.get_by_label("Fold objects that agree").click();
    settle(&mut harness);
    let label = harness.get_by_label("Byte order").rect();
    assert!(harness.query_by_label("m400.o").is_none());

    harness.state_mut().selection.object = Some(400);
    settle(&mut harness);
    assert!(harness.get_by_label("m400.o").rect().width() > 150.0);
    assert!(harness.query_by_label("m0.o").is_none());
    assert_eq!(harness.get_by_label("Byte order").rect(), label);
}
