//! Evaluates constants, with specialisation.

use std::rc::Rc;

use rspirv::spirv::Decoration;

use super::compile::MAX_SLOTS;
use super::layout::Layout;
use crate::error::{Result, bail, ensure, error};
use crate::exec::{Cause, Cell, Mark};
use crate::ir::{Encoding, MAX_TYPE_DEPTH, Op, Value, eval};

pub fn is_constant(op: Op) -> bool {
    use Op::*;
    matches!(op, Undef | ConstantNull | Constant | ConstantComposite)
        || matches!(op, SpecConstant | SpecConstantComposite | SpecConstantOp)
}

impl Layout<'_> {
    /// The bits of a scalar constant.
    pub fn constant(&mut self, value: Value) -> Result<u64> {
        if let Some(bits) = self.module.constant_bits(value) {
            return Ok(bits);
        }
        match self.constant_cells(value)?[..] {
            [cell] => Ok(cell.bits),
            _ => bail!("a composite stands where a scalar constant is needed"),
        }
    }

    pub fn constant_cells(&mut self, value: Value) -> Result<Rc<[Cell]>> {
        if let Some(known) = self.constants.get(&value) {
            return Ok(known.clone());
        }
        ensure!(self.depth < MAX_TYPE_DEPTH, "constants nest more than {MAX_TYPE_DEPTH} deep");
        ensure!(
            self.constant_cells <= 4 * MAX_SLOTS as usize,
            "its constants pass the limit of {MAX_SLOTS} scalars"
        );
        self.depth += 1;
        let cells = self.evaluate(value);
        self.depth -= 1;
        let cells: Rc<[Cell]> = cells?.into();
        self.constant_cells += cells.len();
        self.constants.insert(value, cells.clone());
        Ok(cells)
    }

    fn evaluate(&mut self, value: Value) -> Result<Vec<Cell>> {
        let (module, ty) = (self.module, self.module[value].ty);
        let len = self.cells(ty)? as usize;
        let mut cells = Vec::new();
        match module[value].op {
            Op::Undef => cells.resize(len, Cell::undefined(Cause::Unwritten, value)),
            Op::ConstantNull => cells.resize(len, Cell::default()),
            Op::Constant | Op::SpecConstant => {
                let id = self.lookup.decoration(module, value, None, Decoration::SpecId);
                let given = id.and_then(|id| self.specialization?.get(&id).copied());
                let words = module.operands(value).iter().rev().filter_map(|word| word.literal());
                let bits =
                    given.unwrap_or(words.fold(0, |high, word| high << 32 | u64::from(word)));
                cells.push(Cell::defined(bits & self.scalar(ty)?.mask()));
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                for part in module.args(value) {
                    cells.extend_from_slice(&self.constant_cells(part)?);
                    ensure!(cells.len() <= len, "a constant has too many parts");
                }
            }
            Op::SpecConstantOp => cells = self.operation(value, len)?,
            op => bail!("{} stands where a constant is needed", op.name()),
        }
        ensure!(cells.len() == len, "the parts of a constant do not make up its type");
        Ok(cells)
    }

    fn operation(&mut self, value: Value, len: usize) -> Result<Vec<Cell>> {
        let module = self.module;
        let mut literals = module.operands(value).iter().filter_map(|operand| operand.literal());
        let encoding = literals.next().and_then(rspirv::spirv::Op::from_u32).map(Encoding::Core);
        let unknown = || error!("a specialisation constant has an operation that cannot be run");
        let op =
            *Op::ALL.iter().find(|op| Some(op.info().encoding) == encoding).ok_or_else(unknown)?;
        let values: Vec<_> = module.args(value).take(4).collect();
        let args: Vec<_> =
            values.iter().map(|&arg| self.constant_cells(arg)).collect::<Result<_>>()?;
        let at = |arg: usize, index: usize| {
            let cells = args.get(arg);
            cells.and_then(|cells| cells.get(index).or(cells.last())).copied().unwrap_or_default()
        };
        match (op, &values[..]) {
            (Op::Select, _) => Ok((0..len)
                .map(|index| at(if at(0, index).bits != 0 { 1 } else { 2 }, index))
                .collect()),
            (Op::Bitcast, _) => Ok(args.concat()),
            (Op::VectorShuffle, _) => {
                let both = args.concat();
                let undefined = Cell::undefined(Cause::Unwritten, value);
                Ok(literals.map(|index| *both.get(index as usize).unwrap_or(&undefined)).collect())
            }
            (Op::CompositeExtract, &[whole]) => {
                let first = self.part(module[whole].ty, literals)?.1 as usize;
                Ok(args[0].iter().skip(first).take(len).copied().collect())
            }
            (Op::CompositeInsert, &[_, whole]) => {
                let first = self.part(module[whole].ty, literals)?.1 as usize;
                let mut cells = args[1].to_vec();
                cells.iter_mut().skip(first).zip(&*args[0]).for_each(|(cell, new)| *cell = *new);
                Ok(cells)
            }
            (_, &[first, ..]) => {
                let (result, operand) =
                    (self.scalar(module[value].ty)?, self.scalar(module[first].ty)?);
                let component = |index| {
                    let cells = [0, 1, 2, 3].map(|arg| at(arg, index));
                    let outcome = eval::scalar(op, result, operand, cells.map(|cell| cell.bits))?;
                    let own = Mark::when(outcome.undefined, Cause::Operation, value);
                    Some(Cell::new(outcome.bits, cells[0].mark.or(cells[1].mark).or(own)))
                };
                (0..len).map(component).collect::<Option<_>>().ok_or_else(unknown)
            }
            _ => Err(unknown()),
        }
    }
}
