//! Each kind of file, and what it says or lacks.

use std::path::Path;

use shaderscope::Options;

use shaderscope::exec::{Inputs, Port, Varying};
use shaderscope::front::{self, Format};
use shaderscope::ir::{Module, Stage, Type};
use shaderscope::profile::Profile;

use super::{EXIT, bare, code, data, given, maxwell, module, names, open, run};
use crate::support::{shaderscope, valid_spirv};

fn assumes(module: &Module, text: &str) -> bool {
    module.assumptions.iter().any(|assumption| assumption.text.contains(text))
}

#[test]
fn every_file_translates_to_valid_spirv() {
    for name in names(&[".dksh", ".ash", ".bin"]) {
        println!("{name}");
        assert_eq!(Format::detect(&data(&name), Some(Path::new(&name))), Ok(Format::Maxwell));
        valid_spirv(&data(&name), &maxwell());
    }
}

#[test]
fn known_answers() {
    for name in ["ka_collatz", "ka_histogram", "ka_local_sort"] {
        let read = |kind| given(&String::from_utf8(data(&format!("{name}.{kind}.json"))).unwrap());
        for step in ["lift", "recover", "emit"] {
            let (mut inputs, wanted) = (read("inputs"), read("expected").resources);
            let run = run(&module(&data(&format!("{name}.dksh")), &maxwell(), step), &mut inputs);
            for id in wanted.ids() {
                let own = inputs.resources.id(wanted.name(id)).unwrap();
                assert_eq!(run.bytes(&inputs, own), wanted[id].bytes, "{name} at {step}");
            }
        }
    }
}

#[test]
fn the_stage_comes_from_the_header_the_name_the_option_or_the_code() {
    let stage = |file: &str, name: &str, given| {
        let options =
            Options { profile: Profile { stage: given, ..Profile::default() }, ..maxwell() };
        front::decode(&data(file), Some(Path::new(name)), &options).unwrap().stage().unwrap()
    };
    assert_eq!(stage("particles.bin", "a_VB_b.bin", Some(Stage::Pixel)), Stage::Geometry);
    assert_eq!(stage("triangle.ash", "00ff_TE_12ab.ash", Some(Stage::Pixel)), Stage::Domain);
    assert_eq!(stage("triangle.ash", "triangle.ash", Some(Stage::Domain)), Stage::Domain);
    assert_eq!(stage("triangle.ash", "triangle.ash", None), Stage::Vertex);
    let unknown = front::decode(&code(&[EXIT]), None, &maxwell()).err().unwrap();
    assert!(unknown.message().contains("--stage"));
}

#[test]
fn a_dump_computes_what_its_dksh_does() {
    for name in ["triangle", "textured"] {
        let mut inputs = Inputs::default();
        let [whole, with_header, without] = ["dksh", "bin", "ash"].map(|extension| {
            let outputs = run(
                &module(&data(&format!("{name}.{extension}")), &maxwell(), "emit"),
                &mut inputs,
            )
            .outputs;
            outputs
                .into_values()
                .flatten()
                .map(|word| word.map(|word| word.bits))
                .collect::<Vec<_>>()
        });
        assert!(whole.iter().any(Option::is_some));
        assert_eq!((&with_header, &without), (&whole, &whole), "{name}");
    }
}

#[test]
fn padding_changes_nothing() {
    let bytes = data("triangle.ash");
    let padded = [&bytes[..], &[0; 67]].concat();
    assert_eq!(valid_spirv(&padded, &maxwell()), valid_spirv(&bytes, &maxwell()));
}

#[test]
fn what_a_dump_lacks_is_assumed_until_it_is_given() {
    let mut options = maxwell();
    let lifted = module(&data("ka_collatz.ash"), &options, "lift");
    assert!(
        ["--stage", "--driver", "--workgroup-size"].iter().all(|option| assumes(&lifted, option))
    );
    let text = "stage = 'cs'\n[maxwell]\ndriver = 'deko3d'\nworkgroup_size = [8, 4, 1]";
    options.profile = Profile::from_toml(text).unwrap();
    assert!(module(&data("ka_collatz.ash"), &options, "lift").assumptions.is_empty());

    let file = "tests/data/maxwell/ka_collatz.ash";
    let output = shaderscope(["dump", file, "--workgroup-size", "8,4"]);
    assert!(String::from_utf8_lossy(&output.stdout).contains("LocalSize(8, 4, 1)"));
    assert_eq!(shaderscope(["dump", file, "--type", "tex0=blue"]).status.code(), Some(2));
    assert!(open("ka_collatz.dksh", &maxwell()).is_ok_and(|shader| shader.model() == "cs_5_3"));
}

#[test]
fn texel_types_follow_their_use_or_the_options() {
    let texel = |options: &Options, slot: &str| {
        let module = module(&data("tex_fetch_query.dksh"), options, "recover");
        let found =
            module.descriptors.iter().find(|found| found.slot().to_string() == slot).unwrap();
        module.types.as_image(found.ty).unwrap()
    };
    let mut options = maxwell();
    assert_eq!(
        (texel(&options, "tex1").texel, texel(&options, "tex3").texel),
        (Type::F32, Type::U32)
    );
    options.profile =
        Profile::from_toml("maxwell.types = { tex2 = 'sint', tex7 = 'cube array' }").unwrap();
    assert_eq!(texel(&options, "tex2").texel, Type::I32);
    assert_eq!(texel(&options, "tex7").coordinates(), 4);
    valid_spirv(&data("tex_fetch_query.dksh"), &options);
}

#[test]
fn shuffles_and_swizzled_adds_give_derivatives() {
    let bytes = code(&[
        0xe003_ff87_0ff7_ff04, // IPA.PASS R4, a[0x70]
        0xe003_ff87_4ff7_ff05, // IPA.PASS R5, a[0x74]
        0x5c68_0000_0057_0402, // FMUL R2, R4, R5
        0xef17_700c_f017_0200, // SHFL.BFLY PT, R0, R2, 0x1, 0x1c03
        0xef17_700c_f027_0201, // SHFL.BFLY PT, R1, R2, 0x2, 0x1c03
        0x50f8_0009_9027_0000, // FSWZADD R0, R0, R2, PNNPPNNP
        0x50f8_000a_5027_0101, // FSWZADD R1, R1, R2, PNPNNPNP
        EXIT,
    ]);
    let mut inputs = Inputs { pixels: [2, 2], helpers: Vec::new(), ..Inputs::default() };
    let outputs = run(&module(&bytes, &bare(Stage::Pixel), "emit"), &mut inputs).outputs;
    let column = |component| {
        let is_it = |(port, _): &(&Port, _)| {
            port.component == component && !matches!(port.varying, Varying::BuiltIn(_))
        };
        let words = outputs.iter().find(is_it).unwrap().1;
        words.iter().map(|word| f32::from_bits(word.unwrap().bits)).collect::<Vec<_>>()
    };
    // The derivatives of x * y are y and x.
    assert_eq!((column(0), column(1)), (vec![0.5, 0.5, 1.5, 1.5], vec![0.5, 1.5, 0.5, 1.5]));
}

#[test]
fn the_input_primitive_follows_the_vertices_that_are_read() {
    let module = module(&data("particles.dksh"), &maxwell(), "lift");
    assert!(module.entry_points[0].mode(rspirv::spirv::ExecutionMode::InputPoints).is_some());
    assert!(assumes(&module, "the input primitive is points"));
}

#[test]
fn a_pass_through_shader_emits_its_input() {
    let mut header = [0u32; 20];
    (header[0], header[6]) = (1 | 3 << 5 | 4 << 10 | 1 << 24, 0x3);
    // MOV32I R0, 0x2; AST a[0x64], R0
    let program = code(&[0x0100_0000_0027_f000, 0xeff0_7f80_0647_ff00, EXIT]);
    let bytes = [header.iter().flat_map(|word| word.to_le_bytes()).collect(), program].concat();
    valid_spirv(&bytes, &maxwell());
    let run = run(&module(&bytes, &maxwell(), "emit"), &mut Inputs::default());
    assert_eq!(run.emitted.len(), 3);
    let is_layer = |port: &Port| port.varying == Varying::BuiltIn(rspirv::spirv::BuiltIn::Layer);
    let layers = run.outputs.iter().find(|(port, _)| is_layer(port)).unwrap().1;
    assert!(layers.iter().all(|word| word.is_some_and(|word| word.bits == 2)));
}
