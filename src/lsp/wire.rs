//! Messages on standard input and output.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message};
use serde_json::json;

use crate::base::limits;

const LENGTH_HEADER: &str = "content-length:";

/// The next message, or why it is none. `None` at the end of the input.
///
/// lsp-server's own reader cannot find the next header after a wrong length, and allocates any length that it is told.
pub fn read(input: &mut impl BufRead) -> Option<Result<Message, String>> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok().filter(|count| *count > 0)?;
        let line = String::from_utf8_lossy(&line).to_lowercase();
        match line.rsplit_once(LENGTH_HEADER) {
            Some((_, value)) => {
                length = value.trim().parse().ok().filter(|it| limits::EDITOR_MESSAGE.check(*it).is_ok())
            }
            None if line.trim().is_empty() => break length,
            None => {}
        }
    };
    let Some(length) = length else {
        return Some(Err("a message has no length that passlens can take".into()));
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body).ok()?;
    Some(serde_json::from_slice(&body).map_err(|error| format!("a message is malformed: {error}")))
}

pub fn write(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

/// The answer to a message that could not be read has no id, which lsp-server cannot write.
pub fn write_refusal(reason: &str) -> io::Result<()> {
    let error = json!({"code": ErrorCode::ParseError as i32, "message": reason});
    let (text, mut out) =
        (json!({"jsonrpc": "2.0", "id": null, "error": error}).to_string(), io::stdout().lock());
    write!(out, "Content-Length: {}\r\n\r\n{text}", text.len())?;
    out.flush()
}
