//! The inspector, driven as a user would: keys in, a screen out.

mod browser;
mod debugger;
mod differ;
mod graph;
mod linking;
mod made_up;
mod random;
mod reloading;
mod rival;
mod screens;
mod steps;
mod terminal;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect, Size};
use shaderscope::Options;
use shaderscope::tui::{App, Command, Document, Inspector, Request};

use crate::support;

const WIDE: Size = Size::new(200, 60);
const NARROW: Size = Size::new(80, 24);

struct Session {
    app: App,
    screen: Buffer,
    /// What the last key asked of the terminal.
    request: Option<Request>,
}

/// The rounds of a random test. Set `INSPECTOR_ROUNDS` for a longer search.
fn rounds(usual: usize) -> usize {
    std::env::var("INSPECTOR_ROUNDS").map_or(usual, |count| count.parse().unwrap())
}

fn sample(name: &str) -> Document {
    Document::open(&support::path("samples").join(name), Options::default()).unwrap()
}

fn lines(screen: &Buffer, area: Rect) -> Vec<String> {
    area.rows().map(|row| row.positions().map(|at| screen[at].symbol()).collect()).collect()
}

impl Session {
    fn of(mut app: App) -> Self {
        Self { screen: app.settle(), app, request: None }
    }

    fn new(document: Document, size: Size) -> Self {
        Self::of(App::new(size, |tasks| Inspector::new(document, tasks)))
    }

    fn open(name: &str) -> Self {
        Self::new(sample(name), WIDE)
    }

    /// Presses keys, whose names are separated by spaces.
    fn keys(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            self.request = self.app.press(key);
            self.screen = self.app.settle();
        }
        self
    }

    /// Opens a prompt with `key`, and answers it.
    fn answer(&mut self, key: &str, text: &str) -> &mut Self {
        self.keys(key);
        text.chars().for_each(|c| _ = self.app.press(&c.to_string()));
        self.keys("Enter")
    }

    fn command(&mut self, command: Command) -> &mut Self {
        self.app.command(command);
        self.screen = self.app.settle();
        self
    }

    #[track_caller]
    fn click(&mut self, text: &str) -> &mut Self {
        self.command(Command::Click(self.find(text)))
    }

    /// Goes to a step by clicking its name.
    fn step(&mut self, name: &str) -> &mut Self {
        let x = self.lines()[1].split(name).next().unwrap().chars().count();
        self.command(Command::Click(Position::new(x as u16, 1)))
    }

    /// For what follows a change on disk. Only a test that is failing waits to the end.
    #[track_caller]
    fn comes_to_show(&mut self, text: &str) -> &mut Self {
        for _ in 0..3000 {
            self.screen = self.app.settle();
            if self.text().contains(text) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        self.shows(text)
    }

    fn lines(&self) -> Vec<String> {
        lines(&self.screen, self.screen.area)
    }

    fn text(&self) -> String {
        self.lines().iter().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    #[track_caller]
    fn find(&self, text: &str) -> Position {
        let column = |line: &str| Some(line[..line.find(text)?].chars().count() as u16);
        let found =
            (0..).zip(self.lines()).find_map(|(y, it)| Some(Position::new(column(&it)?, y)));
        found.unwrap_or_else(|| panic!("no {text:?} in\n{}", self.text()))
    }

    #[track_caller]
    fn shows(&mut self, text: &str) -> &mut Self {
        self.find(text);
        self
    }

    #[track_caller]
    fn lacks(&mut self, text: &str) -> &mut Self {
        assert!(!self.text().contains(text), "{text:?} in\n{}", self.text());
        self
    }

    /// The lines inside the pane with this number.
    #[track_caller]
    fn pane(&self, number: u8) -> Vec<String> {
        let Position { x, y } = self.find(&format!("╭ {number} "));
        let right = (x..).find(|&x| self.screen[(x, y)].symbol() == "╮").unwrap();
        let bottom = (y..).find(|&y| self.screen[(x, y)].symbol() == "╰").unwrap();
        lines(&self.screen, Rect::new(x + 1, y + 1, right - x - 1, bottom - y - 1))
    }

    /// The lines of a pane that are lit for the selection.
    #[track_caller]
    fn lit(&self, number: u8) -> String {
        self.pane(number)
            .into_iter()
            .filter(|line| line.contains('▌'))
            .map(|it| it + "\n")
            .collect()
    }

    #[track_caller]
    fn lights(&mut self, number: u8, text: &str) -> &mut Self {
        assert!(self.lit(number).contains(text), "{text:?} is not lit in\n{}", self.text());
        self
    }
}
