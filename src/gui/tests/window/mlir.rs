//! MLIR in the window.

use super::*;

#[test]
fn a_file_of_mlir_is_recorded_and_shows_its_patterns_and_dialects() {
    let mut window = open(&[Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/examples/sum.mlir"))]);
    assert!(window.state().session.trace.is_only_mlir());
    let idle = ["ELF", "Extension points", "CFG", "Add a target"];
    assert!(idle.iter().all(|label| window.query_by_label(label).is_none()));
    open_tab(&mut window, Tab::Steps);
    window.state_mut().apply(Action::SelectStep(1));
    settle(&mut window);
    assert!(says(&window, "AddIAddConstant"));
    open_tab(&mut window, Tab::Profile);
    click(&mut window, "Dialects");
    assert!(says(&window, "arith") && says(&window, "affine"));
}
