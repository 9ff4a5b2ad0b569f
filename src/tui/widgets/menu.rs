//! A list to choose from, in a box over the screen.

use ratatui::layout::Rect;

use super::{Canvas, Light, Mark, Row, Scroll, width};
use crate::tui::command::{Command, Motion};

pub struct Choice<T> {
    pub mark: Option<Mark>,
    /// A word or two before the text, which line up.
    pub label: String,
    pub text: String,
    pub value: T,
}

impl<T> Choice<T> {
    pub fn new(label: impl Into<String>, text: impl Into<String>, value: T) -> Self {
        Self { mark: None, label: label.into(), text: text.into(), value }
    }
}

pub struct Menu<T> {
    title: String,
    choices: Vec<Choice<T>>,
    pub scroll: Scroll,
    label_width: usize,
    text_width: usize,
    /// Where the choices were last drawn.
    area: Rect,
}

impl<T> Menu<T> {
    pub fn new(title: impl Into<String>, choices: Vec<Choice<T>>) -> Self {
        let widest = |part: fn(&Choice<T>) -> &str| {
            choices.iter().map(|choice| width(part(choice))).max().unwrap_or(0) as usize
        };
        let (label_width, text_width) = (widest(|it| &it.label), widest(|it| &it.text));
        let (scroll, area) = Default::default();
        Self { title: title.into(), choices, scroll, label_width, text_width, area }
    }

    pub fn current(&self) -> Option<&T> {
        self.choices.get(self.scroll.cursor).map(|choice| &choice.value)
    }

    /// Whether the command is for the menu to [`handle`](Self::handle), rather than to close it.
    pub fn takes(&self, command: Command) -> bool {
        match command {
            Command::Click(at) => self.area.contains(at),
            Command::Move(_) | Command::Sideways(_) | Command::Wheel(..) | Command::Follow => true,
            _ => false,
        }
    }

    /// Returns what was chosen, if anything was.
    pub fn handle(&mut self, command: Command) -> Option<&T> {
        let Self { scroll, choices, area, .. } = self;
        let (count, page) = (choices.len(), area.height.into());
        match command {
            Command::Move(motion) => scroll.cursor = motion.apply(scroll.cursor, count, page),
            Command::Wheel(_, way) => {
                scroll.cursor = Motion::Line(way).apply(scroll.cursor, count, page);
            }
            Command::Sideways(way) => {
                scroll.left = Motion::Page(way).apply(scroll.left, self.text_width, 17);
            }
            Command::Click(at) if area.contains(at) => {
                scroll.cursor = scroll.top + usize::from(at.y - area.y);
                return self.handle(Command::Follow);
            }
            Command::Follow => return self.current(),
            _ => {}
        }
        None
    }

    pub fn draw(&mut self, canvas: &mut Canvas) {
        let label_width = self.label_width + if self.label_width > 0 { 2 } else { 0 };
        let wanted = (label_width + self.text_width).max(width(&self.title) as usize) + 3;
        let count = self.choices.len();
        self.area = canvas.popup(&self.title, wanted, count);
        let canvas = &mut canvas.within(self.area);
        let cursor = self.scroll.cursor;
        self.scroll.reveal(cursor..cursor + 1, self.area.height.into(), count);
        for (y, index) in self.scroll.visible(canvas.height(), count) {
            let choice = &self.choices[index];
            let row = Row {
                light: if index == cursor { Light::Selected } else { Light::Normal },
                mark: choice.mark,
                label: format!("{:label_width$}", choice.label),
                text: choice.text.clone(),
                indent: -(self.scroll.left as i64),
                ..Row::default()
            };
            row.draw(canvas, 0..canvas.width(), y);
        }
    }
}
