//! Notices when files change on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, SystemTime};

use notify::{Event, RecursiveMode, Watcher};

use super::task::Tasks;

/// A file is read once nothing has happened to it for this long, so that it is whole.
const QUIET: Duration = Duration::from_millis(60);

enum Note {
    Touched,
    Unwanted,
}

/// It watches until it is dropped, and costs nothing while nothing happens.
pub struct Watch {
    changed: Arc<AtomicBool>,
    notes: Sender<Note>,
}

fn stamps(paths: &[PathBuf]) -> Vec<Option<(SystemTime, u64)>> {
    let stamp = |data: std::fs::Metadata| Some((data.modified().ok()?, data.len()));
    paths.iter().map(|path| stamp(path.metadata().ok()?)).collect()
}

/// Editors replace a file rather than write to it, so it is the folders that are watched.
fn start(paths: &[PathBuf], notes: Sender<Note>) -> notify::Result<impl Watcher + use<>> {
    let mut names = Vec::new();
    for path in paths {
        let whole = std::path::absolute(path)?;
        // A link may be pointed elsewhere, or its target be written.
        let folder = whole.parent().unwrap_or(&whole).canonicalize()?;
        names.extend([folder.join(whole.file_name().unwrap_or_default()), whole.canonicalize()?]);
    }
    let folders: Vec<_> = names.iter().filter_map(|it| it.parent().map(Path::to_owned)).collect();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let concerns = |event: Event| {
            let is_ours = event.paths.iter().any(|path| names.contains(path));
            event.need_rescan() || is_ours && !event.kind.is_access()
        };
        if event.is_ok_and(concerns) {
            // The other end is gone only while the watcher is being dropped.
            let _ = notes.send(Note::Touched);
        }
    })?;
    folders.iter().try_for_each(|folder| watcher.watch(folder, RecursiveMode::NonRecursive))?;
    Ok(watcher)
}

/// `None` once the watch is no longer wanted.
fn next_change(notes: &Receiver<Note>) -> Option<()> {
    let mut note = notes.recv().ok()?;
    while let Note::Touched = note {
        match notes.recv_timeout(QUIET) {
            Ok(next) => note = next,
            Err(_) => return Some(()),
        }
    }
    None
}

impl Watch {
    pub fn new(mut paths: Vec<PathBuf>, tasks: &Tasks) -> Self {
        paths.retain(|path| path.is_file());
        let (notes, received) = mpsc::channel();
        let watch = Self { changed: Arc::default(), notes: notes.clone() };
        let (changed, tasks, before) = (watch.changed.clone(), tasks.clone(), stamps(&paths));
        std::thread::spawn(move || {
            let _watcher = match start(&paths, notes.clone()) {
                Ok(watcher) => watcher,
                Err(error) => {
                    return tasks.fail(format!("changes on disk are not noticed: {error}"));
                }
            };
            if stamps(&paths) != before {
                let _ = notes.send(Note::Touched);
            }
            while next_change(&received).is_some() {
                changed.store(true, Ordering::Relaxed);
                tasks.wake();
            }
        });
        watch
    }

    /// Whether a file has changed since the last call.
    pub fn take(&self) -> bool {
        self.changed.swap(false, Ordering::Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // Its thread has ended already if it could not start.
        let _ = self.notes.send(Note::Unwanted);
    }
}
