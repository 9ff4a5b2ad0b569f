//! Tells from an instruction's operands whether any of the [rules](super::rules) may apply to it.

use crate::ir::{Effect, Inst, Module, Op, Operand, Type, Typing, by_op};

bitflags::bitflags! {
    /// What operands are to the rules. Most instructions have none that a rule could use.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Sight: u8 {
        /// Not a scalar constant.
        const VARYING = 1;
        const REMOVED = 1 << 1;
        const CONSTANT = 1 << 2;
        const NEGATION = 1 << 3;
        const SELECTION = 1 << 4;
        const COMPOSITE = 1 << 5;
        /// What a bitcast may be replaced by or look through.
        const UNTYPED = 1 << 6;
        /// An operation whose constant may join that of its user.
        const ASSOCIATIVE = 1 << 7;
    }
}

impl Sight {
    #[inline(always)]
    pub fn of(op: Op) -> Self {
        static TABLE: [Sight; Op::ALL.len()] = by_op!(|op| match op {
            Op::Constant | Op::ConstantNull => Sight::CONSTANT,
            _ => Sight::VARYING.union(match op {
                Op::Removed => Sight::REMOVED,
                Op::FNegate | Op::SNegate | Op::Not | Op::LogicalNot => Sight::NEGATION,
                Op::Select => Sight::SELECTION,
                Op::CompositeConstruct | Op::ConstantComposite | Op::CompositeInsert =>
                    Sight::COMPOSITE,
                Op::Bitcast | Op::Undef => Sight::UNTYPED,
                Op::IAdd | Op::BitwiseAnd => Sight::ASSOCIATIVE,
                _ => Sight::empty(),
            }),
        });
        TABLE[op as usize]
    }

    /// No rule applies to `op` unless it has one of these operands.
    #[inline(always)]
    fn wanted_by(op: Op) -> Self {
        static TABLE: [Sight; Op::ALL.len()] = by_op!(|op| match (op, op.effect(), op.typing()) {
            (Op::Bitcast | Op::CopyObject | Op::CompositeConstruct | Op::Select, ..) =>
                Sight::all(),
            (Op::CompositeExtract, ..) => Sight::COMPOSITE,
            (Op::BranchConditional, ..) => Sight::NEGATION,
            (_, _, Typing::Other) => Sight::empty(),
            (_, Effect::Pure, _) => Sight::CONSTANT.union(Sight::NEGATION).union(Sight::SELECTION),
            _ => Sight::empty(),
        });
        TABLE[op as usize]
    }

    /// Whether a rule may apply to an instruction with these operands.
    #[inline(always)]
    pub fn invites_rules(self, module: &Module, inst: &Inst) -> bool {
        let wanted = self & Self::wanted_by(inst.op);
        !wanted.is_empty()
            && match inst.short_operands() {
                // Of arithmetic with one constant among its operands, little can be rewritten.
                Some(&[x, y, _]) if wanted == Self::CONSTANT && self.contains(Self::VARYING) => {
                    let bits = |it: Operand| module.constant_bits(it.value()?);
                    !inst.ty.is_float()
                        && (self.contains(Self::ASSOCIATIVE)
                            && matches!(inst.op, Op::IAdd | Op::BitwiseAnd)
                            || bits(y).or_else(|| bits(x)).is_some_and(may_be_neutral))
                }
                Some(&[Operand::Value(arg), ..]) if inst.op == Op::Bitcast => {
                    self.intersects(Self::CONSTANT | Self::SELECTION | Self::UNTYPED)
                        || module[arg].ty == inst.ty
                }
                Some(&[Operand::Value(test), then, otherwise]) if inst.op == Op::Select => {
                    Self::of(module[test].op).intersects(Self::CONSTANT | Self::NEGATION)
                        || then == otherwise
                        || inst.ty == Type::BOOL
                }
                _ => true,
            }
    }
}

/// Whether it is 0, 1, or all ones in some type.
#[inline(always)]
fn may_be_neutral(bits: u64) -> bool {
    bits <= 1 || bits as u8 == u8::MAX
}

#[cfg(test)]
mod tests {
    use super::super::rules::{self, Rewrite};
    use super::*;
    use crate::ir::{Builder, Value};

    const TYPES: [Type; 7] =
        [Type::BOOL, Type::U8, Type::U16, Type::U32, Type::U64, Type::F32, Type::F64];

    /// A value of any kind that a rule knows, with its operands so many levels deep.
    fn operand(b: &mut Builder, ty: Type, depth: u32, random: &mut fastrand::Rng) -> Value {
        use Op::{Bitcast, BitwiseAnd, FNegate, IAdd, IMul, LogicalNot, Not, SNegate, Select};
        let kind = random.u32(..if depth == 0 { 4 } else { 8 });
        let mut part = |ty| operand(b, ty, depth.saturating_sub(1), &mut random.fork());
        let (op, args) = match kind {
            0 | 1 => return b.constant(ty, [0, 1, 2, 0xff, 0x100, u64::MAX][random.usize(..6)]),
            2 => return b.parameter(ty),
            3 => return b.undef(ty),
            4 => (Select, vec![part(Type::BOOL), part(ty), part(ty)]),
            5 => (Bitcast, vec![part(Type::U32)]),
            6 => {
                let args = vec![part(ty), part(ty)];
                ([IAdd, BitwiseAnd, IMul][random.usize(..3)], args)
            }
            _ => {
                let args = vec![part(ty)];
                ([FNegate, SNegate, Not, LogicalNot][random.usize(..4)], args)
            }
        };
        b.op_n(op, ty, &args)
    }

    #[test]
    fn no_rule_applies_to_what_is_passed_over() {
        let (random, mut passed_over) = (&mut fastrand::Rng::with_seed(1), 0);
        let is_arithmetic = |op: &&Op| op.effect() == Effect::Pure && op.typing() != Typing::Other;
        for &op in Op::ALL.iter().filter(is_arithmetic).chain(&[Op::Bitcast, Op::Select]) {
            let mut module = Module::default();
            let b = &mut Builder::new(&mut module);
            let function = b.declare_function(Type::VOID, true);
            b.begin_function(function);
            for _ in 0..1000 {
                let ty = TYPES[random.usize(..TYPES.len())];
                let args: Vec<_> =
                    op.info().operands.chars().map(|_| operand(b, ty, 1, random)).collect();
                let value = b.op_n(op, [ty, ty, Type::BOOL, Type::F32][random.usize(..4)], &args);
                let sight: Sight = args.iter().map(|&arg| Sight::of(b[arg].op)).collect();
                if !sight.invites_rules(b, &b[value]) {
                    let stays = matches!(rules::apply(b, value), Rewrite::Keep);
                    let is_same = b[value].op == op && b.args(value).eq(args.iter().copied());
                    let kinds: Vec<_> = args.iter().map(|&arg| b[arg]).collect();
                    assert!(stays && is_same, "{op:?} of {kinds:?}");
                    passed_over += 1;
                }
            }
        }
        assert!(passed_over > 10_000, "only {passed_over} were passed over");
    }
}
