//! Finds the references by number in a line of printed or stored IR.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sigil {
    /// `%12`: an unnamed value, block or type.
    Local,
    /// `@3`.
    Global,
    /// `%#12`: a local in the store, whose number lasts through a run.
    LastingLocal,
    /// `@#3`.
    LastingGlobal,
    /// `#3`: an attribute group.
    Group,
    /// `!7`: a metadata node.
    Node,
}

impl Sigil {
    pub fn text(self) -> &'static str {
        match self {
            Self::Local => "%",
            Self::Global => "@",
            Self::LastingLocal => "%#",
            Self::LastingGlobal => "@#",
            Self::Group => "#",
            Self::Node => "!",
        }
    }

    /// The references of this kind.
    pub fn find(self, line: &str) -> impl Iterator<Item = Reference> {
        references(line).filter(move |reference| reference.sigil == self)
    }

    /// The number of a token that is such a reference, and nothing more.
    pub fn number_of(self, token: &str) -> Option<u32> {
        token.strip_prefix(self.text())?.parse().ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reference {
    pub sigil: Sigil,
    pub number: u64,
    /// Where its sigil starts.
    pub start: usize,
    pub end: usize,
}

impl Reference {
    pub fn digits_start(&self) -> usize {
        self.start + self.sigil.text().len()
    }
}

/// Those outside strings. LLVM escapes a quote in a string as `\22`, so quotes pair up.
pub fn references(line: &str) -> impl Iterator<Item = Reference> {
    let (bytes, mut at, mut is_quoted) = (line.as_bytes(), 0, false);
    std::iter::from_fn(move || {
        while at < bytes.len() {
            let start = at;
            at += 1;
            let sigil = match (bytes[start], bytes.get(at)) {
                (b'"', _) => {
                    is_quoted = !is_quoted;
                    continue;
                }
                _ if is_quoted => continue,
                (b'%', Some(b'#')) => Sigil::LastingLocal,
                (b'@', Some(b'#')) => Sigil::LastingGlobal,
                (b'%', _) => Sigil::Local,
                (b'@', _) => Sigil::Global,
                (b'#', _) => Sigil::Group,
                (b'!', _) => Sigil::Node,
                _ => continue,
            };
            let digits = start + sigil.text().len();
            at = digits + bytes[digits..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            if let Ok(number) = line[digits..at].parse() {
                return Some(Reference { sigil, number, start, end: at });
            }
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::Sigil::*;
    use super::*;

    #[test]
    fn each_kind_is_found_outside_strings() {
        let line = r#"  %#4 = call é @0(%12, @#3, %a1, c"%5 #6", !"x!8") #2, !dbg !7 %# !"#;
        let found: Vec<_> =
            references(line).map(|it| (it.sigil, it.number, &line[it.start..it.end])).collect();
        let expected = [
            (LastingLocal, 4, "%#4"),
            (Global, 0, "@0"),
            (Local, 12, "%12"),
            (LastingGlobal, 3, "@#3"),
            (Group, 2, "#2"),
            (Node, 7, "!7"),
        ];
        assert_eq!(found, expected);
    }
}
