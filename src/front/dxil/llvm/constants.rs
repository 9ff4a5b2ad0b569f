//! Constants, of the module or of a function. They may refer to later ones, so whoever follows such
//! a reference checks it.

use super::codes::constants as code;
use super::module::{Fields, Reader, signed};
use super::record::Record;
use super::{CastOp, Run, TypeDef, TypeId, ValueKind};
use crate::error::{Result, bail, ensure};

impl Reader<'_> {
    pub(super) fn constants(&mut self, record: &mut Record) -> Result<()> {
        let mut current = None;
        while let Some(code) = self.stream.record(record)? {
            if code == code::SETTYPE {
                current = Some(self.module.types.checked(Fields(record).next()?)?);
                continue;
            }
            // A block starts with `i32`, and does not say so.
            let ty = current.map_or_else(|| self.module.types.word(), Ok)?;
            let kind = self.constant(code, ty, Fields(record))?;
            self.add_value(ty, kind);
        }
        Ok(())
    }

    #[inline]
    fn constant(&mut self, code: u32, ty: TypeId, mut fields: Fields) -> Result<ValueKind> {
        let types = &self.module.types;
        let number = |value: u64, bits: u32| ValueKind::Number(value & (u64::MAX >> (64 - bits)));
        let parts = |count: usize| {
            let fits = types.length(ty).is_some_and(|length| length as usize == count);
            ensure!(fits, "its type does not have {count} parts");
            Ok(())
        };
        Ok(match (code, types[ty]) {
            (code::NULL, TypeDef::Int(_) | TypeDef::Float(_)) => ValueKind::Number(0),
            (code::NULL, _) => ValueKind::Null,
            (code::UNDEF, _) => ValueKind::Undef,
            (code::INTEGER, TypeDef::Int(bits)) => number(signed(fields.next()?), bits),
            (code::FLOAT, TypeDef::Float(bits)) => number(fields.next()?, bits),
            (code::INTEGER | code::FLOAT, _) => bail!("it does not suit its type"),
            (code::AGGREGATE, _) => {
                parts(fields.0.len())?;
                ValueKind::Aggregate(self.add_values(fields.0.iter()))
            }
            (code::DATA | code::STRING | code::CSTRING, _) => {
                let end = (code == code::CSTRING).then_some(0);
                parts(fields.0.len() + end.iter().len())?;
                let items = fields.0.iter().copied().chain(end);
                ValueKind::Data(Run::append(&mut self.module.data, items))
            }
            (code::CE_CAST, _) => {
                let (op, _source_type) = (CastOp::decode(fields.next()?)?, fields.next()?);
                ValueKind::Cast(op, self.value_id(fields.next()?))
            }
            (code::CE_GEP | code::CE_INBOUNDS_GEP, _) => {
                // Pairs of a type and a value, after the type pointed to if that is given.
                let pairs = &fields.0[fields.0.len() % 2..];
                ensure!(!pairs.is_empty(), "it has too few operands");
                let operands = self.add_values(pairs.iter().skip(1).step_by(2));
                ValueKind::Gep { operands, inbounds: code == code::CE_INBOUNDS_GEP }
            }
            _ => ValueKind::Expression(code),
        })
    }

    fn add_values<'a>(&mut self, ids: impl Iterator<Item = &'a u64>) -> Run {
        let start = self.module.operands.len();
        for &id in ids {
            let id = self.value_id(id);
            self.module.operands.push(id);
        }
        Run::since(start, &self.module.operands)
    }
}
