//! The inspector: the source, the IR of each step, the descriptors and the output, linked.
//!
//! An [`App`] holds a stack of [`Screen`]s and needs no terminal; [`run`] connects it to one.
//! Nothing here knows a source format.

mod app;
mod browser;
mod command;
mod differ;
mod gallery;
mod graph;
mod highlight;
mod inspector;
mod model;
mod patience;
mod task;
mod terminal;
mod theme;
mod watch;
mod widgets;

pub use app::{Answer, App, Effect, Question, Request, Screen};
pub use browser::Browser;
pub use command::{Binding, Command, KEY_MAP, Motion, Way};
pub use differ::Differ;
pub use gallery::Gallery;
pub use inspector::Inspector;
pub use model::{Document, Launch, Pane};
pub use task::{Progress, Task, Tasks};
pub use terminal::run;
pub use widgets::Canvas;
