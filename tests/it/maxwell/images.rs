//! Textures and images by value. One lane has four integers in R0 to R3 and in R4 to R7, and gives
//! the latter.

use shaderscope::ir::{ImageForm, Stage};

use super::{bare, given, module, one_lane, run};
use crate::support::valid_spirv;

/// A 2x2 texture or image of one channel.
const SMALL: &str = r#"{"size": [2, 2], "format": "r32ui", "u32": [10, 11, 12, 13]}"#;

fn results(body: &[u64], words: [u32; 4], resources: &str) -> Vec<u32> {
    let (bytes, mut options) = (one_lane(body), bare(Stage::Compute));
    options.profile.maxwell.workgroup_size = Some([1, 1, 1]);
    for slot in ["tex", "tex0"] {
        options.profile.maxwell.types.insert(slot.into(), "uint".parse().unwrap());
    }
    valid_spirv(&bytes, &options);
    let mut inputs =
        given(&format!(r#"{{"resources": {{"ssbo0": {{"u32": {words:?}}}, {resources}}}}}"#));
    let run = run(&module(&bytes, &options, "emit"), &mut inputs);
    run.words(&inputs, inputs.resources.id("ssbo0").unwrap()).map(|word| word.bits).collect()
}

#[test]
fn a_resident_texel_clears_the_predicate() {
    let reads = [
        (0xdc00_0280_aff7_0004, "tex0"), // TLD.LZ P0, R4, R0, 0x28, 2D, 0x1
        (0xc080_0280_aff7_ff04, "tex0"), // TEX.LZ P0, R4, RZ, 0x28, 2D, 0x1
        (0xc880_0280_a027_ff04, "tex0"), // TLD4.R.PTP P0, R4, RZ, R2, 0x28, 2D, 0x1
        (0xeb18_0487_c047_0004, "img0"), // SULD.D.2D.IGN P0, R4, [R0], 0x48
    ];
    let sampler = r#""sampler": {"mag": "nearest", "min": "nearest", "address": ["clamp", "clamp", "clamp"]}, "size""#;
    for (read, slot) in reads {
        let body = [
            0x5b64_0380_0ff7_ff07, // ISETP.EQ.U32.AND P0, PT, RZ, RZ, PT
            read,
            0x5088_0380_e007_0005, // PSET.AND.AND R5, P0, PT, PT
        ];
        let resource = format!(r#""{slot}": {}"#, SMALL.replace(r#""size""#, sampler));
        assert_eq!(results(&body, [0; 4], &resource)[..2], [10, 0], "{read:#x}");
        let lifted = module(&one_lane(&body), &bare(Stage::Compute), "lift");
        let mut forms = lifted.values().filter_map(|value| ImageForm::of(lifted[value].op));
        assert!(forms.next().is_some_and(|form| form.sparse));
    }
}

#[test]
fn the_offset_of_a_fetch_may_vary() {
    // TLD.LZ.AOFFI R4, R0, R2, 0x28, 2D, 0x1
    let fetch = |words| results(&[0xdc38_0288_a027_0004], words, &format!(r#""tex0": {SMALL}"#))[0];
    assert_eq!([[0, 0, 0x10, 0], [1, 1, 0xf0, 0], [1, 1, 0xff, 0]].map(fetch), [12, 11, 10]);
}

#[test]
fn handles_in_a_uniform_buffer_are_traced() {
    const TEXTURE: u64 = 0x4c98_0788_0087_0008; // MOV R8, c[0x2][0x20]
    const SAMPLER: u64 = 0x4c98_0788_0107_0009; // MOV R9, c[0x2][0x40]
    const JOIN: u64 = 0x5c47_0200_0087_0908; // LOP.OR R8, R9, R8
    let cases: [(&[u64], &str); 6] = [
        // LDC.64 R8, c[0x2][0x20]
        (&[0xef95_0020_0207_ff08], "tex8"),
        // LDC.64 R8, c[0x2][R2+0x20]
        (&[0xef95_0020_0207_0208], "tex12"),
        // LDC R8, c[0x2][R2+0x20]
        (&[0xef94_0020_0207_0208], "tex12"),
        // SHL R9, R9, 0x14
        (&[TEXTURE, SAMPLER, 0x3848_0000_0147_0909, JOIN], "tex8"),
        // LOP32I.AND R9, R9, 0xfff00000
        (&[TEXTURE, SAMPLER, 0x040f_ff00_0007_0909, JOIN], "tex8"),
        // LOP.AND R8, R8, c[0x1][0x0]
        (&[TEXTURE, 0x4c47_0004_0007_0808], "tex8"),
    ];
    for (load, slot) in cases {
        // TLD.B.LZ R4, R0, R8, 0x0, 2D, 0x1
        let body = [load, &[0xdd38_0000_a087_0004]].concat();
        let found = results(&body, [1, 1, 16, 0], &format!(r#""{slot}.space3": {SMALL}"#));
        assert_eq!(found[0], 13, "{load:x?}");
    }
}

#[test]
fn an_image_whose_samples_are_counted_is_a_grid_of_them() {
    const PLACES: [[u32; 2]; 8] = [[0, 0], [1, 0], [0, 1], [1, 1], [2, 0], [3, 0], [2, 1], [3, 1]];
    let body = [
        0xeb18_0486_0047_0004, // SULD.D.2D.IGN R4, [R0], 0x48
        0xdf48_0482_0087_ff05, // TXQ R5, RZ, TEX_HEADER_TEXTURE_TYPE, 0x48, 0x4
        0xdf48_0481_8047_ff06, // TXQ R6, RZ, TEX_HEADER_DIMENSION, 0x48, 0x3
    ];
    for (samples, [width, height]) in [(2, [2, 1]), (4, [2, 2]), (8, [4, 2])] {
        let data: Vec<u32> = (0..4 * samples).collect();
        let image = format!(
            r#""img0": {{"size": [2, 2], "samples": {samples}, "format": "r32ui", "u32": {data:?}}}"#
        );
        for (sample, [x, y]) in (0..samples).zip(PLACES) {
            let found = results(&body, [width + x, height + y, 0, 0], &image);
            assert_eq!(found, [3 * samples + sample, samples, 2 * width, 2 * height]);
        }
    }
}
