//! GLSL through glslang, and what is lowered for Vulkan.

use rspirv::spirv::{BuiltIn, Dim, ImageFormat};
use shaderscope::Options;
use shaderscope::error::Place;
use shaderscope::exec::image::Shape;
use shaderscope::exec::{Inputs, Kind, Port, Program, Resource, Run, Settings, Setup};
use shaderscope::front::Shader;
use shaderscope::ir::{Op, Stage};
use shaderscope::pipeline::Target;

use super::{after, line_of, open, open_file, slots};
use crate::support::{read, valid_spirv};

fn run(shader: &dyn Shader, inputs: &mut Inputs) -> Run {
    let module = after("emit", shader, &Options::default()).module;
    let run = Program::new(&module, Setup::default()).unwrap().run(inputs, &Settings::default());
    assert_eq!(run.stop, None);
    run
}

fn first_output(run: &Run, component: u32, rows: usize) -> Vec<f32> {
    let words = run.outputs[&Port::location(0, component)].iter().take(rows);
    words.map(|word| f32::from_bits(word.unwrap().bits)).collect()
}

#[test]
#[ignore = "needs glslangValidator"]
fn all_of_it_is_valid_for_vulkan() {
    for file in [
        "samples/glsl/glow.frag",
        "samples/glsl/histogram.comp",
        "samples/spirv/parallax.frag",
        "tests/data/glsl/uniforms.frag",
        "tests/data/glsl/counters.comp",
    ] {
        valid_spirv(&read(file), &Options::default());
    }
    for text in [
        "#version 300 es\nprecision mediump float; out vec4 c; void main() { c = vec4(1); }",
        "#version 140\nuniform samplerBuffer b; void main() { gl_Position = texelFetch(b, gl_VertexID); }",
        "#version 450\nlayout(set = 1, binding = 0) uniform sampler2DRect r[2][2];
            layout(location = 0) out vec4 c; void main() { c = texture(r[1][0], gl_FragCoord.xy); }",
    ] {
        valid_spirv(text.as_bytes(), &Options::default());
    }
}

#[test]
#[ignore = "needs glslangValidator"]
fn each_dialect_has_its_own_names() {
    let options = Options::default();
    let names = |file| slots(&after("lift", &*open_file(file, &options), &options).module);
    assert_eq!(
        names("samples/glsl/histogram.comp"),
        ["img0 picture", "img1 totals", "ubo0 Weights"]
    );
    assert_eq!(names("samples/glsl/glow.frag"), ["tex0 scene", "ubo0 default_uniforms"]);
    assert_eq!(names("samples/spirv/collatz.comp"), ["0.0 Numbers", "0.1 Steps"]);
}

#[test]
#[ignore = "needs glslangValidator"]
fn code_and_descriptors_link_to_their_lines() {
    let options = Options::default();
    let text = String::from_utf8(read("samples/glsl/histogram.comp")).unwrap();
    let text = text.replace("shared uint", "#line 900\nshared uint").replace('\n', "\r\n");
    let shader = open(&text, "--help.comp", &options);
    let module = after("emit", &*shader, &options).module;
    assert!(line_of(Op::ImageRead, &*shader, &module).contains("imageLoad"));
    assert_eq!(line_of(Op::ControlBarrier, &*shader, &module), "barrier();");
    for descriptor in &module.descriptors {
        let line = shader.text(descriptor.origin.index());
        assert!(line.starts_with("layout") && line.contains(descriptor.name.as_str()));
    }
}

#[test]
#[ignore = "needs glslangValidator"]
fn an_error_is_at_its_line_in_the_dialect_of_the_text() {
    for declaration in ["uniform float loose;", "layout(binding = 0) uniform texture2D separate;"] {
        let text = format!("#version 450\n{declaration}\nvoid main() {{\n  nothing = 1;\n}}\n");
        let shader = open(&text, "a.frag", &Options::default());
        let fault = shader.fault().unwrap();
        assert_eq!(fault.place(), Place::Line { line: 4, column: 1 });
        assert!(shader.detail(3).contains("'nothing' : undeclared identifier"), "{fault}");
    }
}

#[test]
#[ignore = "needs glslangValidator"]
fn the_stage_comes_from_the_option_the_name_or_the_text() {
    let text = "#version 450\nvoid main() {}";
    let mut options = Options::default();
    assert_eq!(open(text, "a.vert.glsl", &options).stage(), Some(Stage::Vertex));
    assert_eq!(open(text, "sky_fs.glsl", &options).stage(), Some(Stage::Pixel));
    let writes = "#version 450\nvoid main() { gl_Position = vec4(0); }";
    assert_eq!(open(writes, "a.glsl", &options).stage(), Some(Stage::Vertex));
    options.profile.stage = Some(Stage::Compute);
    assert_eq!(open(text, "a.vert", &options).stage(), Some(Stage::Compute));
}

#[test]
#[ignore = "needs glslangValidator"]
fn counters_uniforms_and_nested_arrays_keep_their_meaning() {
    let mut inputs = Inputs::default();
    // In std140 the elements of `scale` are 16 bytes apart, and `negate` follows them.
    inputs.resources.insert("ubo0", Resource::buffer([9, 0, 0, 0, 5, 0, 0, 0, 0]));
    let results = inputs.resources.insert("ssbo5", Resource::buffer([0; 4]));
    let counters = inputs.resources.insert("ssbo6", Resource::buffer([100; 4]));
    let run = run(&*open_file("tests/data/glsl/counters.comp", &Options::default()), &mut inputs);
    let words = |id| run.words(&inputs, id).map(|word| word.bits).collect::<Vec<_>>();
    assert_eq!((words(results), words(counters)), (vec![0, 5, 10, 15], vec![100, 104, 101, 103]));
}

#[test]
#[ignore = "needs glslangValidator"]
fn a_rectangle_is_addressed_in_texels() {
    let text =
        "#version 330\nuniform sampler2DRect r; layout(pixel_center_integer) in vec4 gl_FragCoord;
        out vec2 c; void main() { c = vec2(texture(r, gl_FragCoord.xy + 0.5).r, gl_FragCoord.x); }";
    let mut inputs = Inputs::default();
    let texels = (10..18).flat_map(|texel| (texel as f32).to_le_bytes()).collect();
    let shape = Shape::new(ImageFormat::R32f, [4, 2, 1]);
    inputs.resources.insert("tex0", Resource::new(Kind::Image(shape), texels));
    let run = run(&*open(text, "a.frag", &Options::default()), &mut inputs);
    assert_eq!(first_output(&run, 0, 6), [10.0, 11.0, 12.0, 13.0, 14.0, 15.0]);
    assert_eq!(first_output(&run, 1, 3), [0.0, 1.0, 2.0]);
}

#[test]
#[ignore = "needs glslangValidator"]
fn the_instance_id_leaves_out_its_base() {
    let text = "#version 460\nout vec3 ids;
        void main() { ids = vec3(gl_VertexID, gl_InstanceID, gl_BaseInstance); gl_Position = vec4(0); }";
    valid_spirv(text.as_bytes(), &Options::default());
    let mut inputs = Inputs::default();
    let given =
        [(BuiltIn::VertexIndex, 20), (BuiltIn::InstanceIndex, 7), (BuiltIn::BaseInstance, 5)];
    inputs.stage.extend(given.map(|(which, word)| (Port::built_in(which, 0), vec![word])));
    let run = run(&*open(text, "a.vert", &Options::default()), &mut inputs);
    assert_eq!([0, 1, 2].map(|component| first_output(&run, component, 1)[0]), [20.0, 2.0, 5.0]);
}

#[test]
#[ignore = "needs glslangValidator"]
fn nothing_is_lowered_for_other_targets() {
    let tgsi = Options { target: Target::Tgsi, ..Options::default() };
    let opengl = Options { profile: shaderscope::profile::Profile::opengl(), ..Options::default() };
    for options in [tgsi, opengl] {
        let module =
            after("lift", &*open_file("samples/glsl/glow.frag", &options), &options).module;
        assert_eq!(slots(&module), ["tex0 scene"]);
        assert_eq!(module.types.as_image(module.descriptors[0].ty).unwrap().dim, Dim::DimRect);
    }
}
