//! Runs an [`App`] on the real terminal, and leaves that as it was found whatever happens.

use std::io::{self, BufWriter, Stdout};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{panic, thread};

use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self, Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use crossterm::terminal::{self, Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::layout::{Position, Size};

use super::app::{App, Request, Screen};
use super::command::{Command, Way, key_name};
use super::patience::Patience;
use super::task::{Tasks, Wake};
use crate::error::{bail, ensure, error};

/// How long to look for more input. With no time at all, crossterm does not look.
const GLANCE: Duration = Duration::from_micros(20);
/// How often progress is drawn while there is any.
const TICK: Duration = Duration::from_millis(100);

/// While the editor has the terminal, the drawing thread cannot attend to signals.
static IS_EDITING: AtomicBool = AtomicBool::new(false);

/// The terminal in the inspector's modes, until this is dropped.
struct Held(Terminal<CrosstermBackend<BufWriter<Stdout>>>);

impl Held {
    fn take() -> io::Result<Self> {
        let out = BufWriter::with_capacity(1 << 16, io::stdout());
        let held = Self(Terminal::new(CrosstermBackend::new(out))?);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All))?;
        execute!(io::stdout(), event::EnableMouseCapture)?;
        Ok(held)
    }

    /// Hands the terminal back for the time of `work`.
    fn lend(self, work: impl FnOnce() -> io::Result<()>) -> io::Result<Self> {
        drop(self);
        work()?;
        Self::take()
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // A terminal that has hung up takes no more commands, and ratatui would say so by a panic.
        if self.0.show_cursor().is_err() {
            std::process::exit(1);
        }
        // After a panic the hook has done it, and its message must stay on the screen.
        if !thread::panicking() {
            restore();
        }
    }
}

fn restore() {
    // Each is tried even if the other fails, and there is nowhere to report that.
    let _ = execute!(io::stdout(), event::DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
    let _ = terminal::disable_raw_mode();
}

/// Shows a screen until the user quits.
pub fn run<S: Screen + 'static>(first: impl FnOnce(&Tasks) -> S) -> io::Result<()> {
    let (width, height) = terminal::size()?;
    let mut app = App::new(Size::new(width, height), first);
    app.colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    restore_on_panic();
    #[cfg(unix)]
    signals::forward(app.tasks.waker.clone())?;
    let mut held = Held::take()?;
    let read_on = read_input(app.tasks.waker.clone());
    let mut waiting = Patience::new(Instant::now());
    loop {
        let patience = waiting.left(app.update(), Instant::now());
        if patience.is_none() {
            held.0.draw(|frame| app.draw(frame.buffer_mut()))?;
        }
        let wake = match patience {
            Some(time) => app.wakes.recv_timeout(time).ok(),
            None if app.is_behind() => app.wakes.try_recv().ok(),
            None if app.tasks.status().is_some() => app.wakes.recv_timeout(TICK).ok(),
            None => app.wakes.recv().ok(),
        };
        match wake {
            None | Some(Wake::Work) => {}
            #[cfg(unix)]
            Some(Wake::Signal(signal)) => held = held.lend(|| signals::obey(signal))?,
            Some(Wake::Input(events)) => {
                app.tasks.expect_slow_work(waiting.is_paused(Instant::now()));
                for event in events? {
                    match handle(&mut app, &event) {
                        Some(Request::Quit) => return Ok(()),
                        Some(Request::Copy(text)) => {
                            execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
                        }
                        #[cfg(unix)]
                        Some(Request::Suspend) => held = held.lend(signals::suspend)?,
                        Some(Request::Edit(path)) => {
                            held = held.lend(|| {
                                edit(&path)
                                    .unwrap_or_else(|fault| app.tasks.fail(fault.to_string()));
                                Ok(())
                            })?;
                        }
                        _ => {}
                    }
                }
                waiting.renew(Instant::now());
                // The reader ends only after an error, which has been returned above.
                let _ = read_on.send(());
            }
        }
    }
}

/// Runs the user's editor on a file, without a shell, and waits for it.
fn edit(path: &Path) -> crate::Result<()> {
    let set = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let Some(editor) = set("VISUAL").or_else(|| set("EDITOR")) else {
        bail!("set VISUAL or EDITOR, or open {} yourself", path.display());
    };
    let words = match Path::new(&editor).is_file() {
        true => vec![editor.clone()],
        false => shlex::split(&editor).unwrap_or_default(),
    };
    let Some((program, args)) = words.split_first() else { bail!("{editor:?} is not a command") };
    IS_EDITING.store(true, Ordering::Relaxed);
    let status = std::process::Command::new(program).args(args).arg(path).status();
    IS_EDITING.store(false, Ordering::Relaxed);
    let status = status.map_err(|fault| error!("cannot run {program}: {fault}"))?;
    ensure!(status.success(), "{program} ended with {status}");
    Ok(())
}

/// A panic in background work becomes a message on the screen instead; see `task::guarded`.
fn restore_on_panic() {
    let (drawing, report) = (thread::current().id(), panic::take_hook());
    panic::set_hook(Box::new(move |info| {
        if thread::current().id() == drawing {
            restore();
            report(info);
        }
    }));
}

/// Sends the events that are waiting, and reads on when told to. In between, another program can
/// have the terminal without losing keys to this thread.
fn read_input(waker: Sender<Wake>) -> Sender<()> {
    let (read_on, told) = mpsc::channel();
    let batch = || {
        let mut events = Vec::new();
        while events.is_empty() || event::poll(GLANCE)? {
            match event::read()? {
                Event::Mouse(mouse) if mouse_command(mouse).is_none() => {}
                event => events.push(event),
            }
        }
        Ok(events)
    };
    thread::spawn(move || while waker.send(Wake::Input(batch())).is_ok() && told.recv().is_ok() {});
    read_on
}

fn handle(app: &mut App, event: &Event) -> Option<Request> {
    match *event {
        Event::Key(key) if !key.is_release() => app.press(&key_name(key)?),
        Event::Mouse(mouse) => app.command(mouse_command(mouse)?),
        Event::Resize(width, height) => {
            app.resize(Size::new(width, height));
            None
        }
        _ => None,
    }
}

fn mouse_command(mouse: MouseEvent) -> Option<Command> {
    let at = Position::new(mouse.column, mouse.row);
    let shifted = mouse.modifiers.contains(KeyModifiers::SHIFT);
    let wheel = if shifted { Command::WheelSideways } else { Command::Wheel };
    Some(match mouse.kind {
        MouseEventKind::Down(MouseButton::Left) => Command::Click(at),
        MouseEventKind::ScrollUp => wheel(at, Way::Back),
        MouseEventKind::ScrollDown => wheel(at, Way::Forth),
        MouseEventKind::ScrollLeft => Command::WheelSideways(at, Way::Back),
        MouseEventKind::ScrollRight => Command::WheelSideways(at, Way::Forth),
        _ => return None,
    })
}

#[cfg(unix)]
mod signals {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    use signal_hook::iterator::Signals;
    /// Does what the signal would have done without a handler.
    pub use signal_hook::low_level::emulate_default_handler as obey;

    use super::{IS_EDITING, Ordering, Sender, Wake, io, thread};

    pub fn forward(waker: Sender<Wake>) -> io::Result<()> {
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP])?;
        let forward = move |signal| match signal {
            _ if !IS_EDITING.load(Ordering::Relaxed) => waker.send(Wake::Signal(signal)).ok(),
            // These keys were meant for the editor.
            SIGINT | SIGQUIT => Some(()),
            _ => obey(signal).ok(),
        };
        thread::spawn(move || signals.forever().try_for_each(forward));
        Ok(())
    }

    pub fn suspend() -> io::Result<()> {
        obey(SIGTSTP)
    }
}
