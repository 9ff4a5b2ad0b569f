//! Files as people have them, and what the program does to files.

use std::fs;
use std::process::{Command, Output, Stdio};

use shaderscope::Options;

use crate::support::{self, read, shaderscope};

const SHADER: &str = "tests/data/review/materials.dxil";

fn translated(bytes: &[u8]) -> shaderscope::Result<Vec<u8>> {
    Ok(shaderscope::translate(bytes, &Options::default())?.code.bytes().into_owned())
}

fn messages(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn joined(numbers: impl Iterator<Item = String>) -> String {
    numbers
        .collect::<Vec<_>>()
        .chunks(6)
        .map(|line| line.join(", "))
        .collect::<Vec<_>>()
        .join(",\r\n  ")
}

#[test]
fn a_shader_in_a_c_header_translates_as_the_file_does() {
    let dxil = read(SHADER);
    let spirv = translated(&dxil).unwrap();
    let decimal = joined(dxil.iter().map(|byte| format!("{byte:3}")));
    let fxc = format!(
        "\u{feff}#if 0\r\n// cbuffer {{ 1, 2 }}\r\nmov r0, l(68, 88)\r\n#endif\r\n\r\nconst BYTE g_main[] =\r\n{{\r\n  {decimal}\r\n}};\r\n"
    );
    assert_eq!(translated(fxc.as_bytes()).unwrap(), spirv);

    let words = joined(
        spirv.as_chunks().0.iter().map(|&word| format!("{:#010x}u", u32::from_le_bytes(word))),
    );
    for glslang in [
        format!("\t// 1011.0.0\n\t#pragma once\nconst uint32_t code[] = {{\n{words} /* end */ }};"),
        format!("// 7\n{words}\n"),
    ] {
        assert_eq!(translated(glslang.as_bytes()).unwrap(), translated(&spirv).unwrap());
    }

    let both = format!("{fxc}const uint32_t code[] = {{ {words} }};");
    assert!(translated(both.as_bytes()).unwrap_err().to_string().contains("holds 2 shaders"));
    let options = Options { format: Some(shaderscope::front::Format::Dxil), ..Options::default() };
    assert_eq!(shaderscope::translate(both.as_bytes(), &options).unwrap().code.bytes(), spirv);

    let error = translated(b"BYTE a[] = {\n68, 88, 66, 67,\n 1, 300 };").unwrap_err();
    assert!(error.to_string().starts_with("line 3, column 5: "), "{error}");
}

#[test]
fn an_immediate_of_tgsi_is_no_c_array() {
    let tgsi =
        "FRAG\nDCL OUT[0], COLOR\nIMM[0] UINT32 {68, 88, 66, 67}\n0: MOV OUT[0], IMM[0]\n1: END\n";
    let shader = shaderscope::front::decode(tgsi.as_bytes(), None, &Options::default()).unwrap();
    assert_eq!((shader.format(), shader.rows()), (shaderscope::front::Format::Tgsi, 5));
}

#[test]
fn formats_that_are_not_read_are_named() {
    let files: [(&[u8], _); 5] = [
        (b"\x00\x03\xff\xff\xff\xff\0\0", "Direct3D 9"),
        (b"\x01\x01\xfe\xff\xff\xff\0\0", "Direct3D 9"),
        (b"MTLB\x01\x80\x02\0", "Metal"),
        (b"\xff\xfeF\0R\0A\0G\0", "UTF-16"),
        (&read("tests/data/root/oldest.rts"), "root signature"),
    ];
    for (bytes, name) in files {
        let error = translated(bytes).unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
}

#[test]
fn standard_input_and_output_work_with_trailing_padding() {
    let folder = tempfile::tempdir().unwrap();
    let padded = folder.path().join("no suffix");
    fs::write(&padded, [read(SHADER), vec![0; 61]].concat()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_shaderscope"));
    let output = command
        .args(["translate", "-", "-o", "-"])
        .stdin(fs::File::open(padded).unwrap())
        .output()
        .unwrap();
    assert_eq!(messages(&output), "");
    assert_eq!(output.stdout, translated(&read(SHADER)).unwrap());
}

#[test]
fn a_failure_names_the_file_and_leaves_the_output_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let [short, out] = ["short\u{202e}.dxil", "out.spv"].map(|name| folder.path().join(name));
    fs::write(&short, &read(SHADER)[..900]).unwrap();
    fs::write(&out, "earlier").unwrap();
    let output =
        shaderscope(["translate".as_ref(), short.as_os_str(), "-o".as_ref(), out.as_os_str()]);
    assert_eq!(output.status.code(), Some(2));
    assert!(messages(&output).contains("short\\u{202e}.dxil: offset 0x"), "{output:?}");
    assert_eq!(fs::read(&out).unwrap(), b"earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("a.dxil");
    fs::copy(support::path(SHADER), &input).unwrap();
    let same = folder.path().join(".").join("a.dxil");
    let output =
        shaderscope(["translate".as_ref(), input.as_os_str(), "-o".as_ref(), same.as_os_str()]);
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(fs::read(input).unwrap(), read(SHADER));
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(shaderscope::front::MAX_FILE_BYTES as u64 + 1).unwrap();
    let output = shaderscope(["dump".as_ref(), file.path().as_os_str()]);
    assert!(messages(&output).ends_with("larger than the limit of 256 MiB\n"), "{output:?}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    for args in [
        &["dump", SHADER][..],
        &["descriptors", SHADER, "--json"],
        &["scan", "samples"],
        &["man"],
        &["completions", "bash"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_shaderscope"));
        let output = command
            .args(args)
            .current_dir(support::path(""))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), messages(&output)), (Some(0), String::new()), "{args:?}");
    }
}

#[test]
fn names_from_a_shader_stay_text_in_every_view() {
    let mut spirv = translated(&read(SHADER)).unwrap();
    let at = spirv.windows(9).position(|window| window == b"forgotten").unwrap();
    spirv[at..at + 9].copy_from_slice(b"\x1b[2J\"];\n\\");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, spirv).unwrap();
    let print = |args: &[&str]| {
        let output = shaderscope(args.iter().copied().chain(file.path().to_str()));
        assert!(output.status.success() && !output.stdout.contains(&0x1b), "{args:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    for view in ["source", "ir", "output"] {
        assert!(print(&["dump", "--view", view]).contains("2J"));
    }
    assert!(print(&["descriptors"]).contains(r#"\u{1b}[2J"];\n\"#));
    assert!(print(&["dump", "--view", "cfg"]).contains(r#"@\\u{1b}[2J\"];\\n\\\l"#));
}

#[test]
fn the_map_links_each_emitted_instruction_to_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let [out, map] = ["out.spv", "map.json"].map(|name| folder.path().join(name));
    shaderscope(["translate", SHADER, "-o", out.to_str().unwrap(), "--map", map.to_str().unwrap()]);
    let (spirv, map) = (fs::read(out).unwrap(), fs::read(map).unwrap());
    let map: serde_json::Value = serde_json::from_slice(&map).unwrap();
    let mut next = 20;
    let mut atomics = Vec::new();
    for row in map["output"].as_array().unwrap() {
        assert_eq!(row["offset"], next);
        let [opcode, words] =
            [0, 2].map(|half| u16::from_le_bytes([spirv[next + half], spirv[next + half + 1]]));
        if u32::from(opcode) == rspirv::spirv::Op::AtomicIAdd as u32 {
            atomics.push(
                map["source"][row["sources"][0].as_u64().unwrap() as usize]["text"].to_string(),
            );
        }
        next += 4 * usize::from(words);
    }
    assert_eq!(next, spirv.len());
    atomics.sort_by_key(|text| text.contains("bufferUpdateCounter"));
    assert!(
        atomics[0].contains("atomicBinOp") && atomics[1].contains("bufferUpdateCounter"),
        "{atomics:?}"
    );
}

#[test]
fn completions_and_the_manual_page_cover_the_commands() {
    for args in [
        &["man"][..],
        &["completions", "bash"],
        &["completions", "zsh"],
        &["completions", "powershell"],
    ] {
        let text = String::from_utf8(shaderscope(args).stdout).unwrap().replace("\\-", "-");
        assert!(
            ["translate", "descriptors", "--root-signature", "--map"]
                .iter()
                .all(|word| text.contains(word)),
            "{args:?}"
        );
    }
}
