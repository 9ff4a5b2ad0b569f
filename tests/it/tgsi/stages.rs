//! Inputs, outputs and properties in the graphics stages.

use rspirv::spirv::BuiltIn;
use shaderscope::exec::Port;

use super::*;

/// What Mesa printed, in both dialects and all six stages.
pub const MESA: [&str; 11] = [
    "samples/tgsi/downsample.tgsi",
    "tests/data/tgsi/instanced_sprites.tgsi",
    "tests/data/tgsi/int64_vote.tgsi",
    "tests/data/tgsi/interpolation.tgsi",
    "tests/data/tgsi/particles.tgsi",
    "tests/data/tgsi/softpipe_buffer_atomics.tgsi",
    "tests/data/tgsi/softpipe_doubles.tgsi",
    "tests/data/tgsi/terrain_control.tgsi",
    "tests/data/tgsi/terrain_eval.tgsi",
    "tests/data/tgsi/tex_fetch_query.tgsi",
    "tests/data/tgsi/tex_shadow_gather.tgsi",
];

#[test]
fn mesas_shaders_are_valid_and_survive_being_written_again() {
    for name in MESA {
        let (text, mut inputs) = (support::read(name), Inputs::default());
        let written = tgsi_of(&text);
        support::valid_spirv(&text, &Options::default());
        support::valid_spirv(written.as_bytes(), &Options::default());
        // What the first run generates, the second one gets.
        let runs = [&text[..], written.as_bytes()]
            .map(|text| run_at(text, &to_tgsi(), "lift", &mut inputs));
        let outputs = runs[0].outputs.iter().flat_map(|(port, words)| {
            words.iter().enumerate().map(move |(row, word)| (port, row, word))
        });
        for (port, row, word) in outputs.filter_map(|(port, row, word)| {
            Some((port, row, word.filter(|word| word.mark == Default::default())?))
        }) {
            assert_eq!(
                runs[1].outputs[port][row].map(|word| word.bits),
                Some(word.bits),
                "{name}: {port}"
            );
        }
        for id in runs[0].written() {
            let pairs = runs[0].words(&inputs, id).zip(runs[1].words(&inputs, id));
            assert!(
                pairs
                    .into_iter()
                    .all(|(old, new)| old.bits == new.bits || old.mark != Default::default()),
                "{name}"
            );
        }
    }
}

/// The first row of some outputs, which must be the same once the shader is written again.
#[track_caller]
fn outputs<const N: usize>(text: &str, given: &[(Port, f32)], wanted: [Port; N]) -> [f32; N] {
    let text = lines(text);
    support::valid_spirv(text.as_bytes(), &Options::default());
    let stage = given.iter().map(|&(port, number)| (port, vec![number.to_bits()])).collect();
    let mut inputs = Inputs { stage, ..Inputs::default() };
    let [first, second] = [text.clone(), tgsi_of(&text)].map(|text| {
        let run = run_at(text, &Options::default(), "lift", &mut inputs);
        wanted.map(|port| f32::from_bits(run.outputs[&port][0].expect("it is written").bits))
    });
    assert_eq!(first, second);
    first
}

#[test]
fn cull_distances_follow_clip_distances() {
    let text = "VERT;PROPERTY NUM_CLIPDIST_ENABLED 3;PROPERTY NUM_CULLDIST_ENABLED 2;DCL OUT[0], CLIPDIST;DCL OUT[1], CLIPDIST[1];\
                IMM[0] FLT32 {1, 2, 3, 4};MOV OUT[0], IMM[0];MOV OUT[1], -IMM[0];END";
    let ports =
        [(BuiltIn::ClipDistance, 2), (BuiltIn::CullDistance, 0), (BuiltIn::CullDistance, 1)];
    assert_eq!(
        outputs(text, &[], ports.map(|(built_in, at)| Port::built_in(built_in, at))),
        [3.0, 4.0, -1.0]
    );
}

#[test]
fn arrays_of_varyings_are_indexed() {
    let text = "VERT;DCL IN[0];DCL IN[1..2], ARRAY(1);DCL OUT[0..1], ARRAY(1), GENERIC[4];DCL ADDR[0];ARL ADDR[0].x, IN[0];\
                MOV OUT[0], IN[0];MOV OUT[ADDR[0].x](1), IN[ADDR[0].x+1](1).yyyy;END";
    let given = [(Port::location(0, 0), 1.0), (Port::location(2, 1), 7.0)];
    assert_eq!(outputs(text, &given, [Port::location(4, 0), Port::location(5, 3)]), [1.0, 7.0]);
}

#[test]
fn a_fragment_has_its_own_conventions() {
    let text = "FRAG;PROPERTY FS_COORD_PIXEL_CENTER INTEGER;DCL IN[0], POSITION, LINEAR;DCL IN[1], FACE, CONSTANT;DCL OUT[0], COLOR;\
                DCL OUT[1], POSITION;MOV OUT[0].x, IN[0];MOV OUT[0].y, |IN[1].xxxx|;MOV OUT[1].z, IN[1].wwww;END";
    let ports = [Port::location(0, 0), Port::location(0, 1), Port::built_in(BuiltIn::FragDepth, 0)];
    assert_eq!(outputs(text, &[], ports), [0.0, 1.0, 1.0]);
}

#[test]
fn declarations_and_properties_are_written_back() {
    let cases = [
        "VERT;DCL IN[3];DCL OUT[0], COLOR[1];DCL OUT[1].xy, TEXCOORD[0], INVARIANT;MOV OUT[0], IN[3];MOV OUT[1].xy, IN[3];END",
        "FRAG;PROPERTY FS_COORD_ORIGIN LOWER_LEFT;PROPERTY FS_EARLY_DEPTH_STENCIL 1;DCL IN[0].x, GENERIC[7], LINEAR, CENTROID;KILL_IF IN[0].xxxx;END",
        "GEOM;PROPERTY GS_INPUT_PRIMITIVE LINES_ADJACENCY;PROPERTY GS_OUTPUT_PRIMITIVE POINTS;PROPERTY GS_MAX_OUTPUT_VERTICES 3;\
         PROPERTY GS_INVOCATIONS 2;DCL IN[][0], POSITION;DCL OUT[0], GENERIC[0], STREAM(1, 1, 1, 1);IMM[0] UINT32 {1, 0, 0, 0};\
         MOV OUT[0], IN[3][0];EMIT IMM[0].xxxx;END",
        "TESS_EVAL;PROPERTY TES_PRIM_MODE 1;PROPERTY TES_SPACING 1;PROPERTY TES_VERTEX_ORDER_CW 1;PROPERTY TES_POINT_MODE 1;\
         DCL IN[0], PATCH[2];DCL OUT[0], POSITION;MOV OUT[0], IN[0];END",
    ];
    for text in cases.map(lines) {
        support::valid_spirv(text.as_bytes(), &Options::default());
        let written = tgsi_of(&text);
        for line in
            text.lines().filter(|line| line.starts_with("DCL") || line.starts_with("PROPERTY"))
        {
            assert!(written.lines().any(|own| own == line), "{line} is not in\n{written}");
        }
    }
}

#[test]
fn integer_attributes_and_colours_are_told_by_their_uses() {
    let cases = [
        (
            "VERT;DCL IN[0];DCL OUT[0], POSITION;DCL TEMP[0];MOV TEMP[0], IN[0];I2F OUT[0], TEMP[0];END",
            "IN[0] holds signed",
        ),
        (
            "FRAG;DCL IN[0], GENERIC[0], LINEAR;DCL OUT[0], COLOR;DCL TEMP[0];F2U TEMP[0], IN[0];MOV OUT[0], TEMP[0];END",
            "OUT[0] holds unsigned",
        ),
    ];
    for (text, assumed) in cases {
        let module =
            support::snapshot(lines(text).as_bytes(), &Options::default(), "lift").unwrap().module;
        assert!(module.assumptions[0].text.starts_with(assumed));
        let integers = module
            .variables
            .iter()
            .filter(|&&variable| module.pointer_type(variable).unwrap().1.is_int());
        assert_eq!(integers.count(), 1);
    }
}
