//! The files of a folder, and their details as far as background threads have read them.

use std::num::NonZero;
use std::path::Path;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};
use std::thread;

use super::columns::Order;
use crate::folder::{self, Entry, File, Filter, Pairs};
use crate::pipeline::Options;
use crate::tui::task::{Progress, Tasks, guarded, lock};

#[derive(Default)]
struct Slot {
    claimed: AtomicBool,
    /// `None` inside for a file that is no shader.
    entry: OnceLock<Option<Box<Entry>>>,
}

#[derive(Default)]
pub struct Index {
    pub files: Vec<File>,
    slots: Vec<Slot>,
    pairs: OnceLock<Pairs>,
    read: AtomicUsize,
    /// The files to read before the others, the most urgent last.
    wanted: Mutex<Vec<usize>>,
}

/// The files that pass a filter, in order, and counts of all files.
#[derive(Default)]
pub struct Arrangement {
    pub shown: Vec<usize>,
    pub unread: usize,
    pub skipped: usize,
    pub with_findings: usize,
    pub with_errors: usize,
}

impl Index {
    /// Lists the files without opening any.
    pub fn new(root: &Path, progress: &Progress) -> Option<Self> {
        let files = folder::walk(root).map(|file| progress.proceed().map(|()| file));
        let files: Vec<_> = files.collect::<Option<_>>()?;
        let slots = files.iter().map(|_| Slot::default()).collect();
        Some(Self { files, slots, ..Self::default() })
    }

    /// The first call takes a while, so it is not for the drawing thread.
    pub fn pairs(&self) -> &Pairs {
        self.pairs.get_or_init(|| Pairs::new(self.files.iter().map(|file| &*file.path)))
    }

    pub fn entry(&self, file: usize) -> Option<&Entry> {
        self.slots[file].entry.get()?.as_deref()
    }

    pub fn unread(&self) -> usize {
        self.files.len() - self.read.load(Acquire)
    }

    /// Has these read next.
    pub fn want(&self, files: &[usize]) {
        let unclaimed = |&file: &usize| !self.slots[file].claimed.load(Relaxed);
        *lock(&self.wanted) = files.iter().rev().copied().filter(unclaimed).collect();
    }

    /// Reads, on every core, the files that no earlier call has read.
    pub fn fill(&self, options: &Options, tasks: &Tasks, progress: &Progress) {
        let next = AtomicUsize::new(0);
        let work = || -> Option<()> {
            loop {
                progress.proceed()?;
                let wanted = lock(&self.wanted).pop();
                let file = wanted.unwrap_or_else(|| next.fetch_add(1, Relaxed));
                if !self.slots.get(file)?.claimed.swap(true, Relaxed) {
                    self.read(file, options);
                }
                if wanted.is_some() && lock(&self.wanted).is_empty() {
                    tasks.wake();
                }
            }
        };
        thread::scope(|scope| {
            for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
                scope.spawn(work);
            }
        });
    }

    fn read(&self, index: usize, options: &Options) {
        let file = &self.files[index];
        let entry = guarded(|| Ok(Entry::new(file, self.pairs().partner(&file.path), options)));
        let entry = entry.unwrap_or_else(|error| {
            let mut entry = self.stand_in(index);
            entry.error = Some(error.to_string());
            Some(entry)
        });
        self.slots[index].entry.get_or_init(|| entry.map(Box::new));
        self.read.fetch_add(1, Release);
    }

    /// What is known of a file before it is read.
    fn stand_in(&self, file: usize) -> Entry {
        let mut entry = Entry::default();
        entry.path.clone_from(&self.files[file].path);
        entry
    }

    /// Files that are not read yet are filtered by their path, and come last in a sorted list.
    pub fn arrange(&self, filter: &Filter, order: Order) -> Arrangement {
        let mut counted = Arrangement::default();
        // Each slot is looked at once, since it may be filled in the middle of a sort.
        let mut rows = Vec::new();
        for (file, slot) in self.slots.iter().enumerate() {
            match slot.entry.get() {
                Some(None) => counted.skipped += 1,
                Some(Some(entry)) => {
                    counted.with_errors += usize::from(entry.error.is_some());
                    counted.with_findings += usize::from(!entry.findings.is_empty());
                    rows.extend(filter.passes(entry).then_some((file, Some(&**entry))));
                }
                None => {
                    counted.unread += 1;
                    rows.extend(filter.passes(&self.stand_in(file)).then_some((file, None)));
                }
            }
        }
        order.sort(&mut rows);
        Arrangement { shown: rows.into_iter().map(|row| row.0).collect(), ..counted }
    }
}
