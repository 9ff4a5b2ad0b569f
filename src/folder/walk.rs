//! Lists the files under a folder, and reads those that are shaders.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::front;
use crate::pipeline::Options;

/// A file that shows no sign of a shader this far in is not read further.
const PROBED_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct File {
    pub path: PathBuf,
    /// Why it, or the folder that it stands for, could not be listed.
    pub fault: Option<Error>,
}

/// Every regular file under `root`, sorted by name within each folder. Links are followed, each
/// folder is entered once, and hidden folders such as `.git` are left out.
pub fn walk(root: &Path) -> impl Iterator<Item = File> + use<> {
    let mut entered = FxHashSet::default();
    let is_new = move |entry: &walkdir::DirEntry| {
        let hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        !entry.file_type().is_dir()
            || !hidden && entry.path().canonicalize().is_ok_and(|real| entered.insert(real))
    };
    // Within a folder, whole paths sort as their names do, and comparing bytes parses nothing.
    let by_name = |one: &walkdir::DirEntry, other: &walkdir::DirEntry| {
        one.path().as_os_str().cmp(other.path().as_os_str())
    };
    let entries =
        WalkDir::new(root).follow_links(true).sort_by(by_name).into_iter().filter_entry(is_new);
    entries.filter_map(|entry| match entry {
        Ok(entry) => {
            entry.file_type().is_file().then(|| File { path: entry.into_path(), fault: None })
        }
        Err(error) => {
            Some(File { path: error.path()?.into(), fault: Some(Error::new(error.io_error()?)) })
        }
    })
}

impl File {
    /// Its bytes, or `None` if it is not a shader.
    pub fn read(&self, options: &Options) -> Result<Option<Vec<u8>>> {
        if let Some(fault) = &self.fault {
            return Err(fault.clone());
        }
        let read = || -> io::Result<_> {
            let mut file = std::fs::File::open(&self.path)?;
            let mut bytes =
                Vec::with_capacity(file.metadata()?.len().min(PROBED_BYTES) as usize + 1);
            let probed = file.by_ref().take(PROBED_BYTES).read_to_end(&mut bytes)? as u64;
            if options.format.is_none() && !front::is_shader(&bytes, Some(&self.path)) {
                return Ok(None);
            }
            if probed == PROBED_BYTES {
                file.take(front::MAX_FILE_BYTES as u64).read_to_end(&mut bytes)?;
            }
            Ok(Some(bytes))
        };
        read().map_err(Error::new)
    }
}
