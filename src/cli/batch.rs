//! Runs a command over many files: on every core, with a progress bar, and reporting in order.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::{Failure, Outcome, Status, message};
use crate::text::plain;

/// Results wait for their turn in batches of this many, which bounds memory.
const BATCH: usize = 512;

/// Does `work` on each item in parallel, and hands the results to `report` in the items' order.
pub fn run<I: Sync, T: Send>(
    items: &[I],
    out: &mut dyn Write,
    work: impl Fn(&I) -> T + Sync,
    mut report: impl FnMut(&I, T, &mut dyn Write) -> Outcome<()>,
) -> Outcome<()> {
    // The bar draws only if standard error is a terminal.
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files, {eta} left");
    let bar = ProgressBar::new(items.len() as u64).with_style(style.expect("a valid template"));
    let result = items.chunks(BATCH).try_for_each(|batch| {
        let results: Vec<T> =
            batch.par_iter().with_max_len(4).map(&work).inspect(|_| bar.inc(1)).collect();
        bar.suspend(|| {
            batch.iter().zip(results).try_for_each(|(item, result)| report(item, result, out))?;
            Ok(out.flush()?)
        })
    });
    bar.finish_and_clear();
    result
}

/// A path for a line of output.
pub fn shown(path: &Path) -> String {
    plain(&path.to_string_lossy()).into_owned()
}

/// How the files of a folder fared.
#[derive(Default)]
pub struct Tally {
    pub fine: usize,
    pub findings: usize,
    pub inconclusive: usize,
    pub errors: usize,
    /// Files that are not shaders.
    pub skipped: usize,
}

impl Tally {
    pub fn count(&mut self, status: Status) {
        *match status {
            Status::Fine => &mut self.fine,
            Status::Finding => &mut self.findings,
            Status::Inconclusive | Status::Skip => &mut self.inconclusive,
            Status::BadInput => &mut self.errors,
        } += 1;
    }

    /// Reports and counts a file that could not be read or written.
    pub fn fail(&mut self, failure: &Failure) {
        message(format_args!("error: {failure}"));
        self.errors += 1;
    }

    /// The closing line. `fine` and `findings` say what those counts are of.
    pub fn summary(&self, fine: &str, findings: &str) -> impl Display {
        let others = [
            (self.findings, findings),
            (self.inconclusive, "inconclusive"),
            (self.errors, "with errors"),
            (self.skipped, "skipped as not shaders"),
        ];
        let others = others
            .into_iter()
            .filter(|count| count.0 > 0)
            .map(|(count, what)| format!(", {count} {what}"));
        format!("{} {fine}{}", self.fine, others.collect::<String>())
    }

    /// A finding is what the user came for, so it ranks above a file that could not be read.
    pub fn status(&self) -> Status {
        let ranked = [
            (self.findings, Status::Finding),
            (self.errors, Status::BadInput),
            (self.inconclusive, Status::Inconclusive),
        ];
        ranked.into_iter().find(|count| count.0 > 0).map_or(Status::Fine, |count| count.1)
    }
}
