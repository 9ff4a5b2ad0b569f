//! The side-by-side diff.

use shaderscope::Options;
use shaderscope::tui::{App, Differ, Document, Inspector};

use super::{Session, WIDE};

pub fn shader(first: &str, last: &str) -> String {
    let middle = "ADD TEMP[0].x, TEMP[0].xxxx, IN[0].yyyy\n".repeat(4);
    format!(
        "FRAG\nDCL IN[0], GENERIC[0], PERSPECTIVE\nDCL OUT[0], COLOR\nDCL TEMP[0]\n\
         {first} TEMP[0].x, IN[0].xxxx\n{middle}{last} OUT[0].x, TEMP[0].xxxx\nEND\n"
    )
}

fn document(name: &str, first: &str, last: &str) -> Document {
    Document::new(name, None, shader(first, last).into_bytes().into(), Options::default()).unwrap()
}

fn diff(left: Document, right: Document) -> Session {
    Session::of(App::new(WIDE, |tasks| Differ::new([left.into(), right.into()], tasks)))
}

fn cursor(session: &Session) -> String {
    session.lines().into_iter().find(|line| line.contains('▌')).unwrap()
}

#[test]
fn it_opens_on_the_first_difference_and_goes_round_the_others() {
    let mut session = diff(document("one", "SIN", "FLR"), document("two", "COS", "CEIL"));
    let first = cursor(session.shows("difference 1 of 2").shows("COS TEMP[0].x"));
    assert!(first.find("Sin").unwrap() < first.find("Cos").unwrap() && first.contains('~'));
    assert!(cursor(session.keys("n").shows("difference 2 of 2")).contains("Ceil"));
    assert_eq!(cursor(session.keys("n")), first);
    session.keys("N Enter").lights(1, "CEIL").keys("Backspace").shows("difference 2 of 2");
    assert!(cursor(session.answer("/", "fadd")).contains("FAdd"));
}

#[test]
fn equal_shaders_have_no_differences_until_one_side_steps() {
    let mut session = diff(document("one", "SIN", "FLR"), document("two", "SIN", "FLR"));
    session.shows("no differences").keys("[ [ [").shows(" scan  one").shows(" scan  two");
    session.shows("no differences").keys("Tab [ [").shows(" lift  one").shows(" scan  two");
    session.lacks("no differences");
}

#[test]
fn a_step_is_shown_beside_the_one_before() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    session.step("ssa").keys("D").shows("╭ lift ").shows("╭ ssa ").shows(" = Phi");
    session.keys("]").shows("╭ ssa ").shows("╭ scan ").shows("no differences");
    session.keys("Backspace").shows("[ssa]");
}

#[test]
fn a_shader_that_does_not_translate_says_why() {
    let mut session = diff(document("one", "SIN", "FLR"), document("two", "WHAT", "FLR"));
    session.shows("two: ").shows("WHAT").keys("n Enter Down ]");
}

#[test]
fn their_module_is_one_key_from_its_diff() {
    let [source, other] = ["spirv/collatz.spv"; 2].map(super::sample);
    let app = App::new(WIDE, |tasks| Inspector::new(source, tasks).against(Some(other)));
    Session::of(app).keys("O").shows("╭ lift ").shows("no differences");
}
