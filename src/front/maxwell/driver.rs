//! Where each driver keeps its tables in the constant buffers.

use super::isa::{Field, Instruction, Opcode, Source};
use crate::ir::{Class, Stage};
use crate::profile::Driver;

/// Evenly spaced entries of a constant buffer.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub offset: u32,
    pub stride: u32,
    pub count: u32,
}

impl Span {
    const EMPTY: Self = Self::new(0, 4, 0);

    const fn new(offset: u32, stride: u32, count: u32) -> Self {
        Self { offset, stride, count }
    }

    /// The entry that holds a byte, and the byte's place in it.
    pub fn find(self, offset: u32) -> Option<(u32, u32)> {
        let within = offset.checked_sub(self.offset)?;
        (within / self.stride < self.count).then(|| (within / self.stride, within % self.stride))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub driver: Driver,
    /// The bank of the compiler's own constants.
    pub data_bank: u32,
    /// The bank of `ubo0`.
    pub first_uniform_bank: u32,
    /// The bank of `textures` and `images`.
    pub handle_bank: u32,
    pub textures: Span,
    pub images: Span,
    /// In c[0]: an address, and a size after it if there is room.
    pub storage_buffers: Span,
    /// In c[0]: the addresses of uniform buffers.
    pub uniform_buffers: Span,
}

/// A word of c[0] that the host has a built-in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DriverValue {
    WorkgroupSize(u32),
    WorkgroupCount(u32),
    BaseVertex,
    BaseInstance,
    DrawIndex,
    StackTop,
}

impl Layout {
    pub fn new(driver: Driver, stage: Stage) -> Self {
        use Stage::*;
        let graphics = [Vertex, Hull, Domain, Geometry, Pixel].iter().position(|&own| own == stage);
        let graphics = graphics.map(|index| index as u32);
        let (textures, images, uniform_buffers) = (Span::EMPTY, Span::EMPTY, Span::EMPTY);
        let cuda = Self {
            driver,
            data_bank: 2,
            first_uniform_bank: 0,
            handle_bank: 0,
            textures,
            images,
            storage_buffers: Span::new(0x140, 8, 512),
            uniform_buffers,
        };
        match driver {
            Driver::Cuda => cuda,
            Driver::Deko3d => {
                let base = graphics.map_or(0xa0, |index| 0x10 + 0x1a0 * index);
                Self {
                    data_bank: 1,
                    first_uniform_bank: 2,
                    textures: Span::new(base, 4, 32),
                    images: Span::new(base + 0x80, 4, 8),
                    storage_buffers: Span::new(base + 0xa0, 16, 16),
                    uniform_buffers: graphics.map_or(Span::new(0x20, 8, 16), |_| Span::EMPTY),
                    ..cuda
                }
            }
            Driver::Nvn => Self {
                data_bank: 1,
                first_uniform_bank: 3,
                handle_bank: 2,
                textures: Span::new(0x20, 8, 32),
                images: Span::new(0x120, 8, 8),
                storage_buffers: Span::new(0x110 + 0x100 * graphics.unwrap_or(2), 16, 16),
                ..cuda
            },
        }
    }

    pub fn value(&self, stage: Stage, offset: u32) -> Option<DriverValue> {
        use DriverValue::*;
        Some(match (self.driver, stage, offset) {
            (Driver::Deko3d, Stage::Compute, 0..12) => WorkgroupSize(offset / 4),
            (Driver::Deko3d, Stage::Compute, 12..24) => WorkgroupCount(offset / 4 - 3),
            (Driver::Cuda, Stage::Compute, 8..20) => WorkgroupSize(offset / 4 - 2),
            (Driver::Cuda, Stage::Compute, 20..32) => WorkgroupCount(offset / 4 - 5),
            (Driver::Cuda, _, 0x20) => StackTop,
            (Driver::Deko3d, Stage::Vertex, 0) | (Driver::Nvn, Stage::Vertex, 0x640) => BaseVertex,
            (Driver::Deko3d, Stage::Vertex, 4) | (Driver::Nvn, Stage::Vertex, 0x644) => {
                BaseInstance
            }
            (Driver::Deko3d, Stage::Vertex, 8) | (Driver::Nvn, Stage::Vertex, 0x648) => DrawIndex,
            _ => return None,
        })
    }

    /// The class and register of the handle at a byte of the handle bank.
    pub fn handle(&self, offset: u32) -> Option<(Class, u32)> {
        let texture = self.textures.find(offset).map(|(entry, _)| (Class::Combined, entry));
        texture.or_else(|| self.images.find(offset).map(|(entry, _)| (Class::Uav, entry)))
    }

    /// Whether an instruction reaches for the driver's data only where this layout has some.
    fn explains(&self, stage: Stage, instruction: Instruction) -> bool {
        if let Some(handle) = bound_handle(instruction) {
            return self.handle(handle * 4).is_some();
        }
        match instruction.source_b() {
            Source::Constant { bank: 0, offset } => {
                self.value(stage, offset).is_some()
                    || self.handle(offset).is_some()
                    || self.storage_buffers.find(offset).is_some()
                    || self.uniform_buffers.find(offset).is_some()
            }
            _ => true,
        }
    }
}

/// The word of the handle bank that a texture or surface instruction names.
pub fn bound_handle(instruction: Instruction) -> Option<u32> {
    use Opcode::*;
    match (instruction.opcode, instruction.surface_handle()) {
        (Suld | Sust | Suatom | SuatomCas, Source::Immediate(handle)) => Some(handle),
        _ => instruction.has(Field::Handle).then(|| instruction.get(Field::Handle)),
    }
}

/// The driver that a dump's code fits. A CUDA kernel begins by loading its stack pointer.
pub fn infer(stage: Stage, code: &[Instruction]) -> Driver {
    let loads_stack = |first: &Instruction| {
        (first.opcode, first.get(Field::Dest)) == (Opcode::Mov, 1)
            && first.source_b() == Source::Constant { bank: 0, offset: 0x20 }
    };
    let deko3d = Layout::new(Driver::Deko3d, stage);
    if stage == Stage::Compute && code.first().is_some_and(loads_stack) {
        Driver::Cuda
    } else if code.iter().all(|&instruction| deko3d.explains(stage, instruction)) {
        Driver::Deko3d
    } else {
        Driver::Nvn
    }
}
