//! Reads the parts of one instruction as the store has it. It goes by LLVM's layout, and checks nothing.

use std::borrow::Cow;

use super::escapes::plain_name;
use super::metadata::leading_number;
use super::references::Sigil;

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a>(pub &'a str);

/// A debug record, or a call of its intrinsic, that gives a variable's value or address.
pub struct VariableRecord<'a> {
    /// `value`, `declare` or `assign`.
    pub kind: &'a str,
    pub value: &'a str,
    /// The number of the variable's node.
    pub variable: u32,
}

impl<'a> Instruction<'a> {
    /// Whether the item is an instruction that makes code.
    pub fn is_code(self) -> bool {
        self.0.starts_with(' ') && !self.is_for_debugger()
    }

    pub fn is_for_debugger(self) -> bool {
        self.is_debug_record() || self.debug_call().is_some()
    }

    pub fn is_debug_record(self) -> bool {
        self.0.starts_with("    #dbg_")
    }

    /// What follows `@llvm.dbg.`, up to LLVM 18.
    fn debug_call(self) -> Option<&'a str> {
        self.0.trim_start().trim_start_matches("tail ").strip_prefix("call void @llvm.dbg.")
    }

    /// Whether it only holds the code together, so that nobody would miss it.
    pub fn is_scaffolding(self) -> bool {
        let is_marker = |name: &str| {
            ["llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias"]
                .iter()
                .any(|it| name.starts_with(it))
        };
        match self.opcode() {
            "alloca" | "unreachable" | "phi" | "ret" => true,
            "br" => self.0.starts_with("  br label"),
            "call" => self.callee().is_some_and(|name| is_marker(&name)),
            _ => false,
        }
    }

    /// The name that it defines, with its `%`.
    pub fn result(self) -> Option<&'a str> {
        self.0.strip_prefix("  ").filter(|text| text.starts_with('%')).map(name_at)
    }

    /// From its opcode on.
    fn operation(self) -> &'a str {
        let text = self.result().and_then(|name| self.0.get(name.len() + 5..)).unwrap_or(self.0).trim_start();
        ["tail ", "musttail ", "notail "].iter().find_map(|word| text.strip_prefix(word)).unwrap_or(text)
    }

    pub fn opcode(self) -> &'a str {
        self.operation().split([' ', '(', ',']).next().unwrap_or_default()
    }

    pub fn is_constant_branch(self) -> bool {
        self.0.starts_with("  br i1 true") || self.0.starts_with("  br i1 false")
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode(), "call" | "invoke")
    }

    /// The symbol that it calls directly.
    pub fn callee(self) -> Option<Cow<'a, str>> {
        let text = self.is_call().then_some(self.0)?;
        let is_called =
            |&(at, name): &(usize, &str)| name.starts_with('@') && text[at + name.len()..].starts_with('(');
        names(text).find(is_called).map(|(_, name)| plain_name(name))
    }

    /// The locals, globals and named types that it uses, with their sigils.
    pub fn uses(self) -> impl Iterator<Item = &'a str> {
        names(self.operation()).map(|(_, name)| name)
    }

    /// The blocks that it branches to.
    pub fn targets(self) -> impl Iterator<Item = &'a str> {
        names(self.0).filter(move |(at, _)| self.0[..*at].ends_with("label ")).map(|(_, name)| name)
    }

    /// What a load or a store accesses, or what a `getelementptr` starts from. For a constant, its first global.
    pub fn pointer(self) -> Option<&'a str> {
        let (mut depth, mut is_quoted) = (0_i32, false);
        let separates = |character: char| {
            is_quoted ^= character == '"';
            depth += i32::from(!is_quoted && "([{<".contains(character));
            depth -= i32::from(!is_quoted && ")]}>".contains(character));
            character == ',' && depth == 0 && !is_quoted
        };
        let has_pointer = matches!(self.opcode(), "load" | "store" | "getelementptr");
        let operand = self.operation().split(separates).nth(1).filter(|_| has_pointer)?;
        let all = || names(operand).map(|(_, name)| name);
        all().find(|name| name.starts_with('@')).or_else(|| all().last())
    }

    /// The number of the node that is attached as `name`, such as `!tbaa`.
    pub fn attachment(self, name: &str) -> Option<u32> {
        let marks = self.0.bytes().enumerate().rev().filter(|&(_, byte)| byte == b'!');
        marks
            .into_iter()
            .find_map(|(at, _)| leading_number(self.0[at..].strip_prefix(name)?.strip_prefix(" !")?))
    }

    /// The number of its location's node. A debug record has that as its last argument.
    pub fn location(self) -> Option<u32> {
        if self.is_debug_record() {
            return leading_number(&self.0[self.0.bytes().rposition(|byte| byte == b'!')? + 1..]);
        }
        self.attachment("!dbg")
    }

    pub fn variable_record(self) -> Option<VariableRecord<'a>> {
        let (kind, arguments) = self.0.strip_prefix("    #dbg_").or(self.debug_call())?.split_once('(')?;
        let before_expression = &arguments[..arguments.find("!DIExpression(")?];
        let variable = Sigil::Node.find(before_expression).last()?;
        let value = arguments[..variable.start].trim_end_matches("metadata ").trim_end_matches(", ");
        let value = value.trim_start_matches("metadata ");
        Some(VariableRecord { kind, value, variable: variable.number.try_into().ok()? })
    }

    /// Its first line, without indentation and attached metadata.
    pub fn bare(self) -> &'a str {
        let line = self.0.lines().next().unwrap_or_default().trim();
        let is_attachment =
            |&(at, _): &(usize, &str)| line[at + 3..].starts_with(|c: char| c.is_ascii_alphabetic());
        line.match_indices(", !").find(is_attachment).map_or(line, |(at, _)| &line[..at])
    }
}

/// The name with which `text` starts, with its sigil.
pub fn name_at(text: &str) -> &str {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-$._#".contains(byte);
    let length = match text[1..].strip_prefix('"') {
        Some(inside) => inside.find('"').map_or(inside.len() + 1, |end| end + 2),
        None => text[1..].bytes().take_while(is_in_name).count(),
    };
    &text[..=length]
}

/// Each name outside strings, with its offset.
pub fn names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + text.get(at..)?.bytes().position(|byte| b"%@\"".contains(&byte))?;
            if text[start..].starts_with('"') {
                at = start + 2 + text[start + 1..].find('"')?;
                continue;
            }
            let name = name_at(&text[start..]);
            at = start + name.len();
            return Some((start, name));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::Instruction;

    #[test]
    fn the_parts_of_a_call() {
        let call = Instruction(
            "  %\"a = b\" = tail call i32 (ptr, ...) @\"f g\"(ptr @s, i32 %#4) #2, !dbg !7, !prof !9",
        );
        assert_eq!(
            (call.result(), call.opcode(), call.callee()),
            (Some("%\"a = b\""), "call", Some("f g".into()))
        );
        assert_eq!((call.location(), call.attachment("!prof")), (Some(7), Some(9)));
        assert!(call.bare().ends_with("%#4) #2"));
        assert_eq!(Instruction("  call void %f(ptr @g)").callee(), None);
    }

    #[test]
    fn the_pointer_of_an_access() {
        let pointer = |text| Instruction(text).pointer();
        assert_eq!(pointer("  store { i32, i8 } %v, %struct.S* %#3, align 4"), Some("%#3"));
        assert_eq!(
            pointer("  %x = load i8, ptr getelementptr (%struct.S, ptr @g, i64 1), align 1"),
            Some("@g")
        );
    }

    #[test]
    fn both_forms_of_a_variables_record() {
        for text in [
            "    #dbg_value(i64 poison, !15, !DIExpression(DW_OP_deref), !20)",
            "  call void @llvm.dbg.value(metadata i64 poison, metadata !15, metadata !DIExpression()), !dbg !20",
        ] {
            let record = Instruction(text).variable_record().unwrap();
            assert_eq!((record.kind, record.value, record.variable), ("value", "i64 poison", 15));
            assert_eq!((Instruction(text).location(), Instruction(text).is_code()), (Some(20), false));
        }
    }
}
