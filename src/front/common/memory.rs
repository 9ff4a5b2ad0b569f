//! Atomics, barriers and guarded array indexes.

use rspirv::spirv::{MemorySemantics, Scope, StorageClass};

use crate::ir::{Builder, Op, Type, Value};

pub fn scope(b: &mut Builder, scope: Scope) -> Value {
    b.u32(scope as u32)
}

/// A relaxed atomic that gives the old value. `args` are what follows the semantics in SPIR-V: for
/// `AtomicCompareExchange`, the new value and then the one to compare with.
pub fn atomic(b: &mut Builder, op: Op, pointer: Value, args: &[Value]) -> Value {
    let (class, ty) = b.pointee(pointer);
    let shared = matches!(class, StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT);
    let scope = scope(b, if shared { Scope::Workgroup } else { Scope::Device });
    let relaxed = b.u32(0);
    let mut operands = smallvec::SmallVec::<[Value; 6]>::from_slice(&[pointer, scope, relaxed]);
    if op == Op::AtomicCompareExchange {
        operands.push(relaxed);
    }
    operands.extend(args.iter().map(|&arg| b.bitcast(arg, ty)));
    b.op_n(op, if op == Op::AtomicStore { Type::VOID } else { ty }, &operands)
}

/// What a barrier does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Barrier {
    /// Waits for the whole workgroup.
    pub waits: bool,
    /// Orders accesses to shared memory.
    pub shared: bool,
    /// Orders accesses to buffers and images, within this scope.
    pub resources: Option<Scope>,
}

pub fn barrier(b: &mut Builder, barrier: Barrier) {
    let mut semantics = MemorySemantics::empty();
    semantics.set(MemorySemantics::WORKGROUP_MEMORY, barrier.shared);
    let resources = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
    semantics.set(resources, barrier.resources.is_some());
    let orders = !semantics.is_empty();
    semantics.set(MemorySemantics::ACQUIRE_RELEASE, orders);
    let memory = scope(b, barrier.resources.unwrap_or(Scope::Workgroup));
    let semantics = b.u32(semantics.bits());
    if barrier.waits {
        let execution = scope(b, Scope::Workgroup);
        b.op(Op::ControlBarrier, Type::VOID, [execution, memory, semantics]);
    } else if orders {
        b.op(Op::MemoryBarrier, Type::VOID, [memory, semantics]);
    }
}

/// An index into a local, constant or shared array that cannot leave it: `UMin(index, last)`.
///
/// An array that the source must not overrun into its real elements gets one spare element at
/// `last`, which is zero in a constant array. `check` knows a guard by this shape.
pub fn guarded_index(b: &mut Builder, index: Value, last: u32) -> Value {
    let ty = b.ty(index);
    if b.constant_bits(index).is_some_and(|bits| bits <= last.into()) {
        return index;
    }
    let last = b.constant(ty, last.into());
    b.apply(Op::UMin, [index, last])
}
