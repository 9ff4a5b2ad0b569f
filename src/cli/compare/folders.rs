//! Compares every pair in a folder of dumps, or the files of two folders.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::job::{Job, Worker};
use super::report::Report;
use super::{keep, read, usage};
use crate::cli::batch::{self, Tally, shown};
use crate::cli::{InFile, Outcome, Status, message};
use crate::folder::{self, File, Pairs};
use crate::triage::compare::Verdict;

struct Task {
    source: File,
    entry: Option<String>,
    other: Other,
}

enum Other {
    File(PathBuf),
    /// What `--with` makes, or else our own translation.
    Made,
    /// The source has no partner.
    Missing,
}

pub fn compare(job: &Job, out: &mut dyn Write) -> Outcome {
    let args = job.args;
    if args.save_inputs.is_some() {
        return usage("--save-inputs needs one shader; for a folder, use --report");
    }
    // Fails once, before any file, if there is no such device.
    drop(job.open_device()?);
    let tasks = match &args.others[..] {
        [] => in_one_folder(job),
        [second] if second.is_dir() => in_two_folders(&args.file, second),
        _ => return usage("a folder is compared by itself, or with one other folder"),
    };
    let (mut tally, mut alone) = (Tally::default(), 0);
    batch::run(
        &tasks,
        out,
        |task| work(job, task),
        |task, result, out| {
            match result {
                Ok(Done::Compared(report)) => {
                    report.print_line(args, out)?;
                    tally.count(report.status());
                }
                Ok(Done::Alone) if args.others.is_empty() => alone += 1,
                Ok(Done::Alone) => {
                    message(format_args!("only in one folder: {}", shown(&task.source.path)));
                    alone += 1;
                }
                Ok(Done::NoShader) => tally.skipped += 1,
                Err(failure) => tally.fail(&failure),
            }
            Ok(())
        },
    )?;
    let alone_text = (alone > 0).then(|| format!(", {alone} without a partner"));
    message(format_args!(
        "{}{}",
        tally.summary("same", "different"),
        alone_text.unwrap_or_default()
    ));
    Ok(match tally.status() {
        Status::Fine if tally.fine == 0 => Status::Inconclusive,
        Status::Inconclusive | Status::BadInput if args.bisect => Status::Skip,
        status => status,
    })
}

fn paired(pairs: &Pairs, place: impl Fn(&Path) -> PathBuf) -> impl Iterator<Item = Task> {
    pairs.all.iter().map(move |pair| Task {
        source: File { path: pair.source.clone(), fault: None },
        entry: pair.entry.clone(),
        other: Other::File(place(&pair.spirv)),
    })
}

/// Without any pair, each shader is compared with our own translation.
fn in_one_folder(job: &Job) -> Vec<Task> {
    let args = job.args;
    let files: Vec<_> = folder::walk(&args.file).collect();
    let pairs = Pairs::new(files.iter().map(|file| &*file.path));
    let is_dump = |file: &File| pairs.of(&file.path).is_some_and(|pair| pair.spirv == file.path);
    let task = |file: &File, other| Task { source: file.clone(), entry: None, other };
    if args.with.is_some() || args.steps || pairs.all.is_empty() {
        let sources = files.iter().filter(|file| args.with.is_none() || !is_dump(file));
        return sources.map(|file| task(file, Other::Made)).collect();
    }
    let alone = files.iter().filter(|file| pairs.of(&file.path).is_none());
    paired(&pairs, Path::to_path_buf).chain(alone.map(|file| task(file, Other::Missing))).collect()
}

/// Files pair by their relative paths. Those left over pair as if they were in one folder, so that
/// the first may hold sources and the second their dumps.
fn in_two_folders(first: &Path, second: &Path) -> Vec<Task> {
    let moved =
        |path: &Path, from: &Path, to: &Path| to.join(path.strip_prefix(from).unwrap_or(path));
    let mut theirs: BTreeSet<_> =
        folder::walk(second).map(|file| moved(&file.path, second, first)).collect();
    let (both, own): (Vec<_>, Vec<_>) =
        folder::walk(first).partition(|file| theirs.remove(&file.path));
    let mut pairs =
        Pairs::new(own.iter().map(|file| &*file.path).chain(theirs.iter().map(|path| &**path)));
    pairs.all.retain(|pair| theirs.contains(&pair.spirv) && !theirs.contains(&pair.source));
    let used: BTreeSet<_> = pairs.all.iter().flat_map(|pair| [&pair.source, &pair.spirv]).collect();
    let alone = own.iter().filter(|file| !used.contains(&file.path)).cloned().chain(
        (theirs.iter().filter(|path| !used.contains(path)))
            .map(|path| File { path: moved(path, first, second), fault: None }),
    );
    let same_path = both.into_iter().map(|source| Task {
        other: Other::File(moved(&source.path, first, second)),
        source,
        entry: None,
    });
    (same_path.chain(paired(&pairs, |path| moved(path, first, second))))
        .chain(alone.map(|source| Task { source, entry: None, other: Other::Missing }))
        .collect()
}

enum Done {
    Compared(Box<Report>),
    Alone,
    NoShader,
}

fn work(job: &Job, task: &Task) -> Outcome<Done> {
    let (args, path) = (job.args, &task.source.path);
    let Some(bytes) = task.source.read(&job.options).in_file(path)? else {
        return Ok(Done::NoShader);
    };
    match &task.other {
        Other::Missing => return Ok(Done::Alone),
        Other::File(other) if read(other)? == bytes => {
            return Ok(Done::Compared(Box::new(Report::identical(shown(path), shown(other)))));
        }
        _ => {}
    }
    let device = job.open_device()?;
    let worker = Worker { job, device: device.as_ref() };
    let source = worker.source(path, task.entry.as_deref())?;
    let mut report = match (&task.other, &args.with) {
        (Other::File(other), _) => worker.with_file(&source, other)?,
        (_, Some(command)) => worker.with_translator(&source, command)?,
        _ => worker.with_own_steps(&source)?,
    };
    if let Some(folder) = args.report.as_ref().filter(|_| report.verdict() == Verdict::Differs) {
        let mut own = folder.join(path.strip_prefix(&args.file).unwrap_or(path));
        own.extend(&task.entry.as_deref().and_then(|entry| Path::new(entry).file_name()));
        keep::save(args, &source, &report, Some(&own))?;
    }
    // A batch of reports waits to be printed.
    (report.comparison.inputs, report.other_bytes) = (None, Vec::new());
    Ok(Done::Compared(Box::new(report)))
}
