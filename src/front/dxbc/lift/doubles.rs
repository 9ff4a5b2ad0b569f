//! Doubles, which take the components `xy` or `zw` of a register.

use super::arithmetic::single;
use super::{Lifter, UNSET};
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::saturate;
use crate::front::d3d::arithmetic::{make_double, split_double};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Type, Value};

impl Lifter<'_> {
    pub(super) fn double(&mut self, it: &Instruction) -> Result<()> {
        let (letters, mask) = (it.opcode.operands(), it.operands[0].mask);
        let gives_doubles = letters[0] == b'D';
        let fits = if gives_doubles {
            matches!(mask, 0 | 0x3 | 0xc | 0xf)
        } else {
            mask.count_ones() <= 2
        };
        ensure!(fits, "the mask does not name one or two results");
        let mut values = [UNSET; 4];
        for (nth, lane) in lanes(if gives_doubles { mask & 0b0101 } else { mask }).enumerate() {
            // Between doubles each half keeps its place. A change of width packs them in order.
            let converts = matches!(it.opcode, Opcode::FToD | Opcode::IToD | Opcode::UToD);
            let half = if gives_doubles && !converts { lane / 2 } else { nth };
            let mut args = [UNSET; 4];
            for ((arg, operand), letter) in
                args.iter_mut().zip(&it.operands[1..]).zip(&letters[1..])
            {
                *arg = match letter {
                    b'd' => self.double_source(operand, half)?,
                    b'f' => self.source(operand, 1 << half, Type::F32)?[half],
                    _ => self.source(operand, 1 << half, Type::U32)?[half],
                };
            }
            self.set_precision(it, if gives_doubles { 3 << lane } else { 1 << lane });
            values[lane] = single(&mut self.b, it.opcode, args);
            if gives_doubles {
                if it.saturates() {
                    values[lane] = saturate(&mut self.b, values[lane]);
                }
                [values[lane], values[lane + 1]] = split_double(&mut self.b, values[lane]);
            }
        }
        self.result(it, 0, values)
    }

    fn double_source(&mut self, operand: &Operand, half: usize) -> Result<Value> {
        let [low, high] = [0, 1].map(|word| operand.component(2 * half + word));
        let double = if operand.file == File::Immediate64 {
            let bits = u64::from(operand.words[high]) << 32 | u64::from(operand.words[low]);
            self.b.constant(Type::F64, bits)
        } else {
            let words = self.components(operand, 1 << low | 1 << high, Type::U32)?;
            make_double(&mut self.b, [words[low], words[high]])
        };
        Ok(self.modified(operand, double))
    }
}
