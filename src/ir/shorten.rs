//! Makes text with long C++ or Rust names fit, giving up first what tells names apart least.

#[cfg(feature = "gui")]
use std::borrow::Cow;

/// The longest form that has at most so many characters, else the shortest, which the caller may still have to cut.
#[cfg(feature = "gui")]
pub fn fit(text: &str, columns: usize) -> Cow<'_, str> {
    let fits = |text: &str| text.chars().nth(columns).is_none();
    if fits(text) || !text.contains("::") && !text.contains('<') {
        return text.into();
    }
    let plain_arguments = unqualified(text, 1, usize::MAX);
    let bare = unqualified(text, 0, 2);
    let forms = [
        (&plain_arguments, usize::MAX, false),
        (&plain_arguments, usize::MAX, true),
        (&plain_arguments, 2, true),
        (&plain_arguments, 1, true),
        (&bare, 2, true),
        (&bare, 1, true),
    ];
    let mut forms =
        forms.into_iter().map(|(text, depth, first_only)| with_arguments(text, depth, first_only));
    forms.find(|form| fits(form)).unwrap_or_else(|| with_arguments(&bare, 0, false)).into()
}

/// Keeps template arguments down to `depth`, and of each list perhaps only the first.
pub fn with_arguments(name: &str, depth: usize, first_only: bool) -> String {
    // For each open bracket, whether it holds template arguments.
    let (mut open, mut kept) = (Vec::new(), String::new());
    let (mut hidden_inside, mut parentheses) = (None, 0);
    for (at, character) in name.char_indices() {
        let before = &name[..at];
        match character {
            '<' if !before.trim_end_matches('<').ends_with("operator") => {
                // A bracket that follows no name opens the type of a Rust method.
                let follows_name = before.ends_with(is_in_name) || before.ends_with("::");
                open.push((follows_name && !name[at..].starts_with("<impl "), parentheses));
                let arguments = open.iter().filter(|(is_list, _)| *is_list).count();
                if hidden_inside.is_none() && arguments > depth {
                    kept += "<…";
                    hidden_inside = Some(open.len());
                }
            }
            '>' if !open.is_empty() && !before.ends_with('-') => {
                hidden_inside.take_if(|level| *level == open.len());
                open.pop();
            }
            '(' | '[' => parentheses += 1,
            ')' | ']' => parentheses -= 1,
            ',' if first_only && hidden_inside.is_none() && open.last() == Some(&(true, parentheses)) => {
                kept += ",…";
                hidden_inside = Some(open.len());
            }
            _ => {}
        }
        kept.extend(hidden_inside.is_none().then_some(character));
    }
    if open.is_empty() { kept } else { name.into() }
}

/// Paths inside at least `depth` brackets keep only their last part, and those outside any their last `outer` parts.
#[cfg(feature = "gui")]
fn unqualified(text: &str, depth: usize, outer: usize) -> String {
    let (mut kept, mut open) = (String::new(), 0_usize);
    for piece in text.split_inclusive(|c: char| !is_in_name(c) && c != ':') {
        let parts = piece.split("::").count();
        let wanted = match open {
            0 if piece.ends_with('<') && depth == 0 => 1,
            0 => outer,
            _ if open >= depth => 1,
            _ => usize::MAX,
        };
        // `::push` goes on from a bracket, and `f::<` is one name.
        let wanted = wanted.saturating_add(usize::from(piece.ends_with("::<") || piece.ends_with("::{")));
        let dropped = if piece.starts_with("::") { 0 } else { parts.saturating_sub(wanted) };
        kept += piece.splitn(dropped + 1, "::").last().unwrap_or_default();
        open = (open + usize::from(piece.ends_with('<'))).saturating_sub(usize::from(piece.ends_with('>')));
    }
    kept
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

#[cfg(all(test, feature = "gui"))]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_ends_and_what_tells_instances_apart() {
        let name = "std::vector<geo::Point<double>, std::allocator<geo::Point<double> > >::push_back";
        assert_eq!(fit(name, 80), name);
        assert_eq!(fit(name, 70), "std::vector<Point<double>, allocator<Point<double> > >::push_back");
        assert_eq!(fit(name, 40), "std::vector<Point<double>,…>::push_back");
        assert_eq!(fit(name, 30), "vector<Point<…>,…>::push_back");
        assert_eq!(fit(name, 10), "vector<…>::push_back");
        let rust = "<alloc::vec::Vec<demo::Item, alloc::alloc::Global> as core::ops::drop::Drop>::drop";
        assert_eq!(fit(rust, 30), "<Vec<Item,…> as Drop>::drop");
        assert_eq!(fit("core::ptr::drop_in_place::<alloc::string::String>", 30), "drop_in_place::<String>");
        assert_eq!(fit("std::operator<< of something", 5), "operator<< of something");
        assert_eq!(fit("if a < b, or x<y in a sentence", 5), "if a < b, or x<y in a sentence");
    }
}
