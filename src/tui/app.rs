//! A stack of screens with the parts that all share: keys, the prompt, help and progress. It needs
//! no terminal: keys or commands go in, and a buffer of cells comes out.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use ratatui::buffer::Buffer;
use ratatui::layout::{Rect, Size};
use ratatui::style::Color;

use super::command::{Command, Motion};
use super::highlight::Highlighter;
use super::task::{Tasks, Wake};
use super::theme;
use super::widgets::{Canvas, help};

/// Work that ends sooner than this is never announced, so that nothing flickers.
const QUIET_WORK: Duration = Duration::from_millis(80);

/// A line of text that a screen asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Question {
    Search,
    Filter,
    GoTo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer<'a> {
    Typing(&'a str),
    Given(&'a str),
    Withdrawn,
}

impl<'a> Answer<'a> {
    /// Empty once the question is withdrawn.
    pub fn text(self) -> &'a str {
        match self {
            Self::Typing(text) | Self::Given(text) => text,
            Self::Withdrawn => "",
        }
    }
}

/// What a screen wants of the application.
pub enum Effect {
    Open(Box<dyn Screen>),
    /// Goes back to the screen that opened this one, if one did.
    Close,
    Ask(Question),
    /// Shows a message until the next key.
    Say(String),
    Copy(String),
    /// Hands a file to the user's editor. Only a command can ask for it.
    Edit(PathBuf),
}

/// What the application wants of the terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Quit,
    Suspend,
    Copy(String),
    Edit(PathBuf),
}

pub trait Screen {
    /// Takes in what background work has finished, and starts what is missing. It is called before
    /// each frame and each command, also while another screen covers this one.
    fn update(&mut self, _area: Rect) -> Option<Effect> {
        None
    }

    fn command(&mut self, command: Command) -> Option<Effect>;

    /// Follows an [`Effect::Ask`].
    fn answer(&mut self, _question: Question, _answer: Answer) {}

    /// The prompt and messages are drawn over the last line.
    fn draw(&mut self, canvas: &mut Canvas);
}

pub struct App {
    screens: Vec<Box<dyn Screen>>,
    pub(super) tasks: Tasks,
    pub(super) wakes: Receiver<Wake>,
    highlighter: Highlighter,
    area: Rect,
    /// Whether colours are used. Without them, signs and attributes say the same.
    pub colour: bool,
    prompt: Option<(Question, String)>,
    message: Option<String>,
    /// How far the help is scrolled, while it is open.
    help: Option<usize>,
}

impl App {
    pub fn new<S: Screen + 'static>(size: Size, first: impl FnOnce(&Tasks) -> S) -> Self {
        let (waker, wakes) = mpsc::channel();
        let tasks = Tasks::new(waker);
        Self {
            screens: vec![Box::new(first(&tasks))],
            highlighter: Highlighter::new(tasks.clone()),
            tasks,
            wakes,
            area: size.into(),
            colour: true,
            prompt: None,
            message: None,
            help: None,
        }
    }

    pub fn resize(&mut self, size: Size) {
        self.area = size.into();
    }

    /// Handles a key, given by the name that it has in [`KEY_MAP`](super::KEY_MAP).
    pub fn press(&mut self, key: &str) -> Option<Request> {
        let command = Command::of_key(key);
        let urgent = key.len() > 1 && matches!(command, Some(Command::Quit | Command::Suspend));
        match self.prompt.take_if(|_| !urgent) {
            Some((question, text)) => self.edit(question, text, key),
            None => return self.command(command?),
        }
        None
    }

    pub fn command(&mut self, command: Command) -> Option<Request> {
        self.update();
        self.message = None;
        let last = help::hidden_lines(self.area);
        match (command, self.help) {
            (Command::Quit, _) => return Some(Request::Quit),
            (Command::Suspend, _) => return Some(Request::Suspend),
            (Command::Help, None) => self.help = Some(0),
            (Command::Move(motion), Some(top)) => {
                self.help = Some(motion.apply(top, last + 1, self.area.height.into()));
            }
            (Command::Wheel(_, way), Some(top)) => {
                self.help = Some(Motion::Page(way).apply(top, last + 1, 4));
            }
            (_, Some(_)) => self.help = None,
            (_, None) => {
                let effect = self.screens.last_mut()?.command(command)?;
                return self.apply(effect);
            }
        }
        None
    }

    fn edit(&mut self, question: Question, mut text: String, key: &str) {
        let Some(screen) = self.screens.last_mut() else { return };
        match key {
            "Enter" => return screen.answer(question, Answer::Given(&text)),
            "Esc" => return screen.answer(question, Answer::Withdrawn),
            "Backspace" if text.is_empty() => return screen.answer(question, Answer::Withdrawn),
            "Backspace" => drop(text.pop()),
            "Ctrl-u" => text.clear(),
            "Space" => text.push(' '),
            _ if key.chars().count() == 1 => text.push_str(key),
            _ => {}
        }
        screen.answer(question, Answer::Typing(&text));
        self.prompt = Some((question, text));
    }

    fn apply(&mut self, effect: Effect) -> Option<Request> {
        match effect {
            Effect::Open(screen) => self.screens.push(screen),
            Effect::Close => self.screens.truncate((self.screens.len() - 1).max(1)),
            Effect::Ask(question) => self.prompt = Some((question, String::new())),
            Effect::Say(text) => self.message = Some(text),
            Effect::Edit(path) => return Some(Request::Edit(path)),
            Effect::Copy(text) => {
                self.message = Some(match text.lines().count() {
                    1 => "copied 1 line".into(),
                    count => format!("copied {count} lines"),
                });
                return Some(Request::Copy(text));
            }
        }
        None
    }

    /// Whether work is still under way afterwards.
    pub(super) fn update(&mut self) -> bool {
        self.highlighter.update();
        let effects = self.screens.iter_mut().map(|screen| screen.update(self.area));
        if let Some(Some(effect)) = effects.collect::<Vec<_>>().pop() {
            self.apply(effect);
        }
        self.message = self.tasks.take_failure().or(self.message.take());
        self.tasks.status().is_some()
    }

    /// Whether the last frame was drawn before all of its highlighting was done.
    pub(super) fn is_behind(&self) -> bool {
        self.highlighter.is_behind()
    }

    /// Draws what is ready, and waits for nothing.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.area = buffer.area;
        self.update();
        let canvas = &mut Canvas::new(buffer, &mut self.highlighter);
        if let Some(screen) = self.screens.last_mut() {
            screen.draw(canvas);
        }
        if let Some(top) = self.help {
            help::draw(canvas, top);
        }
        let last = self.area.rows().next_back().unwrap_or_default();
        let line = &mut canvas.within(last);
        if let Some((question, text)) = &self.prompt {
            let label = match question {
                Question::Search => " search: ",
                Question::Filter => " filter: ",
                Question::GoTo => " go to (0x1c4, line 12, %7, v7, b2, t0, r1, a name): ",
            };
            line.clear();
            let spans = [(label, theme::ACCENT), (text, theme::PLAIN), (" ", theme::CURSOR)];
            let width: i64 = spans.iter().map(|span| super::widgets::width(span.0)).sum();
            line.spans((line.width() - width).min(0), 0, spans);
        } else if let Some(message) = &self.message {
            line.clear();
            line.text(1, 0, message, theme::WARNING);
        }
        let status =
            self.tasks.status().filter(|_| self.prompt.is_none() && self.message.is_none());
        if let Some((status, time)) = status.filter(|status| status.1 > QUIET_WORK) {
            let text = format!(" {status} · {:.1} s · Esc cancels ", time.as_secs_f32());
            line.right(0, &text, theme::CURSOR);
        }
        if !self.colour {
            for cell in &mut buffer.content {
                (cell.fg, cell.bg) = (Color::Reset, Color::Reset);
            }
        }
    }

    /// The next frame, as a terminal would get it now.
    pub fn frame(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(self.area);
        self.draw(&mut buffer);
        buffer
    }

    /// The frame that stays once all background work has ended.
    pub fn settle(&mut self) -> Buffer {
        loop {
            while self.update() && self.wakes.recv().is_ok() {}
            let frame = self.frame();
            if !self.is_behind() && self.tasks.status().is_none() {
                return frame;
            }
        }
    }
}
