//! Decoding, and the text of rows.

use shaderscope::error::Place;
use shaderscope::front::spirv::Spirv;
use shaderscope::front::{Listing, Shader as _};
use shaderscope::ir::Stage;
use spirv_tools::assembler::{Assembler, DisassembleOptions};

use super::{Shader, assemble, rows, unusual};
use crate::support::{read, shaderscope};

const PARALLAX: &str = "samples/spirv/parallax.spv";

fn row_with(listing: &Spirv, text: &str) -> usize {
    (0..listing.rows()).find(|&row| listing.text(row).contains(text)).expect(text)
}

#[test]
fn reads_as_spirv_dis_does() {
    for input in [unusual(), read("tests/data/spirv/broken-structure.spv")] {
        let options = DisassembleOptions {
            indent: false,
            no_header: true,
            use_friendly_names: true,
            comment: false,
            ..DisassembleOptions::default()
        };
        let words = Spirv::new(&input).unwrap().binary().words().to_vec();
        let theirs = spirv_tools::assembler::create(None).disassemble(words, options);
        let theirs = theirs.unwrap().unwrap();
        assert_eq!(rows(&input).len(), theirs.lines().count());
        for (ours, theirs) in rows(&input).iter().zip(theirs.lines()) {
            // It has no name for this set's one instruction.
            assert_eq!(ours.replace(" DebugPrintf ", " 1 "), theirs);
        }
    }
}

#[test]
fn byte_order_and_padding_change_nothing() {
    let plain = read(PARALLAX);
    let swapped: Vec<u8> = plain.chunks(4).flat_map(|word| word.iter().rev()).copied().collect();
    for other in [swapped, [&plain[..], &[0; 7]].concat()] {
        assert_eq!(Spirv::new(&other).unwrap().fault(), None);
        assert_eq!(rows(&other), rows(&plain));
    }
}

#[test]
fn says_its_version_and_stage() {
    let module = Spirv::new(&read(PARALLAX)).unwrap();
    assert_eq!((module.model().as_str(), module.stage()), ("1.5", Some(Stage::Pixel)));
}

#[test]
fn a_truncated_module_is_listed_up_to_the_cut() {
    let whole = read(PARALLAX);
    let listing = Spirv::new(&whole).unwrap();
    let row = row_with(&listing, "OpImageSampleExplicitLod");
    let cut = Spirv::new(&whole[..listing.offset(row) + 16]).unwrap();
    assert_eq!(cut.fault().unwrap().place(), Place::Byte(listing.offset(row)));
    assert_eq!((cut.rows(), cut.text(row - 1)), (row + 1, listing.text(row - 1)));
    assert!(listing.text(row).starts_with(&cut.text(row)));
    assert!(cut.detail(row).ends_with("has too few words for its operands"));
}

#[test]
fn unknown_words_are_shown_raw() {
    let input = [read(PARALLAX), super::bytes(&[0x0002_ffff, 7, 0x0003_0011, 1, 9])].concat();
    assert!(
        rows(&input)
            .ends_with(&["OpUnknown(65535) !0x7", "OpCapability Shader !0x9"].map(String::from))
    );
}

#[test]
fn a_name_of_digits_is_not_taken_for_an_id() {
    let input = Shader { annotations: r#"OpName %main "2""#, ..Shader::default() };
    assert_eq!(rows(&input.assemble())[2], r#"OpEntryPoint Fragment %2_ "main" %2"#);
}

#[test]
fn the_detail_labels_each_image_argument() {
    let listing = Spirv::new(&read(PARALLAX)).unwrap();
    let labels = |text| {
        let detail = listing.detail(row_with(&listing, text));
        let label = |field: &str| field[9..field.rfind(' ').unwrap()].to_owned();
        detail.split(" · ").skip(3).map(label).collect::<Vec<_>>()
    };
    assert_eq!(labels(" Grad "), ["image", "coordinate", "ImageOperands", "Grad dx", "Grad dy"]);
    assert_eq!(labels(" Bias "), ["image", "coordinate", "ImageOperands", "Bias"]);
    assert!(listing.detail(0).starts_with("00020011 OpCapability, 2 words · 00000001 "));
}

#[test]
fn lines_come_from_op_line() {
    let listing = Spirv::new(&read(PARALLAX)).unwrap();
    let at = listing.source_line(row_with(&listing, " Grad ")).unwrap();
    assert_eq!((at.file, at.line), ("parallax.frag", 19));
    assert!(at.text.unwrap().contains("textureGrad"));
    assert_eq!(listing.source_line(0), None);
}

#[test]
fn lines_come_from_debug_info_which_is_not_lifted() {
    let input = assemble(
        "OpCapability Shader
        %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        %name = OpString \"a.comp\"  %start = OpString \"one\ntw\"  %rest = OpString \"o\nthree\"
        %void = OpTypeVoid  %fn = OpTypeFunction %void
        %uint = OpTypeInt 32 0  %two = OpConstant %uint 2
        %source = OpExtInst %void %debug DebugSource %name %start
        %more = OpExtInst %void %debug DebugSourceContinued %rest
        %main = OpFunction %void None %fn
        %entry = OpLabel
        %line = OpExtInst %void %debug DebugLine %source %two %two %two %two
        OpReturn
        OpFunctionEnd",
    );
    let listing = Spirv::new(&input).unwrap();
    let at = listing.source_line(row_with(&listing, "OpReturn")).unwrap();
    assert_eq!((at.file, at.line, at.text), ("a.comp", 2, Some("two")));
    assert_eq!(listing.source_line(listing.rows() - 1), None);
    assert!(!super::translated(&input, &Default::default()).contains("OpExtInst"));
}

#[test]
#[ignore = "needs spirv-as"]
fn assembly_text_keeps_its_ids_and_version() {
    let text = "\u{feff}; Version: 1.3\r\nOpCapability Shader\r\n%77 = OpTypeVoid\r\n";
    let shader = shaderscope::front::decode(text.as_bytes(), None, &Default::default()).unwrap();
    assert_eq!((shader.model().as_str(), shader.result_id(1)), ("1.3", Some(77)));

    let wrong =
        shaderscope::front::decode(b"OpCapability Shader\n  OpNope", None, &Default::default());
    assert!(matches!(wrong.err().unwrap().place(), Place::Line { line: 2, .. }));
}

#[test]
fn a_module_with_broken_structure_has_all_its_views() {
    for view in ["source", "ir", "cfg", "output"] {
        let output = shaderscope(["dump", "tests/data/spirv/broken-structure.spv", "--view", view]);
        assert!(output.status.success() && output.stdout.len() > 1000, "{view}");
    }
}
