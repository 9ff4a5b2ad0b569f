//! The inspector and the folder index, driven through a pseudo-terminal of 200 by 60. Linux only.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::Setup;
use crate::measure::{files, heading, quantile, seconds, status, time};

/// No output for this long means that a frame is over.
const QUIET: Duration = Duration::from_millis(30);

/// Enough for a 99th percentile that is not just the worst.
const PRESSES: usize = 420;

struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    started: Instant,
    _master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    fn open(setup: &Setup, args: &[&OsStr]) -> Self {
        let size = PtySize { rows: 60, cols: 200, ..PtySize::default() };
        let pair = native_pty_system().openpty(size).expect("a pseudo-terminal");
        let mut reader = pair.master.try_clone_reader().expect("its output");
        let (sender, output) = channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = reader.read(&mut buffer)
                && sender.send((Instant::now(), buffer[..length].to_vec())).is_ok()
            {}
        });
        let mut command = CommandBuilder::new(setup.program().get_program());
        command.args(args);
        let started = Instant::now();
        let child = pair.slave.spawn_command(command).expect("the program starts");
        let keys = pair.master.take_writer().expect("its input");
        Self { child, keys, output, started, _master: pair.master }
    }

    /// The seconds from the start until this text is on the screen.
    fn shows(&self, text: &str) -> f64 {
        let mut seen = Vec::new();
        loop {
            let (when, bytes) = self.output.recv_timeout(Duration::from_secs(600)).expect(text);
            seen.drain(..seen.len().saturating_sub(text.len()));
            seen.extend(bytes);
            if seen.windows(text.len()).any(|window| window == text.as_bytes()) {
                return (when - self.started).as_secs_f64();
            }
        }
    }

    fn proc_file(&self, name: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{name}", self.child.process_id().unwrap_or(0)))
            .unwrap_or_default()
    }

    /// The clock ticks that all of its threads have used.
    fn ticks(&self) -> u64 {
        self.proc_file("stat")
            .split(' ')
            .skip(13)
            .take(2)
            .filter_map(|field| field.parse::<u64>().ok())
            .sum()
    }

    fn peak_megabytes(&self) -> u64 {
        let status = self.proc_file("status");
        let kilobytes = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok());
        kilobytes.unwrap_or(0u64) / 1024
    }

    /// Waits until it neither draws nor computes.
    fn settle(&self) {
        loop {
            let before = self.ticks();
            if self.output.recv_timeout(QUIET).is_err() && self.ticks() == before {
                return;
            }
        }
    }

    /// The seconds from a key to the frame that answers it, if the key changes anything.
    fn press(&mut self, key: &str) -> Option<f64> {
        let pressed = Instant::now();
        self.keys.write_all(key.as_bytes()).expect("the program reads keys");
        let answered = self.output.recv_timeout(10 * QUIET).ok();
        self.settle();
        answered.map(|(when, _)| when.saturating_duration_since(pressed).as_secs_f64())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

pub fn inspector(setup: &Setup) {
    heading("The inspector", &["Work", "Measured", "Goal"]);
    let first_frame = |path: &Path| Terminal::open(setup, &[path.as_os_str()]).shows("Source");
    let paths = files(&setup.corpus, &["dxbc", "dxil", "spv"]);
    let mut starts: Vec<f64> = paths
        .iter()
        .step_by(setup.every)
        .map(|path| first_frame(path).min(first_frame(path)))
        .collect();
    let (median, worst) = (time(quantile(&mut starts, 0.5)), time(quantile(&mut starts, 1.0)));
    println!(
        "| Start to first frame, {} corpus shaders | median {median}, worst {worst} | 20 ms |",
        starts.len()
    );

    let mut terminal = Terminal::open(setup, &[Setup::scale("100k", "dxbc").as_os_str()]);
    println!(
        "| Start to first frame, 100,000 instructions | {} | 300 ms |",
        time(terminal.shows("Source"))
    );
    terminal.settle();
    let actions: [(&str, &[&str]); 4] = [
        ("moving", &["j", "j", "\x1b[6~", "k", "j", "j", "\t"]),
        ("stepping", &["[", "[", "[", "[", "[", "[", "[", "]", "]", "]", "]", "]", "]", "]"]),
        ("searching", &["1", "/", "x", "o", "r", "\r", "n", "n", "n", "N"]),
        ("zooming", &["2", "z", "+", "+", "-", "-", "z"]),
    ];
    for (action, keys) in actions {
        let mut times: Vec<f64> = keys
            .repeat(PRESSES / keys.len())
            .into_iter()
            .filter_map(|key| terminal.press(key))
            .collect();
        let (median, most) = (time(quantile(&mut times, 0.5)), time(quantile(&mut times, 0.99)));
        println!("| Key to frame there, {action} | median {median}, 99% within {most} | 4 ms |");
    }
    let busy = terminal.ticks();
    std::thread::sleep(Duration::from_secs(2));
    println!("| Peak memory after all that | {} MB | 300 MB |", terminal.peak_megabytes());
    println!("| CPU in two idle seconds | {} clock ticks | 0 |", terminal.ticks() - busy);
}

/// Copies of the corpus, as hard links to the first.
fn lay_out(setup: &Setup, folder: &Path, copies: usize) -> usize {
    let paths = files(&setup.corpus, &["dxbc", "dxil", "spv", "dksh"]);
    for copy in 0..copies {
        std::fs::create_dir_all(folder.join(copy.to_string()))
            .expect("the scratch folder is writable");
        for (index, path) in paths.iter().enumerate() {
            let name = Path::new(&format!("shader{index:04}"))
                .with_extension(path.extension().unwrap_or_default());
            let (first, own) =
                (folder.join("0").join(&name), folder.join(copy.to_string()).join(&name));
            if copy == 0 {
                std::fs::copy(path, own).map(drop)
            } else {
                std::fs::hard_link(first, own)
            }
            .expect("a copy");
        }
    }
    paths.len() * copies
}

pub fn folder(setup: &Setup, scratch: &Path) {
    heading(
        "A folder",
        &[
            "Files",
            "List on screen",
            "Peak memory, all indexed",
            "`scan`",
            "Beside `sha256sum` (goal: 10 times at most)",
        ],
    );
    for copies in [4, 42] {
        let folder = scratch.join(format!("copies-{copies}"));
        let count = lay_out(setup, &folder, copies);
        let mut hash = Command::new("find");
        hash.arg(&folder).args(["-type", "f", "-exec", "sha256sum", "{}", "+"]);
        let hashed = seconds(|| status(&mut hash));
        let scanned = seconds(|| status(setup.program().arg("scan").arg(&folder)));
        let terminal = Terminal::open(setup, &[folder.as_os_str()]);
        let listed = time(terminal.shows("shader0000"));
        terminal.settle();
        let (memory, ratio) = (terminal.peak_megabytes(), scanned / hashed);
        println!("| {count} | {listed} | {memory} MB | {} | {ratio:.1} times |", time(scanned));
    }
}
