//! Reads files up to a limit, and writes them whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use crate::front::MAX_FILE_BYTES;

/// The name that stands for standard input or output.
pub fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let too_large =
        || io::Error::other(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20));
    let limit = MAX_FILE_BYTES as u64;
    let mut bytes = Vec::new();
    if is_standard(path) {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        if size > limit {
            return Err(too_large());
        }
        bytes.reserve(size as usize + 1);
        file.take(limit + 1).read_to_end(&mut bytes)?;
    }
    if bytes.len() > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

pub fn read_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read(path)?).map_err(|_| io::Error::other("not UTF-8 text"))
}

/// Whether both paths lead to one file that exists.
pub fn is_same(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).is_ok_and(|one| fs::canonicalize(other).is_ok_and(|other| one == other))
}

/// Replaces `path` with `bytes` in one step, unless it is one of `inputs`.
pub fn write(path: &Path, bytes: &[u8], inputs: &[&Path]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.is_some() && inputs.iter().any(|input| is_same(input, path)) {
        return Err(io::Error::other("this is an input, so it is not overwritten"));
    }
    // A device or a pipe must be written to, and a link's target is what the user means.
    let path = match &existing {
        Some(metadata) if !metadata.is_file() => return fs::write(path, bytes),
        Some(_) => fs::canonicalize(path)?,
        None => path.into(),
    };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let create = |name: &Path| File::create_new(name);
    let mut file = tempfile::Builder::new().make_in(folder.unwrap_or(Path::new(".")), create)?;
    file.write_all(bytes)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}
