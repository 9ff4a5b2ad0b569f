//! The rewrites of single instructions. SPIR-V input may be ill-typed, so none trusts a type.

use smallvec::SmallVec;

use crate::ir::{Builder, Inst, Module, Op, Operand, Scalar, Type, Value, eval};
use crate::passes::ssa::retyped;

pub(super) enum Rewrite {
    /// The instruction stays, perhaps changed in place.
    Keep,
    Constant(Value),
    Existing(Value),
}

/// Instructions that a rule needs go to the builder's block, ahead of `value`. A rule is tried only
/// if [`sight`](super::sight) lets through what it looks for.
#[inline(always)]
pub(super) fn apply(b: &mut Builder, value: Value) -> Rewrite {
    let Inst { op, ty, .. } = b[value];
    match op {
        Op::Bitcast => bitcast(b, value),
        Op::CopyObject => Rewrite::Existing(b.arg(value, 0)),
        Op::CompositeExtract => extract(b, value),
        Op::CompositeConstruct => construct(b, value),
        Op::Select => select(b, value),
        _ if !ty.is_scalar() => Rewrite::Keep,
        _ if b[b.arg(value, 0)].op == Op::Constant
            && let Some(constant) = fold(b, value) =>
        {
            Rewrite::Constant(constant)
        }
        Op::FAdd => {
            subtraction(b, value, [b.arg(value, 0), b.arg(value, 1)], Op::FNegate, Op::FSub)
        }
        Op::FNegate => scalar(b, value),
        _ if ty.is_float() => Rewrite::Keep,
        _ => scalar(b, value),
    }
}

/// Branches on `x` rather than on `!x`.
pub(super) fn branch(module: &mut Module, value: Value) {
    if let [Operand::Value(condition), then, otherwise] = *module.operands(value)
        && let Some([inner]) = args_of(module, condition, Op::LogicalNot)
    {
        module.rewrite(value, Op::BranchConditional, &[inner.into(), otherwise, then]);
    }
}

/// The operands of `value`, if it is an `op` that may be looked through.
#[inline]
fn args_of<const N: usize>(module: &Module, value: Value, op: Op) -> Option<[Value; N]> {
    let inst = &module[value];
    let plain = inst.op == op && inst.flags.is_empty();
    plain.then(|| std::array::from_fn(|index| module.arg(value, index)))
}

#[inline(never)]
fn replace<const N: usize>(module: &mut Module, value: Value, op: Op, args: [Value; N]) -> Rewrite {
    module.rewrite(value, op, &args.map(Operand::Value));
    Rewrite::Keep
}

#[inline(never)]
fn fold(module: &mut Module, value: Value) -> Option<Value> {
    let mut args = [0; 4];
    for (bits, arg) in args.iter_mut().zip(module.args(value)) {
        *bits = module.constant_bits(arg)?;
    }
    let inst = module[value];
    let (result, operand) = (inst.ty.scalar()?, module[module.arg(value, 0)].ty.scalar()?);
    let outcome = eval::scalar(inst.op, result, operand, args)?;
    let portable = eval::is_exact(inst.op)
        && !outcome.undefined
        && is_ordinary(result, outcome.bits)
        && args.iter().all(|&bits| is_ordinary(operand, bits));
    portable.then(|| module.constant(inst.ty, outcome.bits))
}

/// Whether every driver treats this number alike. Denormals may be flushed, and NaNs rewritten.
fn is_ordinary(scalar: Scalar, bits: u64) -> bool {
    use std::num::FpCategory::{Nan, Subnormal};
    let category = match scalar {
        Scalar::F16 => half::f16::from_bits(bits as u16).classify(),
        Scalar::F32 => f32::from_bits(bits as u32).classify(),
        Scalar::F64 => f64::from_bits(bits).classify(),
        _ => return true,
    };
    !matches!(category, Nan | Subnormal)
}

#[inline(never)]
fn bitcast(b: &mut Builder, value: Value) -> Rewrite {
    let (ty, arg) = (b.ty(value), b.arg(value, 0));
    match retyped(b, arg, ty) {
        Ok(same) if b[same].op == Op::Constant => Rewrite::Constant(same),
        Ok(same) => Rewrite::Existing(same),
        Err(source) => {
            if ty.is_scalar()
                && let Some([condition, then, otherwise]) = args_of(b, source, Op::Select)
                && b.ty(source).is_scalar()
                && let (Ok(then), Ok(otherwise)) = (retyped(b, then, ty), retyped(b, otherwise, ty))
            {
                return replace(b, value, Op::Select, [condition, then, otherwise]);
            }
            if source == arg { Rewrite::Keep } else { replace(b, value, Op::Bitcast, [source]) }
        }
    }
}

#[inline(never)]
fn extract(module: &mut Module, value: Value) -> Rewrite {
    /// Inserts looked through, which bounds the time on a long chain of them.
    const INSERTS: usize = 16;
    let [Operand::Value(mut whole), Operand::Literal(index)] = *module.operands(value) else {
        return Rewrite::Keep;
    };
    for _ in 0..INSERTS {
        let (inst, operands) = (&module[whole], module.operands(whole));
        match (inst.op, operands) {
            _ if !inst.flags.is_empty() => break,
            (Op::CompositeConstruct | Op::ConstantComposite, _) => {
                // A vector may be constructed from shorter vectors.
                let by_parts = inst.ty.scalar().is_none() || operands.len() == inst.ty.components();
                match operands.get(index as usize) {
                    Some(&Operand::Value(part)) if by_parts => return Rewrite::Existing(part),
                    _ => break,
                }
            }
            (
                Op::CompositeInsert,
                &[Operand::Value(part), Operand::Value(rest), Operand::Literal(at)],
            ) => {
                if at == index {
                    return Rewrite::Existing(part);
                }
                whole = rest;
            }
            _ => break,
        }
    }
    module.operands_mut(value)[0] = whole.into();
    Rewrite::Keep
}

/// A vector of constants is a constant, and one of another vector's components is a shuffle.
#[inline(never)]
fn construct(b: &mut Builder, value: Value) -> Rewrite {
    let (ty, count) = (b.ty(value), b.operands(value).len());
    if count < 2 || count != ty.components() {
        return Rewrite::Keep;
    }
    match b[b.arg(value, 0)].op {
        Op::Constant if b.args(value).all(|part| b[part].op == Op::Constant) => {
            let parts: SmallVec<[Value; 4]> = b.args(value).collect();
            return Rewrite::Constant(b.constant_composite(ty, &parts));
        }
        Op::CompositeExtract => {}
        _ => return Rewrite::Keep,
    }
    let mut shuffle = [Operand::Literal(0); 6];
    for (at, part) in b.args(value).enumerate() {
        match (b[part].op, b[part].short_count(), b[part].short_operands()) {
            (Op::CompositeExtract, 2, Some(&[whole, index, _]))
                if at == 0 || whole == shuffle[0] =>
            {
                (shuffle[0], shuffle[1], shuffle[2 + at]) = (whole, whole, index);
            }
            _ => return Rewrite::Keep,
        }
    }
    let shuffle = &shuffle[..2 + count];
    match shuffle[0].value().filter(|&whole| b.ty(whole).components() > 1) {
        Some(whole)
            if b.ty(whole) == ty
                && (0..).zip(&shuffle[2..]).all(|(at, &index)| index == Operand::Literal(at)) =>
        {
            return Rewrite::Existing(whole);
        }
        Some(_) => b.rewrite(value, Op::VectorShuffle, shuffle),
        None => {}
    }
    Rewrite::Keep
}

#[inline(never)]
fn select(module: &mut Module, value: Value) -> Rewrite {
    let [condition, then, otherwise] = [0, 1, 2].map(|index| module.arg(value, index));
    if let Some(truth) = module.constant_bits(condition) {
        return Rewrite::Existing(if truth != 0 { then } else { otherwise });
    }
    if then == otherwise {
        return Rewrite::Existing(then);
    }
    let arms = (module.constant_bits(then), module.constant_bits(otherwise));
    match arms {
        (Some(1), Some(0)) if module[value].ty == Type::BOOL => {
            return Rewrite::Existing(condition);
        }
        // A truth mask keeps its shape, by which the other rules know it.
        _ if is_mask(module, value) => return Rewrite::Keep,
        _ => {}
    }
    match args_of(module, condition, Op::LogicalNot) {
        Some([inner]) => replace(module, value, Op::Select, [inner, otherwise, then]),
        None => Rewrite::Keep,
    }
}

const ONES: u64 = u32::MAX as u64;

/// Whether a `u32` is all ones or zero.
pub(super) fn is_mask(module: &Module, value: Value) -> bool {
    matches!(module.constant_bits(value), Some(0 | ONES))
        || masked_condition(module, value).is_some()
}

/// The condition for which [`is_mask`] `value` is all ones.
pub(super) fn condition(b: &mut Builder, value: Value) -> Option<Value> {
    match b.constant_bits(value) {
        Some(bits @ (0 | ONES)) => Some(b.bool(bits != 0)),
        _ => masked_condition(b, value),
    }
}

#[inline(always)]
fn masked_condition(module: &Module, value: Value) -> Option<Value> {
    if module[value].op == Op::Select { condition_of_mask(module, value) } else { None }
}

fn condition_of_mask(module: &Module, value: Value) -> Option<Value> {
    let [condition, then, otherwise] = args_of(module, value, Op::Select)?;
    let arms = (module.constant_bits(then), module.constant_bits(otherwise));
    (module[value].ty == Type::U32 && arms == (Some(ONES), Some(0))).then_some(condition)
}

/// Turns `value` into the truth mask of `condition`.
fn mask(b: &mut Builder, value: Value, condition: Value) -> Rewrite {
    let [ones, zero] = [u32::MAX, 0].map(|bits| b.u32(bits));
    replace(b, value, Op::Select, [condition, ones, zero])
}

#[inline(never)]
fn scalar(b: &mut Builder, value: Value) -> Rewrite {
    let inst = b[value];
    match (inst.op, b.operands(value)) {
        (Op::LogicalNot | Op::FNegate | Op::SNegate | Op::Not, &[Operand::Value(arg)]) => {
            if let Some([inner]) = args_of(b, arg, inst.op) {
                return Rewrite::Existing(inner);
            }
            match masked_condition(b, arg) {
                Some(condition) if inst.op == Op::Not && inst.ty == Type::U32 => {
                    let opposite = b.apply(Op::LogicalNot, [condition]);
                    mask(b, value, opposite)
                }
                _ => Rewrite::Keep,
            }
        }
        (_, &[Operand::Value(left), Operand::Value(right)]) if !inst.ty.is_float() => {
            binary(b, value, left, right)
        }
        _ => Rewrite::Keep,
    }
}

/// `x + -y` is `x - y`.
#[inline(always)]
fn subtraction(
    b: &mut Builder,
    value: Value,
    terms: [Value; 2],
    negate: Op,
    subtract: Op,
) -> Rewrite {
    for [kept, negated] in [terms, [terms[1], terms[0]]] {
        if b[negated].op == negate {
            let subtrahend = b.arg(negated, 0);
            return replace(b, value, subtract, [kept, subtrahend]);
        }
    }
    Rewrite::Keep
}

fn binary(b: &mut Builder, value: Value, mut left: Value, mut right: Value) -> Rewrite {
    use Op::{
        BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IEqual, IMul, INotEqual, LogicalAnd, LogicalOr,
    };
    let (op, ty) = (b[value].op, b.ty(value));
    let commutes = matches!(
        op,
        IAdd | IMul
            | BitwiseAnd
            | BitwiseOr
            | BitwiseXor
            | IEqual
            | INotEqual
            | LogicalAnd
            | LogicalOr
    );
    if commutes && b[left].op == Op::Constant {
        (left, right) = (right, left);
    }
    if let Some(constant) = b.constant_bits(right)
        && let Some(rewrite) = with_constant(b, value, left, constant)
    {
        return rewrite;
    }
    let logical = match op {
        IAdd => return subtraction(b, value, [left, right], Op::SNegate, Op::ISub),
        _ if ty != Type::U32 => return Rewrite::Keep,
        BitwiseAnd => LogicalAnd,
        BitwiseOr => LogicalOr,
        BitwiseXor => Op::LogicalNotEqual,
        _ => return Rewrite::Keep,
    };
    match (masked_condition(b, left), masked_condition(b, right)) {
        (Some(one), Some(other)) => {
            let both = b.apply(logical, [one, other]);
            mask(b, value, both)
        }
        (Some(condition), None) | (None, Some(condition)) if op == BitwiseAnd => {
            let kept = if masked_condition(b, left).is_some() { right } else { left };
            let zero = b.u32(0);
            if b.ty(kept) == ty {
                replace(b, value, Op::Select, [condition, kept, zero])
            } else {
                Rewrite::Keep
            }
        }
        _ => Rewrite::Keep,
    }
}

/// The rules for `left op constant`.
fn with_constant(b: &mut Builder, value: Value, left: Value, constant: u64) -> Option<Rewrite> {
    use Op::{BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IMul, LogicalAnd, LogicalOr};
    use Op::{ShiftLeftLogical, ShiftRightArithmetic, ShiftRightLogical};
    let (op, ty) = (b[value].op, b.ty(value));
    let ones = ty.scalar()?.mask();
    Some(match (op, constant) {
        (IAdd | Op::ISub | BitwiseOr | BitwiseXor | LogicalOr, 0)
        | (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, 0)
        | (IMul | Op::UDiv, 1) => Rewrite::Existing(left),
        (BitwiseAnd | LogicalAnd, _) if constant == ones => Rewrite::Existing(left),
        (IMul | BitwiseAnd | LogicalAnd, 0) => Rewrite::Constant(b.constant(ty, 0)),
        (BitwiseOr | LogicalOr, _) if constant == ones => Rewrite::Constant(b.constant(ty, ones)),
        (IAdd | BitwiseAnd, _) if b[left].op == op => {
            let [inner, first] = args_of(b, left, op)?;
            let first = b.constant_bits(first)?;
            let both = b.constant(
                ty,
                if op == IAdd { first.wrapping_add(constant) } else { first & constant },
            );
            replace(b, value, op, [inner, both])
        }
        (Op::IEqual | Op::INotEqual, _) => {
            let [condition, then, otherwise] = args_of(b, left, Op::Select)?;
            let holds = |arm| Some((b.constant_bits(arm)? == constant) == (op == Op::IEqual));
            match (holds(then)?, holds(otherwise)?) {
                (true, false) => Rewrite::Existing(condition),
                (false, true) => replace(b, value, Op::LogicalNot, [condition]),
                (always, _) => Rewrite::Constant(b.constant(ty, always.into())),
            }
        }
        _ => return None,
    })
}
