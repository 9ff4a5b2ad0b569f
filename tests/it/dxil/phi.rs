//! Phis and the control flow around them.

use shaderscope::Options;
use shaderscope::ir::Op;

use super::refusal;
use super::writer::Field::{Absolute, Raw, Relative, Signed, Type};
use super::writer::*;
use crate::support;

/// Block 0 goes to 2, straight if `straight` and else through 1. The code goes on in block 2.
fn diamond(straight: bool) -> Shader {
    let mut shader = Shader::new();
    let condition = shader.input(BOOL, straight.into());
    shader.branch_if(condition, 2, 1);
    shader.branch(2);
    shader
}

#[track_caller]
fn assert_refused(shader: &Shader, cause: &str) {
    let message = refusal(&shader.bytes());
    let placed = message.contains("(bit ") && message.contains("PHI record");
    assert!(placed && message.ends_with(cause), "{message}");
}

#[test]
fn values_may_come_from_later_instructions() {
    let mut shader = Shader::new();
    let ([zero, one], limit) = ([0, 1].map(|it| shader.constant(I32, it)), shader.input(I32, 5));
    shader.branch(1);
    let index = shader.phi(I32, &[(zero, 0), (shader.ahead(3), 1)]);
    let sum = shader.phi(I32, &[(shader.ahead(1), 1), (zero, 0)]);
    let (sum, index) = (shader.binary(0, sum, index), shader.binary(0, index, one));
    let again = shader.compare(36, index, limit);
    shader.branch_if(again, 1, 2);
    shader.output(sum);
    assert_eq!(shader.results(), [10]);
}

#[test]
fn an_even_operand_count_is_an_error() {
    let mut shader = diamond(true);
    let one = shader.constant(I32, 1);
    shader.record(PHI, I32, &[Type(I32), Signed(one), Raw(0), Signed(one)]);
    assert_refused(&shader, "its operand count is even (4): it takes a type, then pairs");
}

#[test]
fn a_struct_result_is_an_error() {
    let mut shader = diamond(true);
    let pair = shader.undef(PAIR);
    shader.phi(PAIR, &[(pair, 0), (pair, 1)]);
    assert_refused(&shader, "its result type %dx.types.twoi32 is not a numeric scalar");
}

#[test]
fn a_value_out_of_range_is_an_error() {
    // One past the last value, and one before the first.
    for distance in [3, 2_000_000] {
        let mut shader = diamond(true);
        let one = shader.constant(I32, 1);
        shader.record(PHI, I32, &[Type(I32), Signed(one), Raw(0), Raw(distance), Raw(1)]);
        assert_refused(&shader, "the value from block 1 has an index that is out of range");
    }
}

#[test]
fn an_unknown_block_is_an_error() {
    let mut shader = diamond(true);
    let one = shader.constant(I32, 1);
    shader.phi(I32, &[(one, 0), (one, 3)]);
    assert_refused(&shader, "its incoming block 3 is unknown");
}

#[test]
fn a_function_as_a_value_is_an_error() {
    let mut shader = diamond(true);
    let one = shader.constant(I32, 1);
    shader.phi(I32, &[(Val::Function(0), 0), (one, 1)]);
    assert_refused(&shader, "the value from block 0 is not a constant, undef or SSA value");
}

#[test]
fn a_value_of_another_width_is_an_error() {
    let mut shader = diamond(true);
    let inputs = [(shader.constant(I32, 1), 0), (shader.constant(F64, 0), 1)];
    shader.phi(I32, &inputs);
    assert_refused(
        &shader,
        "the value from block 1 is double rather than i32, and of another width",
    );
}

#[test]
fn a_value_of_the_same_width_is_bitcast_with_a_warning() {
    let mut shader = Shader::new();
    let (float, straight) = (shader.input(F32, 0x4040_0000), shader.input(BOOL, 0));
    shader.branch_if(straight, 2, 1);
    shader.branch(2);
    let one = shader.constant(I32, 1);
    let joined = shader.phi(I32, &[(one, 0), (float, 1)]);
    shader.output(joined);
    assert_eq!(shader.results(), [0x4040_0000]);
    let warnings = shaderscope::translate(&shader.bytes(), &Options::default()).unwrap().warnings;
    let [warning] = &warnings[..] else { panic!("{warnings:?}") };
    assert!(warning.to_string().ends_with("is float rather than i32, and is bitcast"), "{warning}");
}

#[test]
fn blocks_must_be_the_predecessors() {
    let cases = [
        (&[0][..], "it has no value for one of its block's predecessors"),
        (&[0, 1, 2], "block 2 does not branch to it"),
    ];
    for (blocks, cause) in cases {
        let mut shader = diamond(true);
        let one = shader.constant(I32, 1);
        shader.phi(I32, &blocks.iter().map(|&block| (one, block)).collect::<Vec<_>>());
        assert_refused(&shader, cause);
    }
}

#[test]
fn a_value_must_dominate_its_edge() {
    let mut shader = Shader::new();
    let condition = shader.input(BOOL, 1);
    shader.branch_if(condition, 2, 1);
    let late = shader.input(I32, 1);
    shader.branch(2);
    shader.phi(I32, &[(late, 0), (late, 1)]);
    assert_refused(&shader, "an operand is not defined on every path to it");
}

#[test]
fn lifting_keeps_the_blocks_and_an_undef_input() {
    let mut shader = diamond(true);
    let inputs = [(shader.constant(BOOL, 1), 0), (shader.undef(BOOL), 1)];
    let joined = shader.phi(BOOL, &inputs);
    shader.output(joined);
    assert_eq!(shader.results(), [1]);
    let module = support::snapshot(&shader.bytes(), &Options::default(), "lift").unwrap().module;
    let [_, _, last] = module.functions[0].blocks[..] else { panic!("not three blocks") };
    let inputs = module.incoming(module[last].phis[0]).map(|(value, _)| module[value].op);
    assert_eq!(inputs.collect::<Vec<_>>(), [Op::Constant, Op::Undef]);
}

#[test]
fn repeated_edges_and_unreachable_blocks_give_no_inputs() {
    for (selector, wanted) in [(3, 10), (1 << 40, 10), (0, 20)] {
        let mut shader = Shader::new();
        let selector = shader.input(I64, selector);
        let [small, large] = [3, 1 << 40].map(|case| Absolute(shader.constant(I64, case)));
        let fields = [Type(I64), Relative(selector), Raw(1), small, Raw(3), large, Raw(3)];
        shader.record(SWITCH, Ty::Void, &fields);
        shader.branch(3);
        shader.branch(3);
        let inputs = [(10, 0), (20, 1), (30, 2), (10, 0)];
        let inputs = inputs.map(|(number, block)| (shader.constant(I32, number), block));
        let joined = shader.phi(I32, &inputs);
        shader.output(joined);
        assert_eq!(shader.results(), [wanted]);
    }
}

#[test]
fn a_block_may_come_before_the_one_that_defines_its_operands() {
    let mut shader = Shader::new();
    let seven = shader.input(I32, 7);
    shader.branch(2);
    let later = shader.ahead(1);
    let square = shader.record(BINOP, I32, &[Relative(later), Type(I32), Relative(later), Raw(2)]);
    shader.branch(3);
    shader.binary(0, seven, seven);
    shader.branch(1);
    shader.output(square);
    assert_eq!(shader.results(), [196]);
}

#[test]
fn handles_into_one_range_may_be_chosen_between() {
    for (straight, wanted) in [(true, [1, 11]), (false, [11, 0])] {
        let mut shader = Shader::new();
        let condition = shader.input(BOOL, straight.into());
        let [first, second] = [0, 1].map(|register| shader.handle(0, register));
        shader.branch_if(condition, 2, 1);
        shader.branch(2);
        let joined = shader.phi(HANDLE, &[(first, 0), (second, 1)]);
        let chosen = shader.record(SELECT, HANDLE, &[second, first, condition].map(Relative));
        for handle in [joined, chosen] {
            let word = shader.load_word(handle, 0);
            shader.output(word);
        }
        assert_eq!(shader.results(), wanted);
    }
}

#[test]
fn handles_of_two_resources_may_not() {
    let mut shader = Shader::new();
    let (condition, inputs) = (shader.input(BOOL, 0), [0, 1].map(|it| (shader.handle(it, 0), it)));
    shader.branch_if(condition, 2, 1);
    shader.branch(2);
    shader.phi(HANDLE, &inputs);
    assert_refused(&shader, "it chooses between handles of different resources");
}

#[test]
fn pointers_into_one_array_may_be_chosen_between_cast_and_stepped() {
    const ARRAY: Ty = Ty::Array(4, &F32);
    const WORD: Ty = Ty::Pointer(&I32);
    for (straight, wanted) in [(true, 101), (false, 103)] {
        let mut shader = Shader::new();
        let (condition, one) = (shader.input(BOOL, straight.into()), shader.constant(I32, 1));
        let fields = [Type(ARRAY), Type(I32), Absolute(one), Raw(64)];
        let array = shader.record(ALLOCA, Ty::Pointer(&ARRAY), &fields);
        let start = shader.cast(11, array, WORD);
        let step = |shader: &mut Shader, pointer, count| {
            let count = shader.constant(I32, count);
            shader.record(GEP, WORD, &[Raw(1), Type(I32), Relative(pointer), Relative(count)])
        };
        let elements = [0, 1, 2, 3].map(|index| {
            let (element, value) =
                (step(&mut shader, start, index), shader.constant(I32, 100 + index));
            shader.record(STORE, Ty::Void, &[Relative(element), Relative(value), Raw(0), Raw(0)]);
            element
        });
        shader.branch_if(condition, 2, 1);
        shader.branch(2);
        let joined = shader.phi(WORD, &[(elements[0], 0), (elements[2], 1)]);
        let next = step(&mut shader, joined, 1);
        let word = shader.record(LOAD, I32, &[Relative(next), Type(I32), Raw(0), Raw(0)]);
        shader.output(word);
        assert_eq!(shader.results(), [wanted]);
    }
}
