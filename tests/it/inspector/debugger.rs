//! The lane debugger, on shaders whose values are known.

use std::sync::Arc;

use shaderscope::Options;
use shaderscope::exec::Resource;
use shaderscope::tui::{App, Document, Inspector, Launch};

use super::{Session, WIDE, sample};
use crate::support;

/// Lane `n` follows the Collatz sequence of `n + 1`.
fn collatz(max_steps: Option<u64>) -> Session {
    let mut launch = Launch { max_steps, ..Launch::default() };
    launch.inputs.inputs.resources.insert("b0", Resource::buffer([1, 100, 0, 0]));
    launch.inputs.inputs.dispatch = [2, 1, 1];
    let open =
        |tasks: &_| Inspector::new(sample("dxbc/collatz.dxbc"), tasks).launching(Arc::new(launch));
    Session::of(App::new(WIDE, open))
}

#[test]
fn each_step_shows_the_chosen_lanes_values_in_every_pane() {
    let mut session = collatz(None);
    // 3 takes 7 steps and peaks at 16; 7 takes 16 and peaks at 52.
    session.answer("/", "store_structured").keys("r ) )").shows("Lane 2").shows("lane 2: 7, 16");
    session.lights(1, "= 7, 16").lights(2, "= 16").lights(3, "= 16").shows("6   16, 52");
    for step in ["lift", "ssa", "resources"] {
        session.step(step).shows("Lane 2").lights(1, "= 7, 16");
    }
    session.click("6   16, 52").shows("lane 6: 16, 52").keys("r").lacks("Lane 6").lacks("= 16");
}

#[test]
fn the_lanes_of_later_waves_are_recorded_when_asked_for() {
    let mut session = collatz(None);
    session.answer("/", "store_structured").keys("r").click("7   3, 8");
    session.keys(")").shows("lane 8: 19, 52").click("15  4, 16");
    session.keys(")").shows("the run has no more lanes").shows("Lane 15");
}

#[test]
fn it_runs_to_the_cursor_and_steps_both_ways() {
    let mut session = collatz(None);
    session.keys("r ) )").answer("/", "imad").keys("c").lights(1, "▶").lights(1, "= 10");
    session.shows("●2").shows("○1").keys("c").lights(1, "= 16");
    session.keys("Space").lights(1, "umax").keys("b").lights(1, "imad").lights(1, "= 16");
    session.keys("( ( c").shows("this lane never runs the selection");
}

#[test]
fn the_graph_shows_the_path_and_the_edge_that_each_phi_took() {
    let mut session = collatz(None);
    session.keys("2 z").answer("/", "Phi").keys("r").lights(2, "from b0 = ").shows("┃");
    let thick = |session: &Session| session.text().matches('┰').count();
    let straight_through = thick(&session);
    assert!(!session.keys(") )").lit(2).contains("from b0"));
    assert!(thick(&session) > straight_through);
}

#[test]
fn it_finds_nans_and_undefined_values_and_says_where_they_begin() {
    let path = support::path("tests/data/inspector/hazard.spv");
    let mut session = Session::new(Document::open(&path, Options::default()).unwrap(), WIDE);
    session.keys("a").shows("press r to run").keys("r a").lights(1, "OpFMul").lights(1, "= NaN");
    session.keys("u").lights(1, "OpShiftLeftLogical").shows("undefined since v");
    collatz(None).keys("r a").shows("this lane has no NaN");
}

#[test]
fn a_run_that_stops_says_why_and_keeps_what_ran() {
    collatz(Some(60)).keys("r").shows("the run stopped: ").shows("= 100");
}
