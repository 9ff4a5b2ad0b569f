//! Turns sparse accesses into ordinary ones, since every image of a run is wholly resident.
//!
//! That spares the device a feature, and lavapipe crashes on a sparse access to any other image.

use rspirv::spirv::Capability;

use crate::ir::{Block, Builder, ImageForm, Module, Op, Type};

pub(super) fn assume_resident(module: &mut Module) {
    module.capabilities.retain(|&capability| capability != Capability::SparseResidency);
    let mut b = Builder::new(module);
    for block in (0..b.blocks.len()).map(Block::new) {
        b.block = block;
        for value in std::mem::take(&mut b[block].insts) {
            let inst = b[value];
            let sparse = ImageForm::of(inst.op).filter(|form| form.sparse);
            if let Some(op) = sparse.and_then(|form| ImageForm { sparse: false, ..form }.op()) {
                let [code, texel] = [0, 1].map(|at| b.types.part(inst.ty, at).unwrap_or(Type::U32));
                let operands = b.operands(value).to_vec();
                let parts = [b.constant(code, 0).into(), b.inst(op, texel, &operands).into()];
                b.rewrite(value, Op::CompositeConstruct, &parts);
            } else if inst.op == Op::ImageSparseTexelsResident {
                let resident = b.bool(true);
                b.rewrite(value, Op::CopyObject, &[resident.into()]);
            }
            b.keep(value);
        }
    }
}
