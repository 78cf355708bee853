//! Reads the parts of one instruction as the store has it. It goes by LLVM's layout, and checks nothing.

use std::borrow::Cow;

use super::escapes::plain_name;
use super::metadata::leading_number;
use super::references::Sigil;
use super::token::{Class, tokens};

/// Those that passlens tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Opcode {
    Alloca,
    BitCast,
    Br,
    #[strum(serialize = "call", serialize = "invoke")]
    Call,
    FAdd,
    FCmp,
    FMul,
    FSub,
    GetElementPtr,
    Load,
    /// It starts a block that runs while unwinding.
    #[strum(serialize = "landingpad", serialize = "catchpad", serialize = "cleanuppad")]
    Pad,
    Phi,
    Ret,
    Select,
    Store,
    Switch,
    Unreachable,
    #[strum(disabled)]
    Other,
}

/// Each also has a form for `float`, which ends with `f`.
const LIBM: [&str; 32] = [
    "sqrt",
    "cbrt",
    "pow",
    "exp",
    "exp2",
    "exp10",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "atan2",
    "sinh",
    "cosh",
    "tanh",
    "erf",
    "hypot",
    "fmod",
    "fma",
    "floor",
    "ceil",
    "trunc",
    "round",
    "rint",
    "nearbyint",
    "roundeven",
];

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a>(pub &'a str);

/// A debug record, or a call of its intrinsic, that gives a variable's value or address.
pub struct VariableRecord<'a> {
    /// `value`, `declare` or `assign`.
    kind: &'a str,
    value: &'a str,
    /// The number of the variable's node.
    pub variable: u32,
}

impl VariableRecord<'_> {
    /// `None` for an assignment that only says that the variable starts out in memory.
    pub fn has_value(&self) -> Option<bool> {
        let is_empty = self.value.starts_with('!') && !self.value.starts_with("!DIArgList");
        let is_poison = self.value.split([' ', ',', ')']).any(|word| word == "poison" || word == "undef");
        (!(is_poison && self.kind == "assign")).then_some(!is_poison && !is_empty)
    }
}

impl<'a> Instruction<'a> {
    /// Whether the item is an instruction that makes code.
    pub fn is_code(self) -> bool {
        self.is_in_block() && !self.is_for_debugger()
    }

    /// As against a header, a label or the closing brace. This holds in machine IR too.
    pub fn is_in_block(self) -> bool {
        self.0.starts_with(' ')
    }

    /// The name of the block that the item starts, with its `%`.
    pub fn label(self) -> Option<&'a str> {
        self.0.starts_with('%').then(|| name_at(self.0))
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
            Opcode::Alloca | Opcode::Unreachable | Opcode::Phi | Opcode::Ret => true,
            Opcode::Br => self.0.starts_with("  br label"),
            Opcode::Call => self.callee().is_some_and(|name| is_marker(&name)),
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

    pub fn opcode(self) -> Opcode {
        self.opcode_name().parse().unwrap_or(Opcode::Other)
    }

    pub fn opcode_name(self) -> &'a str {
        self.operation().split([' ', '(', ',']).next().unwrap_or_default()
    }

    pub fn is_constant_branch(self) -> bool {
        self.0.starts_with("  br i1 true") || self.0.starts_with("  br i1 false")
    }

    pub fn is_call(self) -> bool {
        matches!(self.opcode_name(), "call" | "invoke")
    }

    pub fn calls_intrinsic(self) -> bool {
        self.callee().is_some_and(|callee| is_intrinsic(&callee))
    }

    /// `expf` for a call of that function or of `llvm.exp.v4f32`, and `fmod` for `frem`: the function of libm that
    /// may come to do its work.
    pub fn math_function(self) -> Option<String> {
        let suffix = |is_single: bool| if is_single { "f" } else { "" };
        if self.opcode_name() == "frem" {
            return Some(format!("fmod{}", suffix(self.0.contains("float"))));
        }
        let callee = self.callee()?;
        let name = match callee.strip_prefix("llvm.").and_then(|rest| rest.split_once('.')) {
            Some((name, types)) => format!("{name}{}", suffix(types.ends_with("f32"))),
            None => callee.into(),
        };
        is_of_libm(&name).then_some(name)
    }

    /// Of `llvm.memcpy` or `llvm.memmove`: the destination, the source, and the size if that is constant.
    pub fn copy(self) -> Option<([&'a str; 2], Option<u64>)> {
        self.callee().filter(|name| name.starts_with("llvm.memcpy.") || name.starts_with("llvm.memmove."))?;
        let mut pointers = self.uses().skip(1);
        Some(([pointers.next()?, pointers.next().unwrap_or_default()], self.bulk_length()))
    }

    /// `memcpy`, `memmove` or `memset`, if it calls the intrinsic for that.
    pub fn bulk_function(self) -> Option<&'static str> {
        let callee = self.callee()?;
        ["memcpy", "memmove", "memset"].into_iter().find(|name| callee.starts_with(&format!("llvm.{name}.p")))
    }

    /// `None` unless it is constant.
    pub fn bulk_length(self) -> Option<u64> {
        self.bare().rsplit(", ").nth(1)?.rsplit(' ').next()?.parse().ok()
    }

    /// Whether it fills or copies memory.
    pub fn is_bulk_access(self) -> bool {
        self.callee().is_some_and(|name| name.starts_with("llvm.mem"))
    }

    /// The value that it calls through.
    pub fn called_pointer(self) -> Option<&'a str> {
        let is_called = |&(at, name): &(usize, &str)| self.0[at + name.len()..].starts_with('(');
        let called = names(self.0).find(is_called).filter(|_| self.is_call())?.1;
        is_local(called).then_some(called)
    }

    /// `uitofp nneg`, or the name of the intrinsic that it calls.
    pub fn operation_with_flags(self) -> String {
        let words = tokens(self.computation()).skip_while(|it| it.text != self.opcode_name());
        let flags = words
            .take_while(|it| it.text == self.opcode_name() || it.class == Class::Keyword || it.is_space());
        self.callee().map_or_else(|| flags.map(|it| it.text).collect::<String>().trim().into(), Into::into)
    }

    /// Whether it most likely only counts a loop's rounds or finds an address.
    pub fn is_bookkeeping(self) -> bool {
        matches!(self.opcode_name(), "phi" | "br" | "getelementptr" | "bitcast")
            || !self.has_vectors() && matches!(self.opcode_name(), "add" | "or" | "icmp")
    }

    /// Without the name that it defines, and without attached metadata.
    pub fn computation(self) -> &'a str {
        Instruction(self.operation()).bare()
    }

    pub fn is_inline_assembly(self) -> bool {
        self.is_call() && self.has_keyword("asm")
    }

    /// Whether it is a volatile or an atomic access.
    pub fn is_ordered(self) -> bool {
        self.has_keyword("volatile")
            || self.has_keyword("atomic")
            || self.0.contains(", i1 true)") && self.bulk_function().is_some()
    }

    fn has_keyword(self, word: &str) -> bool {
        self.0.contains(word) && tokens(self.0).any(|token| token.text == word)
    }

    /// Whether it makes or takes a vector.
    pub fn has_vectors(self) -> bool {
        let is_vector = |(at, _): (usize, &str)| {
            self.0[..at]
                .trim_end_matches(|c: char| c.is_ascii_digit())
                .trim_end_matches("vscale")
                .ends_with('<')
        };
        self.0.match_indices(" x ").any(is_vector)
    }

    /// The number of its attribute group.
    pub fn group(self) -> Option<u32> {
        Sigil::Group.find(self.0).last()?.number.try_into().ok()
    }

    /// The number of the node with the hints for the loop that this branch closes.
    pub fn loop_hints(self) -> Option<u32> {
        self.attachment("!llvm.loop")
    }

    /// The node with a function's count of entries, or with the weights of a branch.
    pub fn profile(self) -> Option<u32> {
        self.attachment("!prof")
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

    /// Each target, and when control goes there: `true`, `unwind`, or a case's value.
    pub fn branches(self) -> Vec<(&'a str, &'a str)> {
        let words: Vec<_> =
            self.0.lines().flat_map(tokens).filter(|token| token.class != Class::Plain).collect();
        let words = words.windows(2).filter(|pair| pair[1].text == "label").map(|pair| pair[0].text);
        let condition = |(index, before): (usize, &'a str)| match (self.opcode_name(), index) {
            ("br", 0) if before == "br" => "",
            ("br", 0) => "true",
            ("br", _) => "false",
            ("switch" | "callbr", 0) => "default",
            ("switch", _) => before,
            _ if before == "unwind" => "unwind",
            ("invoke", _) => "normal",
            ("callbr" | "indirectbr", _) => "indirect",
            ("catchswitch", _) => "handler",
            _ => "",
        };
        self.targets().zip(words.enumerate().map(condition)).collect()
    }

    /// Whether this printed line only goes on with an instruction, as a switch's cases do.
    pub fn is_continuation(self) -> bool {
        self.0.starts_with("   ") || self.0.starts_with("  ]")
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
        let has_pointer = matches!(self.opcode(), Opcode::Load | Opcode::Store | Opcode::GetElementPtr);
        let operand = self.operation().split(separates).nth(1).filter(|_| has_pointer)?;
        let all = || names(operand).map(|(_, name)| name);
        all().find(|name| !is_local(name)).or_else(|| all().last())
    }

    /// The number of the node that is attached as `name`, such as `!tbaa`.
    fn attachment(self, name: &str) -> Option<u32> {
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

/// Of a word of IR.
pub fn is_local(word: &str) -> bool {
    word.starts_with('%')
}

pub fn is_of_libm(symbol: &str) -> bool {
    LIBM.iter().any(|known| symbol == *known || symbol.strip_suffix('f') == Some(known))
}

/// Of a symbol.
pub fn is_intrinsic(symbol: &str) -> bool {
    symbol.starts_with("llvm.")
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
            (call.result(), call.opcode_name(), call.callee()),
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
