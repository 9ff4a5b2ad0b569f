//! Logs, listings and bad input.

use proptest::prelude::*;
use shaderscope::front::{self, Format};
use shaderscope::ir::Stage;

use super::*;

const VERTEX: &str = "VERT\nDCL IN[0]\nDCL OUT[0], POSITION\n  0: IF IN[0].xxxx :2\n  1:   MOV OUT[0], IN[0]\n  2: ENDIF\n  3: END\n";

#[test]
fn what_surrounds_a_shader_changes_nothing() {
    let expected = support::valid_spirv(VERTEX.as_bytes(), &Options::default());
    let prefixed: String = VERTEX.lines().map(|line| format!("[12.5] vrend: {line}\n")).collect();
    let forms = [
        format!("\u{feff}{}", VERTEX.replace('\n', "\r\n")).into_bytes(),
        [
            b"NIR shader: \xff\nFRAG\nnot yet\n",
            VERTEX.as_bytes(),
            b"\nGLSL:\n#version 130\n 4: MOV \xfe",
        ]
        .concat(),
        format!("TGSI received:{}\0\0\0", VERTEX.trim_end()).into_bytes(),
        VERTEX.replace('\n', " \t\n\n").into_bytes(),
        prefixed.into_bytes(),
    ];
    for form in forms {
        assert_eq!(
            support::valid_spirv(&form, &Options::default()),
            expected,
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn each_line_is_a_row() {
    let text = format!("a log\r\n{VERTEX}");
    let shader = front::decode(text.as_bytes(), None, &Options::default()).unwrap();
    assert_eq!((shader.format(), shader.rows()), (Format::Tgsi, 8));
    assert_eq!((shader.text(0).as_str(), shader.offset(1)), ("a log", 7));
    assert_eq!((shader.text(5).as_str(), shader.depth(5)), ("MOV OUT[0], IN[0]", 1));
    assert_eq!(shader.offset(5), text.find("  1:").unwrap());
}

#[test]
fn a_log_of_several_shaders_says_so_and_the_stage_picks_one() {
    let log = format!("{VERTEX}next\nFRAG\n  0: END\n");
    let mut options = Options::default();
    let first = front::decode(log.as_bytes(), None, &options).unwrap();
    assert_eq!(first.stage(), Some(Stage::Vertex));
    assert!(
        first.warnings()[0].to_string().starts_with("line 9, column 1: another shader starts here")
    );
    options.profile.stage = Some(Stage::Pixel);
    assert_eq!(front::decode(log.as_bytes(), None, &options).unwrap().stage(), Some(Stage::Pixel));
}

#[test]
fn faults_have_their_line_and_column() {
    let cases = [
        (
            "MOVE TEMP[0], TEMP[0];END",
            "3, column 1: expected an opcode or a declaration, found 'MOVE'",
        ),
        ("ADD TEMP[0], TEMP[0];END", "3, column 21: expected ',', but the line ends"),
        ("MOV TEMP[0].yx, TEMP[0];END", "3, column 13: expected a write mask, found 'yx'"),
        ("MOV TEMP[0], TEMP[0].xyzq;END", "3, column 22: expected a swizzle, found 'xyzq'"),
        (
            "MOV TEMP[0], TEMP[99999999999];END",
            "3, column 19: expected at most 65535, found '99999999999'",
        ),
        ("MOV TEMP[0], TEMP[1];END", "3, column 14: TEMP[1] is not declared"),
        ("MOV TEMP[0], IMM[0];END", "3, column 14: IMM[0] is not declared"),
        ("DCL IN[0];MOV IN[0], TEMP[0];END", "4, column 5: IN cannot be written"),
        (
            "LOAD TEMP[0], BUFFER[2], TEMP[0];END",
            "3, column 15: BUFFER[2] is not declared as a resource of this kind",
        ),
        (
            "IMM[0] INT32 {1, 2.5, 3, 4};END",
            "3, column 18: expected a number of the type INT32, found '2'",
        ),
        ("DCL TEMP[0..1];END", "3, column 1: TEMP[0] is declared twice"),
        ("DCL IN[0], é;END", "3, column 12: expected an attribute of IN, found 'é'"),
        ("UIF TEMP[0];END", "3, column 1: this if is never ended"),
        ("BRK;END", "3, column 1: there is no loop or switch to break out of"),
        ("KILL;END", "3, column 1: KILL cannot stand in this stage"),
        ("END;BGNSUB;CAL :1;ENDSUB", "5, column 1: subroutines cannot be recursive"),
        (
            "IMG2HND TEMP[0], IMAGE[0];END",
            "3, column 1: IMG2HND is not translated: bindless handles have no descriptor",
        ),
        ("NOP", "3, column 4: the text stops before END"),
    ];
    for (body, message) in cases {
        assert_eq!(
            refusal(lines(&format!("VERT;DCL TEMP[0];{body}")), &Options::default()),
            format!("line {message}")
        );
    }
}

#[test]
fn a_faulty_file_is_still_listed() {
    let shader =
        front::decode(VERTEX.replace("MOV", "?").as_bytes(), None, &Options::default()).unwrap();
    assert!(shader.fault().is_some());
    assert_eq!(shader.text(6), "END");
}

#[test]
fn what_the_text_lacks_is_assumed_aloud() {
    let text = compute(
        1,
        "DCL CONST[0][0];DCL MEMORY[1], SHARED;IMM[0] FLT32 {    0.3333,     0.5000,  0.0000, 0.0000};STORE MEMORY[1].x, CONST[0][0], IMM[0];END",
    );
    let state = support::snapshot(text.as_bytes(), &Options::default(), "lift").unwrap();
    let assumed: Vec<_> = state
        .module
        .assumptions
        .iter()
        .map(|assumption| (assumption.origin.index(), &assumption.text[..18]))
        .collect();
    assert_eq!(
        assumed,
        [(6, "CONST[0], whose va"), (7, "shared memory has "), (8, "floats in decimals")]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    /// A word is replaced by another from the same file, which gets further than a changed byte.
    #[test]
    fn a_changed_word_is_refused_in_place_or_translated(file in 0..stages::MESA.len(), from: prop::sample::Index, to: prop::sample::Index) {
        let text = String::from_utf8(support::read(stages::MESA[file])).unwrap();
        let mut words: Vec<_> = text.split_inclusive([' ', '\n', '[', ']']).collect();
        let at = to.index(words.len());
        words[at] = *from.get(&words);
        let changed = words.concat();
        for mut options in [Options::default(), to_tgsi()] {
            options.format = Some(Format::Tgsi);
            if let Err(error) = support::snapshot(changed.as_bytes(), &options, "emit") {
                let message = error.to_string();
                prop_assert!(message.starts_with("line ") && !message.contains("IR is invalid"), "{message}");
            }
        }
    }
}
