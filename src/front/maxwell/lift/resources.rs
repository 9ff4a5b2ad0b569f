//! Descriptors, declared as the code first reaches for them.

use rspirv::spirv::{Dim, ImageFormat};
use rustc_hash::{FxHashMap, FxHashSet};

use super::surface::surface_shape;
use super::texture::{compares, counts_samples, gives_halves, texture_shape};
use super::{Lifter, guess};
use crate::front::maxwell::container::CONSTANT_BUFFER_BYTES;
use crate::front::maxwell::driver::{Span, bound_handle};
use crate::front::maxwell::isa::{Field, Instruction, Opcode, Source};
use crate::ir::{
    Class, Declared, Descriptor, DescriptorId, Holds, ImageType, Naming, Op, ResourceKind, Table,
    Type, TypeDef, Value,
};
use crate::profile::{Driver, ImageShape, SlotType};

/// The space of the banks that belong to the driver and the compiler, each under its own number.
const BANK_SPACE: u32 = 1;
/// The space of handles outside the driver's tables, each under its word of the handle bank.
const STRAY_SPACE: u32 = 2;

/// What the instructions that name one handle say of it.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub shape: Option<ImageShape>,
    /// Accessed by a surface instruction.
    pub is_surface: bool,
    /// Its samples are counted, as only those of a multisample image can be.
    pub counts_samples: bool,
    /// The size of a texel, if a raw access or an atomic shows it.
    pub texel_bytes: Option<u32>,
    /// Its channels have 32 bits, so that converting them changes nothing.
    pub has_word_channels: bool,
    /// The first instruction that reads a converted texel.
    pub first_read: Option<usize>,
}

#[derive(Default)]
pub struct Resources {
    banks: [Option<DescriptorId>; 32],
    declared: FxHashMap<(Class, u32, u32, u32, Type), DescriptorId>,
    usage: Option<FxHashMap<u32, Usage>>,
    /// The parameters of a CUDA kernel that are addresses.
    pointers: Option<FxHashSet<u32>>,
    /// The type of the components of each class and bound handle, as guessed at its first use.
    guessed: FxHashMap<(Class, Option<u32>), Type>,
}

/// How an instruction names its texture or image.
#[derive(Clone, Copy)]
pub enum Named {
    /// By a word of the handle bank.
    Bound(u32),
    /// By a handle in a register.
    Bindless(Value),
}

/// The type of the texel that the instruction at `index` reads, going by what is done with it.
fn texel_guess(code: &[Instruction], index: usize) -> Type {
    let reader = code[index];
    if compares(reader) || gives_halves(reader) {
        return Type::F32;
    }
    let mask = if matches!(reader.opcode, Opcode::Texs | Opcode::Tlds) {
        reader.components()
    } else {
        reader.get_or(Field::Mask, 15)
    };
    let count = mask.count_ones().min(if reader.has(Field::Dest2) { 2 } else { 4 });
    guess::read_as(code, index, reader.get(Field::Dest), count)
}

/// A descriptor's class, space and register.
type Slot = (Class, u32, u32);

impl Lifter<'_> {
    fn declare(&mut self, (class, space, register): Slot, count: u32, ty: Type) -> DescriptorId {
        *self.resources.declared.entry((class, space, register, count, ty)).or_insert_with(|| {
            let (kind, size) = match (class, ty) {
                (Class::Cbv, _) => (ResourceKind::ConstantBuffer, CONSTANT_BUFFER_BYTES),
                (_, Type::BUFFER) => (ResourceKind::RawBuffer, 0),
                _ => (ResourceKind::Image, 0),
            };
            let is_image = (class, kind) == (Class::Uav, ResourceKind::Image);
            let declared = if is_image { Declared::ANY_FORMAT } else { Declared::empty() };
            let plain = Descriptor::new(class, kind, register, ty);
            self.b.descriptor(Descriptor {
                naming: Naming::OpenGl,
                space,
                count: Some(count),
                size,
                declared,
                ..plain
            })
        })
    }

    pub(super) fn constant_buffer(&mut self, bank: u32) -> DescriptorId {
        if let Some(known) = self.resources.banks[bank as usize] {
            return known;
        }
        let layout = &self.shader.layout;
        let slot = match bank.checked_sub(layout.first_uniform_bank) {
            Some(register) => (Class::Cbv, 0, register),
            None => (Class::Cbv, BANK_SPACE, bank),
        };
        let id = self.declare(slot, 1, Type::BUFFER);
        self.b[id].name = compact_str::format_compact!("c{bank}");
        if bank == layout.data_bank {
            let slot = self.b[id].slot().to_string();
            self.assume(format!(
                "the compiler's constants, c[{bank}], are bound as {slot} (--constants)"
            ));
        }
        *self.resources.banks[bank as usize].insert(id)
    }

    /// The buffer in an entry of a table. With an index, it is an array of the entries from there on.
    fn table_buffer(
        &mut self,
        class: Class,
        span: Span,
        entry: u32,
        indexed: bool,
    ) -> DescriptorId {
        self.declare((class, 0, entry), if indexed { span.count - entry } else { 1 }, Type::BUFFER)
    }

    /// The size of a storage buffer, if that is what c[0] holds at `base + offset`.
    pub(super) fn storage_buffer_size(
        &mut self,
        offset: u32,
        base: Option<Value>,
    ) -> Option<Value> {
        let span = self.shader.layout.storage_buffers;
        let (entry, 8) = span.find(offset)? else { return None };
        let id = self.table_buffer(Class::Uav, span, entry, base.is_some());
        let index = base.map(|base| self.shifted(Op::ShiftRightLogical, base, span.stride.ilog2()));
        let handle = self.b.handle(id, index, true);
        Some(self.b.op(Op::BufferSize, Type::U32, [handle]))
    }

    fn add_table(&mut self, bank: u32, table: Table) {
        let id = self.constant_buffer(bank);
        if !self.b[id].tables.contains(&table) {
            self.b[id].tables.push(table);
        }
    }

    /// Declares the table of the driver's that a read of a constant buffer falls in.
    pub(super) fn note_table_read(&mut self, bank: u32, offset: u32, indexed: bool) {
        let layout = &self.shader.layout;
        let handles = layout.handle(offset).filter(|_| bank == layout.handle_bank);
        if let Some((class, _)) = handles {
            let Span { offset, stride, count } =
                if class == Class::Uav { layout.images } else { layout.textures };
            return self.add_table(
                bank,
                Table { offset, stride, count, holds: Holds::Handles(class), hidden: true },
            );
        } else if bank != 0 {
            return;
        }
        let tables = [(Class::Uav, layout.storage_buffers), (Class::Cbv, layout.uniform_buffers)];
        let found =
            tables.into_iter().find_map(|(class, span)| Some((class, span, span.find(offset)?)));
        match found {
            Some((class, span, (entry, within)))
                if layout.driver != Driver::Cuda || self.is_pointer(offset - within) =>
            {
                let id = self.table_buffer(class, span, entry, indexed);
                let count = self.b[id].count.unwrap_or(1);
                let (holds, hidden) = (Holds::Addresses(id), layout.driver != Driver::Cuda);
                self.add_table(
                    bank,
                    Table { offset: offset - within, stride: span.stride, count, holds, hidden },
                );
            }
            _ if layout.driver == Driver::Cuda => {}
            _ => self.assume(format!(
                "the driver's c[0][{offset:#x}] is bound with ubo0.space1 (--driver)"
            )),
        }
    }

    /// Whether a kernel's parameter is a pointer: its upper word is added to with a carry.
    fn is_pointer(&mut self, offset: u32) -> bool {
        let code = self.reached().filter(|found| found.is(Field::Extended));
        let added = self.resources.pointers.get_or_insert_with(|| {
            let upper = |found: Instruction| match found.source_b() {
                Source::Constant { bank: 0, offset } => offset.checked_sub(4),
                _ => None,
            };
            code.filter(|found| matches!(found.opcode, Opcode::Iadd | Opcode::Lea))
                .filter_map(upper)
                .collect()
        });
        added.contains(&offset)
    }

    pub(super) fn usage(&mut self, named: Named) -> Usage {
        let Named::Bound(handle) = named else { return Usage::default() };
        let code = self.shader.code.iter().copied().enumerate();
        let code = code.filter(|&(index, _)| self.shader.flow.reached[index]);
        let all = self.resources.usage.get_or_insert_with(|| {
            let mut all = FxHashMap::<u32, Usage>::default();
            for (index, found) in code {
                let Some(handle) = bound_handle(found) else { continue };
                let usage = all.entry(handle).or_default();
                let surface = surface_shape(found);
                // A fetch that suits a buffer suits a 1D texture too.
                if usage.shape.is_none_or(|shape| shape.dim == Dim::DimBuffer) {
                    usage.shape = surface.or(texture_shape(found)).or(usage.shape);
                }
                if texture_shape(found).is_some() && found.opcode != Opcode::Tmml {
                    usage.first_read.get_or_insert(index);
                }
                usage.is_surface |= surface.is_some();
                usage.counts_samples |= counts_samples(found);
                usage.note_surface_access(found);
            }
            all
        });
        all.get(&handle).copied().unwrap_or_default()
    }

    fn slot(&self, named: Named, class: Class) -> (Slot, u32) {
        let layout = &self.shader.layout;
        match named {
            Named::Bound(handle) => match layout.handle(4 * handle) {
                Some((own, register)) if own == class => ((class, 0, register), 1),
                _ => (
                    (class, if layout.driver == Driver::Cuda { 0 } else { STRAY_SPACE }, handle),
                    1,
                ),
            },
            Named::Bindless(_) => {
                let table = if class == Class::Uav { layout.images } else { layout.textures };
                ((class, 0, 0), table.count.max(2))
            }
        }
    }

    /// What the options say of a slot, such as `tex3`.
    pub(super) fn slot_type(&self, slot: std::fmt::Arguments) -> SlotType {
        let types = &self.options.types;
        let given = (!types.is_empty()).then(|| types.get(&slot.to_string())).flatten();
        given.copied().unwrap_or_default()
    }

    /// The name of the slot, for the options; a handle in a register has its whole table's.
    pub(super) fn slot_name(&self, named: Named, class: Class) -> compact_str::CompactString {
        let prefix = if class == Class::Uav { "img" } else { "tex" };
        match (named, self.slot(named, class).0) {
            (Named::Bindless(_), _) => prefix.into(),
            (_, (_, 0, register)) => compact_str::format_compact!("{prefix}{register}"),
            (_, (_, space, register)) => {
                compact_str::format_compact!("{prefix}{register}.space{space}")
            }
        }
    }

    pub(super) fn given_type(&self, named: Named, class: Class) -> SlotType {
        match self.options.types.is_empty() {
            true => SlotType::default(),
            false => self.slot_type(format_args!("{}", self.slot_name(named, class))),
        }
    }

    /// The type of a texel's components, which no instruction says.
    pub(super) fn texel_type(&mut self, named: Named, class: Class) -> Type {
        let key = (class, if let Named::Bound(handle) = named { Some(handle) } else { None });
        let known = self.given_type(named, class).component;
        if let Some(ty) = known.or_else(|| self.resources.guessed.get(&key).copied()) {
            return ty;
        }
        let (code, first) = (&self.shader.code, self.i.get(Field::Dest));
        let ty = match self.i.opcode {
            Opcode::Sust => guess::written_as(code, self.index, first),

            Opcode::Txq | Opcode::Tmml => {
                self.usage(named).first_read.map_or(Type::F32, |at| texel_guess(code, at))
            }
            _ => texel_guess(code, self.index),
        };
        if ty != Type::F32 {
            let (slot, word) = (self.slot_name(named, class), guess::word(ty));
            self.assume(format!("{slot} holds {word}, going by its use (--type {slot}=float)"));
        } else if self.resources.guessed.values().all(|&other| other != ty) {
            self.assume("textures and images hold floats, unless their use says otherwise (--type tex0=uint)");
        }
        *self.resources.guessed.entry(key).or_insert(ty)
    }

    /// The handle of an image, which for a texture comes with its sampler.
    pub(super) fn image_handle(
        &mut self,
        named: Named,
        class: Class,
        shape: ImageShape,
        texel: Type,
        format: ImageFormat,
    ) -> Value {
        let ImageShape { dim, arrayed, multisampled } = shape;
        let sampled = if class == Class::Uav { 2 } else { 1 };
        let image =
            ImageType { arrayed, multisampled, sampled, format, ..ImageType::new(texel, dim) };
        let mut ty = self.b.types.intern(TypeDef::Image(image));
        if class == Class::Combined && dim != Dim::DimBuffer {
            ty = self.b.types.intern(TypeDef::SampledImage(ty));
        }
        let (slot, count) = self.slot(named, class);
        let id = self.declare(slot, count, ty);
        let index = if let Named::Bindless(handle) = named { Some(handle) } else { None };
        self.b.handle(id, index, true)
    }
}
