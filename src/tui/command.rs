//! What a user can ask for, and the one table of keys that the help and the manual come from.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;

use super::model::Pane;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Back,
    Forth,
}

impl Way {
    pub fn sign(self) -> isize {
        if self == Self::Back { -1 } else { 1 }
    }

    /// The neighbour of `index` among `count` things that stand in a ring.
    pub fn around(self, index: usize, count: usize) -> usize {
        (index as isize + self.sign()).rem_euclid(count.max(1) as isize) as usize
    }

    /// The next of some sorted rows from `cursor` on, around the end if need be.
    pub fn beyond(self, rows: &[usize], cursor: usize) -> Option<usize> {
        match self {
            Self::Forth => rows.get(rows.partition_point(|&row| row <= cursor)).or(rows.first()),
            Self::Back => rows[..rows.partition_point(|&row| row < cursor)].last().or(rows.last()),
        }
        .copied()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Line(Way),
    Page(Way),
    End(Way),
}

impl Motion {
    /// Where a cursor ends up among `count` rows, of which `page` are in view.
    pub fn apply(self, cursor: usize, count: usize, page: usize) -> usize {
        let (way, distance) = match self {
            Self::Line(way) => (way, 1),
            Self::Page(way) => (way, page.saturating_sub(1).max(1)),
            Self::End(way) => (way, count),
        };
        cursor.saturating_add_signed(way.sign() * distance as isize).min(count.saturating_sub(1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Move(Motion),
    Sideways(Way),
    Relative(Way),
    NextPane(Way),
    Focus(Pane),
    Maximise,
    Follow,
    Return,
    Search,
    SearchAgain(Way),
    GoTo,
    Functions,
    Step(Way),
    Replay(Way),
    ShowRemoved,
    Zoom(Way),
    Slice(Way),
    Divergence,
    Run,
    Advance(Way),
    RunToCursor,
    NextNan,
    NextUndefined,
    Lane(Way),
    SwitchTable,
    Sort,
    Reverse,
    Profile,
    SwitchTarget,
    Remarks,
    NextRemark(Way),
    DiffSteps,
    DiffFiles,
    TheirGraph,
    TheirOutput,
    Edit,
    WriteOverride,
    Explain,
    Copy,
    Reload,
    Cancel,
    Help,
    Suspend,
    Quit,
    Click(Position),
    /// The mouse wheel, over this place.
    Wheel(Position, Way),
    WheelSideways(Position, Way),
}

pub struct Binding {
    /// As [`key_name`] spells them.
    pub keys: &'static [&'static str],
    pub command: Command,
    pub help: &'static str,
}

const fn bind(keys: &'static [&'static str], command: Command, help: &'static str) -> Binding {
    Binding { keys, command, help }
}

/// Every key, under the heading that the help gives it.
pub static KEY_MAP: &[(&str, &[Binding])] = {
    use Command::*;
    use Way::{Back, Forth};
    &[
        (
            "Move",
            &[
                bind(&["Down", "j"], Move(Motion::Line(Forth)), "next row"),
                bind(&["Up", "k"], Move(Motion::Line(Back)), "previous row"),
                bind(&["PgDn", "Ctrl-d"], Move(Motion::Page(Forth)), "next page"),
                bind(&["PgUp", "Ctrl-u"], Move(Motion::Page(Back)), "previous page"),
                bind(&["Home", "g"], Move(Motion::End(Back)), "first row"),
                bind(&["End", "G"], Move(Motion::End(Forth)), "last row"),
                bind(&["Left", "h"], Sideways(Back), "scroll left"),
                bind(&["Right", "l"], Sideways(Forth), "scroll right"),
                bind(&["}"], Relative(Forth), "next linked row"),
                bind(&["{"], Relative(Back), "previous linked row"),
            ],
        ),
        (
            "Panes",
            &[
                bind(&["Tab"], NextPane(Forth), "next pane"),
                bind(&["Shift-Tab"], NextPane(Back), "previous pane"),
                bind(&["1"], Focus(Pane::Source), "source"),
                bind(&["2"], Focus(Pane::Cfg), "control-flow graph"),
                bind(&["3"], Focus(Pane::Output), "output"),
                bind(&["4"], Focus(Pane::Table), "descriptors"),
                bind(&["z"], Maximise, "this pane alone"),
                bind(&["-"], Zoom(Back), "graph: zoom out"),
                bind(&["+", "="], Zoom(Forth), "graph: zoom in"),
            ],
        ),
        (
            "Find",
            &[
                bind(&["/"], Search, "search, or filter a list"),
                bind(&["n"], SearchAgain(Forth), "next match or difference"),
                bind(&["N"], SearchAgain(Back), "previous one"),
                bind(&[":"], GoTo, "go to a place or name"),
                bind(&["Enter"], Follow, "follow, or open"),
                bind(&["Backspace"], Return, "come back"),
                bind(&["f"], Functions, "functions, entry points"),
                bind(&["<"], Slice(Back), "slice: what it needs"),
                bind(&[">"], Slice(Forth), "slice: what needs it"),
            ],
        ),
        (
            "Translation",
            &[
                bind(&["]"], Step(Forth), "next step"),
                bind(&["["], Step(Back), "previous step"),
                bind(&["."], Replay(Forth), "replay one more row"),
                bind(&[","], Replay(Back), "replay one row less"),
                bind(&["x"], ShowRemoved, "show or hide removed IR"),
                bind(&["t"], SwitchTarget, "emit SPIR-V or TGSI"),
                bind(&["p"], Profile, "change the profile"),
                bind(&["R"], Reload, "read the file again"),
            ],
        ),
        (
            "Review",
            &[
                bind(&["i"], SwitchTable, "descriptors or interface"),
                bind(&["s"], Sort, "sort by the next column"),
                bind(&["S"], Reverse, "reverse the order"),
                bind(&["!"], Remarks, "list the remarks"),
                bind(&["e"], NextRemark(Forth), "next suspect or remark"),
                bind(&["E"], NextRemark(Back), "previous one"),
                bind(&["v"], Divergence, "shade divergent blocks"),
            ],
        ),
        (
            "Compare",
            &[
                bind(&["D"], DiffSteps, "diff with the step before"),
                bind(&["O"], DiffFiles, "diff with their module"),
                bind(&["o"], TheirGraph, "graph: theirs or ours"),
                bind(&["T"], TheirOutput, "output: theirs or ours"),
                bind(&["V"], Edit, "edit the output, compare"),
                bind(&["w"], WriteOverride, "write it as an override"),
            ],
        ),
        (
            "Run",
            &[
                bind(&["r"], Run, "run, or stop debugging"),
                bind(&["Space"], Advance(Forth), "step forward"),
                bind(&["b"], Advance(Back), "step back"),
                bind(&["c"], RunToCursor, "run to the selection"),
                bind(&["a"], NextNan, "run to a NaN"),
                bind(&["u"], NextUndefined, "run to an undefined value"),
                bind(&[")"], Lane(Forth), "next lane"),
                bind(&["("], Lane(Back), "previous lane"),
            ],
        ),
        (
            "General",
            &[
                bind(&["d"], Explain, "all about the selection"),
                bind(&["y"], Copy, "copy it with its links"),
                bind(&["Esc"], Cancel, "close, cancel or clear"),
                bind(&["?", "F1"], Help, "these keys"),
                bind(&["Ctrl-z"], Suspend, "suspend"),
                bind(&["q", "Ctrl-c"], Quit, "quit"),
            ],
        ),
    ]
};

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    KEY_MAP.iter().flat_map(|(_, bindings)| *bindings)
}

impl Command {
    pub fn of_key(name: &str) -> Option<Self> {
        bindings().find(|binding| binding.keys.contains(&name)).map(|binding| binding.command)
    }

    /// The first of its keys, for hints.
    pub fn key(self) -> &'static str {
        bindings().find(|binding| binding.command == self).map_or("", |binding| binding.keys[0])
    }
}

/// A key as the key map and the help spell it: `j`, `Space`, `PgDn`, `Ctrl-d`.
pub fn key_name(key: KeyEvent) -> Option<String> {
    let held = key.modifiers & (KeyModifiers::CONTROL | KeyModifiers::ALT);
    let name = match key.code {
        KeyCode::Char(c) if held == KeyModifiers::CONTROL => return Some(format!("Ctrl-{c}")),
        // Windows reports AltGr, which many layouts need for brackets, as Ctrl and Alt together.
        _ if held == KeyModifiers::ALT => return None,
        KeyCode::Char(' ') => "Space",
        KeyCode::Char(c) => return Some(c.into()),
        KeyCode::F(number) => return Some(format!("F{number}")),
        KeyCode::Up => "Up",
        KeyCode::Down => "Down",
        KeyCode::Left => "Left",
        KeyCode::Right => "Right",
        KeyCode::PageUp => "PgUp",
        KeyCode::PageDown => "PgDn",
        KeyCode::Home => "Home",
        KeyCode::End => "End",
        KeyCode::Tab => "Tab",
        KeyCode::BackTab => "Shift-Tab",
        KeyCode::Enter => "Enter",
        KeyCode::Backspace => "Backspace",
        KeyCode::Esc => "Esc",
        _ => return None,
    };
    Some(name.into())
}
