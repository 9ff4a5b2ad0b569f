//! Tells whether generated inputs made the source index past the driver's table of descriptors,
//! whose end it does not declare. No real draw does that, and each translator does something
//! else with it.

use super::trial::{Bench, Manner, SOURCE, Trial};
use crate::exec::{Access, Address, Observer, WaveState};
use crate::ir::{DescriptorId, Module, Op, Table, Value};

/// Listens for a load that starts in a driver's table and is indexed out of it.
struct Tables<'a> {
    module: &'a Module,
    strays: bool,
}

impl Tables<'_> {
    /// The first operand of `value`, if it is an `op`.
    fn through(&self, value: Value, op: Op) -> Option<Value> {
        (self.module[value].op == op).then(|| self.module.operands(value).first()?.value())?
    }

    /// The table that a load of `buffer[(index + constant) / size]` starts in.
    fn table(&self, load: Value) -> Option<&Table> {
        let (module, pointer) = (self.module, self.through(load, Op::Load)?);
        let handle = self
            .through(pointer, Op::BufferElement)
            .filter(|&handle| module[handle].op == Op::Handle)?;
        let buffer = DescriptorId(module.operands(handle).first()?.literal()?);
        let sum = self.through(module.operands(pointer).get(1)?.value()?, Op::ShiftRightLogical)?;
        self.through(sum, Op::IAdd)?;
        let start = module.constant_bits(module.operands(sum).get(1)?.value()?)?;
        module[buffer].tables.iter().find(|table| holds(table, start))
    }
}

fn holds(table: &Table, offset: u64) -> bool {
    let size = u64::from(table.count) * u64::from(table.stride);
    offset.checked_sub(table.offset.into()).is_some_and(|within| within < size)
}

impl Observer for Tables<'_> {
    fn access(&mut self, _: &WaveState, value: Value, access: Access) {
        self.strays |= self.table(value).is_some_and(|table| match access.address {
            Address::Resource(_, offset) => !holds(table, offset.into()),
            _ => true,
        });
    }
}

impl Bench<'_> {
    pub fn leaves_descriptors(&self, trial: &mut Trial) -> bool {
        let mut tables = Tables { module: self.sides[SOURCE].module, strays: false };
        if tables.module.descriptors.iter().any(|descriptor| !descriptor.tables.is_empty()) {
            self.rerun(SOURCE, trial, Manner::default(), &mut tables);
        }
        tables.strays
    }
}
