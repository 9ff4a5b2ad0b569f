//! Every colour. They are mid-tones of the 256-colour palette, which read on light and on dark
//! backgrounds, and a background is never set without its foreground. Whatever a colour says is
//! also said by a sign or an attribute, so that nothing is lost under `NO_COLOR`.

use ratatui::style::{Color, Modifier, Style};

const fn ink(index: u8) -> Style {
    Style::new().fg(Color::Indexed(index))
}

const fn bold(style: Style) -> Style {
    style.add_modifier(Modifier::BOLD)
}

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = bold(PLAIN);
pub const UNDERLINED: Style = PLAIN.add_modifier(Modifier::UNDERLINED);
pub const QUIET: Style = ink(244);
pub const ACCENT: Style = bold(ink(32));
pub const FADED: Style = QUIET.add_modifier(Modifier::DIM);

pub const CURSOR: Style = ink(26).bg(Color::Indexed(231)).add_modifier(Modifier::REVERSED);
pub const LINKED: Style = bold(ink(231).bg(Color::Indexed(60)));
pub const MATCH: Style = ink(16).bg(Color::Indexed(221)).add_modifier(Modifier::UNDERLINED);

pub const ADDED: Style = bold(ink(34));
pub const CHANGED: Style = bold(ink(172));
pub const REMOVED: Style = ink(167);
pub const STRUCK: Style = QUIET.add_modifier(Modifier::CROSSED_OUT);
pub const ERROR: Style = bold(ink(160));
pub const WARNING: Style = bold(ink(166));

pub const BACK_EDGE: Style = ink(134);
pub const DIVERGENT: Style = ink(172);
pub const VALUE: Style = bold(ink(35));

/// The style of each scope that the syntaxes in `assets/` use.
pub const SCOPES: &[(&str, Style)] = &[
    ("comment", QUIET),
    ("keyword.control", bold(ink(134))),
    ("keyword", ink(32)),
    ("storage", ink(30)),
    ("constant", ink(166)),
    ("string", ink(64)),
    ("entity", ink(134)),
    ("support", ink(136)),
    ("invalid", ERROR.add_modifier(Modifier::UNDERLINED)),
];
