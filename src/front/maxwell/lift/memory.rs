//! Global, shared and local memory.
//!
//! Global memory is reached through physical pointers until the `recover` step. The other two are
//! arrays of cells: words, or pairs of words in a shader that has 64-bit atomics on shared memory.

use rspirv::spirv::{MemoryAccess, Scope, StorageClass};
use smallvec::SmallVec;

use super::Lifter;
use super::atomic::{Atomic, Number};
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::offset_index;
use crate::front::common::memory::{Barrier, atomic, barrier, guarded_index};
use crate::front::maxwell::isa::{Field, Instruction, Opcode, RZ};
use crate::ir::{Flags, Op, Operand, Scalar, Stage, Type, Value};
use crate::profile::Api;

/// All that the hardware has for a workgroup.
const MAX_SHARED_BYTES: u32 = 48 << 10;
const MAX_LOCAL_BYTES: u32 = 512 << 10;
const ASSUMED_LOCAL_BYTES: u32 = 4 << 10;

/// The size of a load or store.
#[derive(Clone, Copy)]
pub struct Width {
    pub bytes: u32,
    pub signed: bool,
}

impl Width {
    pub fn of(size: u32) -> Self {
        Self { bytes: [1, 1, 2, 2, 4, 8, 16, 16][size as usize], signed: size == 1 || size == 3 }
    }

    pub fn words(self) -> u32 {
        self.bytes.div_ceil(4)
    }

    /// The type of each part: a word at most.
    pub fn ty(self) -> Type {
        Scalar::int(8 * self.bytes.min(4), false).expect("a width of 8, 16 or 32").ty()
    }
}

#[derive(Clone, Copy)]
struct Array {
    variable: Value,
    cell: Type,
    /// The spare cell, which takes what is out of range.
    last: u32,
}

#[derive(Default)]
pub struct Memories {
    shared: Option<Array>,
    local: Option<Array>,
    pub constants: Option<Value>,
    pub barrier_count: Option<Value>,
}

/// Where a value is: a whole cell, or the bits from `at` on.
#[derive(Clone, Copy)]
pub struct Place {
    pub pointer: Value,
    pub at: Option<Value>,
}

impl Lifter<'_> {
    pub(super) fn local_bytes(&self) -> u32 {
        self.shader.program.local_bytes.or(self.options.local_bytes).unwrap_or(ASSUMED_LOCAL_BYTES)
    }

    fn declare_array(&mut self, class: StorageClass, name: &str, bytes: u32, cell: Type) -> Array {
        let last = bytes.div_ceil(cell.bits() / 8);
        // The largest shared array leaves no room for a spare cell.
        let last = last - u32::from(class == StorageClass::Workgroup && bytes == MAX_SHARED_BYTES);
        let ty = self.b.array_type(cell, last + 1);
        // A store to part of a cell reads the rest, which the interpreter would mark as undefined.
        let store = if class == StorageClass::Workgroup { Opcode::Sts } else { Opcode::Stl };
        let is_partial = |found: Instruction| {
            found.opcode == store && Width::of(found.get(Field::Size)).ty() != cell
        };
        let can_clear = store == Opcode::Stl || self.api == Api::Vulkan;
        let zeros = (can_clear && self.reached().any(is_partial))
            .then(|| self.b.declare(Op::ConstantNull, ty, &[]));
        let variable = self.b.variable(class, ty, zeros);
        self.b.name(variable, name);
        Array { variable, cell, last }
    }

    fn local_array(&mut self) -> Result<Array> {
        if let Some(array) = self.memories.local {
            return Ok(array);
        }
        let bytes = self.local_bytes();
        ensure!(
            bytes <= MAX_LOCAL_BYTES,
            "local memory is larger than the limit of {MAX_LOCAL_BYTES} bytes"
        );
        if self.shader.program.local_bytes.or(self.options.local_bytes).is_none() {
            self.assume(format!("local memory has {bytes} bytes (maxwell.local_bytes)"));
        }
        let array = self.declare_array(StorageClass::Private, "local", bytes, Type::U32);
        Ok(*self.memories.local.insert(array))
    }

    fn shared_array(&mut self) -> Result<Array> {
        if let Some(array) = self.memories.shared {
            return Ok(array);
        }
        self.expect_stage(&[Stage::Compute])?;
        let bytes =
            self.shader.program.shared_bytes.or(self.options.shared_bytes).unwrap_or_else(|| {
                self.assume(format!(
                    "shared memory has {MAX_SHARED_BYTES} bytes (maxwell.shared_bytes)"
                ));
                MAX_SHARED_BYTES
            });
        ensure!(
            bytes <= MAX_SHARED_BYTES,
            "shared memory is larger than the limit of {MAX_SHARED_BYTES} bytes"
        );
        let wide = self.reached().any(|found| {
            matches!(found.opcode, Opcode::Atoms | Opcode::AtomsCas)
                && Atomic::of(found).ty() == Type::U64
        });
        let cell = if wide { Type::U64 } else { Type::U32 };
        let array = self.declare_array(StorageClass::Workgroup, "shared", bytes, cell);
        Ok(*self.memories.shared.insert(array))
    }

    /// The first bit, within its cell, of an aligned value of `bytes` at `address`.
    pub(super) fn bit_in_cell(&mut self, address: Value, cell_bytes: u32, bytes: u32) -> Value {
        let byte = self.op(Op::BitwiseAnd, address, cell_bytes - bytes);
        self.shifted(Op::ShiftLeftLogical, byte, 3)
    }

    pub(super) fn part_of_cell(&mut self, cell: Value, at: Value, width: Width) -> Value {
        let lowered = self.b.apply(Op::ShiftRightLogical, [cell, at]);
        let word = self.resize(lowered, Type::U32, false);
        self.field(word, 0, 8 * width.bytes.min(4), width.signed)
    }

    /// A word's low `bits` at their place in a cell, and the mask of the cell's other bits.
    pub(super) fn placed(&mut self, value: Value, bits: u32, at: Value, cell: Type) -> [Value; 2] {
        let (value, ones) =
            (self.field(value, 0, bits, false), self.b.constant(cell, u64::MAX >> (64 - bits)));
        let value = self.resize(value, cell, false);
        let [value, mask] =
            [value, ones].map(|part| self.b.apply(Op::ShiftLeftLogical, [part, at]));
        [value, self.b.apply(Op::Not, [mask])]
    }

    fn is_global(&self) -> bool {
        matches!(self.i.opcode, Opcode::Ldg | Opcode::Stg | Opcode::Atom | Opcode::AtomCas)
    }

    /// The value of the address register: 64 bits for global memory.
    fn base_address(&mut self) -> Value {
        if !self.is_global() {
            return self.a(Type::U32);
        }
        if self.i.has(Field::Pred) {
            self.assume("LD and ST reach global memory, never the shared or local window");
        }
        let high = if self.i.is(Field::Wide) { (self.i.base() + 1).min(RZ) } else { RZ };
        let (low, high) = (self.a(Type::U32), self.read(high, Type::U32));
        self.join(low, high, Type::U64)
    }

    /// The place of a value of type `ty`, `extra` bytes past the instruction's address.
    fn place_at(&mut self, base: Value, extra: u32, ty: Type) -> Result<Place> {
        let offset = i64::from(self.i.offset()) + i64::from(extra);
        if self.is_global() {
            let mut address = base;
            if offset != 0 {
                let offset = self.b.constant(Type::U64, offset as u64);
                address = self.op(Op::IAdd, base, offset);
            }
            let pointer = self.b.types.pointer(StorageClass::PhysicalStorageBuffer, ty);
            return Ok(Place {
                pointer: self.b.op(Op::ConvertUToPtr, pointer, [address]),
                at: None,
            });
        }
        let is_local = matches!(self.i.opcode, Opcode::Ldl | Opcode::Stl);
        let Array { variable, cell, last } =
            if is_local { self.local_array() } else { self.shared_array() }?;
        let (address, cell_bytes) =
            (offset_index(&mut self.b, Some(base), offset as u32), cell.bits() / 8);
        let index = match self.b.constant_bits(address) {
            Some(address) => self.b.u32(address as u32 / cell_bytes),
            None => self.shifted(Op::ShiftRightLogical, address, cell_bytes.ilog2()),
        };
        let index = guarded_index(&mut self.b, index, last);
        let at = (ty != cell).then(|| self.bit_in_cell(address, cell_bytes, ty.bits() / 8));
        Ok(Place { pointer: self.b.chain(variable, &[index]), at })
    }

    /// A load, or with a value a store, through a physical pointer.
    fn global_access(&mut self, pointer: Value, ty: Type, stored: Option<Value>) -> Value {
        // Compilers bypass the first cache for what is coherent or volatile.
        let volatile = matches!(self.i.get(Field::Cache), 1 | 3);
        let access = if volatile { MemoryAccess::VOLATILE } else { MemoryAccess::empty() };
        let mut operands: SmallVec<[Operand; 4]> =
            [pointer].into_iter().chain(stored).map(Operand::Value).collect();
        operands
            .extend([(access | MemoryAccess::ALIGNED).bits(), ty.bits() / 8].map(Operand::Literal));
        let value = match stored {
            Some(_) => self.b.inst(Op::Store, Type::VOID, &operands),
            None => self.b.inst(Op::Load, ty, &operands),
        };
        self.b[value].flags.set(Flags::PINNED, volatile);
        value
    }

    pub(super) fn load(&mut self) -> Result<()> {
        let (base, width) = (self.base_address(), Width::of(self.i.get(Field::Size)));
        let mut words = SmallVec::<[Value; 4]>::new();
        for word in 0..width.words() {
            let Place { pointer, at } = self.place_at(base, 4 * word, width.ty())?;
            let value = match self.is_global() {
                true => self.global_access(pointer, width.ty(), None),
                false => self.b.load(pointer),
            };
            words.push(match at {
                Some(at) => self.part_of_cell(value, at, width),
                None => self.resize(value, Type::U32, width.signed),
            });
        }
        self.results(&words);
        Ok(())
    }

    pub(super) fn store(&mut self) -> Result<()> {
        let (base, width) = (self.base_address(), Width::of(self.i.get(Field::Size)));
        for word in 0..width.words() {
            let value = self.read(self.i.get(Field::Dest) + word, Type::U32);
            match self.place_at(base, 4 * word, width.ty())? {
                Place { pointer, .. } if self.is_global() => {
                    let value = self.resize(value, width.ty(), false);
                    self.global_access(pointer, width.ty(), Some(value));
                }
                Place { pointer, at: None } => self.b.store(pointer, value),
                Place { pointer, at: Some(at) } => {
                    self.store_part(pointer, at, value, width.ty().bits())
                }
            }
        }
        Ok(())
    }

    fn store_part(&mut self, pointer: Value, at: Value, value: Value, bits: u32) {
        let (class, cell) = self.b.pointer_type(pointer).expect("a place has a pointer");
        let [value, others] = self.placed(value, bits, at, cell);
        if class == StorageClass::Workgroup {
            // Other lanes may be writing the cell's other bytes.
            atomic(&mut self.b, Op::AtomicAnd, pointer, &[others]);
            atomic(&mut self.b, Op::AtomicOr, pointer, &[value]);
        } else {
            let old = self.b.load(pointer);
            let kept = self.op(Op::BitwiseAnd, old, others);
            let new = self.op(Op::BitwiseOr, kept, value);
            self.b.store(pointer, new);
        }
    }

    pub(super) fn memory_atomic(&mut self) -> Result<()> {
        let (base, atomic) = (self.base_address(), Atomic::of(self.i));
        ensure!(atomic.number != Number::Unknown, "this type of atomic is not supported");
        let place = self.place_at(base, 0, atomic.ty())?;
        self.atomic(place, atomic)
    }

    pub(super) fn memory_barrier(&mut self) {
        let computes = self.shader.stage == Stage::Compute;
        let scope =
            if computes && !self.i.is(Field::Mode) { Scope::Workgroup } else { Scope::Device };
        barrier(&mut self.b, Barrier { waits: false, shared: computes, resources: Some(scope) });
    }
}
