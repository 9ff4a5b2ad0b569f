//! Files that change on disk.

use std::fs;

use shaderscope::Options;
use shaderscope::tui::{App, Differ, Document, Inspector};

use super::differ::shader;
use super::{Session, WIDE};

#[test]
fn a_file_that_is_replaced_is_read_again_and_the_selection_follows_its_row() {
    let folder = tempfile::tempdir().unwrap();
    let [path, other] = ["a.tgsi", "a.tmp"].map(|name| folder.path().join(name));
    fs::write(&path, shader("SIN", "FLR")).unwrap();
    let document = Document::open(&path, Options::default()).unwrap();
    let mut session =
        Session::of(App::new(WIDE, |tasks| Inspector::new(document, tasks).watching()));
    session.step("ssa").answer("/", "FLR");

    fs::write(&other, shader("MOV TEMP[0].y, IN[0].xxxx\nCOS", "FLR")).unwrap();
    fs::rename(&other, &path).unwrap();
    session.comes_to_show("COS TEMP").lights(1, "FLR").shows("[ssa]");

    fs::write(&path, "").unwrap();
    session.comes_to_show("the file is empty").lights(1, "FLR");
    fs::write(&path, shader("FRC", "FLR")).unwrap();
    session.comes_to_show("FRC TEMP").lights(1, "FLR");
}

#[test]
fn a_diff_follows_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["a.tgsi", "b.tgsi"].map(|name| folder.path().join(name));
    let documents = paths.each_ref().map(|path| {
        fs::write(path, shader("SIN", "FLR")).unwrap();
        Document::open(path, Options::default()).unwrap().into()
    });
    let mut session = Session::of(App::new(WIDE, |tasks| Differ::new(documents, tasks).watching()));
    session.shows("no differences");
    fs::write(&paths[1], shader("COS", "FLR")).unwrap();
    session.comes_to_show("1 changed").shows("Cos");
}
