//! Local composites that become values, and those that must not.

use shaderscope::exec::{Inputs, Port, Program, Settings, Setup};
use shaderscope::ir::{Module, Op};

use super::{Shader, after, count, translated};

const GLOBALS: &str = "%Pair = OpTypeStruct %int %vec4  %to_pair = OpTypePointer Function %Pair
    %to_vec4 = OpTypePointer Function %vec4  %to_float = OpTypePointer Function %float
    %index = OpSpecConstant %int 1";

/// Fills a struct's vector, overwrites one component on a branch, and outputs the vector.
fn shader(index: &str, access: &str) -> Vec<u8> {
    let body = &format!(
        "%pair = OpVariable %to_pair Function
        %vector = OpAccessChain %to_vec4 %pair %i1
        %part = OpAccessChain %to_float %vector {index}
        OpStore %vector %ones
        OpSelectionMerge %end None
        OpBranchConditional %true %then %end
        %then = OpLabel  OpStore %part %f2 {access}  OpBranch %end
        %end = OpLabel  %result = OpLoad %vec4 %vector  OpStore %out %result"
    );
    Shader { globals: GLOBALS, body, ..Shader::default() }.assemble()
}

fn colour(module: &Module) -> [f32; 4] {
    let program = Program::new(module, Setup::default()).unwrap();
    let run = program.run(&mut Inputs::default(), &Settings::default());
    [0, 1, 2, 3].map(|component| {
        let word = run.outputs[&Port::location(0, component)][0].unwrap();
        assert!(!word.mark.is_undefined());
        f32::from_bits(word.bits)
    })
}

#[test]
fn constant_indexes_leave_a_phi_and_no_variable() {
    let input = shader("%i1", "");
    for step in ["lift", "split", "ssa", "simplify"] {
        assert_eq!(colour(&after(step, &input).unwrap()), [1.0, 2.0, 1.0, 1.0], "{step}");
    }
    assert_eq!(count(&after("split", &input).unwrap(), Op::AccessChain), 0);
    let output = translated(&input, &Default::default());
    assert!(output.contains("OpPhi") && !output.contains("_ptr_Function"), "{output}");
}

#[test]
fn other_accesses_keep_the_variable_whole() {
    for (index, access) in [("%index", ""), ("%i4", ""), ("%i1", "Volatile")] {
        let module = after("ssa", &shader(index, access)).unwrap();
        assert_eq!((count(&module, Op::AccessChain), count(&module, Op::Phi)), (2, 0), "{index}");
    }
}
