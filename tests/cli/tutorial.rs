//! Runs the commands of the tutorial and the README, and follows the links of every page.
//!
//! Each line of an `sh` block is a command. In a `console` block a command starts with `$ `, and all of its
//! output follows, with `…` for any text or any lines. A command must exit with 0, unless its comment says
//! `exit status N`.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::support::{Outcome, Sandbox, prefix, source_path};

/// These install packages or build passlens, so they are not run. `.ci/run` runs the two tasks that test, and
/// `./dev install-check` runs `cargo install`. Of a `./dev` task, only its existence is checked here.
const NOT_RUN: [&str; 6] = [
    "./dev run",
    "./dev run toolchains",
    "./dev test",
    "./dev test-llvms",
    "./dev test-hosts",
    "cargo install --locked --path .",
];

/// These open the window. They run with no display, so they only show that the arguments are accepted.
const WINDOWS: [&str; 2] = ["passlens run.passlens", "passlens abi.passlens"];

#[test]
fn the_tutorial_runs_as_shown() {
    follow("docs/tutorial.md");
}

#[test]
fn the_recipe_for_ci_runs_as_shown() {
    follow("docs/ci.md");
}

#[test]
fn the_page_on_light_recordings_runs_as_shown() {
    follow("docs/light.md");
}

#[test]
fn the_page_on_mlir_runs_as_shown() {
    follow("docs/mlir.md");
}

#[test]
fn the_readme_runs_as_shown() {
    follow("README.md");
}

#[test]
fn output_that_differs_from_the_page_is_noticed() {
    let output = ["Using LLVM 22", "  387  changed  281 µs  +3", "", "Done."];
    assert!(lines_match(&output, &output));
    assert!(lines_match(&["…", "  387  changed    …   +3", "…"], &output));
    assert!(lines_match(&["Using…", "…", "Done.", "…"], &output));
    for wrong in [
        &[][..],
        &["Using LLVM 22"],
        &["Using LLVM 2", "…"],
        &["…", "  387  changed  …  +4", "…"],
        &["…", "  388  changed  …  +3", "…"],
        &["Using LLVM 22", "", "…"],
        &["…", "Done.", "…", "Using LLVM 22", "…"],
    ] {
        assert!(!lines_match(wrong, &output), "{wrong:?}");
    }
}

#[test]
fn every_link_resolves_and_the_readme_lists_every_page() {
    let docs = fs::read_dir(source_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages: Vec<PathBuf> = docs.filter(|path| path.extension().is_some_and(|it| it == "md")).collect();
    let readme = PathBuf::from(source_path("README.md"));
    let mut faults = Vec::new();
    for page in pages.iter().chain([&readme]) {
        for link in links(page).iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !anchors(&target).iter().any(|it| it == anchor) {
                faults.push(format!("{}: {link} leads nowhere", page.display()));
            }
        }
    }
    let listed: Vec<PathBuf> = links(&readme).iter().map(|link| readme.with_file_name(link)).collect();
    let unlisted = pages.iter().filter(|page| !listed.contains(page));
    faults.extend(unlisted.map(|page| format!("the README does not list {}", page.display())));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

struct Example<'a> {
    command: &'a str,
    status: i32,
    /// `None` in an `sh` block, which shows no output.
    output: Option<Vec<&'a str>>,
}

impl<'a> Example<'a> {
    fn new(line: &'a str, output: Option<Vec<&'a str>>) -> Self {
        let (command, comment) = line.split_once(" # ").unwrap_or((line, ""));
        let status = comment.split_once("exit status ").map_or("0", |(_, rest)| rest.trim_end_matches(')'));
        Self { command: command.trim(), status: status.parse().unwrap(), output }
    }
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let mut examples = Vec::new();
    for block in page.split("\n```").skip(1).step_by(2) {
        let mut lines = block.lines();
        match lines.next().unwrap() {
            "sh" => examples.extend(lines.filter(|it| !it.is_empty()).map(|it| Example::new(it, None))),
            "console" => examples.extend(block.split("\n$ ").skip(1).map(|part| {
                let mut lines = part.lines();
                Example::new(lines.next().unwrap(), Some(lines.collect()))
            })),
            "c" => {}
            other => panic!("a block of {other:?} would not be checked"),
        }
    }
    examples
}

fn follow(page: &str) {
    let text = fs::read_to_string(source_path(page)).unwrap();
    let examples = examples(&text);
    assert!(examples.len() > 5, "the commands of {page} were not found");
    let mut reader = Reader::new();
    for Example { command, status, output } in examples {
        if NOT_RUN.contains(&command) {
            if let Some(task) = command.strip_prefix("./dev ").and_then(|rest| rest.split(' ').next()) {
                let help = Outcome::of(reader.sandbox.command(&source_path("dev")).arg("help")).ok().stdout;
                assert!(help.contains(&format!("./dev {task} ")), "{page}: ./dev has no task {task}");
            }
        } else if WINDOWS.contains(&command) {
            let printed = reader.run(command).exits(2).stdout;
            assert!(printed.contains("no display") || cfg!(not(feature = "gui")), "{command}: {printed}");
        } else if command.starts_with("c++ ") {
            reader.build_plugin(command);
        } else {
            let printed = reader.run(command).exits(status).stdout;
            let is_as_shown =
                output.is_none_or(|shown| lines_match(&shown, &Vec::from_iter(printed.lines())));
            assert!(is_as_shown, "{page} shows other output for `{command}`, which printed:\n{printed}");
        }
    }
}

/// Someone with a checkout's `assets`, passlens on `PATH`, and LLVM 22 as the newest.
struct Reader {
    sandbox: Sandbox,
    /// Where the last command left the shell.
    folder: PathBuf,
}

impl Reader {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        fs::remove_file(sandbox.path("loops.ll")).unwrap();
        symlink(source_path("assets"), sandbox.path("assets")).unwrap();
        Self { folder: sandbox.path(""), sandbox }
    }

    /// Both streams arrive as `stdout`, in the order that a terminal would show.
    fn run(&mut self, command: &str) -> Outcome {
        let script = format!("exec 2>&1; trap 'pwd >\"$LAST_FOLDER\"' EXIT; PATH=$PROGRAMS:$PATH; {command}");
        let mut shell = self.sandbox.command("bash");
        shell.args(["-o", "pipefail", "-c", &script]).current_dir(&self.folder);
        shell.env("PROGRAMS", Path::new(env!("CARGO_BIN_EXE_passlens")).parent().unwrap());
        shell.env("LAST_FOLDER", self.sandbox.path("last-folder")).env("PASSLENS_LLVM_PATH", prefix("22"));
        let outcome = Outcome::of(shell.env_remove("WAYLAND_DISPLAY").env_remove("CARGO_TARGET_DIR"));
        self.folder = self.sandbox.read("last-folder").trim_end().into();
        outcome
    }

    /// The compiler takes longer than all other commands together. So its library is kept, until the command,
    /// the sources in the reader's folder or LLVM's version change.
    fn build_plugin(&mut self, command: &str) {
        let inputs = self.run("cat *.cpp *.h && llvm-config-22 --version").ok().stdout + command;
        let key = xxhash_rust::xxh3::xxh3_64(inputs.as_bytes());
        let cache = PathBuf::from(format!("{}/tutorial/{key:016x}", env!("CARGO_TARGET_TMPDIR")));
        fs::create_dir_all(&cache).unwrap();
        let lock = File::open(&cache).unwrap();
        lock.lock().unwrap();
        let (library, kept) =
            (self.folder.join(command.rsplit_once("-o ").unwrap().1), cache.join("library"));
        if kept.exists() {
            fs::copy(kept, library).unwrap();
        } else {
            self.run(command).ok();
            fs::copy(library, cache.join("draft")).unwrap();
            fs::rename(cache.join("draft"), kept).unwrap();
        }
    }
}

fn lines_match(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["…", rest @ ..], _) => (0..=printed.len()).any(|skipped| lines_match(rest, &printed[skipped..])),
        ([line, rest @ ..], [first, others @ ..]) => line_matches(line, first) && lines_match(rest, others),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

/// Spaces beside a `…` belong to it, since a column of times has no fixed width.
fn line_matches(shown: &str, printed: &str) -> bool {
    let Some((start, rest)) = shown.split_once('…') else { return shown.trim_end() == printed.trim_end() };
    printed.strip_prefix(start.trim_end()).is_some_and(|tail| {
        let mut places = tail.char_indices().map(|(at, _)| at).chain([tail.len()]);
        places.any(|at| line_matches(rest.trim_start(), &tail[at..]))
    })
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

fn links(page: &Path) -> Vec<String> {
    prose(page).split("](").skip(1).map(|rest| rest.split(')').next().unwrap().to_owned()).collect()
}

/// The headings, as GitHub spells them in a link.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}
