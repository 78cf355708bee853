//! Checking steps from the window.

use super::*;
use crate::gui::state::Tab;
use crate::gui::state::action::Action;

#[test]
fn a_step_is_checked_in_one_click_and_a_wrong_one_shows_its_values() {
    let folder = tempfile::tempdir().unwrap();
    // LLVM 14 takes the wrong half for a shift by zero.
    let module = "declare <2 x i8> @llvm.fshr.v2i8(<2 x i8>, <2 x i8>, <2 x i8>)
        define <2 x i8> @low(<2 x i8> %v) {
          %r = call <2 x i8> @llvm.fshr.v2i8(<2 x i8> %v, <2 x i8> zeroinitializer, <2 x i8> <i8 3, i8 0>)
          ret <2 x i8> %r
        }";
    let files = vec![write(folder.path(), "low.ll", module)];
    let recipe = Recipe { llvm: Some("14".into()), passes: Some("instcombine".into()), ..Recipe::default() };
    let mut window = window(Environment::headless(), Theme::Light, |app| app.start(files, recipe));
    window.state_mut().apply(Action::OpenTab(Tab::Steps));
    window.state_mut().apply(Action::SelectStep(2));
    settle(&mut window);
    click(&mut window, "Check this step");
    assert!(says(&window, "low returns another value") && says(&window, "returns <0, 0>"));
    assert!(says(&window, "Step 2: instcombine on low, wrong"));
}

#[test]
fn a_plugins_ladder_gains_its_last_rung() {
    let recipe = Recipe { llvm: Some("22".into()), ..Recipe::default() };
    let mut window = window(Environment::headless(), Theme::Light, |app| app.start(Vec::new(), recipe));
    window.state_mut().apply(Action::OpenTab(Tab::Plugins));
    settle(&mut window);
    click(&mut window, "Check its steps");
    assert!(says(&window, "8 checked with no difference found. Inputs were only sampled"));
    assert!(!says(&window, "Check its steps"));
}
