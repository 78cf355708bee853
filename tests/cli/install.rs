//! What comes with the program. `./dev install-check` installs it for real.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{Outcome, Sandbox, source_path};

#[test]
fn the_package_holds_all_that_the_program_embeds() {
    let root = Path::new(&source_path(".")).canonicalize().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    let listed =
        Outcome::of(cargo.current_dir(&root).args(["package", "--list", "--allow-dirty", "--offline"])).ok();
    let packaged: Vec<_> = listed.stdout.lines().map(|name| root.join(name)).collect();
    let (mut unread, mut assets) = (vec![root.join("src")], 0);
    while let Some(path) = unread.pop() {
        if let Ok(entries) = path.read_dir() {
            unread.extend(entries.map(|entry| entry.unwrap().path()));
            continue;
        }
        assert!(packaged.contains(&path), "the package lacks {}", path.display());
        if path.extension().is_some_and(|extension| extension == "rs")
            && !path.to_string_lossy().contains("/tests")
        {
            let text = fs::read_to_string(&path).unwrap();
            for rest in
                ["include_str!(\"", "include_bytes!(\""].iter().flat_map(|call| text.split(call).skip(1))
            {
                unread.push(
                    path.with_file_name("").join(rest.split('"').next().unwrap()).canonicalize().unwrap(),
                );
                assets += 1;
            }
        }
    }
    assert!(assets > 5);
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let sandbox = Sandbox::new();
    sandbox.write("completions", sandbox.passlens(&["completions", "bash"]).ok().stdout);
    let complete = |words: &[&str]| {
        let script = r#". ./completions; COMP_WORDS=(passlens "$@") COMP_CWORD=$#
            _passlens passlens "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#;
        Outcome::of(sandbox.command("bash").args(["-c", script, "bash"]).args(words)).ok().stdout
    };
    assert_eq!(complete(&["rec"]), "record\n");
    assert_eq!(complete(&["record", "--load-p"]), "--load-pass-plugin\n");
    assert_eq!(complete(&["record", "--lto", "th"]), "thin\n");
    assert!(!complete(&[""]).contains("library"), "a hidden command is offered");
}

#[cfg(feature = "gui")]
#[test]
fn the_desktop_entry_is_valid_wherever_the_program_is() {
    let sandbox = Sandbox::new();
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = folder.path().join(r#"my "$100%" \ lens"#);
    fs::hard_link(env!("CARGO_BIN_EXE_passlens"), &program).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = sandbox.command(program.to_str().unwrap());
        Outcome::of(command.args(arguments).env("XDG_DATA_HOME", sandbox.path("data"))).ok()
    };
    run(&["install-desktop"]);
    let [entry, icon] =
        ["data/applications/passlens.desktop", "data/icons/hicolor/scalable/apps/passlens.svg"];
    assert_eq!(Outcome::of(sandbox.command("desktop-file-validate").arg(entry)).ok().stdout, "");
    assert!(sandbox.read(entry).contains(r#"/my \\"\\$100%%\\" \\\\ lens" %F"#), "{}", sandbox.read(entry));
    assert_eq!(
        roxmltree::Document::parse(&sandbox.read(icon)).unwrap().root_element().tag_name().name(),
        "svg"
    );
    run(&["install-desktop", "--remove"]);
    assert!(!sandbox.path(entry).exists() && !sandbox.path(icon).exists());
}
