//! The pieces that screens are drawn with.

mod canvas;
pub(super) mod help;
mod menu;
mod row;
mod scroll;

pub use canvas::{Canvas, width, wrap};
pub use menu::{Choice, Menu};
pub use row::{Light, Mark, Row, matches};
pub use scroll::Scroll;
