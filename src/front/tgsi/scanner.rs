//! Takes the tokens off one line of TGSI.

use crate::error::{Error, Place, Result, error};
use crate::ir::Origin;

/// Blanks, a carriage return, and the padding of a C string.
#[inline]
pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | 0)
}

/// It stands at a token: each method takes the blanks after what it reads. Only ASCII is ever
/// taken, so `at` stays on a character boundary.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    line: &'a str,
    at: usize,
    /// The bytes of the file's line that come before `line`.
    margin: usize,
    pub origin: Origin,
}

impl<'a> Scanner<'a> {
    pub fn new(line: &'a [u8], margin: usize, row: usize) -> Result<Self> {
        let origin = Origin::new(row);
        let line = str::from_utf8(line.get(margin..).unwrap_or_default()).map_err(|fault| {
            let place = Place::Line { line: row + 1, column: margin + fault.valid_up_to() + 1 };
            Error::new("this byte is not text").at(place).in_row(origin)
        })?;
        let mut scanner = Self { line, at: 0, margin, origin };
        scanner.advance(0);
        Ok(scanner)
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.line.as_bytes().get(self.at).copied()
    }

    pub fn rest(&self) -> &'a str {
        &self.line[self.at..]
    }

    pub fn column(&self) -> usize {
        self.margin + self.at + 1
    }

    #[inline]
    fn advance(&mut self, count: usize) {
        self.at += count;
        while self.peek().is_some_and(is_blank) {
            self.at += 1;
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(format_args!("'{}'", byte as char))) }
    }

    #[inline]
    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().position(|byte| !wanted(byte)).unwrap_or(rest.len());
        self.advance(length);
        &rest[..length]
    }

    /// Letters, digits and underscores; empty if there are none.
    #[inline]
    pub fn word(&mut self) -> &'a str {
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    /// A word that `parse` knows.
    #[inline]
    pub fn name<T>(&mut self, what: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let start = *self;
        parse(self.word()).ok_or_else(|| start.expected(what))
    }

    #[inline]
    pub fn at_digit(&self) -> bool {
        self.peek().is_some_and(|byte| byte.is_ascii_digit())
    }

    /// A decimal number of at most `limit`.
    #[inline]
    pub fn number(&mut self, limit: u32) -> Result<u32> {
        let start = *self;
        match self.take_while(|byte| byte.is_ascii_digit()).parse() {
            Ok(number) if number <= limit => Ok(number),
            _ if start.at_digit() => Err(start.expected(format_args!("at most {limit}"))),
            _ => Err(start.expected("a number")),
        }
    }

    pub fn finish(&self) -> Result<()> {
        if self.peek().is_none() { Ok(()) } else { Err(self.expected("the end of the line")) }
    }

    #[cold]
    pub fn expected(&self, what: impl std::fmt::Display) -> Error {
        let word = { *self }.word();
        let found = if word.is_empty() {
            self.rest().get(..self.rest().ceil_char_boundary(1))
        } else {
            word.get(..word.len().min(40))
        };
        self.here(match found {
            None | Some("") => error!("expected {what}, but the line ends"),
            Some(found) => error!("expected {what}, found '{found}'"),
        })
    }

    #[cold]
    pub fn here(&self, error: Error) -> Error {
        let place = Place::Line { line: self.origin.index() + 1, column: self.column() };
        error.at(place).in_row(self.origin)
    }
}
