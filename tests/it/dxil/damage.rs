//! Damaged input is refused with its place, or becomes valid SPIR-V.

use shaderscope::back::Code;
use shaderscope::error::Place;
use shaderscope::pipeline::Translation;
use shaderscope::{Options, front};

use super::writer::*;
use super::{data, refusal, sample};
use crate::support;

/// Shows every row too, since a listing outlives a fault.
fn assert_handled(bytes: &[u8], what: std::fmt::Arguments) {
    let options = Options::default();
    let Ok(shader) = front::decode(bytes, None, &options) else { return };
    for row in 0..shader.rows() {
        assert!(shader.offset(row) < bytes.len() && !shader.text(row).is_empty(), "{what}");
        shader.source_line(row);
    }
    match Translation::new(&*shader, &options).finish().map(|output| &output.code) {
        Ok(Code::Spirv(words)) => assert_eq!(support::validate(words), Ok(()), "{what}"),
        Ok(_) => panic!("{what}: not SPIR-V"),
        Err(error) => {
            let is_ours = error.message().starts_with("the IR is invalid");
            assert!(error.place() != Place::Unknown && !is_ours, "{what}: {error}");
        }
    }
}

#[test]
fn flipped_bits() {
    let names =
        ["widths", "memory", "descriptors", "textures", "hull", "amplification", "rays", "helpers"];
    let mut files = names.map(data).to_vec();
    files.extend(["tangled_exits", "meshlets"].map(sample));
    for seed in 0..300 {
        let (mut random, mut bytes) =
            (fastrand::Rng::with_seed(seed), files[seed as usize % files.len()].clone());
        // The code is in the last part.
        let at = bytes.len() - 1 - random.usize(..bytes.len() / [2, 6][seed as usize / 10 % 2]);
        bytes[at] ^= 1 << random.u8(..8);
        assert_handled(&bytes, format_args!("seed {seed}"));
    }
}

#[test]
fn any_operation_with_any_arguments() {
    let types = [I32, I32, I32, F32, F32, HANDLE, BOOL, I16, I64, F64, PAIR, Ty::Void];
    for seed in 0..700 {
        let (mut random, mut shader) = (fastrand::Rng::with_seed(seed), Shader::new());
        let common = types[random.usize(..10)];
        let mut pick =
            |count| if random.u8(..4) == 0 { types[random.usize(..count)] } else { common };
        let (gives, parameters) = (pick(12), [(); 10].map(|()| pick(11)));
        let arguments = parameters.map(|ty| match ty {
            HANDLE => shader.handle(random.u64(..2), 0),
            PAIR => shader.undef(ty),
            _ => shader.constant(ty, random.u64(..3)),
        });
        let result = shader.op(seed % 260, gives, &arguments);
        if matches!(gives, Ty::Int(_) | Ty::Float(_)) {
            shader.output(result);
        }
        assert_handled(&shader.bytes(), format_args!("seed {seed}"));
    }
}

#[test]
fn bitcode_that_is_cut_short_is_listed_as_far_as_it_goes() {
    let bytes = sample("tangled_exits");
    let start = bytes.windows(4).rposition(|magic| magic == b"BC\xc0\xde").unwrap();
    let cut = &bytes[start..bytes.len() - 100];
    let shader = front::decode(cut, None, &Options::default()).unwrap();
    assert!((0..shader.rows()).any(|row| shader.text(row).contains("= phi")));
    let message = refusal(cut);
    assert!(
        message.contains("(bit ") && message.ends_with("the bitcode is cut short"),
        "{message}"
    );
    for length in (start + 4..bytes.len()).step_by(97) {
        assert_handled(&bytes[start..length], format_args!("{length} bytes"));
    }
}

#[test]
fn a_bad_record_is_named() {
    let cases: [(u64, &[Field], &str); 3] = [
        (BR, &[Field::Raw(9)], "FUNCTION block, BR record: block 9 is not one of the function's"),
        (CAST, &[Field::Raw(1)], "FUNCTION block, CAST record: it has too few operands"),
        (13, &[], "FUNCTION block, INVOKE record: DXIL has no such instruction"),
    ];
    for (code, fields, cause) in cases {
        let mut shader = Shader::new();
        shader.record(code, Ty::Void, fields);
        let message = refusal(&shader.bytes());
        assert!(message.contains("(bit ") && message.ends_with(cause), "{message}");
    }
}
