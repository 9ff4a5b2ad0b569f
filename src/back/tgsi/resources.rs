//! Gives each buffer, image and sampler its registers, and declares them.

use rspirv::spirv::{Decoration, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{Offset, Packing, REGISTER};
use super::lower::Lowering;
use super::memory::{Address, Pointer, Space};
use crate::error::{Result, bail, ensure, error};
use crate::front::tgsi::names::{File, Format, MemoryType, ReturnType, Target};
use crate::front::tgsi::syntax::{Declaration, Index};
use crate::front::tgsi::{DRIVER_SPACE, MAX_INDEX, MAX_REGISTERS};
use crate::ir::{
    Assumption, Class, Descriptor, DescriptorId, ImageType, Module, Naming, Origin, ResourceKind,
    Type, TypeDef, Value, ViewPart,
};

/// The register that Mesa declares shared memory as.
pub const SHARED_MEMORY: u32 = 1;

/// The registers of one descriptor.
struct Unit {
    file: File,
    first: u32,
    count: u32,
    image: Option<ImageType>,
    /// The unit of the separate sampler that a texture is used with.
    sampler: Option<usize>,
    writable: bool,
    /// How far into a constant buffer or a buffer of counters the shader may reach.
    bytes: u32,
    origin: Origin,
}

#[derive(Default)]
pub struct Resources {
    units: Vec<Unit>,
    views: FxHashMap<Value, (DescriptorId, ViewPart)>,
    known: FxHashMap<(DescriptorId, ViewPart), usize>,
    /// The descriptors that keep their own number.
    owners: FxHashSet<DescriptorId>,
    taken: FxHashSet<(File, u32)>,
    shared: Option<(u32, Origin)>,
    pub assumptions: Vec<Assumption>,
}

/// The file of a descriptor and the register that it would like there.
fn own_register(descriptor: &Descriptor) -> Option<(File, u32)> {
    let register = descriptor.register;
    Some(match (descriptor.kind, descriptor.class) {
        (ResourceKind::ConstantBuffer, _)
            if (descriptor.naming, descriptor.space) == (Naming::OpenGl, DRIVER_SPACE) =>
        {
            (File::Constant, 0)
        }
        (ResourceKind::ConstantBuffer, _) => (File::Constant, register.saturating_add(1)),
        (ResourceKind::RawBuffer | ResourceKind::StructuredBuffer { .. }, _) => {
            (File::Buffer, register)
        }
        (ResourceKind::Image, Class::Uav) => (File::Image, register),
        (ResourceKind::Image, _) => (File::Sampler, register),
        _ => return None,
    })
}

impl Resources {
    /// Where two descriptors want one register, that of the lower space gets it.
    pub fn new(module: &Module) -> Self {
        let views =
            module.views.iter().map(|view| (view.variable, (view.descriptor, view.part))).collect();
        let mut resources = Self { views, ..Self::default() };
        let mut order: Vec<_> = module.views.iter().map(|view| view.descriptor).collect();
        order.sort_by_key(|&id| (module[id].space, module[id].class != Class::Uav, id));
        for id in order {
            if let (Some((file, first)), Some(count)) =
                (own_register(&module[id]), module[id].count)
                && resources.claim(file, first, count)
            {
                resources.owners.insert(id);
            }
        }
        resources
    }

    fn claim(&mut self, file: File, first: u32, count: u32) -> bool {
        let end = first.saturating_add(count);
        let free = end <= MAX_REGISTERS
            && (first..end).all(|register| !self.taken.contains(&(file, register)));
        self.taken.extend((first..end).take_while(|_| free).map(|register| (file, register)));
        free
    }

    pub fn file(&self, unit: usize) -> File {
        self.units[unit].file
    }

    /// What an access to an image carries.
    pub fn target_and_format(&self, unit: usize) -> (Option<Target>, Option<Format>) {
        let image = self.units[unit].image;
        let format = |image: ImageType| match image.format {
            rspirv::spirv::ImageFormat::Unknown => Format::NONE,
            spirv => Format { spirv, texel: Some(image.texel) },
        };
        (image.and_then(|image| Target::of(&image, false)), image.map(format))
    }

    /// A texture that is compared is declared as a shadow one.
    pub fn note_comparison(&mut self, unit: usize) {
        self.units[unit].image.iter_mut().for_each(|image| image.depth = 1);
    }

    fn assume(&mut self, origin: Origin, text: String) {
        self.assumptions.push(Assumption { text, origin });
    }

    fn add(&mut self, unit: Unit) -> usize {
        self.units.push(unit);
        self.units.len() - 1
    }

    /// CONST[0], or a buffer of counters: what several variables share.
    fn common(&mut self, file: File, first: u32, origin: Origin) -> usize {
        let known = self.units.iter().position(|unit| (unit.file, unit.first) == (file, first));
        let unit = Unit {
            file,
            first,
            count: 1,
            image: None,
            sampler: None,
            writable: false,
            bytes: 0,
            origin,
        };
        known.unwrap_or_else(|| self.add(unit))
    }

    /// Every element of an array is declared.
    pub fn declarations(&self) -> Vec<Declaration> {
        let mut all = Vec::new();
        for (index, unit) in
            self.units.iter().enumerate().filter(|(_, unit)| unit.file != File::Null)
        {
            for register in unit.first..unit.first + unit.count {
                let plain = |file| Declaration::new(file, register..=register, unit.origin);
                let rows = |bytes| Declaration {
                    dimension: Some(register),
                    ..Declaration::new(
                        unit.file,
                        0..=(unit.bytes.div_ceil(bytes).max(1) - 1).min(MAX_INDEX),
                        unit.origin,
                    )
                };
                let (target, format) = self.target_and_format(index);
                all.push(match unit.file {
                    File::Constant => rows(REGISTER),
                    File::Counter => rows(4),
                    File::Image => Declaration {
                        target,
                        format,
                        writable: unit.writable,
                        ..plain(File::Image)
                    },
                    file => plain(file),
                });
                if let (File::Sampler, Some(image)) = (unit.file, unit.image) {
                    let returns = match image.texel {
                        Type::I32 => ReturnType::Sint,
                        Type::U32 => ReturnType::Uint,
                        _ => ReturnType::Float,
                    };
                    let target = Target::of(&image, image.depth == 1).or(target);
                    all.push(Declaration { target, returns: Some(returns), ..plain(File::View) });
                }
            }
        }
        let memory = |(_, origin)| Declaration {
            memory: Some(MemoryType::Shared),
            ..Declaration::new(File::Memory, SHARED_MEMORY..=SHARED_MEMORY, origin)
        };
        all.extend(self.shared.map(memory));
        all
    }
}

impl Lowering<'_> {
    pub fn resource(&mut self, variable: Value, class: StorageClass, ty: Type) -> Result<Pointer> {
        let origin = self.module[variable].origin;
        if let Some(&(id, part)) = self.resources.views.get(&variable) {
            return self.descriptor(variable, id, part, ty);
        }
        let decoration = |decoration| {
            self.layouts.lookup.decoration(self.module, variable, None, decoration).unwrap_or(0)
        };
        let (space, packing, start) = match class {
            StorageClass::Workgroup => {
                let (size, used) = (
                    self.layouts.size(ty, Packing::Tight)?,
                    self.resources.shared.get_or_insert((0, origin)),
                );
                let start = used.0.next_multiple_of(REGISTER);
                used.0 = start + size;
                ensure!(
                    used.0 <= super::layout::MAX_BYTES,
                    "shared memory is past the limit of {} bytes",
                    super::layout::MAX_BYTES
                );
                if used.0 > crate::profile::Tgsi::default().shared_bytes {
                    let text = format!(
                        "whoever reads the TGSI is told of {} bytes of shared memory (tgsi.shared_bytes)",
                        used.0
                    );
                    self.resources.assume(origin, text);
                }
                (Space::Shared, Packing::Tight, start)
            }
            StorageClass::AtomicCounter => {
                let (binding, start) =
                    (decoration(Decoration::Binding), decoration(Decoration::Offset));
                ensure!(
                    binding < MAX_REGISTERS,
                    "TGSI has no buffer of counters past {MAX_REGISTERS}"
                );
                let (end, unit) = (
                    start.saturating_add(self.layouts.size(ty, Packing::Tight)?),
                    self.resources.common(File::Counter, binding, origin),
                );
                self.resources.units[unit].bytes = self.resources.units[unit].bytes.max(end);
                (Space::Resource(unit), Packing::Tight, start)
            }
            StorageClass::UniformConstant | StorageClass::PushConstant => {
                return self.loose_constants(variable, class, ty);
            }
            _ => bail!("TGSI has no variables of the class {class:?}"),
        };
        Ok(Pointer {
            bytes: Offset { constant: start, ..Offset::default() },
            ..Pointer::new(space, ty, packing)
        })
    }

    /// Uniforms outside a block, and push constants, follow each other in CONST[0].
    fn loose_constants(
        &mut self,
        variable: Value,
        class: StorageClass,
        ty: Type,
    ) -> Result<Pointer> {
        let origin = self.module[variable].origin;
        let packing = if class == StorageClass::PushConstant {
            Packing::Explicit
        } else {
            Packing::Registers
        };
        let mut pointer = Pointer::new(
            Space::Resource(self.resources.common(File::Constant, 0, origin)),
            ty,
            packing,
        );
        let last = self.layouts.word_offsets(pointer.shape, 0)?.into_iter().max().unwrap_or(0);
        let unit = self.resources.common(File::Constant, 0, origin);
        let used = &mut self.resources.units[unit].bytes;
        pointer.bytes.constant = *used;
        *used = used.saturating_add((last / REGISTER + 1).saturating_mul(REGISTER));
        let name = self
            .layouts
            .lookup
            .name(self.module, variable, None)
            .filter(|name| !name.is_empty())
            .unwrap_or("a uniform");
        self.resources.assume(
            origin,
            format!("{name} starts at CONST[0][{}]", pointer.bytes.constant / REGISTER),
        );
        Ok(pointer)
    }

    fn descriptor(
        &mut self,
        variable: Value,
        id: DescriptorId,
        part: ViewPart,
        ty: Type,
    ) -> Result<Pointer> {
        let (mut outer, mut element) = (0, ty);
        while let TypeDef::Array { element: inner, .. } = self.module.types[element] {
            (outer, element) = (outer + 1, inner);
        }
        let unit = match self.resources.known.get(&(id, part)) {
            Some(&unit) => unit,
            None => {
                let unit = self
                    .new_unit(variable, id, part, element)
                    .map_err(|error| error.in_row(self.module[id].origin))?;
                let unit = self.resources.add(unit);
                *self.resources.known.entry((id, part)).or_insert(unit)
            }
        };
        // One of unknown size is all that can be bound.
        if self.resources.file(unit) == File::Constant && self.module[id].size == 0 {
            self.resources.units[unit].bytes = 1 << 16;
        }
        Ok(Pointer { outer, ..Pointer::new(Space::Resource(unit), ty, Packing::Explicit) })
    }

    fn new_unit(
        &mut self,
        variable: Value,
        id: DescriptorId,
        part: ViewPart,
        element: Type,
    ) -> Result<Unit> {
        let (descriptor, image) = (&self.module[id], self.module.types.as_image(element));
        let Descriptor { origin, size: bytes, .. } = *descriptor;
        let count = descriptor
            .count
            .ok_or_else(|| error!("TGSI has no unbounded arrays of descriptors"))?;
        let writable = self
            .layouts
            .lookup
            .decoration(self.module, variable, None, Decoration::NonWritable)
            .is_none();
        let unit = |file, first| Unit {
            file,
            first,
            count,
            image,
            sampler: None,
            writable,
            bytes,
            origin,
        };
        let (mut file, mut first) = match own_register(descriptor) {
            Some(own) => own,
            None if descriptor.kind == ResourceKind::Sampler => return Ok(unit(File::Null, 0)),
            None => bail!("TGSI has no acceleration structures"),
        };
        if let Some(image) = image {
            ensure!(
                Target::of(&image, false).is_some(),
                "TGSI has no target for this image of the kind {:?}",
                image.dim
            );
            ensure!(
                image.texel.bits() == 32,
                "TGSI has no images of {}-bit texels",
                image.texel.bits()
            );
        }
        // A profile may have made texel buffers of raw ones.
        let own = file != File::Buffer || image.is_none();
        file = if own {
            file
        } else if image.is_some_and(|image| image.is_storage()) {
            File::Image
        } else {
            File::Sampler
        };
        if !(own && part != ViewPart::Counter && self.resources.owners.remove(&id)) {
            let start = u32::from(file == File::Constant);
            let free =
                (start..MAX_REGISTERS).find(|&first| self.resources.claim(file, first, count));
            first = free.ok_or_else(|| error!("{file} has no room for {}", descriptor.slot()))?;
            let what = match part {
                ViewPart::Counter => ".counter".to_owned(),
                ViewPart::CombinedWith(Some(sampler)) => {
                    format!(" with {}", self.module[sampler].slot())
                }
                _ => String::new(),
            };
            self.resources.assume(
                origin,
                format!(
                    "{}{what} is bound as {file}[{first}], since its own number is not free",
                    descriptor.slot()
                ),
            );
        }
        Ok(unit(file, first))
    }

    pub fn resource_index(
        &self,
        address: Address,
        unit: usize,
        pointer: &Pointer,
    ) -> Result<Index> {
        let Unit { first, count, .. } = self.resources.units[unit];
        ensure!(
            pointer.outer == 0 && pointer.element.constant < count,
            "the index of a descriptor is outside its array"
        );
        self.index(address, first, &pointer.element, 1)
    }

    pub fn image_unit(&self, pointer: &Pointer) -> Result<(usize, ImageType)> {
        match pointer.space {
            Space::Resource(unit) if let Some(image) = self.resources.units[unit].image => {
                Ok((unit, image))
            }
            _ => bail!("TGSI has no image that is not bound to a register"),
        }
    }

    /// A SAMP register is a texture with its one sampler.
    pub fn pair_with_sampler(&mut self, image: &Pointer, sampler: &Pointer) -> Result<()> {
        let (unit, _) = self.image_unit(image)?;
        let Space::Resource(sampler_unit) = sampler.space else {
            bail!("TGSI has no sampler that is not bound to a register")
        };
        let same = *self.resources.units[unit].sampler.get_or_insert(sampler_unit) == sampler_unit;
        ensure!(
            same && self.resources.units[sampler_unit].count == 1,
            "TGSI has no texture that is used with several samplers"
        );
        Ok(())
    }
}
