//! Raw and structured buffers as texel buffers of 32-bit words.

use rspirv::spirv::StorageClass;
use smallvec::SmallVec;

use super::{Handle, Lowering};
use crate::error::{Result, ensure};
use crate::ir::{Op, Operand, Type, Value, ViewPart};
use crate::scan::VulkanType;

impl Lowering<'_> {
    pub(super) fn texel_buffer_size(&mut self, value: Value, handle: Handle) -> Result<()> {
        let image = self.load_handle(handle)?;
        let words = self.b.op(Op::ImageQuerySize, Type::U32, [image]);
        self.words_to_bytes(value, words);
        Ok(())
    }

    /// Rewrites a load, store or atomic whose pointer is a `BufferElement` or a `BufferCounter`.
    pub(super) fn texel_access(&mut self, value: Value) -> Result<()> {
        let (op, pointer) = (self.b[value].op, self.b.arg(value, 0));
        let handle = self.handle(self.b.arg(pointer, 0))?;
        let element = self.b.pointer_type(pointer).map_or(Type::U32, |(_, element)| element);
        ensure!(
            element.bits() == 32 && (element == Type::U32 || !op.is_atomic()),
            "a texel buffer holds unsigned 32-bit words, so this access needs `buffers = \"storage\"`"
        );
        let zero = self.b.u32(0);
        let index = self.b.args(pointer).nth(1);
        let part = if index.is_some() { ViewPart::Whole } else { ViewPart::Counter };
        let variable = self.variables.get(&mut self.b, handle.descriptor, part, Type::U32);
        let index = index.unwrap_or(zero);
        if op.is_atomic() {
            let image = self.pointer(handle, variable);
            let ty = self.b.types.pointer(StorageClass::Image, Type::U32);
            let texel = self.b.op(Op::ImageTexelPointer, ty, [image, index, zero]);
            self.b[texel].flags |= handle.flags;
            self.b.operands_mut(value)[0] = texel.into();
            return Ok(());
        }
        let image = self.load(handle, variable);
        let coordinates = self.word_indexes(index, element.components() as u32);
        if op == Op::Load {
            let writable =
                self.scan.layout(handle.descriptor).vulkan_type == VulkanType::StorageTexelBuffer;
            self.read_words(
                value,
                if writable { Op::ImageRead } else { Op::ImageFetch },
                image,
                &coordinates,
            );
        } else {
            self.write_words(value, image, &coordinates);
        }
        Ok(())
    }

    fn word_indexes(&mut self, index: Value, words: u32) -> SmallVec<[Value; 4]> {
        let b = &mut self.b;
        let size = b.u32(words);
        let first = if words == 1 { index } else { b.apply(Op::IMul, [index, size]) };
        let later = (1..words).map(|word| {
            let word = b.u32(word);
            b.apply(Op::IAdd, [first, word])
        });
        std::iter::once(first).chain(later).collect()
    }

    fn read_words(&mut self, load: Value, op: Op, image: Value, coordinates: &[Value]) {
        let b = &mut self.b;
        let ty = b.ty(load);
        let read = |&coordinate: &Value| {
            let texel = b.op(op, Type::U32.vector(4), [image, coordinate]);
            let word = b.extract(texel, 0);
            Operand::Value(b.bitcast(word, ty.component()))
        };
        let words: SmallVec<[Operand; 4]> = coordinates.iter().map(read).collect();
        b.rewrite(
            load,
            if words.len() == 1 { Op::CopyObject } else { Op::CompositeConstruct },
            &words,
        );
    }

    fn write_words(&mut self, store: Value, image: Value, coordinates: &[Value]) {
        let b = &mut self.b;
        let stored = b.arg(store, 1);
        for (at, &coordinate) in coordinates.iter().enumerate() {
            let word = b.extract(stored, at as u32);
            let word = b.bitcast(word, Type::U32);
            let operands = [image, coordinate, b.vector(&[word; 4])].map(Operand::Value);
            if at + 1 < coordinates.len() {
                b.inst(Op::ImageWrite, Type::VOID, &operands);
            } else {
                b.rewrite(store, Op::ImageWrite, &operands);
            }
        }
    }
}
