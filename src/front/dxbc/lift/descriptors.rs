//! Declares descriptors, and finds the one that an operand means.

use rustc_hash::FxHashMap;

use super::Lifter;
use super::declarations::stride;
use crate::error::{Result, bail, ensure};
use crate::front::d3d::buffer;
use crate::front::d3d::container::Features;
use crate::front::d3d::texture::Dimension;
use crate::front::dxbc::opcode::Opcode;
use crate::front::dxbc::operand::{File, Operand};
use crate::front::dxbc::program::Instruction;
use crate::ir::{
    Block, Class, Declared, Descriptor, DescriptorId, ResourceKind, Type, TypeDef, Value,
};

/// The most rows of a constant buffer that a shader can see.
const MAX_CONSTANT_ROWS: u32 = 4096;
const RAW_BUFFER: u32 = 11;
pub const STRUCTURED_BUFFER: u32 = 12;

struct Known {
    id: DescriptorId,
    /// The last handle of a lone descriptor, which serves the rest of its block.
    handle: Option<(Block, Value)>,
}

/// The declared descriptors by register, or from shader model 5.1 on by the number of their range.
#[derive(Default)]
pub struct Descriptors(FxHashMap<(File, u32), Known>);

impl Descriptors {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn get(&self, file: File, number: u32) -> Option<DescriptorId> {
        self.0.get(&(file, number)).map(|known| known.id)
    }

    /// The register after the last of a file that is declared.
    pub fn first_free(&self, file: File) -> u32 {
        self.0
            .keys()
            .filter(|key| key.0 == file)
            .map(|key| key.1.saturating_add(1))
            .max()
            .unwrap_or(0)
    }
}

fn dimension(code: u32) -> Option<Dimension> {
    use Dimension::*;
    let all = [
        Buffer,
        Texture1D,
        Texture2D,
        Texture2DMs,
        Texture3D,
        TextureCube,
        Texture1DArray,
        Texture2DArray,
        Texture2DMsArray,
        TextureCubeArray,
    ];
    all.get((code as usize).checked_sub(1)?).copied()
}

impl Lifter<'_> {
    /// An SRV or UAV of a dimension. `detail` is its return types, or its stride.
    pub(super) fn view(&mut self, class: Class, code: u32, detail: u32) -> Result<Descriptor> {
        let (kind, ty) = match (code, dimension(code)) {
            (RAW_BUFFER, _) => (ResourceKind::RawBuffer, Type::BUFFER),
            (STRUCTURED_BUFFER, _) => {
                (ResourceKind::StructuredBuffer { stride: stride(detail)? }, Type::BUFFER)
            }
            (_, Some(dimension)) => {
                let texel = match detail & 0xf {
                    1 | 2 | 5 => Type::F32,
                    3 => Type::I32,
                    4 | 6 | 7 => Type::U32,
                    code => bail!("there is no return type {code}"),
                };
                let is_cube =
                    matches!(dimension, Dimension::TextureCube | Dimension::TextureCubeArray);
                ensure!(class != Class::Uav || !is_cube, "a UAV cannot be a cube");
                let image = dimension.image(texel, class == Class::Uav);
                (ResourceKind::Image, self.b.types.intern(TypeDef::Image(image)))
            }
            _ => bail!("there is no resource dimension {code}"),
        };
        Ok(Descriptor::new(class, kind, 0, ty))
    }

    pub(super) fn declare_descriptor(&mut self, it: &Instruction) -> Result<()> {
        use Opcode::*;
        let (operand, detail) = (&it.operands[0], it.literals().first().copied().unwrap_or(0));
        let (file, class) = match it.opcode {
            DclConstantBuffer => (File::ConstantBuffer, Class::Cbv),
            DclSampler => (File::Sampler, Class::Sampler),
            DclUavTyped | DclUavRaw | DclUavStructured => (File::Uav, Class::Uav),
            _ => (File::Resource, Class::Srv),
        };
        ensure!(
            operand.file == file,
            "{} cannot declare {}",
            it.opcode.name(),
            operand.file.name()
        );
        let mut descriptor = match it.opcode {
            DclConstantBuffer => {
                constant_buffer(if self.program.has_ranges() { detail } else { operand.words[1] })
            }
            DclSampler => sampler(it.field(11, 4) == 1),
            DclResourceRaw | DclUavRaw => self.view(class, RAW_BUFFER, 0)?,
            DclResourceStructured | DclUavStructured => {
                self.view(class, STRUCTURED_BUFFER, detail)?
            }
            _ => self.view(class, it.field(11, 5), detail)?,
        };
        if class == Class::Uav {
            let any_format = self.features.contains(Features::TYPED_UAV_LOAD_ADDITIONAL_FORMATS);
            descriptor.declared.set(Declared::ANY_FORMAT, any_format && it.opcode == DclUavTyped);
            descriptor.declared.set(Declared::COHERENT, it.flag(16));
            descriptor.declared.set(Declared::RASTERIZER_ORDERED, it.flag(17));
        }
        self.place(&mut descriptor, it)?;
        if let Some(reflection) = self.reflection {
            reflection.describe(&mut descriptor);
        }
        let (number, id) = (operand.words[0], self.b.descriptor(descriptor));
        let earlier = self.descriptors.0.insert((file, number), Known { id, handle: None });
        ensure!(earlier.is_none(), "{}{number} is declared twice", file.name());
        Ok(())
    }

    /// Sets the register, and from shader model 5.1 on the count and the space.
    fn place(&self, descriptor: &mut Descriptor, it: &Instruction) -> Result<()> {
        let [number, first, last, _] = it.operands[0].words;
        if !self.program.has_ranges() {
            descriptor.register = number;
            return Ok(());
        }
        let before_space =
            it.opcode.operands().len() - 1 + usize::from(descriptor.class == Class::Cbv);
        let Some(&space) = it.literals().get(before_space) else {
            bail!("the range has no register space")
        };
        ensure!(first <= last, "the range ends at {last}, before its start at {first}");
        (descriptor.space, descriptor.register) = (space, first);
        descriptor.count = (last != u32::MAX).then(|| last - first + 1);
        Ok(())
    }

    /// The descriptor and the handle of a `t`, `u`, `s` or `cb` operand.
    pub(super) fn resource(&mut self, operand: &Operand) -> Result<(DescriptorId, Value)> {
        if operand.relative(0).is_some() {
            let id = self.linkage.chosen(operand.file)?;
            return Ok((id, self.b.handle(id, None, false)));
        }
        let (file, number) = (operand.file, operand.words[0]);
        let Some(known) = self.descriptors.0.get_mut(&(file, number)) else {
            bail!("{}{number} is not a declared resource", file.name());
        };
        let id = known.id;
        let Descriptor { register: first, count, .. } = self.b[id];
        if count == Some(1) {
            let cached = known.handle.filter(|cached| cached.0 == self.b.block);
            let handle = cached.map_or_else(|| self.b.handle(id, None, false), |cached| cached.1);
            known.handle = Some((self.b.block, handle));
            return Ok((id, handle));
        }
        let register = operand.words[1];
        let inside =
            register.checked_sub(first).is_some_and(|at| count.is_none_or(|count| at < count));
        ensure!(
            inside || operand.relative(1).is_some(),
            "register {register} is outside its range"
        );
        let index = self.index_from(operand, 1, first)?;
        Ok((id, self.b.handle(id, Some(index), operand.is_non_uniform())))
    }

    pub(super) fn handle(&mut self, operand: &Operand) -> Result<Value> {
        Ok(self.resource(operand)?.1)
    }

    pub(super) fn constant_row(&mut self, operand: &Operand) -> Result<Value> {
        let axis = 1 + usize::from(self.program.has_ranges());
        let row = self.index(operand, axis)?;
        if operand.relative(0).is_some() {
            return self.instance_constant_row(operand, row);
        }
        let handle = self.handle(operand)?;
        Ok(buffer::constant_row(&mut self.b, handle, row))
    }
}

/// No rows means that its size is not known.
pub fn constant_buffer(rows: u32) -> Descriptor {
    let rows = rows.min(MAX_CONSTANT_ROWS);
    Descriptor {
        size: rows * 16,
        ..Descriptor::new(Class::Cbv, ResourceKind::ConstantBuffer, 0, Type::BUFFER)
    }
}

pub fn sampler(compares: bool) -> Descriptor {
    let declared = if compares { Declared::COMPARISON } else { Declared::empty() };
    Descriptor {
        declared,
        ..Descriptor::new(Class::Sampler, ResourceKind::Sampler, 0, Type::SAMPLER)
    }
}
