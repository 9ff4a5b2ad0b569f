//! HLSL through dxc.

use shaderscope::Options;
use shaderscope::error::Place;
use shaderscope::ir::{Op, Stage};

use super::{after, line_of, open, open_file, slots};

const QUAD: &str = "tests/data/hlsl/quad.hlsl";

#[test]
#[ignore = "needs dxc"]
fn registers_and_lines_are_the_sources() {
    let options = Options::default();
    let shader = open_file(QUAD, &options);
    let module = after("emit", &*shader, &options).module;
    assert_eq!(slots(&module), ["b2 Material", "s0 linear_clamp", "t3.space1 picture"]);
    assert!(line_of(Op::ImageSampleImplicitLod, &*shader, &module).contains("picture.Sample"));
    assert_eq!(line_of(Op::FMul, &*shader, &module), "#include \"tint.hlsli\"");
}

#[test]
#[ignore = "needs dxc"]
fn the_entry_point_and_the_stage_give_each_other() {
    let by_entry = Options { entry: Some("VSMain".into()), ..Options::default() };
    let mut by_stage = Options::default();
    by_stage.profile.stage = Some(Stage::Vertex);
    for options in [by_entry, by_stage] {
        let shader = open_file(QUAD, &options);
        assert_eq!(shader.stage(), Some(Stage::Vertex));
        assert!(after("emit", &*shader, &options).module.descriptors.is_empty());
    }
    let text = "[numthreads(8, 1, 1)] void Blur() {}";
    assert_eq!(open(text, "a.hlsl", &Options::default()).stage(), Some(Stage::Compute));
}

#[test]
#[ignore = "needs dxc"]
fn an_error_has_its_line_and_column() {
    let shader =
        open("float4 main() : SV_Target {\n  return nothing;\n}", "a.hlsl", &Options::default());
    let fault = shader.fault().unwrap();
    assert_eq!(fault.place(), Place::Line { line: 2, column: 10 });
    assert!(fault.message().contains("nothing"));
}
