//! Answers the editor's requests, from what is known already.

use std::io;
use std::ops::RangeInclusive;

use lsp_server::{ErrorCode, Request, Response};
use serde_json::{Value, json};

use super::document::Document;
use super::{Server, file_of, fixes};
use crate::base::text::one_line;

const TRUST_COMMAND: &str = "passlens.trust";
const WHOLE_TEXT: u32 = 1;

impl Server {
    pub(super) fn answer(&mut self, Request { id, method, params }: Request) -> io::Result<Response> {
        let refuse =
            |code: ErrorCode, reason: &str| Ok(Response::new_err(id.clone(), code as i32, reason.into()));
        let document = file_of(&params).and_then(|file| self.open.get(&file));
        let result = match &*method {
            "initialize" => Some(self.initialize(&params)),
            _ if self.capabilities.is_null() => {
                return refuse(ErrorCode::ServerNotInitialized, "send initialize first");
            }
            _ if self.is_shut_down => {
                return refuse(ErrorCode::InvalidRequest, "the server has been shut down");
            }
            "shutdown" => {
                self.is_shut_down = true;
                Some(Value::Null)
            }
            "textDocument/hover" => {
                line_of(&params["position"]).map(|line| document.map(|it| it.hover(line)).into())
            }
            "textDocument/inlayHint" => {
                lines_of(&params).map(|lines| document.map(|it| it.hints(lines)).into())
            }
            "textDocument/codeAction" => {
                lines_of(&params).map(|lines| document.map(|it| self.actions(it, lines)).into())
            }
            "workspace/executeCommand" => {
                // Only a project that the user has been asked about.
                let is_named = |it: &&std::path::PathBuf| {
                    params["command"] == TRUST_COMMAND && params["arguments"][0] == *it.to_string_lossy()
                };
                let project = self.asked.keys().find(is_named).cloned();
                project.map(|project| self.trust(project)).transpose()?.map(|()| Value::Null)
            }
            _ => return refuse(ErrorCode::MethodNotFound, "passlens does not answer this request"),
        };
        result.map_or_else(
            || refuse(ErrorCode::InvalidParams, "its parameters are malformed"),
            |it| Ok(Response::new_ok(id.clone(), it)),
        )
    }

    fn initialize(&mut self, params: &Value) -> Value {
        self.capabilities = params["capabilities"].as_object().cloned().unwrap_or_default().into();
        json!({
            "serverInfo": {"name": "passlens", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {
                "positionEncoding": "utf-16",
                "textDocumentSync": {"openClose": true, "change": WHOLE_TEXT, "save": true},
                "hoverProvider": true,
                "inlayHintProvider": true,
                "codeActionProvider": true,
                "executeCommandProvider": {"commands": [TRUST_COMMAND]},
            },
        })
    }

    /// Not every editor can show the question of trust, so it is an action too.
    fn actions(&self, document: &Document, lines: RangeInclusive<usize>) -> Value {
        let notes = document.notes_in(lines);
        let fixes = notes
            .filter_map(|(line, entry)| fixes::action(entry, document.diagnostic(line, entry), &self.open));
        let untrusted = document.origin.iter().filter(|it| !self.is_trusted(&it.project)).map(|origin| {
            let project = origin.project.to_string_lossy();
            let title = format!("Let passlens run the build commands of {}", one_line(&project));
            json!({"title": title, "command": {"title": title, "command": TRUST_COMMAND, "arguments": [project]}})
        });
        fixes.chain(untrusted).collect()
    }
}

fn line_of(position: &Value) -> Option<usize> {
    position["line"].as_u64()?.try_into().ok()
}

fn lines_of(params: &Value) -> Option<RangeInclusive<usize>> {
    Some(line_of(&params["range"]["start"])?..=line_of(&params["range"]["end"])?)
}
