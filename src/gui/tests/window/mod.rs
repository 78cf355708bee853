//! Drives the whole window as a user does.

mod authoring;
mod back_end;
mod checking;
mod comparing;
mod debugging;
mod experiments;
mod files;
mod functions;
mod hot;
mod importing;
mod mlir;
mod pictures;
mod project;
mod running;
mod source;
mod strangers;
mod workbench;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use egui::{Key, Modifiers, Theme};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::support::settle;
use crate::gui::shell::app::{App, Environment};
use crate::gui::state::Tab;
use crate::gui::state::action::Action;
use crate::model::recipe::Recipe;

pub type Window = Harness<'static, App>;

const LLVM: &str = "22";

const MODULE: &str = "\
define i32 @twice(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %read = load i32, ptr %slot
  %sum = add i32 %read, %read
  ret i32 %sum
}
";

pub fn window(environment: Environment, theme: Theme, start: impl FnOnce(&mut App)) -> Window {
    let builder = Harness::builder().with_size([1280.0, 800.0]).with_theme(theme);
    let mut window = builder.build_eframe(|creation| App::new(creation, environment));
    start(window.state_mut());
    settle(&mut window);
    window
}

fn open(files: &[&Path]) -> Window {
    let files = files.iter().map(PathBuf::from).collect();
    let recipe = Recipe { llvm: Some(LLVM.into()), ..Recipe::default() };
    window(Environment::headless(), Theme::Light, |app| app.start(files, recipe))
}

fn write(folder: &Path, name: &str, contents: &str) -> PathBuf {
    std::fs::write(folder.join(name), contents).unwrap();
    folder.join(name)
}

pub fn click(window: &mut Window, label: &str) {
    window.get_by_label(label).click();
    settle(window);
}

pub fn press(window: &mut Window, modifiers: Modifiers, key: Key) {
    window.key_press_modifiers(modifiers, key);
    settle(window);
}

pub fn open_tab(window: &mut Window, tab: Tab) {
    window.state_mut().apply(Action::OpenTab(tab));
    settle(window);
}

/// Replaces a field's text and presses Enter.
pub fn enter(window: &mut Window, field: &str, text: &str) {
    window.get_by_label(field).focus();
    window.run_steps(2);
    window.key_press_modifiers(Modifiers::COMMAND, Key::A);
    window.key_press(Key::Backspace);
    window.get_by_label(field).type_text(text);
    press(window, Modifiers::NONE, Key::Enter);
}

pub fn says(window: &Window, text: &str) -> bool {
    window.query_all_by_label_contains(text).next().is_some()
}

#[derive(Debug)]
struct Dropped(PathBuf);

impl egui::DroppedFile for Dropped {
    fn path(&self) -> &Path {
        &self.0
    }

    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}

fn drop_file(window: &mut Window, path: &Path) {
    window.input_mut().dropped_files.push(Arc::new(Dropped(path.into())));
    window.step();
}

/// A library that never finishes loading, and that tells which process loaded it.
struct HangingPlugin {
    library: PathBuf,
    report: PathBuf,
}

impl HangingPlugin {
    fn build(folder: &Path) -> Self {
        let (library, report) = (folder.join("hang.so"), folder.join("process"));
        let source = "#include <stdio.h>\n#include <unistd.h>\n\
            void llvmGetPassPluginInfo(void) {}\n\
            __attribute__((constructor)) static void hang(void) {\n\
              FILE *out = fopen(REPORT, \"w\"); fprintf(out, \"%d\\n\", getpid()); fclose(out); sleep(600);\n\
            }\n";
        let mut compiler = std::process::Command::new("cc");
        compiler.args(["-shared", "-fPIC", &format!("-DREPORT={report:?}"), "-o"]).arg(&library);
        assert!(compiler.arg(write(folder, "hang.c", source)).status().unwrap().success());
        Self { library, report }
    }

    fn wait_for_process(&self, window: &mut Window) -> PathBuf {
        wait_for_process(&self.report, window)
    }
}

/// Draws frames until a process writes its id to `report`, and returns its folder in /proc.
fn wait_for_process(report: &Path, window: &mut Window) -> PathBuf {
    let started = Instant::now();
    loop {
        window.step();
        if let Some(id) = std::fs::read_to_string(report).unwrap_or_default().strip_suffix('\n') {
            std::fs::remove_file(report).unwrap();
            return Path::new("/proc").join(id);
        }
        assert!(started.elapsed() < Duration::from_secs(300), "{:?}", window.state().session.failure);
        std::thread::sleep(Duration::from_millis(20));
    }
}
