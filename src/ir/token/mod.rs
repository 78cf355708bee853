//! Splits a line of printed IR into tokens. It goes by LLVM's layout and knows no grammar, so it
//! takes any text, and the IR of any version. A line tells by itself if it is machine IR, assembly or MLIR.

mod machine;

/// What a token means, and so its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    /// Spaces and punctuation.
    Plain,
    Comment,
    /// What a line does: `add`, `define`.
    Opcode,
    Keyword,
    Type,
    Local,
    Global,
    Label,
    Constant,
    String,
    /// Metadata, or an attribute group.
    Metadata,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
}

impl Token<'_> {
    /// The number of an unnamed value or block: 7 for `%7` and for the label `7:`.
    pub fn slot(&self) -> Option<u32> {
        let name = matches!(self.class, Class::Local | Class::Label).then_some(self.text)?;
        name.strip_prefix('%').unwrap_or(name).parse().ok()
    }

    pub fn is_space(&self) -> bool {
        self.text.starts_with(' ')
    }
}

/// The tokens' texts, joined, are the line.
pub fn tokens(line: &str) -> impl Iterator<Item = Token<'_>> {
    Tokens {
        line,
        dialect: machine::dialect(line),
        at: 0,
        wants_opcode: true,
        after_label: false,
        in_predecessors: false,
    }
}

const PREDECESSORS: &str = "; preds =";

struct Tokens<'a> {
    line: &'a str,
    dialect: Option<machine::Dialect>,
    at: usize,
    wants_opcode: bool,
    /// The last word was `label`.
    after_label: bool,
    in_predecessors: bool,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = &self.line[self.at..];
        let first = rest.chars().next()?;
        let own = self.dialect.and_then(|dialect| dialect.scan(&self.line[..self.at], rest));
        let (class, length) = own.unwrap_or_else(|| self.scan(rest, first));
        let token = Token { class, text: &rest[..length] };
        self.at += length;
        if !token.is_space() {
            self.after_label = token.text == "label";
            let precedes_opcode = matches!(token.text, "=" | "tail" | "musttail" | "notail");
            self.wants_opcode &= precedes_opcode || class == Class::Local;
        }
        Some(token)
    }
}

impl Tokens<'_> {
    fn scan(&mut self, rest: &str, first: char) -> (Class, usize) {
        let with_sigil = || 1 + name_length(&rest[1..]);
        match first {
            ' ' => (Class::Plain, rest.bytes().take_while(|&byte| byte == b' ').count()),
            ';' if rest.starts_with(PREDECESSORS) => {
                self.in_predecessors = true;
                (Class::Comment, PREDECESSORS.len())
            }
            ';' => (Class::Comment, rest.len()),
            '%' => (self.local_class(&rest[..with_sigil()]), with_sigil()),
            '@' | '$' => (Class::Global, with_sigil()),
            '!' | '#' => (Class::Metadata, with_sigil()),
            'c' if rest.starts_with("c\"") => (Class::String, with_sigil()),
            _ => match name_length(rest) {
                0 => (Class::Plain, first.len_utf8()),
                length if self.at == 0 && rest[length..].starts_with(':') => (Class::Label, length),
                length if first == '"' => (Class::String, length),
                length if matches!(first, '0'..='9' | '-') => (Class::Constant, number_length(rest, length)),
                length => (self.word_class(&rest[..length]), length),
            },
        }
    }

    fn local_class(&self, name: &str) -> Class {
        let bare = name[1..].trim_start_matches('"');
        if self.after_label || self.in_predecessors {
            Class::Label
        } else if self.at == 0 || ["struct.", "class.", "union."].iter().any(|tag| bare.starts_with(tag)) {
            Class::Type
        } else {
            Class::Local
        }
    }

    fn word_class(&self, word: &str) -> Class {
        let is_integer = word.strip_prefix('i').is_some_and(|bits| bits.parse::<u32>().is_ok());
        match word {
            _ if is_integer => Class::Type,
            "void" | "ptr" | "label" | "token" | "metadata" | "half" | "bfloat" | "float" | "double"
            | "fp128" | "x86_fp80" | "ppc_fp128" | "x86_amx" | "x86_mmx" | "opaque" => Class::Type,
            "true" | "false" | "null" | "undef" | "poison" | "zeroinitializer" => Class::Constant,
            _ if self.wants_opcode => Class::Opcode,
            _ => Class::Keyword,
        }
    }
}

/// A bare or quoted name. LLVM escapes a quote in a string as `\22`, so the next one closes it.
fn name_length(text: &str) -> usize {
    match text.strip_prefix('"') {
        Some(inside) => inside.find('"').map_or(text.len(), |end| end + 2),
        None => text
            .bytes()
            .take_while(|b| matches!(b, b'-' | b'$' | b'.' | b'_') || b.is_ascii_alphanumeric())
            .count(),
    }
}

/// Takes in the exponent of `1.0e+00`, whose sign ends a name.
fn number_length(text: &str, length: usize) -> usize {
    match text[length..].strip_prefix('+') {
        Some(exponent) => length + 1 + exponent.bytes().take_while(u8::is_ascii_digit).count(),
        None => length,
    }
}

pub fn first_symbol(line: &str) -> Option<&str> {
    tokens(line).find(|token| token.class == Class::Global).map(|token| token.text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(line: &str, expected: &str) {
        let coloured = tokens(line).filter(|token| token.class != Class::Plain);
        let described: Vec<_> = coloured.map(|token| format!("{:?}({})", token.class, token.text)).collect();
        assert_eq!(described.join(" "), expected);
    }

    #[test]
    fn instructions() {
        check(
            "  %5 = tail call fastcc double @\"a b\"(i1 true, double -1.0e+00) #3, !dbg !7",
            "Local(%5) Opcode(tail) Opcode(call) Keyword(fastcc) Type(double) Global(@\"a b\") Type(i1) \
             Constant(true) Type(double) Constant(-1.0e+00) Metadata(#3) Metadata(!dbg) Metadata(!7)",
        );
        check("  br label %for.cond", "Opcode(br) Type(label) Label(%for.cond)");
    }

    #[test]
    fn labels_and_comments() {
        check("12:     ; preds = %3, %a", "Label(12) Comment(; preds =) Label(%3) Label(%a)");
        check("; Function Attrs: %1", "Comment(; Function Attrs: %1)");
    }

    #[test]
    fn machine_ir() {
        check(
            "  renamable $eax = nsw ADD32rr killed %3:gr32(tied-def 0), %stack.1, %bb.2 :: (load (s32) from %ir.p)",
            "Keyword(renamable) Local($eax) Keyword(nsw) Opcode(ADD32rr) Keyword(killed) Local(%3) Type(gr32) \
             Keyword(tied-def) Constant(0) Local(%stack.1) Label(%bb.2) Keyword(load) Type(s32) Keyword(from) \
             Local(%ir.p)",
        );
        check("  %1:rgpr = t2MOVi 0", "Local(%1) Type(rgpr) Opcode(t2MOVi) Constant(0)");
        check("bb.1.for.cond:", "Label(bb.1.for.cond)");
        check("# Machine code for function f: IsSSA", "Comment(# Machine code for function f: IsSSA)");
    }

    #[test]
    fn assembly() {
        check(
            "\tmovl\t$4, 8(%rsp)  # spill",
            "Opcode(movl) Constant($4) Constant(8) Local(%rsp) Comment(# spill)",
        );
        check("\tadd\tr0, r1, #4 @ note", "Opcode(add) Local(r0) Local(r1) Constant(#4) Comment(@ note)");
        check("\t.p2align\t4", "Keyword(.p2align) Constant(4)");
        check("\tb.ne\t.LBB0_2 // loop", "Opcode(b.ne) Label(.LBB0_2) Comment(// loop)");
        check("f:     # @f", "Label(f) Comment(# @f)");
    }

    #[test]
    fn a_string_hides_what_it_holds() {
        check("@s = constant c\"%1; \\22\"", "Global(@s) Keyword(constant) String(c\"%1; \\22\")");
    }
}
