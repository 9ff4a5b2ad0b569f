//! Another translator's module beside the source.

use std::fs;
use std::path::{Path, PathBuf};

use ratatui::layout::Size;
use rspirv::spirv::Op;
use shaderscope::Options;
use shaderscope::tui::{App, Document, Inspector, Launch, Request};
use tempfile::TempDir;

use super::{NARROW, Session, WIDE, sample};
use crate::support;

/// Our translation of `collatz.dxbc`.
pub fn right() -> Vec<u8> {
    let source = support::read("samples/dxbc/collatz.dxbc");
    shaderscope::translate(&source, &Options::default()).unwrap().code.bytes().into()
}

/// The same with a subtraction for its multiplication.
pub fn wrong() -> Vec<u8> {
    let first_word = |op: Op| (5 << 16 | op as u32).to_le_bytes();
    let mut module = right();
    let word = module.chunks_mut(4).find(|word| *word == first_word(Op::IMul)).unwrap();
    word.copy_from_slice(&first_word(Op::ISub));
    module
}

/// A folder that holds the source and a module.
pub fn pair(module: &[u8]) -> (TempDir, [PathBuf; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["a.dxbc", "a.spv"].map(|name| folder.path().join(name));
    fs::copy(support::path("samples/dxbc/collatz.dxbc"), &paths[0]).unwrap();
    fs::write(&paths[1], module).unwrap();
    (folder, paths)
}

fn open(path: &Path) -> Document {
    Document::open(path, Options::default()).unwrap()
}

fn session(source: Document, other: Option<Document>, overrides: &Path, size: Size) -> Session {
    let launch = Launch { override_folder: overrides.into(), ..Launch::default() };
    Session::of(App::new(size, |tasks| {
        Inspector::new(source, tasks).launching(launch.into()).against(other).watching()
    }))
}

fn compared(module: &[u8], size: Size) -> (Session, TempDir, [PathBuf; 2]) {
    let (folder, paths) = pair(module);
    (session(open(&paths[0]), Some(open(&paths[1])), folder.path(), size), folder, paths)
}

#[test]
fn it_opens_on_the_first_suspect_with_both_values() {
    for size in [WIDE, NARROW] {
        let (mut session, ..) = compared(&wrong(), size);
        session.shows("differs: u0").shows("the source gives").shows("suspect 1 of");
        session.lights(3, "✗").lights(3, "OpISub").lights(1, "imad");
        session.keys("End").lacks("suspect 1 of").keys("e").lights(3, "OpISub");
        session.keys("! End").shows("coverage").shows("pairing");
    }
}

#[test]
fn links_are_marked_as_inferred_and_reach_their_graph() {
    let (mut session, ..) = compared(&wrong(), WIDE);
    session.answer("/", "ushr").lights(3, "≈").lights(3, "OpShiftRightLogical");
    session.keys("e").lights(2, "IMul").keys("o").shows("theirs · ").lights(2, "ISub");
    session.keys("2").answer("/", "ShiftRight").lights(1, "ushr").lights(3, "OpShiftRight");
    session.keys("[").shows("ours after emit").lights(2, "ShiftRight");
    session.keys("1").answer("/", "imad").keys("T").lights(3, "OpIMul").lacks("≈");
}

#[test]
fn the_other_verdicts_are_said() {
    compared(&right(), WIDE).0.shows("same: ").lacks("suspect");
    let pixels = support::read("samples/spirv/parallax.spv");
    compared(&pixels, WIDE).0.shows("inconclusive: the stages are").shows("OpCapability");
    let cut = &right()[..202];
    compared(cut, WIDE).0.shows("inconclusive: a.spv").keys("o").shows("has no graph");
}

#[test]
fn their_file_is_compared_again_when_it_changes() {
    let (mut session, _folder, paths) = compared(&wrong(), WIDE);
    fs::write(&paths[1], right()).unwrap();
    session.comes_to_show("same: ").lights(3, "OpIMul").lights(1, "imad");
}

#[test]
#[ignore = "needs spirv-as and spirv-dis"]
fn an_edit_is_compared_on_each_save_and_leaves_their_file_alone() {
    let (mut session, folder, paths) = compared(&wrong(), WIDE);
    let Some(Request::Edit(draft)) = session.keys("V").request.clone() else { panic!() };
    let text = fs::read_to_string(&draft).unwrap();
    fs::write(&draft, text.replace("OpISub", "OpWhat")).unwrap();
    session.comes_to_show("your edit").shows("OpWhat").shows("differs: ");
    assert_eq!(session.keys("V").request, Some(Request::Edit(draft.clone())));
    fs::write(&draft, text.replace("OpISub", "OpIMul")).unwrap();
    session.comes_to_show("same: ").shows("a.spv, edited").keys("w").shows("wrote ");
    let written = fs::read(folder.path().join(COLLATZ_OVERRIDE)).unwrap();
    // The header names the generator.
    assert_eq!((&written[20..], fs::read(&paths[1]).unwrap()), (&right()[20..], wrong()));
    session.keys("R").shows("differs: ");
    assert!(!draft.exists());
}

const COLLATZ_OVERRIDE: &str = "2a90fdd61c2aeb8f.spv";

fn names(folder: &Path) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    fs::read_dir(folder).unwrap().flatten().map(name).collect()
}

#[test]
fn the_shown_module_is_written_under_the_hash_of_its_source() {
    let (mut session, folder, _) = compared(&wrong(), WIDE);
    let written = || fs::read(folder.path().join(COLLATZ_OVERRIDE)).unwrap();
    session.keys("w").shows(COLLATZ_OVERRIDE);
    assert_eq!(written(), wrong());
    session.keys("T w");
    assert_eq!((written(), names(folder.path()).len()), (right(), 3));
}

#[test]
fn an_override_never_replaces_a_dump() {
    let (folder, [source, other]) = pair(&wrong());
    let dump = folder.path().join(COLLATZ_OVERRIDE);
    fs::rename(other, &dump).unwrap();
    for other in [Some(open(&dump)), None] {
        session(open(&source), other, folder.path(), WIDE).keys("T w").shows("not overwritten");
        assert_eq!(fs::read(&dump).unwrap(), wrong());
    }
}

#[test]
fn only_a_container_or_one_plainly_named_export_has_an_override() {
    let folder = tempfile::tempdir().unwrap();
    let write = |source| {
        let mut session = session(source, Some(sample("spirv/collatz.spv")), folder.path(), WIDE);
        session.keys("w").text()
    };
    let export = |name: &str| {
        let options = Options { entry: Some(name.into()), ..Options::default() };
        sample("dxil/ray_library.dxil").with(options).unwrap()
    };
    assert!(write(sample("spirv/collatz.spv")).contains("only shaders in a DXBC"));
    assert!(write(sample("dxil/ray_library.dxil")).contains("of one export"));
    assert!(write(export("a/../b")).contains("cannot be part of a file's name"));
    write(export("Primary"));
    assert_eq!(names(folder.path()), ["cd3332075bafa4e8.lib.Primary.spv"]);
}
