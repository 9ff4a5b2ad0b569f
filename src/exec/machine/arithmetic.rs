//! Applies the evaluator across lanes, with marks and with the freedoms that drivers have.

use super::wave::Wave;
use crate::exec::generate::mix;
use crate::exec::program::step::{Arithmetic, Slot, Span, Special, Step};
use crate::exec::{Cause, Cell, Contraction, Mark, Settings};
use crate::ir::eval::{self, Outcome};
use crate::ir::{Op, Scalar, Typing, Value};

struct EachLane<'a> {
    wave: &'a mut Wave,
    arithmetic: &'a Arithmetic,
    step: &'a Step,
}

impl eval::Apply for EachLane<'_> {
    #[inline]
    fn apply(&mut self, compute: impl Fn([u64; 4]) -> Outcome) {
        let Self { arithmetic, step, .. } = *self;
        let [a, b, c, d] = arithmetic.args;
        self.wave.compute(step.out.start, |wave, lane| {
            let args = [wave.get(a, lane), wave.get(b, lane), wave.get(c, lane), wave.get(d, lane)];
            let outcome = compute([args[0].bits, args[1].bits, args[2].bits, args[3].bits]);
            let inherited = args[0].mark.or(args[1].mark).or(args[2].mark).or(args[3].mark);
            if inherited.is_undefined() || outcome.undefined {
                let mark = inherited.or(Mark::new(Cause::Operation, step.value));
                return doubtful(
                    arithmetic.op,
                    arithmetic.result,
                    [args[0], args[1]],
                    Cell::new(outcome.bits, mark),
                );
            }
            Cell::defined(outcome.bits)
        });
    }
}

/// `result`, but defined if a defined operand settles it whatever the other is. Translators mask
/// an undefined quotient or shift in this way.
#[cold]
fn doubtful(op: Op, ty: Scalar, args: [Cell; 2], result: Cell) -> Cell {
    let absorbing = match op {
        Op::BitwiseAnd | Op::LogicalAnd | Op::IMul | Op::UMin => 0,
        Op::BitwiseOr | Op::LogicalOr | Op::UMax => ty.mask(),
        _ => return result,
    };
    let settles = |arg: &Cell| arg.bits == absorbing && !arg.mark.is_undefined();
    if args.iter().any(settles) { Cell::defined(result.bits) } else { result }
}

#[inline]
pub fn run(wave: &mut Wave, arithmetic: &Arithmetic, step: &Step, settings: &Settings) {
    let Arithmetic { op, result, operand, .. } = *arithmetic;
    let varies = settings.nudge.is_some()
        || settings.flush_denormals
        || settings.truncate_halves
        || settings.ieee_domains && has_domain(op)
        || settings.contraction != Contraction::AsWritten;
    let mut lanes = EachLane { wave, arithmetic, step };
    if varies && operand.is_float() {
        eval::Apply::apply(&mut lanes, |args| varied(arithmetic, args, settings));
    } else {
        eval::dispatch(op, result, operand, &mut lanes);
    }
}

fn has_domain(op: Op) -> bool {
    matches!(op, Op::Log | Op::Log2 | Op::Sqrt | Op::InverseSqrt | Op::Asin | Op::Acos)
}

fn evaluate(op: Op, result: Scalar, operand: Scalar, args: [u64; 4]) -> Outcome {
    eval::scalar(op, result, operand, args).unwrap_or(Outcome { bits: 0, undefined: true })
}

/// A float operation as some driver might do it.
fn varied(arithmetic: &Arithmetic, args: [u64; 4], settings: &Settings) -> Outcome {
    let Arithmetic { op, result, operand: ty, precise, product, .. } = *arithmetic;
    let flush = |ty, bits| {
        if settings.flush_denormals && ty == Scalar::F32 { eval::flush(ty, bits) } else { bits }
    };
    let args @ [a, b, c, d] = args.map(|bits| flush(ty, bits));
    let negated_if =
        |negate, bits| if negate { evaluate(Op::FNegate, ty, ty, [bits; 4]).bits } else { bits };
    let (actual, actual_args) = match (settings.contraction, op, product) {
        (Contraction::Fused, _, Some(0)) => (Op::Fma, [c, d, negated_if(op == Op::FSub, b), 0]),
        (Contraction::Fused, _, Some(_)) => (Op::Fma, [negated_if(op == Op::FSub, c), d, a, 0]),
        (Contraction::Unfused, Op::Fma, _) if !precise => {
            (Op::FAdd, [flush(ty, evaluate(Op::FMul, ty, ty, args).bits), c, 0, 0])
        }
        _ => (op, args),
    };
    let mut outcome = evaluate(actual, result, ty, actual_args);
    if let Some(seed) = settings.nudge {
        let key = [op as u64, a, b, c].into_iter().fold(seed >> 1, |key, part| mix(key ^ part));
        let upward = (key ^ seed) & 1 == 0;
        outcome.bits = match op {
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma if precise => outcome.bits,
            Op::FAdd | Op::FSub | Op::FMul | Op::Fma => {
                reordered(actual, ty, actual_args, outcome.bits, upward)
            }
            _ if eval::is_exact(op) => outcome.bits,
            _ => nudged(op, ty, [a, b, c], outcome.bits, upward),
        };
    }
    if settings.truncate_halves && (op, result) == (Op::FConvert, Scalar::F16) {
        outcome.bits = truncated(eval::to_f64(ty, a));
    }
    if settings.truncate_halves && op == Op::QuantizeToF16 {
        let half = truncated(eval::to_f64(ty, a));
        outcome.bits =
            evaluate(op, result, ty, [eval::from_f64(ty, eval::to_f64(Scalar::F16, half)); 4]).bits;
    }
    outcome.undefined &= !(settings.ieee_domains && has_domain(op));
    if op.typing() == Typing::Float || op == Op::FConvert {
        outcome.bits = flush(result, outcome.bits);
    }
    outcome
}

/// The bits of the half that is next toward zero.
fn truncated(number: f64) -> u64 {
    let nearest = eval::from_f64(Scalar::F16, number);
    nearest - u64::from(eval::to_f64(Scalar::F16, nearest).abs() > number.abs())
}

/// Sums and products that are not precise may be done in another order, which rounds elsewhere.
/// One that needed no rounding stays, so that whole numbers remain whole.
fn reordered(op: Op, ty: Scalar, args: [u64; 4], bits: u64, upward: bool) -> u64 {
    let ([a, b, c, _], rounded) = (args.map(|arg| eval::to_f64(ty, arg)), eval::to_f64(ty, bits));
    let is_exact = match op {
        Op::FAdd => rounded - a == b && rounded - b == a,
        Op::FSub => a - rounded == b && rounded + b == a,
        Op::FMul => a.mul_add(b, -rounded) == 0.0,
        _ => a.mul_add(b, c - rounded) == 0.0,
    };
    let moved = rounded + eval::ulp(ty, rounded) * if upward { 1.0 } else { -1.0 };
    if is_exact || rounded == 0.0 || !moved.is_finite() { bits } else { eval::from_f64(ty, moved) }
}

fn nudged(op: Op, ty: Scalar, args: [u64; 3], bits: u64, upward: bool) -> u64 {
    let (args, exact) = (args.map(|arg| eval::to_f64(ty, arg)), eval::to_f64(ty, bits));
    let error = eval::allowed_error(op, ty, args, exact);
    let moved = match op {
        Op::Round if error == 0.0 => exact,
        Op::Round if upward => args[0].ceil(),
        Op::Round => args[0].floor(),
        _ if upward => exact + error,
        _ => exact - error,
    };
    if exact.is_finite() && moved.is_finite() { eval::from_f64(ty, moved) } else { bits }
}

/// One operation on two cells of one type.
pub fn combine(op: Op, ty: Scalar, a: Cell, b: Cell, value: Value) -> Cell {
    let outcome = evaluate(op, ty, ty, [a.bits, b.bits, 0, 0]);
    let mark = a.mark.or(b.mark).or(Mark::when(outcome.undefined, Cause::Operation, value));
    let result = Cell::new(outcome.bits, mark);
    if mark.is_undefined() { doubtful(op, ty, [a, b], result) } else { result }
}

/// `choices` are those for false and for true.
pub fn select(wave: &mut Wave, condition: Slot, choices: [Slot; 2], out: Slot) {
    wave.compute(out, |wave, lane| {
        let condition = wave.get(condition, lane);
        let which = usize::from(condition.bits != 0);
        let (chosen, other) = (wave.get(choices[which], lane), wave.get(choices[1 - which], lane));
        let alike = chosen.bits == other.bits && !other.mark.is_undefined();
        if alike { chosen } else { chosen.marked(condition.mark) }
    });
}

pub fn repack(wave: &mut Wave, from: Span, from_bits: u32, to_bits: u32, out: Span) {
    let mask = u64::MAX >> (64 - to_bits);
    for (start, slot) in (0..).step_by(to_bits as usize).zip(out.slots()) {
        let parts = start / from_bits..(start + to_bits).div_ceil(from_bits).min(from.len);
        wave.compute(slot, |wave, lane| {
            parts.clone().rev().fold(Cell::default(), |high, part| {
                let cell = wave.get(from.start + part, lane);
                let bits = high.bits.unbounded_shl(from_bits) | cell.bits >> (start % from_bits);
                Cell::new(bits & mask, cell.mark.or(high.mark))
            })
        });
    }
}

pub fn special(wave: &mut Wave, op: Special, ty: Scalar, args: [Slot; 2], step: &Step) {
    wave.compute(step.out.start, |wave, lane| {
        let [a, b] = args.map(|slot| wave.get(slot, lane));
        let Outcome { bits, undefined } = special_outcome(op, ty, a.bits, b.bits);
        Cell::new(bits, a.mark.or(b.mark).or(Mark::when(undefined, Cause::Operation, step.value)))
    });
}

fn special_outcome(op: Special, ty: Scalar, a: u64, b: u64) -> Outcome {
    let wide =
        |bits: u64, signed| if signed { i128::from(eval::signed(ty, bits)) } else { bits.into() };
    let integer = |number: i128| Outcome { bits: number as u64 & ty.mask(), undefined: false };
    let float = |number: f64, undefined| Outcome { bits: eval::from_f64(ty, number), undefined };
    let x = eval::to_f64(ty, a);
    match op {
        Special::HighProduct { signed } => {
            integer(wide(a, signed).wrapping_mul(wide(b, signed)) >> ty.bits())
        }
        Special::SaturatingSum { signed } => {
            let largest = i128::from(ty.mask() >> u32::from(signed));
            let least = if signed { !largest } else { 0 };
            integer((wide(a, signed) + wide(b, signed)).clamp(least, largest))
        }
        Special::Ldexp => {
            let (exponent, largest) = (b as i64, if ty == Scalar::F64 { 1024 } else { 128 });
            let scaled = times_power_of_two(x, exponent.clamp(-2000, 2000) as i32);
            let overflows =
                x.is_finite() && eval::to_f64(ty, eval::from_f64(ty, scaled)).is_infinite();
            float(scaled, overflows || exponent > largest)
        }
        Special::Significand => float(times_power_of_two(x, -exponent(x)), !x.is_finite()),
        Special::Exponent => {
            Outcome { bits: (exponent(x) as u32).into(), undefined: !x.is_finite() }
        }
        Special::Fraction => {
            float(if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), false)
        }
    }
}

/// In two halves, since the whole power may be out of range when the result is not.
fn times_power_of_two(x: f64, exponent: i32) -> f64 {
    x * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The power of two that brings a float's size into the range from 0.5 up to 1.
fn exponent(x: f64) -> i32 {
    let (biased, fraction) = ((x.abs().to_bits() >> 52) as i32, x.abs().to_bits());
    match biased {
        0 => fraction.checked_ilog2().map_or(0, |top| top as i32 - 1073),
        0x7ff => 0,
        _ => biased - 1022,
    }
}
