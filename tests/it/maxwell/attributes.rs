//! Inputs and outputs by value.

use rspirv::spirv::BuiltIn;
use shaderscope::exec::file::InputsFile;
use shaderscope::exec::{Inputs, Program, Run, Setup, Varying};
use shaderscope::ir::Stage;

use super::{EXIT, bare, code, module, run};
use crate::support::valid_spirv;

/// What was written to one component of the outputs that `wanted` accepts.
fn written(run: &Run, component: u32, wanted: impl Fn(&Varying) -> bool) -> Vec<f32> {
    let outputs = run.outputs.iter();
    let outputs = outputs.filter(|(port, _)| port.component == component && wanted(&port.varying));
    outputs.flat_map(|(_, words)| words).flatten().map(|word| f32::from_bits(word.bits)).collect()
}

#[test]
fn an_index_reaches_the_position_and_the_clip_distances() {
    for (address, built_in) in [(0x70, BuiltIn::Position), (0x2c0, BuiltIn::ClipDistance)] {
        let program = code(&[
            0x0100_0000_0087_f001,                          // MOV32I R1, 0x8
            0xefa0_7001_0007_0101 | (address as u64) << 20, // AL2P.O R1, R1, address
            0x0103_fc00_0007_f000,                          // MOV32I R0, 0x3fc00000
            0xeff0_7f80_0007_0100,                          // AST.PHYS a[R1], R0
            EXIT,
        ]);
        let (mut header, first) = ([0u8; 80], 0x32 + address / 32);
        header[..2].copy_from_slice(&(1u16 | 3 << 5 | 1 << 10).to_le_bytes());
        header[first] = 0xf << (address / 4 % 8);
        for bytes in [[&header[..], &program].concat(), program] {
            let options = bare(Stage::Vertex);
            valid_spirv(&bytes, &options);
            let mut inputs = Inputs { vertices: 1, ..Inputs::default() };
            let run = run(&module(&bytes, &options, "emit"), &mut inputs);
            assert_eq!(written(&run, 2, |own| *own == Varying::BuiltIn(built_in)), [1.5]);
        }
    }
}

#[test]
fn the_offset_of_an_interpolation_has_twelve_bits() {
    let bytes = code(&[
        0x0108_0004_c007_f004, // MOV32I R4, 0x80004c00: a quarter to the left
        0xe023_8208_0ff7_ff00, // IPA.PASS.OFFSET R0, a[0x80], RZ, R4
        EXIT,
    ]);
    let module = module(&bytes, &bare(Stage::Pixel), "emit");
    let text = r#"{"pixels": [2, 2], "stage": {"location0": {"f32": [0, 4]}}}"#;
    let file = InputsFile::parse(text, &|name| std::fs::read(name)).unwrap();
    let (mut inputs, _) = file.for_program(&Program::new(&module, Setup::default()).unwrap());
    let run = run(&module, &mut inputs);
    assert_eq!(written(&run, 0, |own| !matches!(own, Varying::BuiltIn(_))), [-1.0, 3.0, -1.0, 3.0]);
}
