//! Whole screens: layouts, colours, help, the samples, and text from a file.

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::layout::Size;
use ratatui::style::{Color, Modifier};
use shaderscope::Options;
use shaderscope::samples::SAMPLES;
use shaderscope::tui::{App, Gallery, KEY_MAP, Request};

use super::made_up::MadeUp;
use super::{NARROW, Session, WIDE, sample};
use crate::support;

/// The screen without the step's time, which is the one thing that differs between runs.
fn snapshot(session: &mut Session) -> String {
    let Size { width, height } = session.screen.area.as_size();
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(|frame| session.app.draw(frame.buffer_mut())).unwrap();
    let screen = terminal.backend().buffer();
    let mut lines = super::lines(screen, screen.area);
    if lines[1].ends_with("s ") {
        lines[1] = lines[1].chars().take(usize::from(width) - 9).collect();
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn looping(size: Size) -> Session {
    let blocks = vec![vec![1], vec![2, 5], vec![3, 4], vec![4], vec![1], vec![]];
    Session::new(MadeUp { blocks, text: "main".into(), ..MadeUp::default() }.document(), size)
}

#[test]
fn a_wide_screen_has_all_panes() {
    insta::assert_snapshot!(snapshot(looping(Size::new(140, 36)).step("lift").keys("Down")));
}

#[test]
fn a_narrow_screen_has_two_panes_and_tabs() {
    let mut session = looping(NARROW);
    session.shows("╭ 3 SPIR-V").lacks("╭ 2 CFG").click("2 CFG").lacks("╭ 3 SPIR-V");
    insta::assert_snapshot!(snapshot(session.step("lift").keys("1 Down")));
}

#[test]
fn a_tiny_screen_still_shows_the_selection() {
    Session::new(sample("dxbc/collatz.dxbc"), Size::new(20, 5)).keys("End").lights(1, "ret");
}

#[test]
fn code_is_highlighted_in_each_pane() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    let colour = |session: &Session, text| session.screen[session.find(text)].fg;
    let control = colour(&session, "endloop");
    assert!(control != Color::Reset && control != colour(&session, "iadd"));
    assert_eq!([colour(&session, "Phi b"), colour(&session, "OpPhi")], [control; 2]);
    session = Session::open("dxil/tangled_exits.dxil");
    assert_eq!(colour(&session, "br "), control);
}

#[test]
fn without_colour_the_signs_and_the_cursor_remain() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    let coloured = session.step("ssa").text();
    session.app.colour = false;
    assert_eq!(session.keys("1").text(), coloured);
    assert!(
        session
            .screen
            .content
            .iter()
            .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
    );
    assert!(session.screen[session.find("iadd")].modifier.contains(Modifier::REVERSED));
}

#[test]
fn text_from_a_file_stays_text() {
    let text = "a\x1b]0;title\x07\u{9b}2J\n\u{202e}字".into();
    let mut session =
        Session::new(MadeUp { blocks: vec![vec![]], text, ..MadeUp::default() }.document(), WIDE);
    for keys in ["1", "!", "Esc d", "Esc f", "Esc y"] {
        session.keys(keys).shows(r"a\u{1b}]0;title");
        let acts = |c: char| c.is_control() || c == '\u{202e}';
        assert!(!session.lines().concat().contains(acts));
    }
    assert!(matches!(&session.request, Some(Request::Copy(text)) if !text.contains('\x1b')));
}

#[test]
fn the_help_lists_every_key_and_no_key_has_two_meanings() {
    let (mut session, mut keys) = (looping(WIDE), Vec::new());
    session.keys("?");
    for binding in KEY_MAP.iter().flat_map(|group| group.1) {
        session.shows(&format!("{:13}{}", binding.keys.join(" "), binding.help));
        assert!(binding.keys.iter().all(|key| !keys.contains(key)), "{:?}", binding.keys);
        keys.extend(binding.keys);
    }
    looping(NARROW).keys("?").lacks("quit").keys("End").shows("quit").keys("Esc").lacks("quit");
}

#[test]
fn the_manual_has_the_key_map() {
    let mut table = String::from("| | Keys | Do |\n|---|---|---|\n");
    for (mut group, bindings) in KEY_MAP.iter().copied() {
        for binding in bindings {
            let keys: Vec<_> = binding.keys.iter().map(|key| format!("`{key}`")).collect();
            table += &format!(
                "| {} | {} | {} |\n",
                std::mem::take(&mut group),
                keys.join(" "),
                binding.help
            );
        }
    }
    let manual = String::from_utf8(support::read("docs/inspector.md")).unwrap().replace('\r', "");
    assert!(manual.contains(&format!("\n{table}\n")), "docs/inspector.md should have:\n{table}");
}

#[test]
fn the_samples_are_offered_open_and_lead_back() {
    let mut session = Session::of(App::new(WIDE, |tasks| {
        Gallery::new(Options::default(), Default::default(), tasks)
    }));
    for sample in SAMPLES.iter().filter(|sample| !sample.name.starts_with("glsl/")) {
        assert!(!sample.about().is_empty(), "{}", sample.name);
        session.shows(sample.about()).click(sample.name).shows("[emit]");
        match sample.other {
            Some((name, _)) => {
                session.shows(name).shows("differs: ").lights(3, "ShiftRightArithmetic")
            }
            None => session.lacks("✗"),
        };
        assert_ne!(session.lit(1), "");
        session.keys("Backspace").shows("Samples");
    }
}
