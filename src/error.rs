//! What goes wrong with a file, and where.

use std::fmt;

use crate::ir::Origin;
use crate::text::plain;

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where in its file a fault is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    Unknown,
    /// Bytes from the start of the file.
    Byte(usize),
    /// Bits from the start of the file.
    Bit(u64),
    /// Both count from 1.
    Line { line: usize, column: usize },
}

impl Place {
    /// The line and column of a byte of UTF-8 text.
    pub fn in_text(text: &[u8], offset: usize) -> Self {
        let before = String::from_utf8_lossy(&text[..offset.min(text.len())]);
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        Self::Line { line: before.matches('\n').count() + 1, column: last_line.chars().count() + 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    place: Place,
    origin: Origin,
}

/// A fault in an input, or a warning about one. The caller adds the file's name.
///
/// It is boxed so that results stay small on the paths that succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

impl Error {
    #[cold]
    pub fn new(message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details { message, place: Place::Unknown, origin: Origin::NONE }))
    }

    /// Adds the place, unless a more exact one is known already.
    #[must_use]
    pub fn at(mut self, place: Place) -> Self {
        if self.0.place == Place::Unknown {
            self.0.place = place;
        }
        self
    }

    #[must_use]
    pub fn at_byte(self, offset: usize) -> Self {
        self.at(Place::Byte(offset))
    }

    /// Adds the source instruction, unless it is known already. The pipeline derives the place
    /// from it.
    #[must_use]
    pub fn in_row(mut self, origin: Origin) -> Self {
        if self.0.origin == Origin::NONE {
            self.0.origin = origin;
        }
        self
    }

    /// The cause alone. It may quote the file, so show it through [`plain`].
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Place {
        self.0.place
    }

    pub fn origin(&self) -> Origin {
        self.0.origin
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.place {
            Place::Unknown => Ok(()),
            Place::Byte(offset) => write!(f, "offset {offset:#x}: "),
            Place::Bit(bit) => write!(f, "offset {:#x} (bit {bit}): ", bit / 8),
            Place::Line { line, column } => write!(f, "line {line}, column {column}: "),
        }?;
        f.write_str(&plain(&self.0.message))
    }
}

impl std::error::Error for Error {}

/// An [`Error`] with a formatted message.
macro_rules! error {
    ($($format:tt)*) => { $crate::error::Error::new(format_args!($($format)*)) };
}

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($format:tt)*) => { return Err($crate::error::error!($($format)*).into()) };
}

/// Returns an [`Error`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($format)*);
        }
    };
}

pub(crate) use {bail, ensure, error};
