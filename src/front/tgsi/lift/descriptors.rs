//! Descriptors for the files that name resources.
//!
//! Declarations show no array bounds, and Mesa may fold an array's base into the address. So an
//! indirect index makes one array of every register from its offset on that it could mean.

use rspirv::spirv::Dim;

use super::Lifter;
use super::usage::Indexed;
use crate::error::{Result, error};
use crate::front::tgsi::names::{File, Format, ReturnType, Target};
use crate::front::tgsi::syntax::{Declaration, Instruction, Operand};
use crate::ir::{
    Class, Declared, Descriptor, DescriptorId, ImageType, Naming, ResourceKind, Type, TypeDef,
    Value,
};
use crate::profile::Api;

/// The space of what GLSL gives no block binding of the same kind: CONST[0] and atomic counters.
pub const DRIVER_SPACE: u32 = 1;

const FILES: [File; 6] =
    [File::Constant, File::Buffer, File::Counter, File::Image, File::View, File::Sampler];

#[derive(Default)]
pub struct Descriptors {
    /// By file and register.
    slots: [Vec<Option<Slot>>; File::Counter as usize + 1],
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub id: DescriptorId,
    /// The register of the descriptor's first element.
    first: u32,
    pub shape: Shape,
}

/// What the elements of an array have in common.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Shape {
    pub target: Option<Target>,
    format: Option<Format>,
    returns: Option<ReturnType>,
}

impl Shape {
    fn serves(self, access: &Indexed) -> bool {
        access.target.is_none_or(|target| self.target == Some(target))
            && self.format == access.format
    }
}

impl Lifter<'_> {
    pub(super) fn declare_descriptors(&mut self) -> Result<()> {
        let wanted = |&file: &File| {
            self.declared.count(file) > 0 && (file != File::View || self.usage.separate_samplers)
        };
        for file in FILES.into_iter().filter(wanted).collect::<smallvec::SmallVec<[File; 6]>>() {
            let shapes: Vec<_> =
                (0..self.declared.count(file)).map(|register| self.shape(file, register)).collect();
            let indexed = self.usage.indexed.iter().filter(|access| access.file == file);
            let anchor = |access: &Indexed| {
                (access.offset as usize..shapes.len())
                    .find(|&at| shapes[at].is_some_and(|shape| shape.serves(access)))
            };
            let anchors: Vec<_> = indexed.filter_map(anchor).collect();
            let mut slots = vec![None; shapes.len()];
            for (first, declaration) in self.declared.registers(file) {
                let at = first as usize;
                let (Some(shape), None) = (shapes[at], slots[at]) else { continue };
                let end = if anchors.contains(&at) { shapes.len() } else { at + 1 };
                let elements = (at..end).filter(|&element| shapes[element] == Some(shape));
                let count = elements.clone().next_back().map_or(1, |last| last - at + 1) as u32;
                let id = self.declare_descriptor(declaration, first, count, shape);
                let id = id.map_err(|error| error.in_row(declaration.origin))?;
                elements.for_each(|element| slots[element] = Some(Slot { id, first, shape }));
            }
            self.descriptors.slots[file as usize] = slots;
        }
        Ok(())
    }

    /// `None` for a register that is not declared, or a sampler of which nothing is known.
    fn shape(&self, file: File, register: u32) -> Option<Shape> {
        let declaration = self.declared.get(file, register)?;
        Some(match file {
            File::Sampler if !self.usage.separate_samplers => {
                let view = self.declared.get(File::View, register);
                let reaches = |access: &&Indexed| access.file == file && access.offset <= register;
                let indexed = || {
                    self.usage
                        .indexed
                        .iter()
                        .filter(reaches)
                        .max_by_key(|access| access.offset)?
                        .target
                };
                let target = self
                    .usage
                    .targets
                    .get(&register)
                    .copied()
                    .or(view.and_then(|view| view.target));
                Shape {
                    target: Some(target.or_else(indexed)?),
                    format: None,
                    returns: view.and_then(|view| view.returns),
                }
            }
            File::Image => Shape {
                target: declaration.target,
                format: declaration.format.or(Some(Format::NONE)),
                returns: None,
            },
            _ => Shape { target: declaration.target, format: None, returns: declaration.returns },
        })
    }

    fn declare_descriptor(
        &mut self,
        declaration: &Declaration,
        first: u32,
        count: u32,
        shape: Shape,
    ) -> Result<DescriptorId> {
        self.b.origin = declaration.origin;
        let file = declaration.file;
        let (class, kind, ty) = match file {
            File::Constant => (Class::Cbv, ResourceKind::ConstantBuffer, Type::BUFFER),
            File::Buffer | File::Counter => (Class::Uav, ResourceKind::RawBuffer, Type::BUFFER),
            File::Sampler if self.usage.separate_samplers => {
                (Class::Sampler, ResourceKind::Sampler, Type::SAMPLER)
            }
            File::Sampler => {
                let image = self.image_type(declaration, first, shape)?;
                let buffer = shape.target == Some(Target::Buffer);
                let ty =
                    if buffer { image } else { self.b.types.intern(TypeDef::SampledImage(image)) };
                (if buffer { Class::Srv } else { Class::Combined }, ResourceKind::Image, ty)
            }
            File::View => {
                (Class::Srv, ResourceKind::Image, self.image_type(declaration, first, shape)?)
            }
            _ => (Class::Uav, ResourceKind::Image, self.image_type(declaration, first, shape)?),
        };
        let mut descriptor = Descriptor {
            naming: Naming::OpenGl,
            count: Some(count),
            ..Descriptor::new(class, kind, first, ty)
        };
        match (file, first) {
            (File::Constant, 1..) => descriptor.register -= 1,
            (File::Constant | File::Counter, _) => descriptor.space = DRIVER_SPACE,
            (File::Image, _) => descriptor.declared |= Declared::ANY_FORMAT,
            _ => {}
        }
        if file == File::Constant {
            let buffers =
                (first..first + count).filter_map(|buffer| self.declared.get(file, buffer));
            descriptor.size =
                buffers.map(|buffer| (buffer.registers.end() + 1) * 16).max().unwrap_or(0);
        }
        if (file, first) == (File::Constant, 0) {
            let slot = descriptor.slot();
            self.b.assume(format!("CONST[0], whose values the text lacks, is bound as {slot}"));
        }
        if count > 1 {
            let last = first + count - 1;
            self.b.assume(format!(
                "{file}[{first}..{last}] is one array, since an address may reach any of it"
            ));
        }
        Ok(self.b.descriptor(descriptor))
    }

    fn image_type(
        &mut self,
        declaration: &Declaration,
        register: u32,
        shape: Shape,
    ) -> Result<Type> {
        let file = declaration.file;
        let target = shape.target.ok_or_else(|| error!("{file}[{register}] has no target"))?;
        if declaration.raw || file == File::Image && target.is_shadow() {
            return Err(error!("a RAW or shadow image has no translation"));
        }
        let declared =
            shape.returns.map(ReturnType::texel).or(shape.format.and_then(|format| format.texel));
        let used = self.usage.ty(file, register);
        let texel = match (declared, used) {
            _ if target.is_shadow() => Type::F32,
            (Some(Type::I32), Some(Type::F32))
                if file == File::Sampler && self.usage.queried.contains(&register) =>
            {
                self.b.assume(format!("SVIEW[{register}] holds floats, going by its uses: Mesa declares a queried view as SINT"));
                Type::F32
            }
            (Some(texel), _) => texel,
            (None, used) => {
                let texel = used.unwrap_or(Type::F32);
                let name = texel.scalar().map_or("", |scalar| scalar.name());
                self.b.assume(format!("{file}[{register}] holds {name}, going by its uses"));
                texel
            }
        };
        let mut image = target.image(texel);
        if image.dim == Dim::DimRect && self.profile.api == Api::Vulkan {
            image.dim = Dim::Dim2D;
        }
        if let Some(format) = shape.format {
            image = ImageType { sampled: 2, format: format.spirv, ..image };
        }
        Ok(self.b.types.intern(TypeDef::Image(image)))
    }

    /// The descriptor that an operand names. Without the instruction it must be a constant.
    pub(super) fn slot(&self, inst: Option<&Instruction>, operand: &Operand) -> Result<Slot> {
        let file = if operand.file == File::ConstantBuffer { File::Constant } else { operand.file };
        let index = operand.descriptor_index();
        let slots = self.descriptors.slots.get(file as usize).map_or(&[][..], |slots| slots);
        let slot = match index.indirect {
            None => slots.get(index.offset as usize).copied().flatten(),
            Some(_) => {
                let access = Indexed::new(inst, operand);
                slots
                    .iter()
                    .skip(access.offset as usize)
                    .flatten()
                    .copied()
                    .find(|slot| slot.shape.serves(&access))
            }
        };
        slot.ok_or_else(|| {
            self.at(operand, error!("{file}{index} is not declared as a resource of this kind"))
        })
    }

    pub(super) fn handle(&mut self, slot: Slot, operand: &Operand) -> Result<Value> {
        let index =
            self.b[slot.id].is_array().then(|| self.index(operand.descriptor_index(), slot.first));
        Ok(self.b.handle(slot.id, index.transpose()?, false))
    }
}
