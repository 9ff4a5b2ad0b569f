//! Whole folders: the index, its filters, pairing and batch commands.

use std::fs;
use std::path::Path;

use serde_json::Value;
use shaderscope::folder::Pairs;
use tempfile::TempDir;

use crate::support::{read, shaderscope, valid_spirv};

/// A dump with a pair, a cut-off file, Direct3D 9 bytecode, and two files that are no shaders.
fn dump() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let dxil = read("tests/data/review/materials.dxil");
    let spirv: Vec<u8> = valid_spirv(&dxil, &Default::default())
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect();
    fs::create_dir(folder.path().join("old")).unwrap();
    let files: [(_, &[u8]); 6] = [
        ("00aa.dxil", &dxil),
        ("00aa.spv", &spirv),
        ("00bb.dxil", &dxil[..1000]),
        ("00cc.rs", &read("tests/data/root/oldest.rts")[44..]),
        ("notes.txt", b"it flickers"),
        ("old/nine", b"\x00\x03\xff\xff\xff\xff\0\0"),
    ];
    for (name, bytes) in files {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder
}

fn scan(folder: &TempDir, filter: &str) -> Vec<Value> {
    let output = shaderscope(["scan", folder.path().to_str().unwrap(), filter, "--json"]);
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout)
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn names(rows: &[Value]) -> Vec<&str> {
    rows.iter()
        .map(|row| Path::new(row["path"].as_str().unwrap()).file_name().unwrap().to_str().unwrap())
        .collect()
}

#[test]
fn each_shader_is_a_row_and_a_bad_one_carries_its_error() {
    let folder = dump();
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path(), folder.path().join("old/loop")).unwrap();
    let rows = scan(&folder, "");
    assert_eq!(names(&rows), ["00aa.dxil", "00aa.spv", "00bb.dxil", "nine"]);
    assert_eq!(
        [&rows[0]["format"], &rows[0]["stage"], &rows[0]["partner"]],
        ["dxil", "ps", "00aa.spv"]
    );
    assert_eq!((&rows[0]["error"], &rows[0]["descriptors"]), (&Value::Null, &9.into()));
    assert!(rows[2]["error"].as_str().unwrap().starts_with("offset"));
    assert!(rows[3]["error"].as_str().unwrap().contains("Direct3D 9"));
    let summary = shaderscope(["scan".as_ref(), folder.path().as_os_str()]).stderr;
    assert!(
        String::from_utf8(summary).unwrap().ends_with("2 with errors, 2 skipped as not shaders\n")
    );
}

#[test]
fn filters_ask_about_one_descriptor_at_a_time() {
    let folder = dump();
    let both = ["00aa.dxil", "00aa.spv"];
    for (filter, wanted) in [
        ("stage:ps uav:read,typed op:sample pair:any", &both[..]),
        ("uav:read,structured", &[]),
        ("uav:counter model:6.0", &both[..1]),
        ("!error:any !format:dxil", &both[1..]),
        ("00BB", &["00bb.dxil"]),
        ("op:wave", &[]),
    ] {
        assert_eq!(names(&scan(&folder, filter)), wanted, "{filter}");
    }
    let output = shaderscope(["scan", "samples", "uav:red"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("can be any read write"));
}

#[test]
fn dumps_are_paired_by_each_translators_names() {
    let pairs = [
        ("d/0123.dxbc", "d/0123.spv"),
        ("d/4567.lib.dxil", "d/4567.lib.Miss.spv"),
        ("d/fs.89ab.dxbc", "d/fs.89ab.spv"),
        ("d/VS_cdef.dxbc", "d/VS_cdef.spv"),
        ("d/vkd3d-shader-aa-ps_5_0-source.hlsl", "d/vkd3d-shader-aa-target.spv"),
        ("d/blur.comp", "d/blur.comp.spv"),
    ];
    let strays = ["e/0123.spv", "d/vs.89ab.spv", "d/vkd3d-shader-ab-target.spv", "d/0123.hlsl"];
    let found = Pairs::new(
        pairs.iter().flat_map(|&(source, spirv)| [source, spirv]).chain(strays).map(Path::new),
    );
    for (source, spirv) in pairs.map(|(source, spirv)| (Path::new(source), Path::new(spirv))) {
        assert_eq!((found.partner(source), found.partner(spirv)), (Some(spirv), Some(source)));
    }
    assert_eq!(found.all.len(), pairs.len());
    assert_eq!(found.all[1].entry.as_deref(), Some("Miss"));
}

#[test]
fn a_folder_translates_into_a_folder_and_never_onto_itself() {
    let folder = dump();
    let (input, out) = (folder.path().as_os_str(), folder.path().join("out"));
    for _ in 0..2 {
        let output = shaderscope(["translate".as_ref(), input, "-o".as_ref(), out.as_os_str()]);
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(
            messages.ends_with("2 translated, 2 with errors, 2 skipped as not shaders\n"),
            "{messages}"
        );
        assert_eq!(output.status.code(), Some(2));
    }
    assert_eq!(
        fs::read(out.join("00aa.dxil.spv")).unwrap(),
        fs::read(folder.path().join("00aa.spv")).unwrap()
    );
    assert_eq!(fs::read_dir(&out).unwrap().count(), 2);
    let output = shaderscope(["translate".as_ref(), input, "-o".as_ref(), input]);
    assert!(String::from_utf8(output.stderr).unwrap().contains("must not be the input folder"));
}
