//! Source text as rows, and as the words from which stages and declarations are told.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::error::{Error, Place};
use crate::ir::Origin;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A word, a quoted string or one other character. Comments have none.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    pub row: usize,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut rest, mut row) = (text.trim_start_matches(BYTE_ORDER_MARK), 0);
    std::iter::from_fn(move || {
        loop {
            let first = rest.chars().next()?;
            let (length, skipped) = match first {
                _ if rest.starts_with("//") => (rest.find('\n'), true),
                _ if rest.starts_with("/*") => (rest[2..].find("*/").map(|at| at + 4), true),
                '"' => (rest[1..].find(['"', '\n']).map(|at| at + 2), false),
                _ if is_word(first) => (rest.find(|c| !is_word(c)), false),
                _ => (Some(first.len_utf8()), first.is_whitespace()),
            };
            let text;
            (text, rest) = rest.split_at(length.unwrap_or(rest.len()));
            let token = Token { text, row };
            row += text.matches('\n').count();
            if !skipped {
                return Some(token);
            }
        }
    })
}

#[derive(Debug)]
pub struct Source {
    text: String,
    /// Without the line breaks.
    rows: Vec<Range<usize>>,
    /// The row where each word first occurs, which for a name is its declaration.
    first_rows: FxHashMap<String, usize>,
    /// The row of each `#include`, with the file that it names.
    includes: Vec<(usize, String)>,
}

impl Source {
    pub fn new(bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned();
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let start = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
        let rows = body.lines().map(|line| start(line)..start(line) + line.len()).collect();
        let (mut first_rows, mut includes, mut previous) = (FxHashMap::default(), Vec::new(), "");
        for token in tokens(&text) {
            if previous == "include" && token.text.starts_with('"') {
                includes.push((token.row, token.text.trim_matches('"').to_owned()));
            } else if !first_rows.contains_key(token.text) {
                first_rows.insert(token.text.to_owned(), token.row);
            }
            previous = token.text;
        }
        Self { text, rows, first_rows, includes }
    }

    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    pub fn offset(&self, row: usize) -> usize {
        self.rows[row].start
    }

    pub fn row(&self, row: usize) -> &str {
        &self.text[self.rows[row].clone()]
    }

    pub fn tokens(&self) -> Vec<Token<'_>> {
        tokens(&self.text).collect()
    }

    pub fn has(&self, word: &str) -> bool {
        self.first_rows.contains_key(word)
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.has(word))
    }

    pub fn declaration(&self, name: &str) -> Option<Origin> {
        self.first_rows.get(name).map(|&row| Origin::new(row))
    }

    /// The text without its `#line` directives, so that the compiler counts lines as the pane does.
    pub fn for_compiler(&self) -> String {
        let renumbers = |line: &str| tokens(line).map(|token| token.text).take(2).eq(["#", "line"]);
        let lines = (0..self.rows()).map(|row| self.row(row));
        lines.flat_map(|line| [if renumbers(line) { "" } else { line }, "\n"]).collect()
    }

    /// The row for a line of `file`, where `main` is the compiler's name for this text. All of an
    /// included file goes to its `#include`.
    pub fn origin(&self, main: &str, file: &str, line: usize) -> Option<Origin> {
        let row = if file.trim_start_matches("./") == main {
            line.checked_sub(1)?.min(self.rows().checked_sub(1)?)
        } else {
            self.includes.iter().find(|(_, name)| file.ends_with(name.trim_start_matches("../")))?.0
        };
        Some(Origin::new(row))
    }

    /// A compiler's message about a line of `file`, at its place in this text.
    pub fn diagnostic(&self, main: &str, at: (&str, usize, usize), message: &str) -> Error {
        let (file, line, column) = at;
        let origin = self.origin(main, file, line);
        let (error, column) = match file.trim_start_matches("./") == main {
            true => (Error::new(message), column),
            false => (Error::new(format_args!("{file}:{line}: {message}")), 1),
        };
        match origin {
            Some(row) => error.at(Place::Line { line: row.index() + 1, column }).in_row(row),
            None => error,
        }
    }
}
