//! Raw and structured memory, in buffers or shared by a thread group; counters and atomics.

use super::operands::swizzled;
use super::storage::Shared;
use super::textures::with_feedback;
use super::{Lifter, UNSET};
use crate::error::{Result, bail, ensure};
use crate::front::common::memory::{atomic, guarded_index};
use crate::front::d3d::buffer::{self, Address};
use crate::front::d3d::texture::{self, Location};
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand, lanes};
use crate::front::dxbc::program::Instruction;
use crate::ir::{Builder, Op, ResourceKind, Type, Value};

#[derive(Clone, Copy)]
enum Memory {
    Buffer { handle: Value, stride: Option<u32> },
    Shared(Shared),
    Typed(Value),
}

/// A word of raw or structured memory.
#[derive(Clone, Copy)]
struct Word(Memory, Address);

impl Memory {
    fn stride(self) -> Option<u32> {
        match self {
            Self::Buffer { stride, .. } | Self::Shared(Shared { stride, .. }) => stride,
            Self::Typed(_) => None,
        }
    }

    /// `address` is a byte, or a structure and a byte of it.
    fn word(self, b: &mut Builder, address: &[Value]) -> Result<Word> {
        let address = match (self, self.stride(), address) {
            (Self::Typed(_), ..) => bail!("the resource is typed, not raw or structured"),
            (_, None, &[byte]) => Address::raw(b, byte),
            (_, Some(stride), &[index, byte]) => Address::structured(b, stride, index, byte),
            (_, None, _) => bail!("the resource is raw, not structured"),
            _ => bail!("the resource is structured, not raw"),
        };
        Ok(Word(self, address))
    }
}

impl Word {
    fn pointer(self, b: &mut Builder, after: usize) -> Value {
        match self.0 {
            Memory::Buffer { handle, .. } | Memory::Typed(handle) => {
                self.1.pointer(b, handle, after as u32)
            }
            Memory::Shared(shared) => {
                let index = self.1.index(b, after as u32);
                let index = guarded_index(b, index, shared.words - 1);
                b.chain(shared.variable, &[index])
            }
        }
    }
}

impl Lifter<'_> {
    fn memory(&mut self, operand: &Operand) -> Result<Memory> {
        if operand.file == File::Shared {
            return self.shared(operand).map(Memory::Shared);
        }
        let (id, handle) = self.resource(operand)?;
        Ok(match self.b[id].kind {
            ResourceKind::RawBuffer => Memory::Buffer { handle, stride: None },
            ResourceKind::StructuredBuffer { stride } => {
                Memory::Buffer { handle, stride: Some(stride) }
            }
            ResourceKind::Image => Memory::Typed(handle),
            _ => bail!("{} is not a buffer", operand.file.name()),
        })
    }

    fn writable(&mut self, operand: &Operand) -> Result<Memory> {
        let file = operand.file;
        ensure!(matches!(file, File::Uav | File::Shared), "{} cannot be written", file.name());
        self.memory(operand)
    }

    /// The word at an address that has an operand for each of its parts.
    fn word(&mut self, memory: Memory, parts: &[Operand]) -> Result<Word> {
        let mut address = [UNSET; 2];
        for (value, part) in address.iter_mut().zip(parts) {
            *value = self.scalar(part, Type::U32)?;
        }
        memory.word(&mut self.b, &address[..parts.len()])
    }

    pub(super) fn load_words(&mut self, it: &Instruction) -> Result<()> {
        let (sources, status) = with_feedback(it);
        let (address, resource) = (&sources[..sources.len() - 1], &sources[sources.len() - 1]);
        let memory = self.memory(resource)?;
        let (word, mut values) = (self.word(memory, address)?, [UNSET; 4]);
        for component in lanes(resource.components(it.operands[0].mask)) {
            let pointer = word.pointer(&mut self.b, component);
            values[component] = self.b.load(pointer);
        }
        self.result(it, 0, swizzled(resource, values))?;
        status.map_or(Ok(()), |status| {
            let mapped = buffer::status(&mut self.b);
            self.write(status, [mapped; 4])
        })
    }

    pub(super) fn store_words(&mut self, it: &Instruction) -> Result<()> {
        let [resource, address @ .., data] = it.operands else {
            unreachable!("the opcode table lists a resource and data");
        };
        let memory = self.writable(resource)?;
        let (word, values) =
            (self.word(memory, address)?, self.source(data, resource.mask, Type::U32)?);
        for lane in lanes(resource.mask) {
            let pointer = word.pointer(&mut self.b, lane);
            self.b.store(pointer, values[lane]);
        }
        Ok(())
    }

    pub(super) fn buffer_info(&mut self, it: &Instruction) -> Result<()> {
        let length = match self.memory(&it.operands[1])? {
            Memory::Buffer { handle, stride } => buffer::length(&mut self.b, handle, stride),
            Memory::Typed(image) => texture::dimensions(&mut self.b, image, None)?[0],
            Memory::Shared(_) => bail!("shared memory is not a buffer"),
        };
        self.result(it, 0, [length; 4])
    }

    pub(super) fn update_counter(&mut self, it: &Instruction) -> Result<()> {
        let Memory::Buffer { handle, stride: Some(_) } = self.writable(&it.operands[1])? else {
            bail!("only a structured buffer has a counter");
        };
        let count =
            buffer::update_counter(&mut self.b, handle, it.opcode == Opcode::ImmAtomicAlloc);
        self.result(it, 0, [count; 4])
    }

    pub(super) fn atomic(&mut self, it: &Instruction) -> Result<()> {
        let [resource, address, data @ ..] = &it.operands[it.opcode.destinations()..] else {
            unreachable!("the opcode table lists a resource and an address");
        };
        let op = atomic_op(it.opcode);
        let pointer = match self.writable(resource)? {
            Memory::Typed(image) => {
                let ty = texture::image_type(&self.b, image)?;
                ensure!(
                    ty.texel.is_int() || op == Op::AtomicExchange,
                    "atomics need a UAV of integers"
                );
                let address = self.leading(address, ty.coordinates(), Type::U32)?;
                Location::new(image, &address[..ty.coordinates()]).pointer(&mut self.b)?
            }
            memory => {
                let parts = 1 + usize::from(memory.stride().is_some());
                let address = self.leading(address, parts, Type::U32)?;
                memory.word(&mut self.b, &address[..parts])?.pointer(&mut self.b, 0)
            }
        };
        // Direct3D names the value to compare with first, and SPIR-V names it last.
        let mut args = [UNSET; 2];
        for (arg, operand) in args.iter_mut().zip(data.iter().rev()) {
            *arg = self.scalar(operand, Type::U32)?;
        }
        let before = atomic(&mut self.b, op, pointer, &args[..data.len()]);
        (0..it.opcode.destinations()).try_for_each(|index| self.result(it, index, [before; 4]))
    }
}

fn atomic_op(opcode: Opcode) -> Op {
    use Opcode::*;
    match opcode {
        AtomicAnd | ImmAtomicAnd => Op::AtomicAnd,
        AtomicOr | ImmAtomicOr => Op::AtomicOr,
        AtomicXor | ImmAtomicXor => Op::AtomicXor,
        AtomicIAdd | ImmAtomicIAdd => Op::AtomicIAdd,
        AtomicIMax | ImmAtomicIMax => Op::AtomicSMax,
        AtomicIMin | ImmAtomicIMin => Op::AtomicSMin,
        AtomicUMax | ImmAtomicUMax => Op::AtomicUMax,
        AtomicUMin | ImmAtomicUMin => Op::AtomicUMin,
        AtomicCmpStore | ImmAtomicCmpExch => Op::AtomicCompareExchange,
        _ => Op::AtomicExchange,
    }
}
