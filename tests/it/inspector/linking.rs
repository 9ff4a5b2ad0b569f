//! One selection in four panes, and the ways to move it.

use shaderscope::tui::{App, Command, Inspector, Request, Way};

use super::{Session, WIDE, sample};

fn particles() -> Session {
    Session::open("dxbc/particles.dxbc")
}

#[test]
fn a_source_row_lights_its_relatives_in_every_pane() {
    let mut session = particles();
    session.answer("/", "imm_atomic_alloc").lights(1, "imm_atomic_alloc");
    session.lights(2, "AtomicIAdd").lights(3, "OpAtomicIAdd").lights(4, "counter");
    session.shows("as counter, so its counter gets binding");
    assert_eq!(session.lit(4).lines().count(), 1);
}

#[test]
fn the_output_and_the_graph_lead_back_to_the_source() {
    for pane in ["2", "3"] {
        let mut session = particles();
        session.keys(pane).answer("/", "ImageWrite").lights(1, "store_uav_typed");
        session.lights(2, "ImageWrite").lights(3, "OpImageWrite");
        assert_eq!(session.lit(1).lines().count(), 1);
    }
}

#[test]
fn a_descriptor_lights_its_uses_and_says_why_its_flags_are_set() {
    let mut session = Session::open("dxbc/shadow.dxbc");
    session.answer(":", "s1").lights(4, "s1");
    let uses = session.lit(1);
    assert!(
        uses.lines().count() >= 2
            && uses.lines().all(|line| line.contains("s1") || line.contains('…')),
        "{uses}"
    );
    session.keys("d").shows("sampled at ").shows(", so it is paired with t");
}

#[test]
fn changing_the_focus_keeps_the_selection() {
    let mut session = particles();
    let before = session.answer("/", "imm_atomic_alloc").lit(3);
    assert_eq!(session.keys("Tab Tab Tab Tab").lit(3), before);
    session.keys("Home 4").shows("› ");
    assert_eq!(session.lit(4), "");
    session.keys("Down").lights(4, "survivors");
}

#[test]
fn a_row_without_output_names_the_step_that_removed_it() {
    let mut session = Session::open("dxbc/collatz.dxbc");
    session.answer("/", "mov ").shows("no output: removed by ssa");
    assert_eq!(session.lit(3), "");
}

#[test]
fn search_moves_as_it_is_typed_and_escape_goes_back() {
    let mut session = particles();
    let start = session.lit(1);
    session.keys("/ r e t").lights(1, "ret");
    assert_eq!(session.keys("Esc").lit(1), start);
    let first = session.answer("/", "dcl_uav").lit(1);
    assert_ne!(session.keys("n").lit(1), first);
    assert_eq!(session.keys("N").lit(1), first);
    session.answer("/", "nowhere").shows("Source has no \"nowhere\"");
}

#[test]
fn go_to_takes_offsets_ids_blocks_lines_and_names() {
    let document = sample("dxbc/particles.dxbc");
    let (offset, text) = (document.shader.offset(12), document.shader.text(12));
    for place in [format!("{offset:#x}"), format!("{:#x}", offset + 4), offset.to_string()] {
        let open = |tasks: &_| Inspector::new(sample("dxbc/particles.dxbc"), tasks).at(Some(place));
        Session::of(App::new(WIDE, open)).lights(1, &text[..text.len().min(20)]);
    }
    particles().answer(":", "b2").lights(2, "b2");
    particles().answer(":", "b0").shows("Go to b0").keys("Down Enter").lights(4, "constant buffer");
    particles().answer(":", "nothing").shows("nothing here is called");
    Session::open("spirv/collatz.spv").answer(":", "%1").keys("Enter").lights(1, "%1 = Op");
    Session::open("dxil/tangled_exits.dxil")
        .answer(":", "line 20")
        .shows("tangled_exits.hlsl:2")
        .lights(1, "•2");
}

#[test]
fn enter_follows_a_branch_and_backspace_comes_back() {
    let mut session = Session::open("spirv/collatz.spv");
    let branch = session.keys("2").answer("/", "BranchConditional").lit(2);
    session.keys("Enter").shows("uses ").shows("goes to ").keys("Down Enter").lights(1, "OpLabel");
    assert_eq!(session.keys("Backspace").lit(2), branch);
}

#[test]
fn the_mouse_selects_and_scrolls() {
    let mut session = particles();
    session.click("imm_atomic_alloc").lights(3, "OpAtomicIAdd");
    let (before, at) = (session.pane(3), session.find("OpAtomicIAdd"));
    assert_eq!(session.command(Command::Wheel(at, Way::Back)).pane(3)[3], before[0]);
    assert!(session.keys("1 Right").lit(1).contains('…'));
    session.keys("Left").click("  ImageWrite").lights(1, "store_uav_typed");
}

#[test]
fn copying_takes_the_linked_rows_of_all_panes() {
    let mut session = particles();
    let Some(Request::Copy(text)) = &session.answer("/", "imm_atomic_alloc").keys("y").request
    else {
        panic!("nothing was copied");
    };
    for part in ["Source:", "imm_atomic_alloc", "CFG:", "= AtomicIAdd", "SPIR-V:", "OpAtomicIAdd"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn the_table_sorts_filters_and_has_a_second_tab() {
    let mut session = particles();
    let names = |session: &Session| -> Vec<String> {
        let rows = session.pane(4).into_iter().skip(1);
        rows.filter_map(|row| Some(row.replace('▌', "").split_whitespace().next()?.into()))
            .collect()
    };
    let mut sorted = names(&session);
    sorted.sort();
    assert_eq!(names(session.keys("s").shows("name▲")), sorted);
    sorted.reverse();
    assert_eq!(names(session.keys("S")), sorted);
    assert_eq!(names(session.answer("/", "counter")).len(), 1);
    let mut session = Session::open("dxbc/shadow.dxbc");
    session.keys("i End").lights(4, "SV_Target").lights(1, "o0");
}

#[test]
fn a_library_offers_its_entry_points() {
    let mut session = Session::open("dxil/ray_library.dxil");
    session.shows("5 entry points").keys("f").keys("Down Enter").lights(2, "function Primary");
    session.keys("f").click("Holes alone").shows("· Holes").lacks("entry points (");
}

#[test]
fn a_slice_keeps_only_what_matters_lit() {
    let mut session = particles();
    let is_faded = |session: &Session, text| {
        session.screen[session.find(text)].modifier.contains(ratatui::style::Modifier::DIM)
    };
    session.answer("/", "imm_atomic_alloc").keys(">").shows("forward slice of");
    assert!(!is_faded(&session, "store_structured") && is_faded(&session, "ld_structured"));
    session.keys("Esc").lacks("slice of");
    assert!(!is_faded(&session, "ld_structured"));
    session.answer("/", "store_uav_typed").keys("<").shows("backward slice of");
    assert!(!is_faded(&session, "ld_structured") && is_faded(&session, "imm_atomic_alloc"));
}
