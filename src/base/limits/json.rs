//! Bounds the nesting of JSON. The parser would pass over a field that it does not know at any depth.

use std::io::{self, Read};

use super::{JSON_DEPTH, Limit};

#[derive(Default)]
struct Nesting {
    depth: u64,
    is_in_string: bool,
    is_escaped: bool,
}

impl Nesting {
    fn follow(&mut self, text: &[u8]) -> Result<(), Limit> {
        for byte in text {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = *byte == b'\\',
                b'[' | b'{' => {
                    self.depth += 1;
                    JSON_DEPTH.check(self.depth)?;
                }
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn check_json(text: &[u8]) -> Result<(), Limit> {
    Nesting::default().follow(text)
}

/// Passes JSON on, and fails where it nests too deep.
pub struct Shallow<R>(R, Nesting);

impl<R: Read> Shallow<R> {
    pub fn new(source: R) -> Self {
        Self(source, Nesting::default())
    }
}

impl<R: Read> Read for Shallow<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.follow(&buffer[..count]).map_err(io::Error::other)?;
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_brackets_outside_strings_count() {
        let deepest = "[".repeat(JSON_DEPTH.most as usize);
        assert!(check_json(format!(r#"{deepest}"\"[{{"],["#).as_bytes()).is_ok());
        assert!(check_json(format!(r#"{deepest}"]\\",{{"#).as_bytes()).is_err());
    }
}
