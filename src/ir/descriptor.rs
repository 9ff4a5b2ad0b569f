//! Descriptors as the source declares them. What the code does with them is the scan's business.

use std::fmt;

use compact_str::format_compact;

use super::numbered;
use super::{DescriptorId, Origin, Text, Type, Value};

/// The order is that of the descriptor table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Cbv,
    Srv,
    Uav,
    Sampler,
    /// An image with its sampler, as OpenGL has them.
    Combined,
}

impl Class {
    /// The letter of its Direct3D registers.
    pub fn letter(self) -> &'static str {
        ["b", "t", "u", "s", "t"][self as usize]
    }

    pub fn name(self) -> &'static str {
        ["cbv", "srv", "uav", "sampler", "combined"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ResourceKind {
    ConstantBuffer,
    RawBuffer,
    StructuredBuffer {
        stride: u32,
    },
    /// A texture, storage image or typed buffer, or a combined one: the handle's type says which.
    Image,
    Sampler,
    AccelerationStructure,
}

bitflags::bitflags! {
    /// What a declaration says, whatever the code then does.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Declared: u8 {
        const COHERENT = 1;
        const RASTERIZER_ORDERED = 1 << 1;
        /// A sampler in comparison mode.
        const COMPARISON = 1 << 2;
        /// A view of the whole resource or sampler heap (shader model 6.6), which has no register.
        const HEAP = 1 << 3;
        /// Accessed where the shader may read it in any format, without declaring one.
        const ANY_FORMAT = 1 << 4;
        /// The source declares its variable, which settles its type and is emitted even if unused.
        const VARIABLE = 1 << 5;
    }
}

/// How a source format spells a descriptor's place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Naming {
    /// `b0`, `t3.space1`, `u0`, `s0`, `heap`.
    #[default]
    Direct3D,
    /// `ubo0`, `ssbo0`, `tex0`, `img0`.
    OpenGl,
    /// `SET.BINDING`, held in `space` and `register`.
    Vulkan,
}

/// A named range of a constant buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferMember {
    pub name: Text,
    pub offset: u32,
    pub size: u32,
}

/// Entries of a constant buffer that the driver fills in, on top of whatever else it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    /// Entry `k` is at byte `offset + k * stride`.
    pub offset: u32,
    pub stride: u32,
    pub count: u32,
    pub holds: Holds,
    /// The source language cannot see the entries, so code uses them only to reach their resources.
    pub hidden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Entry `k` is the 64-bit address of element `k` of this buffer descriptor.
    Addresses(DescriptorId),
    /// Entry `k` is the 32-bit number `k`: the handle of the image in register `k` of this class.
    Handles(Class),
}

#[derive(Clone, Debug)]
pub struct Descriptor {
    /// The name in the source; empty if the file has none.
    pub name: Text,
    pub class: Class,
    pub kind: ResourceKind,
    pub naming: Naming,
    pub space: u32,
    pub register: u32,
    /// `None` for an unbounded array.
    pub count: Option<u32>,
    /// The type of its `Handle`; in SPIR-V input, of one element of its variable. An image's
    /// format is left `Unknown` unless the source declares one.
    pub ty: Type,
    /// A constant buffer's size in bytes; 0 if unknown.
    pub size: u32,
    pub members: Vec<BufferMember>,
    pub tables: Vec<Table>,
    pub declared: Declared,
    pub origin: Origin,
}

impl Descriptor {
    /// One unnamed Direct3D descriptor in space 0.
    pub fn new(class: Class, kind: ResourceKind, register: u32, ty: Type) -> Self {
        Self {
            name: Text::default(),
            class,
            kind,
            naming: Naming::Direct3D,
            space: 0,
            register,
            count: Some(1),
            ty,
            size: 0,
            members: Vec::new(),
            tables: Vec::new(),
            declared: Declared::empty(),
            origin: Origin::NONE,
        }
    }

    pub fn is_array(&self) -> bool {
        self.count != Some(1)
    }

    /// Its place as inputs files, profiles and `--bind` spell it, such as `t3.space1`.
    pub fn slot(&self) -> impl fmt::Display {
        fmt::from_fn(move |f| f.write_str(&self.slot_text()))
    }

    /// Its [`slot`](Self::slot), which also names the variable of a descriptor without a name.
    pub fn slot_text(&self) -> Text {
        let Self { space, register, .. } = *self;
        let prefix = match (self.naming, self.class) {
            (Naming::Vulkan, _) => return format_compact!("{space}.{register}"),
            (_, Class::Sampler) if self.declared.contains(Declared::HEAP) => {
                return Text::const_new("sampler_heap");
            }
            _ if self.declared.contains(Declared::HEAP) => return Text::const_new("heap"),
            (Naming::Direct3D, _) | (_, Class::Sampler) => self.class.letter(),
            (Naming::OpenGl, Class::Cbv) => "ubo",
            (Naming::OpenGl, _) if self.kind != ResourceKind::Image => "ssbo",
            (Naming::OpenGl, Class::Uav) => "img",
            (Naming::OpenGl, _) => "tex",
        };
        let slot = numbered(prefix, register);
        if space == 0 { slot } else { format_compact!("{slot}.space{space}") }
    }
}

/// Ties a variable to the descriptor that it stands for. A buffer that is accessed as several
/// types has several views, aliased on one binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    pub variable: Value,
    pub descriptor: DescriptorId,
    pub part: ViewPart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ViewPart {
    Whole,
    Counter,
    /// The image combined with this sampler, or with a dummy one.
    CombinedWith(Option<DescriptorId>),
}

/// How an image that is combined with a sampler numbers the pairs of their elements. The sampler's
/// index runs fastest, unless its array is unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pairing {
    /// What one step in the image's index, and one in the sampler's, adds to the pair's.
    pub strides: [u32; 2],
    /// `None` for an unbounded array.
    pub count: Option<u32>,
}

impl Descriptor {
    /// `None` if both arrays are unbounded, or if there are too many pairs to number.
    pub fn pairing(&self, sampler: &Self) -> Option<Pairing> {
        let (strides, count) = match (self.count, sampler.count) {
            (Some(images), Some(samplers)) => ([samplers, 1], Some(images.checked_mul(samplers)?)),
            (None, samplers) => ([samplers?, 1], None),
            (Some(images), None) => ([1, images], None),
        };
        Some(Pairing { strides, count })
    }

    /// The elements of this image and of `sampler` that make up a pair.
    pub fn unpair(&self, sampler: &Self, pair: u32) -> [u32; 2] {
        let divided = |count: u32| [pair / count.max(1), pair % count.max(1)];
        match sampler.count {
            Some(samplers) => divided(samplers),
            None => {
                let [sampler, image] = divided(self.count.unwrap_or(1));
                [image, sampler]
            }
        }
    }
}
