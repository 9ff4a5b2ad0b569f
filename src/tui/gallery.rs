//! The first screen when no file is given: the built-in samples.

use std::sync::Arc;

use ratatui::layout::{Margin, Rect};

use super::app::{Effect, Screen};
use super::command::Command;
use super::inspector::Inspector;
use super::model::{Document, Launch};
use super::task::{Task, Tasks};
use super::theme;
use super::widgets::{Canvas, Choice, Menu, wrap};
use crate::error::Result;
use crate::pipeline::Options;
use crate::samples::{SAMPLES, Sample};

pub struct Gallery {
    tasks: Tasks,
    options: Options,
    launch: Arc<Launch>,
    menu: Menu<&'static Sample>,
    opening: Task<Result<(Document, Option<Document>)>>,
}

impl Gallery {
    pub fn new(options: Options, launch: Arc<Launch>, tasks: &Tasks) -> Self {
        let choices = SAMPLES.iter().map(|sample| Choice::new(sample.name, sample.about(), sample));
        let menu = Menu::new("Samples", choices.collect());
        Self { tasks: tasks.clone(), options, launch, menu, opening: Task::default() }
    }
}

impl Screen for Gallery {
    fn update(&mut self, _area: Rect) -> Option<Effect> {
        Some(match self.opening.take()? {
            Ok((document, other)) => {
                let inspector = Inspector::new(document, &self.tasks)
                    .launching(self.launch.clone())
                    .against(other);
                Effect::Open(Box::new(inspector))
            }
            Err(error) => Effect::Say(error.to_string()),
        })
    }

    fn command(&mut self, command: Command) -> Option<Effect> {
        let (&sample, options) = (self.menu.handle(command)?, self.options.clone());
        self.opening.start(&self.tasks, "decoding", move |_| {
            let other = |(name, bytes): (_, &[u8])| {
                Document::new(name, None, bytes.into(), Options::default())
            };
            let document = Document::new(sample.name, None, sample.bytes.into(), options);
            Some(document.and_then(|document| Ok((document, sample.other.map(other).transpose()?))))
        });
        None
    }

    fn draw(&mut self, canvas: &mut Canvas) {
        let about = " · watch a shader being translated to SPIR-V, one step at a time";
        canvas.spans(1, 0, [("shaderscope", theme::STRONG), (about, theme::PLAIN)]);
        canvas.text(
            1,
            1,
            "Choose a sample, or open a shader of your own with: shaderscope FILE",
            theme::QUIET,
        );
        canvas.hints(&[
            (Command::Follow, "opens"),
            (Command::Return, "comes back here"),
            (Command::Help, "keys"),
            (Command::Quit, "quits"),
        ]);
        let about = self.menu.current().map_or("", |sample| sample.about());
        let lines = wrap(about, canvas.area().width.saturating_sub(2).into()).take(2);
        for (y, line) in (canvas.height() - 3..).zip(lines) {
            canvas.text(1, y, line, theme::PLAIN);
        }
        let list = canvas.area().inner(Margin::new(0, if canvas.height() < 12 { 0 } else { 3 }));
        self.menu.draw(&mut canvas.within(list));
    }
}
