//! Syntax highlighting of the rows in view, one line at a time.

use std::rc::Rc;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use ratatui::style::Style;
use rustc_hash::FxHashMap;
use syntect::parsing::{
    ParseState, Scope, ScopeStack, SyntaxDefinition, SyntaxSet, SyntaxSetBuilder,
};

use super::task::{Task, Tasks};
use super::theme;

/// Each syntax, after the languages that it serves. The last one serves the rest.
const SYNTAXES: [(&[&str], &str); 5] = [
    (&["ir"], include_str!("../../assets/syntaxes/ir.sublime-syntax")),
    (&["spirv"], include_str!("../../assets/syntaxes/spirv.sublime-syntax")),
    (&["dxil"], include_str!("../../assets/syntaxes/llvm.sublime-syntax")),
    (&["glsl", "hlsl"], include_str!("../../assets/syntaxes/shading.sublime-syntax")),
    (&[], include_str!("../../assets/syntaxes/assembly.sublime-syntax")),
];

static LOADED: [OnceLock<Grammar>; SYNTAXES.len()] = [const { OnceLock::new() }; SYNTAXES.len()];

/// What one frame may spend on highlighting. The rows that are left get theirs in the next.
const FRAME_BUDGET: Duration = Duration::from_micros(1500);
const HIGHLIGHTED_BYTES: usize = 400;
const CACHED_LINES: usize = 8192;

/// Where each style starts, in bytes.
pub type Spans = Rc<[(usize, Style)]>;

struct Grammar {
    set: SyntaxSet,
    styles: Vec<(Scope, Style)>,
}

impl Grammar {
    fn load(source: &str) -> Self {
        let mut builder = SyntaxSetBuilder::new();
        builder.add(SyntaxDefinition::load_from_str(source, false, None).expect("a valid syntax"));
        let scope = |&(name, style)| (Scope::new(name).expect("a valid scope"), style);
        let grammar =
            Self { set: builder.build(), styles: theme::SCOPES.iter().map(scope).collect() };
        // Patterns are compiled when first tried, which should not happen while drawing.
        grammar.spans("-");
        grammar
    }

    fn spans(&self, text: &str) -> Spans {
        let mut parser = ParseState::new(&self.set.syntaxes()[0]);
        let mut stack = ScopeStack::new();
        let changes = parser.parse_line(text, &self.set).unwrap_or_default();
        let spans = changes.iter().filter_map(|(start, change)| {
            stack.apply(change).ok()?;
            let scope = *stack.as_slice().last()?;
            let known = self.styles.iter().find(|(prefix, _)| prefix.is_prefix_of(scope));
            Some((*start, known.map_or(theme::PLAIN, |known| known.1)))
        });
        spans.collect()
    }
}

pub struct Highlighter {
    tasks: Tasks,
    loading: [Task<()>; SYNTAXES.len()],
    cache: FxHashMap<(usize, String), Spans>,
    spent: Duration,
}

impl Highlighter {
    pub(super) fn new(tasks: Tasks) -> Self {
        Self {
            tasks,
            loading: Default::default(),
            cache: FxHashMap::default(),
            spent: Duration::ZERO,
        }
    }

    pub(super) fn update(&mut self) {
        self.spent = Duration::ZERO;
        for task in &mut self.loading {
            task.take();
        }
    }

    /// Whether the last frame left rows plain that the next will colour.
    pub(super) fn is_behind(&self) -> bool {
        self.spent > FRAME_BUDGET
    }

    /// `language` is a format's name, or `ir`. It gives `None` rather than keep the frame waiting.
    pub fn spans(&mut self, language: &str, text: &str) -> Option<Spans> {
        let index = SYNTAXES.iter().position(|(languages, _)| languages.contains(&language));
        let index = index.unwrap_or(SYNTAXES.len() - 1);
        let Some(grammar) = LOADED[index].get() else {
            if !self.loading[index].is_running() {
                self.loading[index].start(&self.tasks, "loading a syntax", move |_| {
                    LOADED[index].get_or_init(|| Grammar::load(SYNTAXES[index].1));
                    Some(())
                });
            }
            return None;
        };
        // No syntax tells digits apart, so lines that differ only in them share their spans.
        let text = &text[..text.floor_char_boundary(HIGHLIGHTED_BYTES)];
        let key = (index, text.replace(|c: char| c.is_ascii_digit(), "0"));
        if let Some(spans) = self.cache.get(&key) {
            return Some(spans.clone());
        }
        if self.is_behind() {
            return None;
        }
        let start = Instant::now();
        let spans = grammar.spans(&key.1);
        if self.cache.len() == CACHED_LINES {
            self.cache.clear();
        }
        self.cache.insert(key, spans.clone());
        self.spent += start.elapsed();
        Some(spans)
    }
}
