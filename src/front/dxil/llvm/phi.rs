//! Phi records. Their values are relative and signed, and are checked once the function is read.

use super::function::Decoder;
use super::module::{Reader, signed};
use super::{Instruction, Kind, Module, TypeDef, TypeId, ValueId, ValueKind};
use crate::error::{Error, Result, bail, ensure, error};

impl Module {
    /// Whether a type is `%dx.types.Handle`.
    pub fn is_handle(&self, ty: TypeId) -> bool {
        matches!(self.types[ty], TypeDef::Struct { name, .. } if self.bytes(name) == b"dx.types.Handle")
    }
}

impl Decoder<'_, '_> {
    #[inline(always)]
    pub(super) fn phi(&mut self) -> Result<TypeId> {
        let count = self.fields.0.len();
        ensure!(count % 2 == 1, "its operand count is even ({count}): it takes a type, then pairs");
        let (ty, module) = (self.ty()?, &self.reader.module);
        // Beside numbers, DXC leaves phis of booleans, vectors, pointers and handles.
        let allowed = matches!(
            module.types[ty],
            TypeDef::Int(_) | TypeDef::Float(_) | TypeDef::Vector { .. } | TypeDef::Pointer { .. }
        );
        let allowed = allowed || module.is_handle(ty);
        ensure!(allowed, "its result type {} is not a numeric scalar", module.type_text(ty));
        while let Some(distance) = self.fields.optional() {
            let value = u64::from(self.next).wrapping_sub(signed(distance));
            self.push(self.reader.value_id(value));
            let block = self.fields.next()?;
            ensure!(block < self.blocks.into(), "its incoming block {block} is unknown");
            self.push(block as u32);
        }
        Ok(ty)
    }
}

impl Reader<'_> {
    pub(super) fn resolve_phis(&mut self, body: usize) -> Result<()> {
        let (module, mut warnings) = (&self.module, Vec::new());
        let instructions = &module.instructions[module.bodies[body].instructions.range()];
        for phi in instructions.iter().filter(|instruction| instruction.kind == Kind::Phi) {
            for pair in module.operands(phi.operands).chunks_exact(2) {
                let placed = |error: Error| {
                    let (message, block) = (error.message(), pair[1]);
                    error!("FUNCTION block, PHI record: the value from block {block} {message}")
                        .at(module.place(phi.span))
                };
                warnings.extend(check_incoming(module, phi, pair[0]).map_err(placed)?.map(placed));
            }
        }
        self.module.warnings.append(&mut warnings);
        Ok(())
    }
}

/// Gives a warning for a value that has to be bitcast.
fn check_incoming(module: &Module, phi: &Instruction, id: ValueId) -> Result<Option<Error>> {
    let Some(value) = module.value(id) else { bail!("has an index that is out of range") };
    let is_pointer = matches!(module.types[phi.ty], TypeDef::Pointer { .. });
    let allowed = match value.kind {
        ValueKind::Function(_) | ValueKind::Expression(_) => false,
        ValueKind::Global(_) => is_pointer,
        _ => true,
    };
    ensure!(allowed, "is not a constant, undef or SSA value");
    if value.ty == phi.ty || module.types[value.ty] == module.types[phi.ty] {
        return Ok(None);
    }
    let (found, wanted) = (module.type_text(value.ty), module.type_text(phi.ty));
    let width = module.types.bits(phi.ty);
    let same_width = width.is_some() && width == module.types.bits(value.ty);
    ensure!(same_width, "is {found} rather than {wanted}, and of another width");
    Ok(Some(error!("is {found} rather than {wanted}, and is bitcast")))
}
