//! Modules that reach their resources through heaps, root blocks and push data.

use rspirv::spirv::Op;

use super::{assert_refused, assert_same, compare, data, edited, module_file, text};
use crate::support::{assemble, path, read};

const RECORDED: &str = "vkd3d-proton's layout of the root signature that the module records";
const USED: &str = "5c1f0e7a9b3d2468.rs";
const UNUSED: &str = "0a9d44e1c07b3f52.rs";

/// A folder with the dumped shader, its module and some root signatures, and the first two's paths.
fn dump(signatures: &[(&str, Vec<u8>)]) -> (tempfile::TempDir, [String; 2]) {
    let folder = tempfile::tempdir().unwrap();
    let files = ["dxil", "spv"].map(|suffix| {
        let name = format!("0123456789abcdef.{suffix}");
        std::fs::copy(path(&data(&format!("dump/{name}"))), folder.path().join(&name)).unwrap();
        text(&folder.path().join(name)).to_owned()
    });
    for (name, bytes) in signatures {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    (folder, files)
}

fn signature(name: &str) -> Vec<u8> {
    read(&data(&format!("dump/{name}")))
}

#[test]
fn every_layout_of_vkd3d_proton_needs_no_option() {
    for (shader, layouts) in [
        ("material", &["heap", "pushed", "lowered"][..]),
        ("scatter", &["lowered"]),
        ("gather", &["heap", "address", "offsets", "lowered", "strided"]),
    ] {
        for layout in layouts {
            let other = data(&format!("{shader}.{layout}.spv"));
            assert_same(&data(&format!("{shader}.dxil")), &other, &[], RECORDED);
        }
    }
}

#[test]
fn the_bindless_command_line_needs_no_option() {
    for shader in ["material", "gather"] {
        let [source, other] = ["dxil", "bindless.spv"].map(|it| data(&format!("{shader}.{it}")));
        assert_same(&source, &other, &[], "the layout of dxil-spirv --bindless");
    }
}

#[test]
fn the_root_signature_that_fits_is_found_in_the_folder() {
    let stray = b"fn main() {}".to_vec();
    let (_folder, [source, other]) = dump(&[
        (UNUSED, signature(UNUSED)),
        (USED, signature(USED)),
        ("copy.rs", signature(USED)),
        ("main.rs", stray),
    ]);
    assert_same(&source, &other, &[], &format!("vkd3d-proton's layout of {USED}"));
}

#[test]
fn a_missing_or_wrong_root_signature_is_no_miscompile() {
    let (_folder, [source, other]) = dump(&[]);
    assert_refused(&source, &other, &[], "--root-signature");
    let [used, unused] = [USED, UNUSED].map(|name| data(&format!("dump/{name}")));
    assert_refused(&source, &other, &["--root-signature", &unused], "does not fit");
    assert_same(
        &source,
        &other,
        &["--root-signature", &used],
        "vkd3d-proton's layout of the given",
    );
}

#[test]
fn two_root_signatures_that_fit_differently_are_refused() {
    // The same, but for the registers of the two 2D textures.
    let mut twin = signature(USED);
    let range = |register: u32| [0, 1, register, 0, 0].map(u32::to_le_bytes).concat();
    let [first, second] = [0, 1].map(|it| twin.windows(20).position(|at| at == range(it)).unwrap());
    twin.swap(first + 8, second + 8);
    let (_folder, [source, other]) = dump(&[(USED, signature(USED)), ("twin.rs", twin)]);
    assert_refused(&source, &other, &[], "in different ways");
}

#[test]
fn a_wrong_heap_index_is_a_difference_when_the_layout_is_recorded() {
    let mut is_first = true;
    let other = edited("gather.heap.spv", |opcode, operands| {
        if opcode == Op::IAdd as u32 && std::mem::take(&mut is_first) {
            operands[3] = operands[2];
        }
    });
    assert_eq!(compare(&data("gather.dxil"), text(other.path()), &[])["verdict"], "differs");
}

#[test]
fn dxvk_push_data_holds_samplers_and_addresses() {
    let assembly = String::from_utf8(read(&data("tally.spvasm"))).unwrap();
    let with = |from: &str, to: &str| module_file(&assemble(&assembly.replace(from, to)));
    let source = data("tally.dxbc");
    assert_same(&source, text(with("s0_s3", "s0_s3").path()), &[], "DXVK");
    assert_eq!(compare(&source, text(with("s0_s3", "s3_s0").path()), &[])["verdict"], "differs");
    assert_refused(&source, text(with("\"cb1\"", "\"builtins\"").path()), &[], "builtins");
}
