//! Reads of the constant buffers: uniform data, the compiler's constants and the driver's values.

use rspirv::spirv::{BuiltIn, StorageClass};

use super::Lifter;
use super::memory::Width;
use crate::error::{Result, ensure};
use crate::front::common::arithmetic::offset_index;
use crate::front::common::memory::guarded_index;
use crate::front::maxwell::container::CONSTANT_BUFFER_BYTES;
use crate::front::maxwell::driver::DriverValue;
use crate::front::maxwell::isa::{Field, RZ};
use crate::ir::{Op, Type, Value};

/// The banks that a graphics stage can bind.
const BANKS: u32 = 18;

impl<'a> Lifter<'a> {
    fn data(&self, bank: u32) -> Option<&'a [u32]> {
        self.shader.program.constants.as_deref().filter(|_| bank == self.shader.layout.data_bank)
    }

    /// Element `index` of a bank that is seen as an array of `ty`.
    fn element(&mut self, bank: u32, ty: Type, index: Value) -> Value {
        let descriptor = self.constant_buffer(bank);
        let handle = self.b.handle(descriptor, None, false);
        let pointer = self.b.buffer_element(StorageClass::Uniform, handle, ty, index);
        self.b.load(pointer)
    }

    /// A value of 32 or 64 bits at a fixed place.
    pub(super) fn constant(&mut self, bank: u32, offset: u32, ty: Type) -> Value {
        if ty.bits() == 64 {
            // An odd word stands for the upper half alone.
            let low = if offset.is_multiple_of(8) {
                self.constant(bank, offset, Type::U32)
            } else {
                self.b.u32(0)
            };
            let high = self.constant(bank, offset | 4, Type::U32);
            return self.join(low, high, ty);
        }
        if let Some(data) = self.data(bank) {
            return self
                .b
                .constant(ty, data.get(offset as usize / 4).map_or(0, |&word| word.into()));
        }
        if bank == 0
            && let Some(value) = self.driver_value(offset)
        {
            return self.b.bitcast(value, ty);
        }
        self.note_table_read(bank, offset, false);
        let index = self.b.u32(offset / 4);
        self.element(bank, ty, index)
    }

    fn driver_value(&mut self, offset: u32) -> Option<Value> {
        let Some(value) = self.shader.layout.value(self.shader.stage, offset) else {
            return self.storage_buffer_size(offset, None);
        };
        let (built_in, name) = match value {
            DriverValue::WorkgroupSize(axis) => {
                let size = self.workgroup_size()[axis as usize];
                return Some(self.b.u32(size));
            }
            DriverValue::StackTop => {
                let size = self.local_bytes();
                return Some(self.b.u32(size));
            }
            DriverValue::WorkgroupCount(axis) => {
                return Some(self.axis(BuiltIn::NumWorkgroups, "gl_NumWorkGroups", axis));
            }
            DriverValue::BaseVertex => (BuiltIn::BaseVertex, "gl_BaseVertex"),
            DriverValue::BaseInstance => (BuiltIn::BaseInstance, "gl_BaseInstance"),
            DriverValue::DrawIndex => (BuiltIn::DrawIndex, "gl_DrawID"),
        };
        Some(self.interface.input(&mut self.b, built_in, Type::U32, name))
    }

    /// The compiler's constants as an array, with a zero after them for what is out of range.
    fn data_word(&mut self, data: &[u32], index: Value) -> Value {
        let array = *self.memories.constants.get_or_insert_with(|| {
            let words: Vec<_> = data.iter().chain(&[0]).map(|&word| self.b.u32(word)).collect();
            let ty = self.b.array_type(Type::U32, words.len() as u32);
            let initial = self.b.constant_composite(ty, &words);
            let array = self.b.variable(StorageClass::Private, ty, Some(initial));
            self.b.name(array, "constants");
            array
        });
        let index = guarded_index(&mut self.b, index, data.len() as u32);
        let pointer = self.b.chain(array, &[index]);
        self.b.load(pointer)
    }

    /// The word at `base + offset` bytes.
    fn indexed_word(&mut self, bank: u32, base: Option<Value>, offset: u32) -> Value {
        let Some(base) = base else { return self.constant(bank, offset & !3, Type::U32) };
        if bank == 0
            && let Some(size) = self.storage_buffer_size(offset, Some(base))
        {
            return size;
        }
        let address = offset_index(&mut self.b, Some(base), offset);
        let index = self.shifted(Op::ShiftRightLogical, address, 2);
        match self.data(bank) {
            Some(data) => self.data_word(data, index),
            None => {
                self.note_table_read(bank, offset, true);
                self.element(bank, Type::U32, index)
            }
        }
    }

    /// The words that an LDC reads from one bank.
    fn load_from(
        &mut self,
        bank: u32,
        base: Option<Value>,
        offset: u32,
        width: Width,
    ) -> [Value; 2] {
        let is_plain =
            bank >= self.shader.layout.first_uniform_bank.max(1) && self.data(bank).is_none();
        if width.bytes != 4 && (is_plain || width.bytes < 4 && self.data(bank).is_none()) {
            let address = offset_index(&mut self.b, base, offset);
            let index = self.shifted(Op::ShiftRightLogical, address, width.bytes.ilog2());
            if width.bytes == 8 {
                let pair = self.element(bank, Type::U32.vector(2), index);
                return [0, 1].map(|half| self.b.extract(pair, half));
            }
            let value = self.element(bank, width.ty(), index);
            return [self.resize(value, Type::U32, width.signed); 2];
        }
        let low = self.indexed_word(bank, base, offset);
        match width.bytes {
            4 => [low; 2],
            8 => [low, self.indexed_word(bank, base, offset.wrapping_add(4))],
            _ => {
                let address = offset_index(&mut self.b, base, offset);
                let at = self.bit_in_cell(address, 4, width.bytes);
                [self.part_of_cell(low, at, width); 2]
            }
        }
    }

    pub(super) fn load_constant(&mut self) -> Result<()> {
        const SEGMENTED: u32 = 2;
        let (bank, offset) = (self.i.get(Field::Bank), self.i.offset() as u32);
        let (width, mode) = (Width::of(self.i.get(Field::Size)), self.i.get(Field::Mode));
        ensure!(mode == 0 || mode == SEGMENTED, "LDC.IL and LDC.ISL are not supported");
        let base = (self.i.base() != RZ).then(|| self.a(Type::U32));
        let words = if mode == SEGMENTED && base.is_some() {
            // The upper half of the address counts banks, so every bank that it may mean is read.
            let address = offset_index(&mut self.b, base, offset);
            let within = self.op(Op::BitwiseAnd, address, CONSTANT_BUFFER_BYTES - 1);
            let (banks, mut words) = (self.field(address, 16, 16, false), [self.b.u32(0); 2]);
            for other in bank.max(self.shader.layout.first_uniform_bank)..BANKS {
                let chosen = self.test(Op::IEqual, banks, other - bank);
                let found = self.load_from(other, Some(within), 0, width);
                words = [0, 1].map(|half| self.b.select(chosen, found[half], words[half]));
            }
            words
        } else {
            self.load_from(bank, base, offset, width)
        };
        self.results(&words[..width.words() as usize]);
        Ok(())
    }
}
