//! The program in a real pseudo-terminal.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};
use shaderscope::tui;
use vt100::{MouseProtocolMode, Screen};

use crate::support;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Pty {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    parser: vt100::Parser,
    bytes: Vec<u8>,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

impl Pty {
    fn open(no_colour: &str) -> Self {
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_shaderscope"));
        command.arg(support::path("samples/dxbc/collatz.dxbc"));
        command.env("NO_COLOR", no_colour);
        let mut pty = Self::start(command);
        pty.wait_for("= Phi");
        pty
    }

    fn start(command: CommandBuilder) -> Self {
        let pair = portable_pty::native_pty_system().openpty(size(160, 40)).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut reader, (sender, output)) =
            (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                let _ = sender.send(chunk[..count].to_vec());
            }
        });
        let (keys, parser) = (pair.master.take_writer().unwrap(), vt100::Parser::new(40, 160, 0));
        Self { master: pair.master, child, keys, output, parser, bytes: Vec::new() }
    }

    #[track_caller]
    fn wait(&mut self, holds: impl Fn(&Screen) -> bool) {
        while !holds(self.parser.screen()) {
            let Ok(chunk) = self.output.recv_timeout(PATIENCE) else {
                panic!("waited in vain at\n{}", self.parser.screen().contents());
            };
            self.parser.process(&chunk);
            self.bytes.extend(chunk);
        }
    }

    #[track_caller]
    fn wait_for(&mut self, text: &str) {
        self.wait(|screen| screen.contents().contains(text));
    }

    #[track_caller]
    fn wait_until_restored(&mut self) {
        self.wait(|screen| !screen.alternate_screen() && !screen.hide_cursor());
        assert_eq!(self.parser.screen().mouse_protocol_mode(), MouseProtocolMode::None);
    }

    fn send(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[cfg(unix)]
    fn signal(&mut self, name: &str) {
        let id = self.child.process_id().unwrap().to_string();
        let kill =
            std::process::Command::new("sh").args(["-c", "kill -s $0 $1", name, &id]).status();
        assert!(kill.unwrap().success());
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = self.child.kill();
        }
    }
}

#[test]
fn it_follows_keys_clicks_and_resizes_and_leaves_the_terminal_as_it_was() {
    let mut pty = Pty::open("");
    assert!(String::from_utf8_lossy(&pty.bytes).contains("38;5;"));
    pty.send("[").wait_for("[resources]");
    pty.send("\x1b[<0;12;2M\x1b[<0;12;2m").wait_for("[lift]");
    pty.send("y").wait_for("copied");
    assert!(String::from_utf8_lossy(&pty.bytes).contains("\x1b]52;c;"));
    pty.parser.screen_mut().set_size(24, 80);
    pty.master.resize(size(80, 24)).unwrap();
    pty.wait_for("2 CFG  4 Descriptors");
    pty.send("q").wait_until_restored();
    assert!(pty.child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn the_last_key_of_a_long_burst_is_not_left_waiting() {
    let mut pty = Pty::open("");
    pty.signal("STOP");
    // Releases of a mouse button, which mean nothing.
    pty.send(&"\x1b[<0;1;1m".repeat(300)).send("[");
    pty.signal("CONT");
    pty.wait_for("[resources]");
}

#[test]
fn no_color_sends_no_colours() {
    assert!(!String::from_utf8_lossy(&Pty::open("1").bytes).contains("8;5;"));
}

#[cfg(unix)]
#[test]
fn the_terminal_is_restored_for_a_suspend_and_after_a_signal() {
    let mut pty = Pty::open("");
    let raw = pty.master.get_termios();
    pty.send("\x1a").wait_until_restored();
    // It may not have stopped yet, and then the first signal is lost.
    while !pty.parser.screen().alternate_screen() {
        pty.signal("CONT");
        pty.parser.process(&pty.output.recv_timeout(PATIENCE / 200).unwrap_or_default());
    }
    pty.send("[").wait_for("[resources]");
    pty.signal("TERM");
    pty.wait_until_restored();
    assert!(!pty.child.wait().unwrap().success());
    assert_ne!(pty.master.get_termios(), raw);
}

#[cfg(unix)]
#[test]
#[ignore = "needs spirv-as and spirv-dis"]
fn the_editor_gets_the_terminal_and_its_save_is_compared() {
    let (_folder, paths) = super::rival::pair(&super::rival::wrong());
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_shaderscope"));
    command.args(&paths);
    command.env("VISUAL", r#"sh -c 'echo Which; read op; sed -i.old s/OpISub/$op/ "$0"'"#);
    let mut pty = Pty::start(command);
    pty.wait_for("differs: ");
    pty.send("V").wait_for("Which");
    assert!(!pty.parser.screen().alternate_screen());
    pty.send("OpIMul\n").wait_for("same: ");
    assert!(pty.send("q").child.wait().unwrap().success());
}

#[test]
fn the_arguments_choose_the_screen() {
    let [dxbc, spirv] = ["samples/dxbc/collatz.dxbc", "samples/spirv/collatz.spv"];
    let screens: [(&[&str], _); 4] = [
        (&["samples/dump"], "Shaders"),
        (&[dxbc, dxbc], "no differences"),
        (&[spirv, spirv], "same: "),
        (&["diff", "-y", spirv, spirv], "no differences"),
    ];
    for (args, text) in screens {
        let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_shaderscope"));
        command.args(args);
        command.cwd(support::path(""));
        Pty::start(command).wait_for(text);
    }
}

struct Faulty;

impl tui::Screen for Faulty {
    fn command(&mut self, _command: tui::Command) -> Option<tui::Effect> {
        panic!("a fault in a screen")
    }
    fn draw(&mut self, canvas: &mut tui::Canvas) {
        canvas.text(0, 0, "ready", Default::default());
    }
}

/// The test runs itself again inside the terminal, where it shows a screen that panics.
#[test]
fn the_terminal_is_restored_before_a_panic_is_reported() {
    if std::env::var_os("INSPECTOR_FAULTY").is_some() {
        return tui::run(|_| Faulty).unwrap();
    }
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["before_a_panic_is_reported", "--nocapture"]);
    command.env("INSPECTOR_FAULTY", "1");
    command.env("RUST_BACKTRACE", "0");
    let mut pty = Pty::start(command);
    pty.wait_for("ready");
    pty.send("j").wait_for("a fault in a screen");
    pty.wait_until_restored();
}

#[test]
fn without_a_terminal_it_says_which_command_to_use() {
    let output = support::shaderscope(["samples/dxbc/collatz.dxbc"]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
    assert!(String::from_utf8_lossy(&output.stderr).contains("shaderscope dump FILE"));
}
