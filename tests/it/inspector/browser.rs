//! The folder browser.

use std::fs;
use std::path::Path;

use ratatui::layout::Size;
use shaderscope::Options;
use shaderscope::tui::{App, Browser};
use tempfile::TempDir;

use super::{NARROW, Session, WIDE};
use crate::support;

pub fn dump() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let collatz = support::read("samples/dxbc/collatz.dxbc");
    fs::create_dir(folder.path().join("more")).unwrap();
    write("aa.dxbc", &collatz);
    write("aa.spv", &shaderscope::translate(&collatz, &Options::default()).unwrap().code.bytes());
    write("bb.dxbc", &support::read("samples/dxbc/shadow.dxbc"));
    write("cut.dxbc", &collatz[..40]);
    write("more/rays.dxil", &support::read("samples/dxil/ray_library.dxil"));
    write("notes.txt", b"no shader");
    folder
}

pub fn browse(folder: &Path, size: Size) -> App {
    App::new(size, |tasks| {
        Browser::new(folder.into(), Options::default(), Default::default(), tasks)
    })
}

/// The paths in the list of a narrow screen, in order.
fn listed(session: &Session) -> Vec<String> {
    let lines = session.lines();
    let rows = lines.iter().skip(3).take_while(|line| line.starts_with('│'));
    let path = |line: &String| {
        let text: String = line.chars().skip(3).collect();
        text.split(' ').next().filter(|it| !it.is_empty()).map(|it| it.replace('\\', "/"))
    };
    rows.filter_map(path).collect()
}

#[test]
fn shaders_are_listed_with_details_and_other_files_are_counted() {
    let folder = dump();
    let mut session = Session::of(browse(folder.path(), NARROW));
    assert_eq!(listed(&session), ["aa.dxbc", "aa.spv", "bb.dxbc", "cut.dxbc", "more/rays.dxil"]);
    session.shows("5 shaders").shows("1 failed").shows("1 skipped").shows("✗cut.dxbc");
    session.shows("cs_5_0").shows("dcl_").shows("opens with aa.spv");
    session.keys("Down Down Down").shows("error: ").lacks("dcl_");
}

#[test]
fn the_list_is_filtered_as_one_types_and_a_bad_term_is_explained() {
    let folder = dump();
    let mut session = Session::of(browse(folder.path(), NARROW));
    session.keys("/").shows("uav:read,typed").keys("s t a g e : x").shows("must be one of");
    assert_eq!(listed(session.keys("Backspace p s")), ["bb.dxbc"]);
    session.keys("Enter").shows("filter: stage:ps");
    assert_eq!(listed(session.answer("/", "pair:any !format:spirv")), ["aa.dxbc"]);
    session.answer("/", "op:ray stage:ps").shows("No shader passes");
    assert_eq!(listed(session.keys("Enter Esc")).len(), 5);
}

#[test]
fn the_list_is_sorted_by_each_column() {
    let folder = dump();
    let mut session = Session::of(browse(folder.path(), NARROW));
    assert_eq!(listed(session.keys("S"))[0], "more/rays.dxil");
    let size = |name: &String| folder.path().join(name).metadata().unwrap().len();
    let sizes: Vec<_> =
        listed(session.keys("s s s s").shows("by bytes")).iter().map(size).collect();
    assert!(sizes.len() == 5 && sizes.iter().rev().is_sorted(), "{sizes:?}");
    assert_eq!(listed(session.keys("S"))[0], "cut.dxbc");
}

#[test]
fn enter_opens_a_shader_or_its_pair_and_backspace_comes_back() {
    let folder = dump();
    let mut session = Session::of(browse(folder.path(), WIDE));
    session.keys("Down Enter").shows("aa.dxbc · DXBC").shows("3 SPIR-V  aa.spv");
    session.keys("Backspace").shows("▌ aa.spv");
    session.keys("Down Enter").shows("bb.dxbc · DXBC").lacks("link inferred");
    session.keys("Backspace").shows("Shaders");
}

#[test]
fn reading_the_folder_again_keeps_the_chosen_file() {
    let folder = dump();
    let mut session = Session::of(browse(folder.path(), NARROW));
    session.keys("End");
    fs::copy(folder.path().join("bb.dxbc"), folder.path().join("ab.dxbc")).unwrap();
    session.keys("R").shows("6 shaders").shows("rays.dxil").shows("6/6");
}

#[test]
fn an_empty_folder_says_so() {
    let folder = tempfile::tempdir().unwrap();
    Session::of(browse(folder.path(), NARROW)).keys("Down Enter y s").shows("No shader was found");
}
