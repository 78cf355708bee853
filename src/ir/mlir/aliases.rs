//! Short names for long attributes and types. MLIR makes its own only when it prints a whole module.

use std::collections::HashMap;

const SHORTEST: usize = 48;
/// A line that did not change is on both sides of a diff.
const FEWEST_USES: usize = 3;

/// The long attributes and types of dialects in the text, such as `#ttg.blocked<{…}>`, each with its offset.
fn long_parts(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.match_indices(['#', '!']).filter_map(move |(start, _)| {
        let rest = &text[start..];
        let open = (start >= end)
            .then(|| rest[1..].find(|it: char| !it.is_alphanumeric() && !"._".contains(it)))??
            + 1;
        let (mut depth, mut previous) = (0, b' ');
        let closes = |byte: u8| {
            depth += i32::from(byte == b'<') - i32::from(byte == b'>' && previous != b'-');
            previous = byte;
            depth == 0 || byte == b'\n'
        };
        let part =
            &rest[..rest.get(open..).filter(|it| it.starts_with('<'))?.bytes().position(closes)? + open + 1];
        end = start + part.len();
        (part.len() >= SHORTEST && part.ends_with('>')).then_some((start, part))
    })
}

/// By the long form.
pub struct Aliases<'a>(HashMap<&'a str, String>);

impl<'a> Aliases<'a> {
    pub fn of(texts: [&'a str; 2]) -> Self {
        let (mut uses, mut counts, mut aliases) =
            (HashMap::<&str, usize>::new(), HashMap::<&str, usize>::new(), HashMap::new());
        for (_, part) in texts.into_iter().flat_map(long_parts) {
            if *uses.entry(part).and_modify(|count| *count += 1).or_insert(1) == FEWEST_USES {
                let name =
                    part[1..].split('<').next().and_then(|name| name.rsplit('.').next()).unwrap_or_default();
                let number = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
                aliases.insert(part, format!("{}{name}{number}", &part[..1]));
            }
        }
        Self(aliases)
    }

    pub fn apply(&self, text: &str) -> String {
        let (mut short, mut end) = (String::new(), 0);
        for (start, part, alias) in
            long_parts(text).filter_map(|(start, part)| Some((start, part, self.0.get(part)?)))
        {
            short.extend([&text[end..start], alias]);
            end = start + part.len();
        }
        short + &text[end..]
    }

    pub fn definitions(&self) -> Vec<String> {
        itertools::sorted(self.0.iter().map(|(part, alias)| format!("{alias} = {part}"))).collect()
    }
}

#[test]
fn only_what_is_long_and_repeats_gets_an_alias() {
    let layout = "#ttg.blocked<{sizePerThread = [1], map = affine_map<(d0) -> (d0)>, order = [0]}>";
    let other = layout.replace("[1]", "[4]");
    let text = format!(
        "%0 = x.y {{a = #x.z<1>}} : tensor<4xf32, {layout}>, {layout} é #\n{other} !x.torn<{layout}\n"
    );
    let aliases = Aliases::of([&text, layout]);
    assert_eq!(aliases.apply(&text), text.replacen(layout, "#blocked1", 2));
    assert_eq!(aliases.definitions(), [format!("#blocked1 = {layout}")]);
}
