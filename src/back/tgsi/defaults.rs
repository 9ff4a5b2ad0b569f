//! Scalar constants when nothing is specialised, since TGSI has no specialisation.

use rspirv::spirv;
use rustc_hash::FxHashMap;

use crate::error::{Result, error};
use crate::ir::{Encoding, Module, Op, Value, eval};

#[derive(Default)]
pub struct Defaults {
    computed: FxHashMap<Value, u64>,
}

impl Defaults {
    /// Operands have lower ids than their users, so one pass finds all.
    pub fn new(module: &Module) -> Self {
        let mut defaults = Self::default();
        for value in module.values().filter(|&value| module[value].op == Op::SpecConstantOp) {
            let bits = defaults.compute(module, value);
            defaults.computed.extend(bits.map(|bits| (value, bits)));
        }
        defaults
    }

    pub fn bits(&self, module: &Module, value: Value) -> Result<u64> {
        self.known(module, value)
            .ok_or_else(|| error!("TGSI has no operation on specialised composites"))
    }

    fn known(&self, module: &Module, value: Value) -> Option<u64> {
        if module[value].op != Op::SpecConstant {
            return module.constant_bits(value).or_else(|| self.computed.get(&value).copied());
        }
        let words = module.operands(value).iter().rev().filter_map(|word| word.literal());
        Some(words.fold(0, |high, word| high << 32 | u64::from(word)))
    }

    fn compute(&self, module: &Module, value: Value) -> Option<u64> {
        let result = module[value].ty.scalar().filter(|_| module[value].ty.is_scalar())?;
        let encoding = Encoding::Core(spirv::Op::from_u32(module.literal(value, 0))?);
        let op = *Op::ALL.iter().find(|op| op.info().encoding == encoding)?;
        let first = module.args(value).next()?;
        if op == Op::CompositeExtract {
            let listed = |whole: Value, index| {
                let is_list =
                    matches!(module[whole].op, Op::ConstantComposite | Op::SpecConstantComposite);
                module.args(whole).nth(index as usize).filter(|_| is_list)
            };
            let mut indexes =
                module.operands(value)[2..].iter().filter_map(|index| index.literal());
            return self.known(module, indexes.try_fold(first, listed)?);
        }
        let mut args = [0; 4];
        for (bits, arg) in args.iter_mut().zip(module.args(value)) {
            *bits = self.known(module, arg)?;
        }
        match op {
            Op::Select => Some(args[if args[0] != 0 { 1 } else { 2 }]),
            _ => Some(eval::scalar(op, result, module[first].ty.scalar()?, args)?.bits),
        }
    }
}
