//! Stepping, replay, translating again, and shaders that fail.

use shaderscope::Options;
use shaderscope::tui::Document;

use super::made_up::MadeUp;
use super::{NARROW, Session, WIDE};
use crate::support;

#[test]
fn a_step_marks_what_it_added_changed_and_removed() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    session.shows("[emit]").answer("/", "loop").step("lift").shows("Load r0.").lacks("= Phi");
    let graph = session.keys("]").shows("[ssa]").shows(" phis").pane(2);
    let has = |mark, text| graph.iter().any(|line| line.contains(mark) && line.contains(text));
    assert!(has("+v", "= Phi") && has("-v", "= Load r") && has("~v", "="), "{}", session.text());
    session.shows("-2a4 mov").shows("~288 iadd");
    session.keys("x").lacks("Load r0.").shows("= Phi");
    session.step("decode").shows("There is no IR yet").keys("[").shows("[decode]");
}

#[test]
fn the_selection_survives_steps_at_which_it_does_not_exist() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    let phi = |session: &Session| {
        session.lit(2).split(':').next().unwrap().rsplit('v').next().unwrap().to_owned()
    };
    let before = phi(session.step("ssa").keys("2").answer("/", "Phi"));
    session.keys("[").shows("made by a later step");
    assert_eq!(phi(session.keys("]")), before);
}

#[test]
fn replay_grows_the_ir_the_flags_and_the_output() {
    let mut session = Session::open("dxbc/particles.dxbc");
    session.step("lift").answer("/", "imm_atomic_alloc").keys(". ,").shows("replaying");
    let has = |session: &Session, pane, text| session.pane(pane).concat().contains(text);
    let parts = [(2, "BufferCounter"), (3, "%survivors"), (4, "counter")];
    assert!(parts.iter().all(|&(pane, text)| !has(&session, pane, text)), "{}", session.text());
    session.keys(".");
    assert!(parts.iter().all(|&(pane, text)| has(&session, pane, text)), "{}", session.text());
    session.keys("Esc").lacks("replaying");
}

#[test]
fn a_profile_choice_translates_again_and_marks_the_difference() {
    let mut session = Session::open("dxbc/particles.dxbc");
    session.answer("/", "ld_structured").lacks("uniform texel buffer").keys("p Down Enter");
    session.shows("translated again: output +").keys("Esc").shows("uniform texel buffer");
    assert!(session.lit(4).starts_with("▌~"), "{}", session.text());
    let read = session.lit(3).lines().find(|line| line.contains("OpImage")).map(str::to_owned);
    assert!(read.is_some_and(|line| !line.starts_with("▌ ")), "{}", session.text());
}

#[test]
fn the_output_switches_to_tgsi_with_its_links() {
    let mut session = Session::open("spirv/parallax.spv");
    session.answer("/", "OpImageSampleExplicitLod").keys("t").shows("3 TGSI").lights(3, "TXD");
    session.keys("t").shows("3 SPIR-V").lights(3, "OpImageSampleExplicitLod");
}

#[test]
fn reloading_reads_the_file_again_and_survives_its_loss() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shader");
    std::fs::write(&path, support::read("samples/dxbc/particles.dxbc")).unwrap();
    let mut session = Session::new(Document::open(&path, Options::default()).unwrap(), WIDE);
    std::fs::write(&path, support::read("samples/spirv/collatz.spv")).unwrap();
    session.keys("End R").shows("SPIR-V 1.");
    std::fs::write(&path, "").unwrap();
    session.keys("R").shows("the file is empty").shows("SPIR-V 1.");
}

#[test]
fn a_failing_shader_opens_at_its_fault_with_the_steps_that_worked() {
    let blocks = vec![vec![1], vec![2], vec![3], vec![]];
    let mut session =
        Session::new(MadeUp { blocks, fails_at: Some(2), ..MadeUp::default() }.document(), WIDE);
    session.shows("[✗lift]").lights(1, "✗20 row2").shows("error: offset 0x20: no such opcode");
    session.shows("Branch b2").shows("The step lift failed").keys("]").shows("[✗lift]");
    session.keys("[").shows("[decode]");
}

#[test]
fn a_step_that_panics_has_merely_failed() {
    let shader = MadeUp { blocks: vec![vec![]], panics: true, ..MadeUp::default() };
    Session::new(shader.document(), NARROW).shows("row0").shows("the lifter is broken");
}

#[test]
fn findings_are_marked_and_a_key_goes_to_them() {
    let path = support::path("tests/data/inspector/hazard.spv");
    let mut session = Session::new(Document::open(&path, Options::default()).unwrap(), WIDE);
    session
        .shows("!1 to review")
        .keys("e")
        .shows("divergent-derivative: ")
        .shows("A derivative reads");
    for pane in 1..=3 {
        session.lights(pane, "▌!").lights(pane, "ImageSampleImplicitLod");
    }
}

#[test]
fn warnings_and_assumptions_are_counted_listed_and_placed() {
    let shader =
        MadeUp { blocks: vec![vec![1], vec![]], text: "width".into(), ..MadeUp::default() };
    let mut session = Session::new(shader.document(), WIDE);
    session.shows("!1 to review").shows("?1 assumed").keys("End").lacks("guessed width");
    session.keys("e").lights(1, "? 0 row0").shows("assumed: guessed width");
    session.keys("!").shows("odd width");
}

/// The debugger's tests follow the rest of that page.
#[test]
fn the_walk_through_shows_what_it_says() {
    let page = String::from_utf8(support::read("docs/stepping.md")).unwrap();
    let quoted =
        |text| if page.contains(text) { text } else { panic!("{text:?} is not on the page") };
    let mut session = Session::open("dxbc/collatz.dxbc");
    session.answer("/", "imad").lights(1, quoted("imad r0.z, l(3), r0.z, l(1)"));
    session.lights(2, quoted("IMul")).lights(3, quoted("OpIAdd"));
    session.answer("/", "mov").shows(quoted("no output: removed by ssa"));
    session.answer("/", "loop").step("lift").lights(1, " loop").shows(quoted("Load r0.z"));
    session.keys("]").shows(quoted("; joins r0.y"));
    assert_eq!(session.lit(2).matches("= Phi").count(), 3);
    session.keys("] 4 End").shows(quoted("nothing reads it, so it is"));
    session.keys("p Down Enter Esc").shows(quoted("texel buffer"));
}
