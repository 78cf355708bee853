//! The files that a user brings: objects, libraries, executables, archives and rlibs.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use object::archive::{AIX_BIG_MAGIC, MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

use super::Object;
use super::read::{self, Unreadable};
use crate::diagnose::{Finding, Place, Severity};
use crate::limits::{self, Budget};

type Entry = (String, Result<Object, Unreadable>);

/// One object, or one for each member of an archive. `first_index` is the place that the first
/// will have among the trace's objects. Only a file that cannot be opened is an `Err`.
pub fn read_file(path: &Path, first_index: usize) -> Result<(Vec<Object>, Vec<Finding>)> {
    let bytes = limits::OBJECT.read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let entries = if [MAGIC, THIN_MAGIC, AIX_BIG_MAGIC].iter().any(|magic| bytes.starts_with(magic)) {
        members(path, &bytes)
    } else {
        vec![(path.display().to_string(), read::parse(&bytes))]
    };
    let (mut objects, mut findings) = (Vec::new(), Vec::new());
    for (name, outcome) in entries {
        let damage = match &outcome {
            Ok(object) => object.damage.clone(),
            Err(Unreadable::Damaged(cause)) => vec![cause.clone()],
            Err(Unreadable::Foreign(_)) => Vec::new(),
        };
        let place = Place::Object(first_index + objects.len());
        findings.extend(damage.iter().map(|cause| unreadable(&name, cause).at(place)));
        objects.push(match outcome {
            Ok(object) => Object { name, ..object },
            Err(reason) => Object::failed(name, None, reason.to_string()),
        });
    }
    Ok((objects, findings))
}

fn unreadable(name: &str, cause: &str) -> Finding {
    let message = format!("{name} is truncated or corrupt: {cause}.");
    Finding::new("object-unreadable", Severity::Error, message, "Build or copy the file again.")
}

/// A damaged member list ends the archive; the members before the damage stay.
fn members(path: &Path, bytes: &[u8]) -> Vec<Entry> {
    let mut entries = Vec::new();
    let whole = |reason| (path.display().to_string(), Err(reason));
    if let Err(error) = read_members(path, bytes, &mut entries) {
        entries.push(whole(Unreadable::Damaged(format!("its list of members cannot be read: {error}"))));
    } else if entries.is_empty() {
        entries.push(whole(Unreadable::Foreign("an archive with no members")));
    }
    entries
}

fn read_members(path: &Path, bytes: &[u8], entries: &mut Vec<Entry>) -> Result<()> {
    let archive = ArchiveFile::parse(bytes)?;
    let (mut is_cut, mut names) = (false, Budget::for_names_in(bytes));
    for member in archive.members() {
        let member = member?;
        names.spend(member.name().len())?;
        let name = Path::new(OsStr::from_bytes(member.name()));
        let outcome = if member.is_thin() {
            read_thin_member(&path.parent().unwrap_or(path).join(name))
        } else if let Ok(data) = member.data(bytes) {
            read::parse(data)
        } else {
            is_cut = true;
            Err(Unreadable::Damaged("the archive ends inside this member".into()))
        };
        entries.push((format!("{}({})", path.display(), name.display()), outcome));
    }
    // Only the index shows that an archive was cut between two members.
    for symbol in archive.symbols()?.into_iter().flatten().filter(|_| !is_cut) {
        ensure!(symbol?.offset().0 < bytes.len() as u64, "its index names a member past its end");
    }
    Ok(())
}

fn read_thin_member(path: &Path) -> Result<Object, Unreadable> {
    // The archive chose this path, and reading a pipe or a device might never end.
    let bytes = fs::metadata(path).and_then(|metadata| match metadata.is_file() {
        true => limits::OBJECT.read(path),
        false => Err(std::io::Error::other("not a regular file")),
    });
    let missing = |error| format!("the thin archive's member {} cannot be read: {error}", path.display());
    read::parse(&bytes.map_err(|error| Unreadable::Damaged(missing(error)))?)
}
