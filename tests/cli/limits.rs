//! Input past a limit is refused with far less memory than reading it would take.

use std::fs::{self, File};

use serde_json::json;

use crate::support::{Outcome, Sandbox, fixture};

const GIB: u64 = 1 << 30;

fn capped(sandbox: &Sandbox, line: &str) -> Outcome {
    let mut command = sandbox.command("prlimit");
    Outcome::of(command.args(["--data=200000000", env!("CARGO_BIN_EXE_passlens")]).args(line.split(' ')))
}

fn sparse(sandbox: &Sandbox, name: &str, start: &[u8], size: u64) {
    sandbox.write(name, start);
    File::options().write(true).open(sandbox.path(name)).unwrap().set_len(size + 1).unwrap();
}

/// A valid zstd frame of zeros, in blocks that each repeat one byte.
fn bomb(size: u64) -> Vec<u8> {
    const BLOCK: u32 = 128 << 10;
    let block = |is_last: bool| (BLOCK << 3 | 2 | u32::from(is_last)).to_le_bytes();
    let blocks = block(false).repeat((size / u64::from(BLOCK)) as usize - 1);
    [b"\x28\xB5\x2F\xFD\xC0\x38", &size.to_le_bytes()[..], &blocks, &block(true)].concat()
}

fn compact(frames: &[u8], directory: &[u8]) -> Vec<u8> {
    [b"PASSLENS\x01\0\0\0", frames, directory, &(12 + frames.len() as u64).to_le_bytes()].concat()
}

#[test]
fn files_that_are_too_large_are_refused_unread() {
    let sandbox = Sandbox::new();
    let cases: [(&str, &[u8], u64, &str); 8] = [
        ("a.ll", b"; ModuleID", 2, "record a.ll -o t"),
        ("a.bc", b"BC\xC0\xDE", 2, "pipeline a.bc"),
        ("a.c", b"int a;", 2, "elf a.c"),
        ("a.o", b"\x7fELF", 8, "elf a.o"),
        ("a.a", b"!<arch>\n", 8, "elf a.a"),
        ("a.json", b"{", 16, "steps a.json"),
        ("a.passlens", b"PASSLENS\x01", 16, "explain a.passlens"),
        ("compile_commands.json", b"[", 2, "record --compile-commands . b.c -o t"),
    ];
    for (name, start, limit, command) in cases {
        sparse(&sandbox, name, start, limit * GIB);
        capped(&sandbox, command).refuses(&[name, &format!("limit of {limit} GiB")]);
    }
    capped(&sandbox, "import /dev/zero -o t").refuses(&["limit of 32 MiB"]);
    capped(&sandbox, "steps /dev/zero").refuses(&["not a passlens trace"]);
    capped(&sandbox, "record /dev/zero -o t").refuses(&["not a regular file"]);
}

#[test]
fn a_command_with_endless_response_files_runs_unrecorded_and_an_endless_configuration_is_left_out() {
    let sandbox = Sandbox::new();
    let opt = crate::support::tool("22", "opt");
    sandbox.write("self", "@self");
    let outcome = sandbox.passlens(&["record", "-o", "t", "--", &opt, "@self", "-disable-output"]);
    assert!(outcome.stderr.contains("limit of 16 levels"), "{}", outcome.stderr);

    fs::create_dir_all(sandbox.path("config/passlens")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", sandbox.path("config/passlens/config.toml")).unwrap();
    let report = sandbox.passlens(&["pipeline", "--llvm=22", "--passes=sroa"]).ok().stdout;
    assert!(report.contains("limit of 1 MiB"), "{report}");
}

#[test]
fn nesting_is_bounded() {
    let sandbox = Sandbox::new();
    let text = format!("--passes={}sroa{}", "function(".repeat(10_000), ")".repeat(10_000));
    capped(&sandbox, &format!("pipeline {text}")).refuses(&["--passes", "limit of 49 levels"]);

    let brackets = "[".repeat(1 << 20);
    sandbox.write("deep.json", format!(r#"{{"format": "passlens-trace", "version": 1, "new": {brackets}"#));
    sandbox.write("deep.passlens", compact(&[], &zstd::bulk::compress(brackets.as_bytes(), 1).unwrap()));
    sandbox.write("compile_commands.json", format!(r#"[{{"new": {brackets}"#));
    // The parser passes over an unknown field without recursion.
    capped(&sandbox, "steps deep.json").refuses(&["damaged", "EOF while parsing"]);
    capped(&sandbox, "steps deep.passlens").refuses(&["damaged"]);
    capped(&sandbox, "record --compile-commands . a.c -o t").refuses(&["EOF while parsing"]);
    // A node's fields are all read, and there the parser has a bound of its own.
    let mut trace = fixture("v1");
    trace["runs"][0]["pipeline"][0]["new"] = "NESTED".into();
    sandbox.write(
        "deep.json",
        trace.to_string().replace("\"NESTED\"", &(brackets.clone() + &"]".repeat(1 << 20))),
    );
    capped(&sandbox, "steps deep.json").refuses(&["recursion limit"]);

    let mut trace = fixture("v1");
    let link = |id| {
        let mut node = trace["runs"][0]["pipeline"][0].clone();
        node["children"] = json!([id]);
        node
    };
    trace["runs"][0]["pipeline"] = (1..200).map(link).collect();
    sandbox.write("graph.json", trace.to_string());
    capped(&sandbox, "pipeline graph.json").refuses(&["limit of 100 levels"]);
}

#[test]
fn bombs_are_refused_from_their_headers() {
    assert_eq!(zstd::decode_all(&bomb(1 << 20)[..]).unwrap(), vec![0; 1 << 20]);
    let sandbox = Sandbox::new();
    sandbox.write("t", compact(&[], &bomb(GIB)));
    capped(&sandbox, "steps t").refuses(&["limit of 512 MiB"]);
    sandbox.write("t", compact(&[], &bomb(GIB / 2)));
    capped(&sandbox, "steps t").refuses(&["not enough memory"]);

    // Each part is within its own limit, and all are the same frame.
    let (frame, mut trace) = (bomb(GIB / 2), fixture("v1"));
    let (place, run) = (json!([12, frame.len()]), trace["runs"][0].take());
    for (modules, runs, limit) in [(129, 0, "limit of 64 GiB"), (0, 2, "limit of 1 GiB")] {
        trace["modules"] = vec![json!({"name": "m", "contents": ""}); modules].into();
        trace["runs"] = vec![run.clone(); runs].into();
        let frames = vec![json!({"index": place, "blocks": []}); runs];
        let directory = json!({"trace": trace, "modules": vec![&place; modules], "runs": frames});
        sandbox
            .write("t", compact(&frame, &zstd::bulk::compress(directory.to_string().as_bytes(), 1).unwrap()));
        capped(&sandbox, "steps t").refuses(&[limit]);
    }
}

#[test]
fn ir_that_expands_through_its_edits_is_refused() {
    let (sandbox, mut trace) = (Sandbox::new(), fixture("v1"));
    let keep = |count| json!({"keep": {"start": 0, "count": count}});
    let ir = &trace["runs"][0]["ir"];
    let (entities, versions) = (ir["entities"].clone(), ir["versions"].as_array().unwrap().clone());
    let is_function =
        |at: &usize| entities[versions[*at]["entity"].as_u64().unwrap() as usize]["kind"] == "function";
    let second = (0..versions.len()).filter(is_function).find(|&at| !versions[at]["step"].is_null()).unwrap();
    let first = versions.iter().position(|version| version["entity"] == versions[second]["entity"]).unwrap();
    let step = versions[second]["step"].as_u64().unwrap() + 1;
    for (lines, width, limit) in [(5000, 1, "limit of 20,000,000 lines"), (1, 200_000, "limit of 512 MiB")] {
        let versions = &mut trace["runs"][0]["ir"]["versions"];
        versions[first]["edits"] = vec![json!({"add": "x".repeat(width)}); lines].into();
        versions[second]["edits"] = vec![keep(lines); 5000].into();
        sandbox.write("t", trace.to_string());
        capped(&sandbox, &format!("show t --step={step}")).refuses(&[limit]);
    }
}

#[test]
fn an_object_whose_sections_share_one_long_name_is_a_finding() {
    let sandbox = Sandbox::new();
    let (sections, name) = (5000_u16, [vec![b'x'; 100_000], vec![0]].concat());
    let mut header = [0; 64];
    header[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    (header[40], header[58], header[62]) = (64, 64, 1);
    header[60..62].copy_from_slice(&sections.to_le_bytes());
    // Each is the table of names, and has the first name in it.
    let mut section = [0; 64];
    section[4] = 3;
    section[24..32].copy_from_slice(&(64 + 64 * u64::from(sections)).to_le_bytes());
    section[32..40].copy_from_slice(&(name.len() as u64).to_le_bytes());
    sandbox.write("a.o", [&header[..], &section.repeat(sections.into()), &name].concat());
    assert!(capped(&sandbox, "elf a.o").exits(1).stdout.contains("limit of 64 times"));
}
