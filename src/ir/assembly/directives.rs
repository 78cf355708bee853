//! The directives that give assembly its source lines.

use itertools::Itertools;

/// A file's number, a line and a column.
pub type Place = (u32, u32, u32);

pub enum Directive {
    File(u32, String),
    /// With the call at which it was inlined, which only PTX tells.
    Location(Place, Option<Place>),
}

pub fn read(line: &str) -> Option<Directive> {
    let place = |text: &str| {
        text.split([' ', '\t', ',']).filter(|it| !it.is_empty()).map_while(|it| it.parse().ok()).next_tuple()
    };
    match line.trim_start().split_once([' ', '\t'])? {
        (".loc", rest) => Some(Directive::Location(
            place(rest)?,
            rest.split_once("inlined_at").and_then(|(_, call)| place(call)),
        )),
        (".file", rest) => {
            // A folder may stand before the name.
            let path: std::path::PathBuf = rest.split('"').skip(1).step_by(2).take(2).collect();
            Some(Directive::File(rest.split_whitespace().next()?.parse().ok()?, path.display().to_string()))
        }
        _ => None,
    }
}
