//! `passlens lsp`, with a real Neovim and with messages that no editor would send.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, field, list, source_path, target_folder, tool};

const SCALE: &str = "static int twice(int x) { return 2 * x; }\n\
    int sum(int *v, int n) {\n  int s = 0;\n  for (int i = 0; i < n; i++)\n    s += v[i];\n  return twice(s);\n}\n\
    float total(float *v, int n) {\n  float s = 0;\n  /* 😀 größer */ for (int i = 0; i < n; i++)\n    s += v[i];\n  return s;\n}\n";

fn with_commands(sandbox: &Sandbox, compiler: &str, file: &str) {
    fs::create_dir_all(sandbox.path("build")).unwrap();
    let entry = json!({"directory": sandbox.path("build"), "file": sandbox.path(file), "arguments": [compiler, "-O2", "-c", sandbox.path(file), "-o", "scale.o"]});
    sandbox.write("build/compile_commands.json", json!([entry]).to_string());
}

struct Client {
    server: Child,
    output: BufReader<ChildStdout>,
    uri: String,
}

impl Client {
    fn open(sandbox: &Sandbox, arguments: &[&str], file: &str) -> Self {
        let mut command = sandbox.passlens_command(&[&["lsp"], arguments].concat());
        let mut server = command
            .env_remove("CARGO_TARGET_DIR")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, uri) = (
            BufReader::new(server.stdout.take().unwrap()),
            format!("file://{}", sandbox.path(file).display()),
        );
        let mut client = Self { server, output, uri };
        client.ask("initialize", json!({"capabilities": {"window": {"workDoneProgress": true}}}));
        client.tell("didOpen", json!({"textDocument": {"uri": client.uri, "text": sandbox.read(file)}}));
        client
    }

    fn send_bytes(&mut self, bytes: &[u8]) {
        self.server.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    fn send(&mut self, message: Value) {
        self.send_bytes(format!("Content-Length: {}\r\n\r\n{message}", message.to_string().len()).as_bytes());
    }

    fn tell(&mut self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "method": format!("textDocument/{method}"), "params": params}));
    }

    /// All that arrives, up to the first message that fits.
    fn until(&mut self, fits: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut all = Vec::new();
        while !all.last().is_some_and(&fits) {
            let header = (&mut self.output).lines().take(2).map(Result::unwrap).collect::<String>();
            let length = header
                .strip_prefix("Content-Length: ")
                .unwrap_or_else(|| panic!("{header:?} after {all:#?}"));
            all.push(serde_json::from_reader((&mut self.output).take(length.parse().unwrap())).unwrap());
        }
        all
    }

    fn until_idle(&mut self) -> Vec<Value> {
        self.until(|message| message["params"]["value"]["kind"] == "end")
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": "asked", "method": method, "params": params}));
        self.until(|message| message["id"] == "asked").pop().unwrap()
    }

    fn about(&mut self, method: &str, first: u32, last: u32) -> Value {
        let [start, end] = [first, last].map(|line| json!({"line": line - 1, "character": 0}));
        let params = json!({"textDocument": {"uri": self.uri}, "position": start, "range": {"start": start, "end": end}});
        self.ask(&format!("textDocument/{method}"), params)["result"].take()
    }

    fn hints(&mut self) -> Vec<String> {
        let hints = self.about("inlayHint", 1, 99);
        let hint = |it: &Value| {
            format!("{} {}", it["position"]["line"].as_u64().unwrap() + 1, it["label"].as_str().unwrap())
        };
        list(&hints).iter().map(hint).collect()
    }

    fn edit(&mut self, text: &str) {
        self.tell(
            "didChange",
            json!({"textDocument": {"uri": self.uri}, "contentChanges": [{"text": text}]}),
        );
    }

    fn save(&mut self, sandbox: &Sandbox, file: &str, text: &str) -> Vec<Value> {
        self.edit(text);
        sandbox.write(file, text);
        self.tell("didSave", json!({"textDocument": {"uri": self.uri}}));
        self.until_idle()
    }

    fn close(mut self) {
        self.ask("shutdown", Value::Null);
        self.send(json!({"jsonrpc": "2.0", "method": "exit"}));
        assert!(self.server.wait().unwrap().success());
    }
}

#[test]
#[ignore = "./dev test-llvms runs it"]
fn neovim_from_conda_shows_the_answers_and_applies_a_fix() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("é dir")).unwrap();
    sandbox.write("é dir/scale.c", format!("\u{feff}{}", SCALE.replace('\n', "\r\n")));
    with_commands(&sandbox, &tool("22", "clang"), "é dir/scale.c");
    let manual = fs::read_to_string(source_path("docs/editor.md")).unwrap();
    sandbox.write("init.lua", manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap());
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_passlens")).parent().unwrap().display();
    let mut neovim = sandbox.command(target_folder().join("llvm/neovim/bin/nvim").to_str().unwrap());
    neovim.args(["--clean", "--headless", "-n", "-l", &source_path("tests/inputs/editor.lua")]);
    neovim
        .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()))
        .env("XDG_STATE_HOME", sandbox.path("state"));
    let seen = Outcome::of(&mut neovim).ok().json();
    assert_eq!(list(&seen["questions"]).len(), 1);
    assert_eq!(seen["hints"], json!({"4": "vectorised ×4", "6": "inlined twice"}));
    assert_eq!((&seen["line"], &seen["marked"]), (&json!(10), &json!("for")));
    let hover = seen["hover"].as_str().unwrap();
    assert!(
        hover.contains("**not-vectorized**") && hover.contains("in `total`, the first 16:\n```asm\n"),
        "{hover}"
    );
    assert_eq!(list(&json!(seen["hints_after"].as_object().unwrap().values().collect::<Vec<_>>())).len(), 3);
    let text = sandbox.read("é dir/scale.c");
    assert!(
        text.starts_with("\u{feff}// Zwei\r\n") && text.matches('\n').count() == text.matches("\r\n").count()
    );
    let remarks =
        sandbox.llvm("22", "clang", &["-O2", "-c", "-Rpass=loop-vectorize", "é dir/scale.c"]).ok().stderr;
    assert_eq!(remarks.matches("vectorized loop").count(), 2, "{text}");
    assert!(!sandbox.path("build/scale.o").exists());
}

#[test]
fn no_command_runs_before_trust_and_nothing_ends_the_server() {
    let sandbox = Sandbox::new();
    sandbox.write("scale.c", SCALE);
    sandbox.write("clang", format!("#!/bin/sh\ntouch {}\nexit 1\n", sandbox.path("ran").display()));
    Outcome::of(sandbox.command("chmod").args(["+x", "clang"])).ok();
    with_commands(&sandbox, sandbox.path("clang").to_str().unwrap(), "scale.c");
    let mut client = Client::open(&sandbox, &[], "scale.c");
    let question = client.until_idle().remove(0);
    assert_eq!(question["method"], "window/showMessageRequest");
    client.send(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"title": "Not now"}}));
    // So answers an editor that cannot show the question.
    client.send(json!({"jsonrpc": "2.0", "id": question["id"], "error": {"code": -32601, "message": ""}}));
    client.until(|message| message.to_string().contains("with the code action"));
    client.save(&sandbox, "scale.c", SCALE);
    assert!(client.hints().is_empty() && !sandbox.path("ran").exists());

    with_commands(&sandbox, &tool("22", "clang"), "scale.c");
    let command = client.about("codeAction", 1, 1)[0]["command"].take();
    client.ask("workspace/executeCommand", command);
    client.until_idle();
    assert_eq!(client.hints(), ["4 vectorised ×4", "6 inlined twice"]);

    let malformed: [&[u8]; 5] = [
        b"Content-Length: 3\r\n\r\n{{{",
        b"Content-Length: 2\r\n\r\n\xff\xfe and more",
        b"Content-Length: 99999999999999\r\n\r\n",
        b"no header\r\n\r\n",
        b"Content-Length: 2\r\n\r\n[]",
    ];
    for bytes in malformed {
        client.send_bytes(bytes);
        client.until(|message| message["error"]["code"] == -32700);
        assert_eq!(client.hints().len(), 2);
    }
    client.tell("didChange", json!({"textDocument": 7}));
    assert_eq!(client.ask("textDocument/hover", json!([]))["error"]["code"], -32602);
    assert_eq!(client.ask("textDocument/rename", json!({}))["error"]["code"], -32601);
    assert!(client.about("hover", 9999, 9999).is_null());

    // Notes follow their lines, and one on a loop goes when its body changes.
    client.edit(&format!("\n{SCALE}"));
    assert_eq!(client.hints(), ["5 vectorised ×4", "7 inlined twice"]);
    let action = client.about("codeAction", 11, 11);
    assert!(field(list(&action), "title")[0].ends_with("(tested before your latest edits)"), "{action:#}");
    let broken = SCALE.replace("s += v[i]", "s += ");
    let told = client.save(&sandbox, "scale.c", &broken);
    assert!(
        told.iter()
            .any(|it| it["method"] == "window/logMessage" && it.to_string().contains("expected expression"))
    );
    assert_eq!(client.hints(), ["6 inlined twice"]);
    assert!(list(&client.about("codeAction", 10, 10)).is_empty());
    client.close();

    // The project stays trusted.
    with_commands(&sandbox, "gcc", "scale.c");
    let mut client = Client::open(&sandbox, &[], "scale.c");
    let told = json!(client.until_idle()).to_string();
    assert!(told.contains("has to be clang's") && !told.contains("showMessageRequest"), "{told}");
    with_commands(&sandbox, &tool("22", "clang"), "scale.c");
    sandbox.write(
        "build/compile_commands.json",
        sandbox.read("build/compile_commands.json").replace("-O2", "-g"),
    );
    let told = json!(client.save(&sandbox, "scale.c", SCALE)).to_string();
    assert!(told.contains("does not optimise"), "{told}");
    client.close();
}

#[test]
fn a_header_and_a_crate_get_their_answers() {
    let sandbox = Sandbox::new();
    sandbox.write("loops.h", SCALE);
    sandbox.write("scale.c", "#include \"loops.h\"\n");
    with_commands(&sandbox, &tool("22", "clang"), "scale.c");
    let mut client = Client::open(&sandbox, &["--trust"], "loops.h");
    // This client cannot be told to ask again, so its first question waits for the recording.
    assert_eq!(client.hints(), ["4 vectorised ×4", "6 inlined twice"]);
    client.close();

    fs::create_dir(sandbox.path("src")).unwrap();
    sandbox.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2024\"\n");
    let source =
        "#[inline(never)] pub fn at(all: &[i32], index: usize) -> i32 {\n    /* 😀 */ all[index]\n}\n";
    sandbox.write("src/lib.rs", source);
    let mut client = Client::open(&sandbox, &["--trust"], "src/lib.rs");
    client.until_idle();
    let hints = client.about("inlayHint", 1, 3);
    assert_eq!(
        (&hints[0]["label"], &hints[0]["position"]),
        (&json!("check remains"), &json!({"line": 1, "character": 23}))
    );
    client.save(&sandbox, "src/lib.rs", &source.replace("all[index]", "all.get(index).map_or(0, |it| *it)"));
    assert!(!client.hints().concat().contains("check"));
    client.close();
}

#[test]
fn a_profiles_shares_outlast_a_save() {
    let sandbox = Sandbox::new();
    let source = "int main(int count, char **words) {\n  unsigned x = 1;\n  for (int i = 0; i < 60000000; i++)\n    x = 4000000000u / (x | count);\n  return x == 7;\n}\n";
    sandbox.write("busy.c", source);
    sandbox
        .passlens(&[
            "record",
            "--light",
            "-o",
            "runs/",
            "--",
            &tool("22", "clang"),
            "-O2",
            "busy.c",
            "-o",
            "busy",
        ])
        .ok();
    sandbox.passlens(&["hot", "runs", "--no-trials", "--", "./busy"]).ok();
    let mut client = Client::open(&sandbox, &["runs", "--trust"], "busy.c");
    client.until_idle();
    let hottest = client.hints().into_iter().find(|hint| hint.starts_with("4 ")).unwrap();
    assert!(hottest.ends_with("% of the time"), "{hottest}");
    client.save(&sandbox, "busy.c", &format!("// New.\n{source}"));
    assert!(client.hints().contains(&hottest.replacen('4', "5", 1)));
    let hover = client.about("hover", 5, 5).to_string();
    assert!(hover.contains("divl") && !hover.contains("has changed"), "{hover}");
    client.close();
}
