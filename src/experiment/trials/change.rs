//! A fix as new text for the user's files.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::place::destination;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: String,
    pub after: String,
}

impl FileChange {
    /// For `patch -p1` in `directory`.
    pub fn diff(&self, directory: &Path) -> String {
        let (path, directory) = (destination(&self.path), destination(directory));
        let shared = directory
            .ancestors()
            .enumerate()
            .find_map(|(depth, above)| Some((depth, path.strip_prefix(above).ok()?)));
        let name = shared.map_or(path.clone(), |(depth, rest)| {
            PathBuf::from_iter(std::iter::repeat_n("..", depth)).join(rest)
        });
        let name = name.display().to_string();
        // `patch` takes a name with spaces up to a tab.
        let [old, new] =
            ["a", "b"].map(|side| format!("{side}/{name}{}", if name.contains(' ') { "\t" } else { "" }));
        // For `patch`, a lone CR ends no line.
        let [before, after] =
            [&self.before, &self.after].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let diff = similar::TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
        diff.unified_diff().header(&old, &new).to_string()
    }

    /// Both sets as one. `None` if they edit the same lines.
    pub fn merged(some: &[Self], others: &[Self]) -> Option<Vec<Self>> {
        let mut all = some.to_vec();
        for other in others {
            match all.iter_mut().find(|it| it.path == other.path) {
                Some(own) => own.after = own.merged_text(other)?,
                None => all.push(other.clone()),
            }
        }
        Some(all)
    }

    fn merged_text(&self, other: &Self) -> Option<String> {
        let lines = Vec::from_iter(self.before.split_inclusive('\n'));
        let edits = [self, other].into_iter().flat_map(|change| {
            let after = Vec::from_iter(change.after.split_inclusive('\n'));
            let stretches =
                similar::capture_diff_slices(similar::Algorithm::Myers, &lines, &after).into_iter();
            let changed = stretches.filter(|it| it.tag() != similar::DiffTag::Equal);
            changed.map(move |it| (it.old_range().start, it.old_range().end, after[it.new_range()].concat()))
        });
        let (mut text, mut done) = (String::new(), 0);
        for (start, end, new) in std::collections::BTreeSet::from_iter(edits) {
            text += &(lines.get(done..start)?.concat() + &new);
            done = end;
        }
        (self.before == other.before).then(|| text + &lines[done..].concat())
    }

    /// Changes no file unless each is as it was tested. Returns the changes that undo these.
    #[cfg(feature = "gui")]
    pub fn apply(changes: &[Self]) -> anyhow::Result<Vec<Self>> {
        for Self { path, before, .. } in changes {
            let is_as_tested = std::fs::read(path).is_ok_and(|text| text == before.as_bytes());
            anyhow::ensure!(is_as_tested, "{} has changed since, so it was left as it is", path.display());
        }
        let write = |Self { path, before, after }: &Self| {
            crate::base::draft::write_atomically(path, |out| Ok(out.write_all(after.as_bytes())?))?;
            Ok(Self { path: path.clone(), before: after.clone(), after: before.clone() })
        };
        changes.iter().map(write).collect()
    }
}
