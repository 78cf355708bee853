//! Opening, saving and exporting, and consent for a trace's recipe.

use super::*;
use crate::gui::state::session::Source;
use crate::gui::state::{Tab, examples};
use crate::llvm::{toolchain, trust};
use crate::model::code::Code;
use crate::model::file::{self, Form};
use crate::model::trace::Linkage;

#[test]
fn a_saved_trace_reopens_and_runs_only_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let mut window = open(&[&write(folder.path(), "twice.ll", MODULE)]);
    let steps = window.state().session.trace.step_count();
    press(&mut window, Modifiers::COMMAND, Key::S);
    enter(&mut window, "Path", &path("twice.passlens"));
    press(&mut window, Modifiers::COMMAND, Key::E);
    enter(&mut window, "Path", &path("twice.dot"));
    assert!(std::fs::read_to_string(path("twice.dot")).unwrap().contains("digraph"));

    press(&mut window, Modifiers::COMMAND, Key::L);
    enter(&mut window, "Path", &path("twice.passlens"));
    assert_eq!(window.state().preferences.recent[0], Path::new(&path("twice.passlens")));
    enter(&mut window, "Pipeline text", "function(sroa)");
    assert_eq!(window.state().session.trace.step_count(), steps);
    assert!(says(&window, "does not have your changes"));

    click(&mut window, "▶ Run");
    assert!((1..steps).contains(&window.state().session.trace.step_count()));
}

#[test]
fn a_traces_autoloaded_plugin_is_shown_but_never_loaded_and_autoloading_can_be_turned_off() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = examples::bundled_trace().unwrap();
    trace.plugins[0].linkage = Linkage::Autoload;
    let inputs = vec![write(folder.path(), "twice.ll", MODULE)];
    trace.recipe = Recipe { inputs, llvm: Some(LLVM.into()), ..Recipe::default() };
    let path = folder.path().join("foreign.passlens");
    file::save(&trace, &path, Form::Compact).unwrap();

    let mut window = open(&[&path]);
    assert!(says(&window, "Autoloaded: tally"));
    click(&mut window, "Autoload plugins");
    assert!(window.state().session.recipe.no_autoload);
    click(&mut window, "Autoload plugins");
    click(&mut window, "▶ Run");
    let trace = &window.state().session.trace;
    assert!(trace.runs[0].module == "twice.ll" && trace.plugins.iter().all(|plugin| plugin.name != "tally"));
}

#[test]
fn the_plugin_of_a_trace_loads_only_after_consent() {
    let folder = tempfile::tempdir().unwrap();
    let (plugin, module) = (HangingPlugin::build(folder.path()), write(folder.path(), "twice.ll", MODULE));
    let mut trace = examples::bundled_trace().unwrap();
    trace.directory = folder.path().into();
    let (inputs, plugins) = (vec!["twice.ll".into()], vec!["hang.so".into()]);
    trace.recipe = Recipe { inputs, plugins, llvm: Some(LLVM.into()), ..Recipe::default() };
    let path = folder.path().join("foreign.passlens");
    file::save(&trace, &path, Form::Compact).unwrap();

    let mut window = open(&[&path]);
    enter(&mut window, "Add a target", "riscv32");
    click(&mut window, "▶ Run");
    assert!(says(&window, plugin.library.to_str().unwrap()));
    click(&mut window, "Do not run");
    drop_file(&mut window, &module);
    settle(&mut window);
    assert_eq!(window.state().session.trace.runs[0].module, "twice.ll");
    assert!(!plugin.report.exists());

    drop_file(&mut window, &path);
    settle(&mut window);
    click(&mut window, "▶ Run");
    window.get_by_label("Trust and run").click();
    assert!(plugin.wait_for_process(&mut window).exists());
}

#[test]
fn files_that_cannot_be_used_say_why() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = open(&[&folder.path().join("absent.ll")]);
    assert!(says(&window, "absent.ll") && says(&window, "Nothing to show yet"));

    drop_file(&mut window, &write(folder.path(), "broken.ll", &MODULE.replace("add i32", "ad i32")));
    settle(&mut window);
    assert!(says(&window, "broken.ll:5:10") && !says(&window, "absent.ll"));

    write(folder.path(), "broken.ll", MODULE);
    click(&mut window, "▶ Run");
    assert!(window.state().session.trace.step_count() > 0);
}

#[test]
fn without_llvm_a_recorded_run_shows_with_what_to_install() {
    let environment = Environment { discover: Vec::new, ..Environment::headless() };
    let window = window(environment, Theme::Light, |app| app.start(Vec::new(), Recipe::default()));
    assert_eq!(window.state().session.source, Source::Bundled);
    assert!(window.state().session.trace.step_count() > 100);
    assert!(says(&window, "No LLVM was found"));
    assert!(says(&window, toolchain::install_advice().lines().next().unwrap()));
}

#[test]
fn a_finding_leads_to_its_place() {
    use crate::model::finding::Finding;
    use crate::model::finding::Place;
    use crate::model::finding::Severity;
    let mut trace = examples::bundled_trace().unwrap();
    let finding = |code, place| Finding::new(code, Severity::Warning, "message", "the fix").at(place);
    trace.findings =
        vec![finding("here".into(), Place::Step(7)), finding("nowhere".into(), Place::Object(999))];
    let mut window =
        window(Environment::headless(), Theme::Light, |app| app.session.open(trace, Source::Bundled));
    window.get_by_role_and_label(egui::accesskit::Role::Button, "warning: here").click();
    settle(&mut window);
    assert_eq!((window.state().tab, window.state().session.selection.step), (Tab::Steps, Some(7)));
    assert!(says(&window, "the fix"));

    click(&mut window, "Show the recipe and the findings");
    window.get_by_role_and_label(egui::accesskit::Role::Button, "warning: nowhere").click();
    settle(&mut window);
    assert_eq!(window.state().session.selection.object, None);
}

#[test]
fn a_dropped_legacy_library_is_taken_as_one() {
    let folder = tempfile::tempdir().unwrap();
    let register = "_ZN4llvm12PassRegistry12registerPassERKNS_8PassInfoEb";
    let source =
        write(folder.path(), "old.c", &format!("void {register}(); void unused() {{ {register}(); }}"));
    let library = folder.path().join("old.so");
    let mut compiler = std::process::Command::new("cc");
    assert!(compiler.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status().unwrap().success());

    let mut window = open(&[&write(folder.path(), "twice.ll", MODULE)]);
    drop_file(&mut window, &library);
    settle(&mut window);
    let session = &window.state().session;
    assert_eq!(session.recipe.legacy_plugins, [library]);
    assert_eq!(session.trace.findings[0].code, Code::PluginLegacy);
    assert!(trust::risks(&session.recipe).iter().any(|risk| risk.title == "Plugins"));
}
