//! What the lifter keeps from the passes.

use shaderscope::error::Place;
use shaderscope::exec::{Inputs, Program, Settings, Setup};
use shaderscope::front::Listing;
use shaderscope::front::spirv::Spirv;
use shaderscope::ir::verify;

use super::{Shader, after, unusual};
use crate::support::read;

/// Asserts that the fault is placed at an instruction of the kind that its message starts with.
#[track_caller]
fn assert_refused(shader: Shader, opcode: &str, cause: &str) {
    let input = shader.assemble();
    let fault = after("lift", &input).expect_err(cause);
    assert!(fault.message().starts_with(opcode) && fault.message().contains(cause), "{fault}");
    let (listing, row) = (Spirv::new(&input).unwrap(), fault.origin().index());
    assert_eq!(fault.place(), Place::Byte(listing.offset(row)));
    assert!(listing.text(row).contains(opcode));
}

#[test]
fn bad_code_is_refused_at_its_offset() {
    let diamond = "OpBranchConditional %true %then %end
        %then = OpLabel  %x = OpFNegate %vec4 %ones  OpBranch %end  %end = OpLabel";
    let cases = [
        ("OpStore %out %nothing", "OpStore", "not defined"),
        ("%x = OpFNegate %float %x", "OpFNegate", "not defined"),
        ("OpStore %out %float", "OpStore", "wrong kind"),
        ("OpStore %out %f1", "OpStore", "cannot take (*f32x4, f32)"),
        ("%x = OpIAdd %int %i1 %f1", "OpIAdd", "cannot make i32 of (i32, f32)"),
        ("%x = OpCompositeExtract %float %ones 4", "OpCompositeExtract", "cannot make"),
        ("%x = OpVectorShuffle %vec2 %ones %ones 0 8", "OpVectorShuffle", "cannot make"),
        ("%x = OpAccessChain %to_out %out %i0", "OpAccessChain", "cannot make"),
        ("%x = OpFNegate %f1 %f1", "OpFNegate", "not a type"),
        ("%next = OpLabel", "OpLabel", "no terminator"),
        ("OpKill", "OpReturn", "outside a block"),
        ("OpBranch %entry  %next = OpLabel", "OpBranch", "first block"),
        ("OpReturnValue %f1  %next = OpLabel", "OpReturnValue", "function's type"),
        ("%x = OpTypeSampler", "OpTypeSampler", "not supported"),
        ("%x = OpFunctionCall %void %main", "OpFunctionCall", "recursion"),
        ("%x = OpFunctionCall %void %main %f1", "OpFunctionCall", "does not agree"),
        (&format!("{diamond} OpStore %out %x"), "OpStore", "does not dominate"),
        (&format!("{diamond} %y = OpPhi %vec4 %x %then"), "OpPhi", "each predecessor"),
        (&format!("{diamond} %y = OpPhi %vec4 %x %then %x %entry"), "OpPhi", "does not dominate"),
        (&format!("{diamond} %y = OpPhi %vec4 %x %then %f1 %entry"), "OpPhi", "of its type"),
        (
            "OpBranch %upper  %lower = OpLabel  OpKill  %upper = OpLabel  OpBranch %lower  %z = OpLabel",
            "OpLabel",
            "before its dominator",
        ),
    ];
    for (body, opcode, cause) in cases {
        assert_refused(Shader { body, ..Shader::default() }, opcode, cause);
    }
}

#[test]
fn functions_keep_to_themselves() {
    let other =
        |code| format!("%other = OpFunction %void None %fn  %start = OpLabel {code} OpFunctionEnd");
    let cases = [
        (
            "%x = OpFNegate %vec4 %ones",
            other("OpStore %out %x  OpReturn"),
            "OpStore",
            "another function",
        ),
        ("OpBranch %end  %end = OpLabel", other("OpBranch %end"), "OpBranch", "of this function"),
        (
            "%x = OpFunctionCall %void %other",
            other("%y = OpFunctionCall %void %main  OpReturn"),
            "OpFunctionCall",
            "recursion",
        ),
    ];
    for (body, functions, opcode, cause) in &cases {
        assert_refused(Shader { body, functions, ..Shader::default() }, opcode, cause);
    }
}

#[test]
fn bad_declarations_are_refused_at_their_offset() {
    let nest = |levels, def: fn(usize) -> String| {
        let types = (0..levels).map(|level| format!("%t{} = {}\n", level + 1, def(level)));
        "%t0 = OpTypeStruct %int\n".to_owned() + &types.collect::<String>()
    };
    let cases = [
        ("%t = OpTypeStruct %t", "OpTypeStruct", "not defined"),
        ("%t = OpTypeArray %int %i0", "OpTypeArray", "positive constant"),
        ("%t = OpTypeMatrix %float 2", "OpTypeMatrix", "vectors of floats"),
        ("OpTypeForwardPointer %t PhysicalStorageBuffer", "OpTypeForwardPointer", "never defined"),
        ("%c = OpConstantComposite %vec2 %f1", "OpConstantComposite", "cannot make"),
        ("%c = OpSpecConstantOp %int IAdd %i1 %f1", "OpSpecConstantOp", "cannot make"),
        ("%v = OpVariable %to_out Input", "OpVariable", "own storage class"),
        ("%v = OpVariable %to_out Output %f1", "OpVariable", "initializer"),
        ("%x = OpFNegate %float %f1", "OpFNegate", "outside a function"),
        (&nest(300, |at| format!("OpTypeArray %t{at} %i1")), "OpTypeArray", "limit of 255"),
        (&nest(40, |at| format!("OpTypeStruct %t{at} %t{at}")), "OpTypeStruct", "parts"),
    ];
    for (globals, opcode, cause) in cases {
        assert_refused(Shader { globals, ..Shader::default() }, opcode, cause);
    }
    let annotations = "OpMemberDecorate %vec4 0 Offset 0";
    assert_refused(Shader { annotations, ..Shader::default() }, "OpMemberDecorate", "member 0");
}

/// Whatever the lifter lets through satisfies the verifier, and survives all that comes after it.
#[test]
fn damaged_modules_are_refused_or_translated() {
    let originals =
        [unusual(), read("samples/spirv/parallax.spv"), read("samples/spirv/collatz.spv")];
    let (mut random, mut lifted) = (fastrand::Rng::with_seed(4), 0);
    for original in originals.iter().cycle().take(1500) {
        let (mut input, intact) = (original.clone(), Spirv::new(original).unwrap());
        let row = random.usize(..intact.rows());
        let at = random.usize(intact.offset(row)..intact.binary().offset(row + 1)) & !3;
        // Mostly another id, which gets much further than noise does.
        let word = if random.u8(..8) == 0 {
            random.u32(..)
        } else {
            random.u32(..intact.binary().bound())
        };
        input[at..at + 4].copy_from_slice(&word.to_le_bytes());
        let listing = Spirv::new(&input).unwrap();
        if row < listing.rows() {
            assert!(!listing.text(row).is_empty() && !listing.detail(row).is_empty());
        }
        let mut module = Default::default();
        if shaderscope::front::Shader::lift(&listing, &Default::default(), &mut module).is_ok()
            && listing.binary().fault.is_none()
        {
            lifted += 1;
            verify(&module).unwrap();
            after("simplify", &input).unwrap();
            let _ = after("emit", &input);
            let settings = Settings { max_steps: 200, ..Settings::default() };
            let _ = Program::new(&module, Setup::default())
                .map(|it| it.run(&mut Inputs::default(), &settings));
        }
    }
    assert!((100..1400).contains(&lifted), "{lifted}");
}
