//! Inputs files, generated data and texel formats.

use rspirv::spirv::ImageFormat;
use shaderscope::Options;
use shaderscope::exec::file::{self, InputsFile, looks_like_float};
use shaderscope::exec::image::{Numeric, TexelFormat, format_name, parse_format};
use shaderscope::exec::{Inputs, Settings};

use super::{Ran, lifted, parse, prepare};
use crate::support;

#[test]
fn a_fault_names_its_line_and_key() {
    let resource = |entry| format!("{{\"resources\": {{\n\"u0\": {entry}}}}}");
    for (text, wanted) in [
        ("{\n\"dispatch\": [1, 1]}".into(), "dispatch: invalid length 2"),
        ("{\n\"resource\": {}}".into(), "unknown field `resource`"),
        (
            "{\"stage\": {\n\"UV\": {\"f32\": [[1, \"x\"]]}}}".into(),
            "stage: UV: invalid value: string \"x\"",
        ),
        (resource(r#"{"u32": [-1]}"#), "resources: u0: invalid value: integer `-1`"),
        (resource(r#"{"u32": [], "f32": []}"#), "u0: it needs exactly one of"),
        (resource(r#"{"zeros": 1000000000000}"#), "u0: resources pass the limit of 256 MiB"),
        (
            resource(r#"{"zeros": 3, "size": [2]}"#),
            "u0: an image of this size and format takes 32 bytes",
        ),
        (resource(r#"{"zeros": 1, "size": [1], "levels": 2}"#), "at most 1 levels"),
        (resource(r#"{"zeros": 1, "format": "bc7"}"#), "u0: there is no format \"bc7\""),
        (
            resource(r#"{"zeros": 1, "addresses": {"0": "u0"}}"#),
            "u0: an address at byte 0 does not fit",
        ),
        (resource(r#"{"zeros": 2, "addresses": {"0": "u1"}}"#), "u0: there is no resource \"u1\""),
        (resource(r#"{"file": "gone.bin"}"#), "u0: gone.bin: "),
        (resource(r#"null, "u0": null"#), "u0: it is given twice"),
    ] {
        let fault = parse(&text).unwrap_err().to_string();
        assert!(fault.starts_with("line 2, ") && fault.contains(wanted), "{fault}");
    }
}

#[test]
fn a_png_gets_its_smaller_levels() {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 2, 2).write_header().unwrap();
    writer.write_image_data(&[0, 10, 20, 50]).unwrap();
    writer.finish().unwrap();
    let text = "\u{feff}{\"resources\": {\"t0\": {\"png\": \"grey.png\", \"levels\": 2}}}\r\n";
    let file = InputsFile::parse(text, &|_| Ok(bytes.clone())).unwrap();
    let words: Vec<_> = file.inputs.resources.get("t0").unwrap().words().collect();
    assert_eq!(words, [0, 10, 20, 50, 20].map(|grey| 0xff00_0000 | (grey * 0x01_0101)));
}

#[test]
fn saved_inputs_come_back_exactly() {
    for (seed, name) in ["images.comp", "layouts.comp", "quads.frag", "stage.vert", "stage.tese"]
        .into_iter()
        .enumerate()
    {
        let module = lifted(name);
        let ran = Ran::new(
            &module,
            &format!(r#"{{"seed": {seed}, "edge_percent": 20}}"#),
            &Settings::default(),
        );
        let mut text = Vec::new();
        file::write(&ran.inputs, &mut text).unwrap();
        assert!(prepare(&module, str::from_utf8(&text).unwrap()).1 == ran.inputs, "{name}");
    }
}

#[test]
fn generated_data_follows_the_seed_and_a_second_run_leaves_it_alone() {
    let (program, empty) = prepare(&lifted("layouts.comp"), "{}");
    let generated = |mut inputs: Inputs| {
        assert_eq!(program.run(&mut inputs, &Settings::default()).stop, None);
        inputs
    };
    let first = generated(empty.clone());
    assert!(first == generated(empty.clone()) && first == generated(first.clone()));
    assert!(first.resources != generated(Inputs { seed: 1, ..empty }).resources);
    assert!(first.resources.get("push@0@0").is_some(), "a generated pointer leads to a buffer");
}

#[test]
fn each_word_of_an_untyped_buffer_suits_its_use() {
    let bytes = support::read("tests/data/exec/mixed.dxbc");
    let module = support::snapshot(&bytes, &Options::default(), "lift").unwrap().module;
    for seed in 0..8 {
        let words =
            Ran::new(&module, &format!(r#"{{"seed": {seed}}}"#), &Settings::default()).words("b0");
        assert!(looks_like_float(words[0]) && words[1] < 16, "{words:x?}");
    }
}

#[test]
fn every_format_gives_back_the_texels_that_it_holds() {
    let mut random = fastrand::Rng::with_seed(2);
    for name in (1..).map_while(ImageFormat::from_u32).map(format_name) {
        let format = TexelFormat::of(parse_format(&name).unwrap());
        for _ in 0..50 {
            let (stored, mut again) = (random.u128(..).to_le_bytes(), vec![0; format.bytes()]);
            let texel = format.decode(&stored[..format.bytes()]);
            format.encode(texel, &mut again);
            let has_nan = format.numeric == Numeric::Float
                && texel.iter().any(|&bits| f64::from_bits(bits).is_nan());
            assert!(has_nan || format.decode(&again) == texel, "{name}");
        }
    }
    let packed = TexelFormat::of(ImageFormat::R11fG11fB10f)
        .decode(&(0x3c0u32 | 0x400 << 11 | 0x1c0 << 22).to_le_bytes());
    assert_eq!(packed.map(f64::from_bits), [1.0, 2.0, 0.5, 1.0]);
}
