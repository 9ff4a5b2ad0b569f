//! Image calls and texture lookups, for each target and format.

use rspirv::spirv::{Dim, ImageFormat};
use shaderscope::exec::Kind;
use shaderscope::exec::image::Shape;
use shaderscope::front::tgsi::names::{FORMATS, Target};
use shaderscope::ir::Type;

use super::*;

/// An image of 32-bit texels that each hold their own number.
fn numbered(target: Target, format: ImageFormat) -> (Resource, Shape) {
    let image = target.image(Type::U32);
    let size = match image.dim {
        Dim::DimCube => [4, 4, 1],
        _ => [0, 1, 2].map(|axis| if axis < image.axes() { [4, 3, 2][axis] } else { 1 }),
    };
    let layers = if image.arrayed { 2 } else { 1 } * if image.dim == Dim::DimCube { 6 } else { 1 };
    let shape = Shape {
        layers,
        samples: if image.multisampled { 4 } else { 1 },
        ..Shape::new(format, size)
    };
    let word =
        |number: u32| if format == ImageFormat::R32f { (number as f32).to_bits() } else { number };
    let bytes = (0..shape.level_start(1) as u32).map(word).flat_map(u32::to_le_bytes).collect();
    let kind = if target == Target::Buffer { Kind::Buffer(format) } else { Kind::Image(shape) };
    (Resource::new(kind, bytes), shape)
}

fn with(name: &str, resource: Resource) -> Inputs {
    let mut inputs = buffers([("ssbo0", vec![0; 8])]);
    inputs.resources.insert(name, resource);
    inputs
}

#[test]
fn each_image_target_is_addressed_and_measured() {
    use Target::*;
    // The coordinate is (3, 1, 1) and the sample 2; samples lie side by side.
    let rows = [
        (Buffer, 3, [4, 0, 0, 1]),
        (D1, 3, [4, 0, 0, 1]),
        (Array1D, 7, [4, 2, 0, 1]),
        (D2, 7, [4, 3, 0, 1]),
        (Rect, 7, [4, 3, 0, 1]),
        (Array2D, 19, [4, 3, 2, 1]),
        (D3, 19, [4, 3, 2, 1]),
        (Cube, 23, [4, 4, 0, 1]),
        (CubeArray, 23, [4, 4, 2, 1]),
        (Multisample, 30, [4, 3, 0, 4]),
        (MultisampleArray, 78, [4, 3, 2, 4]),
    ];
    for (target, texel, size) in rows {
        let suffix = format!(
            "{}PIPE_FORMAT_R32_UINT",
            if target == Buffer { String::new() } else { format!("{target}, ") }
        );
        let declaration = format!("DCL IMAGE[0], {target}, PIPE_FORMAT_R32_UINT, WR");
        let text = compute(
            1,
            &format!(
                "{declaration};IMM[0] UINT32 {{2, 3, 1, 0}};IMM[1] UINT32 {{1000, 16, 0, 0}};\
             ATOMUADD TEMP[0].x, IMAGE[0], IMM[0].yzzx, IMM[1].xxxx, {suffix};LOAD TEMP[1], IMAGE[0], IMM[0].yzzx, {suffix};\
             MOV TEMP[0].y, TEMP[1].xxxx;STORE IMAGE[0], IMM[0].yzzx, IMM[1].yyyy, {suffix};LOAD TEMP[1], IMAGE[0], IMM[0].yzzx, {suffix};\
             MOV TEMP[0].zw, TEMP[1].xxxw;RESQ TEMP[1], IMAGE[0], {suffix};\
             STORE BUFFER[0], IMM[0].wwww, TEMP[0];STORE BUFFER[0], IMM[1].yyyy, TEMP[1];END"
            ),
        );
        let words = result_of(&text, &with("img0", numbered(target, ImageFormat::R32ui).0));
        assert_eq!(words, [[texel, texel + 1000, 16, 1], size].concat(), "{target}");
        let written = tgsi_of(&text);
        let accesses =
            written.lines().filter(|line| line.contains("IMAGE[0]") && *line != declaration);
        assert!(written.contains(&declaration) && accesses.clone().count() >= 5, "{written}");
        assert!(
            accesses.clone().all(|line| line.ends_with(&suffix) && !line.contains("BUFFER")),
            "{written}"
        );
    }
}

#[test]
fn each_format_keeps_its_name_and_its_values() {
    for (name, format) in &FORMATS[1..] {
        let one = if name.ends_with("INT") { 1 } else { 1f32.to_bits() };
        let suffix = format!("2D, PIPE_FORMAT_{name}");
        let text = compute(
            1,
            &format!(
                "DCL IMAGE[0], {suffix}, WR;IMM[0] UINT32 {{0, {one}, 0, 0}};STORE IMAGE[0], IMM[0].xxxx, IMM[0].yyyx, {suffix};\
             LOAD TEMP[0], IMAGE[0], IMM[0].xxxx, {suffix};STORE BUFFER[0], IMM[0].xxxx, TEMP[0];END"
            ),
        );
        let channels = name.split('_').next().unwrap();
        let held = |letter| if channels.contains(letter) { one } else { 0 };
        let inputs =
            Inputs { resources: buffers([("ssbo0", vec![9; 4])]).resources, ..Inputs::default() };
        assert_eq!(
            result_of(&text, &inputs),
            [one, held('G'), held('B'), one - held('A')],
            "{name}"
        );
        assert_eq!(tgsi_of(&text).matches(&suffix).count(), 3, "{name}");
        assert_eq!(
            format!("{format:?}").starts_with("Rg"),
            channels.contains('G') && !name.starts_with("R11")
        );
    }
}

#[test]
fn an_address_reaches_every_image_of_its_kind() {
    // The base of the array is in the address, and an image of another kind stands in between.
    let declarations = ["R32_UINT", "R32_FLOAT", "R32_UINT"]
        .iter()
        .zip(0..)
        .map(|(format, at)| format!("DCL IMAGE[{at}], 1D, PIPE_FORMAT_{format}, WR;"));
    let text = compute(
        1,
        &format!(
            "{}DCL ADDR[0..2];IMM[0] UINT32 {{0, 0, 0, 0}};LOAD TEMP[0].x, BUFFER[0], IMM[0];UARL ADDR[2].x, TEMP[0];\
         LOAD TEMP[0].x, IMAGE[ADDR[2].x], IMM[0], 1D, PIPE_FORMAT_R32_UINT;STORE BUFFER[0].x, IMM[0], TEMP[0];END",
            String::from_iter(declarations)
        ),
    );
    let mut inputs = buffers([("ssbo0", vec![2])]);
    inputs.resources.insert(
        "img2",
        Resource::new(Kind::Image(Shape::new(ImageFormat::R32ui, [1; 3])), vec![42, 0, 0, 0]),
    );
    assert_eq!(result_of(&text, &inputs), [42]);
    let written = tgsi_of(&text);
    assert!(
        written.contains("IMAGE[ADDR[2].x], ") && written.matches("DCL IMAGE").count() == 3,
        "{written}"
    );
}

#[test]
fn textures_are_fetched_sampled_and_gathered() {
    let check = |target: Target, code: &str, expected: [f32; 4]| {
        let separate = if code.contains("SVIEW") { "SAMP[3]" } else { "SAMP[0]" };
        let text = compute(
            1,
            &format!(
                "DCL {separate};DCL SVIEW[0], {target}, FLOAT;IMM[0] INT32 {{0, 1, 2, -1}};IMM[1] FLT32 {{0.625, 0.5, 1.0, 0.0}};\
             IMM[2] FLT32 {{2.5, 1.5, 2.0, 1.0}};{code};STORE BUFFER[0], IMM[0].xxxx, TEMP[0];END"
            ),
        );
        let words = result_of(&text, &with("tex0", numbered(target, ImageFormat::R32f).0));
        assert_eq!(words[..4], expected.map(f32::to_bits), "{code}");
    };
    let red = |number| [number, 0.0, 0.0, 1.0];
    check(Target::D2, "TXF TEMP[0], IMM[0].zyxx, SAMP[0], 2D, IMM[0].wyx", red(9.0));
    check(Target::Multisample, "TXF TEMP[0], IMM[0].yyxz, SAMP[0], 2D_MSAA", red(22.0));
    check(Target::Buffer, "TXF TEMP[0], IMM[0].zzzz, SAMP[0], BUFFER", red(2.0));
    check(Target::D2, "TEX TEMP[0], IMM[1], SAMP[0], 2D", red(6.0));
    check(Target::Array2D, "TXL TEMP[0], IMM[1], SAMP[0], 2D_ARRAY, IMM[0].yxx", red(19.0));
    check(Target::Rect, "TEX TEMP[0], IMM[2], SAMP[0], RECT", red(6.0));
    check(
        Target::D1,
        "MUL TEMP[1], IMM[1].xxxz, IMM[2].zzzz;TXP TEMP[0], TEMP[1], SAMP[0], 1D",
        red(2.0),
    );
    check(
        Target::Rect,
        "TG4 TEMP[0], IMM[2].zwww, IMM[0].xxxx, SAMP[0], RECT",
        [5.0, 6.0, 2.0, 1.0],
    );
    let offsets = "IMM[0].xxx, IMM[0].yxx, IMM[0].xyx, IMM[0].wzx";
    check(
        Target::Rect,
        &format!("TG4 TEMP[0], IMM[2].zwww, IMM[0].xxxx, SAMP[0], RECT, {offsets}"),
        [1.0, 2.0, 5.0, 8.0],
    );
    check(
        Target::Array2D,
        "TXQ TEMP[0], IMM[0].xxxx, SAMP[0], 2D_ARRAY;I2F TEMP[0], TEMP[0]",
        [4.0, 3.0, 2.0, 1.0],
    );
    check(
        Target::D2,
        "SAMPLE_L TEMP[0], IMM[1], SVIEW[0].wxxy, SAMP[3], IMM[1].wwww",
        [1.0, 6.0, 6.0, 0.0],
    );
}
