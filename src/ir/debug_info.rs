//! Recognises debug info in machine IR and in assembly.

/// The opcodes for which `MachineInstr::isDebugInstr` holds.
const OPCODES: [&str; 5] = ["DBG_VALUE", "DBG_VALUE_LIST", "DBG_INSTR_REF", "DBG_PHI", "DBG_LABEL"];
/// What an instruction's flags are printed as, of those that a debug instruction can have.
const FLAGS: [&str; 2] = ["frame-setup", "frame-destroy"];
/// Every target's comments start with some of these.
const COMMENT_SIGNS: [char; 6] = ['#', '/', '@', ';', '!', '*'];

/// Whether a line of machine IR is an instruction that makes no code and only serves a debugger.
pub fn is_debug_instruction(line: &str) -> bool {
    let opcode = line.split_ascii_whitespace().find(|word| !FLAGS.contains(word));
    line.starts_with(' ') && opcode.is_some_and(|opcode| OPCODES.contains(&opcode))
}

/// A machine instruction without its number for debug info, its location, and the comment that spells
/// the location out. `None` if it has none of them.
pub fn without_debug_operands(line: &str) -> Option<String> {
    let is_outside_strings = |at: &usize| line[..*at].matches('"').count().is_multiple_of(2);
    let find = |text: &str| line.rfind(text).filter(is_outside_strings);
    let start = find(" debug-instr-number ").or_else(|| find(" debug-location !"))?;
    let rest = &line[start..];
    let rest = rest.split_once("; ").map_or(rest, |(operands, _)| operands);
    let memory = rest.find(" :: ").map_or("", |at| &rest[at..]);
    Some(format!("{}{memory}", line[..start].trim_end_matches(',')))
}

/// Follows assembly line by line, since whole sections of it are debug info.
#[derive(Default)]
pub struct Sections {
    is_in_debug_section: bool,
}

impl Sections {
    pub fn is_debug_info(&mut self, line: &str) -> bool {
        // A label, or a line of comment, belongs to its section.
        let Some(statement) = line.strip_prefix('\t') else { return self.is_in_debug_section };
        let mut words = statement.split_ascii_whitespace();
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            (".section", name) => {
                let name = name.trim_start_matches('"');
                self.is_in_debug_section =
                    [".debug_", ".debug$", "__DWARF,"].iter().any(|start| name.starts_with(start));
            }
            (
                ".text" | ".data" | ".bss" | ".csect" | ".ident" | ".addrsig" | ".subsections_via_symbols",
                _,
            ) => self.is_in_debug_section = false,
            (".loc" | ".loc_label", _) => return true,
            // Without a number, it names the object's source for the symbol table.
            (".file", number) if number.parse::<u32>().is_ok() => return true,
            (directive, _) if directive.starts_with(".cv_") => return true,
            _ => {}
        }
        let comment =
            statement.strip_prefix(COMMENT_SIGNS).map(|rest| rest.trim_start_matches(COMMENT_SIGNS));
        let is_debug =
            |comment: &str| ["DEBUG_VALUE: ", "DEBUG_LABEL: "].iter().any(|start| comment.starts_with(start));
        self.is_in_debug_section || comment.map(str::trim_start).is_some_and(is_debug)
    }
}
