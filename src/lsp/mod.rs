//! A language server that tells what LLVM made of each line. Its thread never waits for a compiler.

mod document;
mod facts;
mod fixes;
mod lines;
mod origin;
mod requests;
mod wire;
mod worker;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::Error;
use lsp_server::{Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use crate::base::job::Job;
use crate::base::place::{destination, file_name};
use crate::base::text::printable;
use crate::base::uri::path_of;
use crate::llvm::trust;
use document::Document;
use facts::Facts;
use origin::{Origin, Refused};
use worker::{Task, Worker};

const WARNING: u32 = 2;
const TRUST: &str = "Trust";
const PROGRESS_TOKEN: &str = "passlens";

enum Event {
    /// `None` at the end of the input.
    Read(Option<Result<Message, String>>),
    Started(PathBuf),
    Found(PathBuf, Facts),
    Ended(PathBuf, Option<Error>),
}

struct Server {
    traces: Option<PathBuf>,
    trusts_all: bool,
    /// The editor's. Null until it has told them.
    capabilities: Value,
    is_shut_down: bool,
    /// By their paths without links.
    open: BTreeMap<PathBuf, Document>,
    trusted: HashSet<PathBuf>,
    /// The projects that the user has been asked about. Nobody is asked twice.
    asked: HashMap<PathBuf, RequestId>,
    /// The warnings that have been shown.
    shown: HashSet<String>,
    /// For each file that is being recorded, the requests that wait for it.
    deferred: HashMap<PathBuf, Vec<Request>>,
    requests: i32,
    worker: Worker,
}

/// Returns whether the editor shut it down in order.
pub fn serve(traces: Option<PathBuf>, trusts_all: bool) -> io::Result<bool> {
    let (events, inbox) = mpsc::channel();
    let worker = Worker::start(events.clone());
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        let messages = std::iter::from_fn(|| wire::read(&mut input)).map(Some).chain([None]);
        messages.map(Event::Read).try_for_each(|event| events.send(event).ok());
    });
    let (open, trusted, asked, shown, deferred) = Default::default();
    let mut server = Server {
        traces,
        trusts_all,
        capabilities: Value::Null,
        is_shut_down: false,
        open,
        trusted,
        asked,
        shown,
        deferred,
        requests: 0,
        worker,
    };
    let is_last = |event: &Event| match event {
        Event::Read(Some(Ok(Message::Notification(it)))) => it.method == "exit",
        event => matches!(event, Event::Read(None)),
    };
    let served = inbox.iter().take_while(|event| !is_last(event)).try_for_each(|event| server.handle(event));
    server.open.values().for_each(|document| document.job.cancel());
    server.worker.finish();
    served.map(|()| server.is_shut_down)
}

impl Server {
    fn handle(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Read(Some(Ok(Message::Request(request)))) => match self.deferred_for(&request) {
                Some(deferred) => {
                    deferred.push(request);
                    Ok(())
                }
                None => wire::write(self.answer(request)?),
            },
            Event::Read(Some(Ok(Message::Notification(notification)))) => self.follow(&notification),
            Event::Read(Some(Ok(Message::Response(response)))) => self.take_reply(response),
            Event::Read(Some(Err(reason))) => wire::write_refusal(&reason),
            Event::Read(None) => Ok(()),
            Event::Started(file) => self
                .show_progress(json!({"kind": "begin", "title": "Recording", "message": file_name(&file)})),
            Event::Found(file, facts) => {
                if let Some(document) = self.open.get_mut(&file) {
                    document.set_facts(facts);
                }
                self.publish(&file)?;
                self.answer_deferred(&file)?;
                match self.can_refresh() {
                    true => self.request("workspace/inlayHint/refresh", Value::Null).map(drop),
                    false => Ok(()),
                }
            }
            Event::Ended(file, error) => {
                error.map_or(Ok(()), |error| self.complain(&file, &error))?;
                self.answer_deferred(&file)?;
                self.show_progress(json!({"kind": "end"}))
            }
        }
    }

    fn can_refresh(&self) -> bool {
        self.capabilities["workspace"]["inlayHint"]["refreshSupport"] == true
    }

    /// An editor that cannot be told to ask again gets its hints once the recording has them.
    fn deferred_for(&mut self, request: &Request) -> Option<&mut Vec<Request>> {
        let waits = request.method == "textDocument/inlayHint" && !self.can_refresh();
        self.deferred.get_mut(&file_of(&request.params).filter(|_| waits)?)
    }

    fn answer_deferred(&mut self, file: &Path) -> io::Result<()> {
        self.deferred.remove(file).into_iter().flatten().try_for_each(|it| wire::write(self.answer(it)?))
    }

    /// A notification that lacks what it needs changes nothing.
    fn follow(&mut self, Notification { method, params }: &Notification) -> io::Result<()> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let Some(file) = file_of(params).filter(|_| !self.capabilities.is_null()) else { return Ok(()) };
        let changes = params["contentChanges"].as_array().into_iter().flatten();
        let whole =
            changes.filter(|it| it["range"].is_null()).filter_map(|it| it["text"].as_str()).next_back();
        match (&**method, params["textDocument"]["text"].as_str().or(whole)) {
            ("textDocument/didOpen", Some(text)) => {
                let origin = Origin::of(&file, self.traces.as_deref());
                let document = Document::new(uri.into(), text, origin.as_ref().ok().cloned());
                self.open.insert(file.clone(), document).inspect(|old| old.job.cancel());
                origin.map_or_else(|error| self.complain(&file, &error), |_| Ok(()))?;
                self.record(&file)
            }
            ("textDocument/didChange", Some(text)) => {
                self.open.get_mut(&file).into_iter().for_each(|document| document.set_text(text));
                self.publish(&file)
            }
            ("textDocument/didSave", _) => {
                // The project may have been set up meanwhile.
                if let Some(document) = self.open.get_mut(&file) {
                    document.origin = Origin::of(&file, self.traces.as_deref()).ok();
                }
                self.record(&file)?;
                // A header, or another file of a crate, bears on the others.
                let is_shared = !file
                    .extension()
                    .is_some_and(|it| ["c", "cc", "cpp", "cxx"].iter().any(|own| it == *own));
                let project = self.open.get(&file).and_then(|it| it.origin.clone()).filter(|_| is_shared);
                project.map_or(Ok(()), |origin| self.record_project(&origin.project, Some(&file)))
            }
            ("textDocument/didClose", _) => {
                self.open.remove(&file).inspect(|document| document.job.cancel());
                self.answer_deferred(&file)?;
                notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": []}))
            }
            _ => Ok(()),
        }
    }

    fn is_trusted(&self, project: &Path) -> bool {
        self.trusts_all || self.trusted.contains(project) || trust::is_trusted(&trust::project_risks(project))
    }

    fn trust(&mut self, project: PathBuf) -> io::Result<()> {
        trust::give_consent(&trust::project_risks(&project));
        self.trusted.insert(project.clone());
        self.record_project(&project, None)
    }

    fn take_reply(&mut self, Response { id, response_result }: Response) -> io::Result<()> {
        let project = self.asked.iter().find(|(_, asked)| **asked == id).map(|(project, _)| project.clone());
        if project.is_some() && response_result.is_err() {
            let message =
                "passlens waits for your trust. Give it with the code action \"Let passlens run…\".";
            return notify("window/showMessage", json!({"type": WARNING, "message": message}));
        }
        let agrees = response_result.is_ok_and(|chosen| chosen["title"] == TRUST);
        project.filter(|_| agrees).map_or(Ok(()), |project| self.trust(project))
    }

    fn record_project(&mut self, project: &Path, except: Option<&Path>) -> io::Result<()> {
        let members =
            self.open.iter().filter(|(_, it)| it.origin.as_ref().is_some_and(|it| it.project == project));
        let files: Vec<PathBuf> =
            members.map(|(file, _)| file.clone()).filter(|it| Some(&**it) != except).collect();
        files.iter().try_for_each(|file| self.record(file))
    }

    /// In the place of any task for the file that has not ended.
    fn record(&mut self, file: &Path) -> io::Result<()> {
        let Some(origin) = self.open.get(file).and_then(|it| it.origin.clone()) else { return Ok(()) };
        let (is_trusted, job) = (self.is_trusted(&origin.project), Job::silent());
        if !is_trusted && !self.asked.contains_key(&origin.project) {
            let message = format!(
                "May passlens run the build commands of {}? They can run any code with your rights.",
                printable(&origin.project.to_string_lossy())
            );
            let question = json!({"type": WARNING, "message": message, "actions": [{"title": TRUST}, {"title": "Not now"}]});
            let id = self.request("window/showMessageRequest", question)?;
            self.asked.insert(origin.project.clone(), id);
        }
        if let Some(document) = self.open.get_mut(file) {
            std::mem::replace(&mut document.job, job.clone()).cancel();
        }
        self.deferred.entry(file.into()).or_default();
        self.worker.add(Task { file: file.into(), origin, is_trusted, job });
        Ok(())
    }

    fn publish(&self, file: &Path) -> io::Result<()> {
        let Some(document) = self.open.get(file) else { return Ok(()) };
        notify(
            "textDocument/publishDiagnostics",
            json!({"uri": document.uri, "diagnostics": document.diagnostics()}),
        )
    }

    /// Each reason is shown once. The log has them all.
    fn complain(&mut self, file: &Path, error: &Error) -> io::Result<()> {
        let reason = format!("{error:#}");
        let message =
            printable(&format!("passlens cannot answer for {}: {reason}", file_name(file))).into_owned();
        match !error.is::<Refused>() && self.shown.insert(reason) {
            true => notify("window/showMessage", json!({"type": WARNING, "message": message})),
            false => notify("window/logMessage", json!({"type": WARNING, "message": message})),
        }
    }

    fn show_progress(&mut self, value: Value) -> io::Result<()> {
        if self.capabilities["window"]["workDoneProgress"] != true {
            return Ok(());
        }
        if value["kind"] == "begin" {
            self.request("window/workDoneProgress/create", json!({"token": PROGRESS_TOKEN}))?;
        }
        notify("$/progress", json!({"token": PROGRESS_TOKEN, "value": value}))
    }

    fn request(&mut self, method: &str, params: Value) -> io::Result<RequestId> {
        self.requests = self.requests.wrapping_add(1);
        wire::write(Request::new(self.requests.into(), method.into(), params)).map(|()| self.requests.into())
    }
}

fn notify(method: &str, params: Value) -> io::Result<()> {
    wire::write(Notification::new(method.into(), params))
}

fn file_of(params: &Value) -> Option<PathBuf> {
    path_of(params["textDocument"]["uri"].as_str()?).map(|path| destination(&path))
}
