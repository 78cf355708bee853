//! A profile from the window, and its samples in the other views.

use super::*;
use crate::base::job::Job;
use crate::gui::state::Tab;
use crate::model::recipe::BuildCommand;
use crate::record::command::record_into;

#[test]
fn a_folder_is_sampled_and_an_entry_leads_to_its_line_with_its_share() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "busy.c", include_str!("../../../../tests/inputs/busy.c"));
    write(root.path(), "library.c", "long in_library(long rounds) { return rounds; }\n");
    let arguments =
        ["sh", "-c", &format!("clang-{LLVM} -O2 busy.c library.c -o busy")].map(String::from).into();
    let (folder, command) =
        (root.path().join("runs"), BuildCommand { directory: root.path().into(), arguments });
    record_into(&folder, &command, Recipe::default(), &Job::silent()).unwrap();
    let mut window = open(&[&folder]);
    click(&mut window, "Hot code");
    assert!(says(&window, "No samples yet"));
    enter(&mut window, "Program to sample", "./busy 200000");
    assert!(says(&window, "needs reassociation") && says(&window, "tested"));
    click(&mut window, "Functions");
    assert!(says(&window, "Sort by Run time") && says(&window, "Stack frame"));
    click(&mut window, "Hot code");
    click(&mut window, "busy.c:16");
    assert!(window.state().tab == Tab::Source && says(&window, "of the time in busy"));
}
