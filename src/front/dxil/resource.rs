//! Resources as metadata declares them, or as a handle's annotation describes them.

use super::llvm::{Module, Node, Span, ValueId, ValueKind};
use super::program::{described, name, word};
use crate::error::{Result, bail, ensure};
use crate::front::d3d::texture::Dimension;
use crate::ir::{BufferMember, Class, Declared, Origin, Scalar, Text, Type};

/// In the order of DXIL's numbers.
const CLASSES: [Class; 4] = [Class::Srv, Class::Uav, Class::Cbv, Class::Sampler];
/// The register of a library's resource that is left to the linker.
pub const UNBOUND: u32 = u32::MAX;
pub const MAX_RESOURCES: usize = 1 << 16;

pub fn class(code: u64) -> Result<Class> {
    let Some(&class) = CLASSES.get(code as usize) else { bail!("unknown resource class {code}") };
    Ok(class)
}

/// The type of a texel's or a signature element's components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Component {
    pub name: &'static str,
    pub bits: u32,
    /// The 32-bit type that holds it. Anything of 64 bits is two unsigned words.
    pub stored: Type,
}

impl Component {
    const WORD: Self = Self { name: "u32", bits: 32, stored: Type::U32 };

    /// The component that is its own stored type.
    pub fn widened(self) -> Self {
        Self { name: self.stored.scalar().map_or(self.name, Scalar::name), bits: 32, ..self }
    }

    pub fn decode(code: u32) -> Result<Self> {
        let (name, bits, stored) = match code {
            1 => ("i1", 32, Type::U32),
            2 => ("i16", 16, Type::I32),
            3 => ("u16", 16, Type::U32),
            4 => ("i32", 32, Type::I32),
            5 | 17 | 18 => return Ok(Self::WORD),
            6 => ("i64", 64, Type::U32),
            7 => ("u64", 64, Type::U32),
            8 => ("f16", 16, Type::F32),
            9 => ("f32", 32, Type::F32),
            10 | 15 | 16 => ("f64", 64, Type::U32),
            11 => ("snorm_f16", 16, Type::F32),
            12 => ("unorm_f16", 16, Type::F32),
            13 => ("snorm_f32", 32, Type::F32),
            14 => ("unorm_f32", 32, Type::F32),
            _ => bail!("unknown component type {code}"),
        };
        Ok(Self { name, bits, stored })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `wide` is a UAV with 64-bit atomics.
    Image {
        dimension: Dimension,
        component: Component,
        wide: bool,
    },
    Feedback(Dimension),
    Raw,
    Structured {
        stride: u32,
    },
    Constants {
        size: u32,
    },
    Sampler,
    AccelerationStructure,
}

impl Shape {
    /// From a `ResourceKind`, and the component type, stride or size that goes with it.
    fn decode(kind: u32, detail: u32) -> Result<Self> {
        use Dimension::*;
        #[rustfmt::skip]
        const IMAGES: [Dimension; 10] = [
            Texture1D, Texture2D, Texture2DMs, Texture3D, TextureCube, Texture1DArray,
            Texture2DArray, Texture2DMsArray, TextureCubeArray, Buffer,
        ];
        let image = |dimension, component| Self::Image { dimension, component, wide: false };
        Ok(match kind {
            1..=10 => image(IMAGES[kind as usize - 1], Component::decode(detail & 0xff)?),
            11 => Self::Raw,
            12 => Self::Structured { stride: detail },
            13 => Self::Constants { size: detail },
            14 => Self::Sampler,
            15 => image(Buffer, Component::WORD),
            16 => Self::AccelerationStructure,
            17 => Self::Feedback(Texture2D),
            18 => Self::Feedback(Texture2DArray),
            _ => bail!("unknown resource kind {kind}"),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Properties {
    pub class: Class,
    pub shape: Shape,
    pub declared: Declared,
}

impl Properties {
    /// From the two words that annotate a handle.
    pub fn decode([basic, detail]: [u32; 2]) -> Result<Self> {
        let (shape, bit) = (Shape::decode(basic & 0xff, detail)?, |bit: u32| basic >> bit & 1 != 0);
        let class = match shape {
            Shape::Constants { .. } => Class::Cbv,
            Shape::Sampler => Class::Sampler,
            _ if bit(12) => Class::Uav,
            _ => Class::Srv,
        };
        let mut declared = Declared::empty();
        declared.set(Declared::RASTERIZER_ORDERED, bit(13));
        declared.set(Declared::COHERENT, bit(14));
        declared.set(Declared::COMPARISON, bit(15) && class == Class::Sampler);
        Ok(Self { class, shape, declared })
    }

    fn read(node: Node, class: Class) -> Result<Self> {
        const ELEMENT_TYPE: u32 = 0;
        const STRIDE: u32 = 1;
        const ATOMIC_64: u32 = 3;
        let mut declared = Declared::empty();
        let shape = match class {
            Class::Cbv => Shape::Constants { size: word(node, 6)? },
            Class::Sampler => {
                declared.set(Declared::COMPARISON, word(node, 6)? == 1);
                Shape::Sampler
            }
            _ => {
                let tags = node.at(if class == Class::Uav { 10 } else { 8 });
                let detail = tags.tagged(STRIDE).word().or(tags.tagged(ELEMENT_TYPE).word());
                let mut shape = Shape::decode(word(node, 6)?, detail.unwrap_or(0))?;
                let is_view = !matches!(shape, Shape::Constants { .. } | Shape::Sampler);
                ensure!(is_view, "its kind does not suit its class");
                if let Shape::Image { wide, .. } = &mut shape {
                    *wide = tags.tagged(ATOMIC_64).word().is_some_and(|used| used != 0);
                }
                shape
            }
        };
        if class == Class::Uav {
            declared.set(Declared::COHERENT, word(node, 7)? != 0);
            declared.set(Declared::RASTERIZER_ORDERED, word(node, 9)? != 0);
        }
        Ok(Self { class, shape, declared })
    }
}

#[derive(Debug)]
pub struct Resource {
    pub properties: Properties,
    pub id: u32,
    pub name: Text,
    pub space: u32,
    pub register: u32,
    /// `None` for an unbounded array.
    pub count: Option<u32>,
    /// The variable through which a library reaches it.
    pub global: Option<u32>,
    pub members: Vec<BufferMember>,
    /// Whether the integers of minimum precision in its structure have a sign, if they all agree.
    pub signed_minimum: Option<bool>,
    pub span: Span,
    pub origin: Origin,
}

impl Resource {
    fn key(&self) -> (Class, u32) {
        (self.properties.class, self.id)
    }
}

/// The place of a resource in a list that [`read`] made.
pub fn find(resources: &[Resource], class: Class, id: u32) -> Option<usize> {
    resources.binary_search_by_key(&(class, id), Resource::key).ok()
}

pub fn declarations(module: &Module) -> impl Iterator<Item = (Class, Node<'_>)> {
    let lists = CLASSES.into_iter().zip(module.named("dx.resources").at(0).items());
    lists.flat_map(|(class, list)| list.items().map(move |node| (class, node)))
}

pub fn read(module: &Module, resources: &mut Vec<Resource>) -> Result<()> {
    let read = declarations(module).try_for_each(|(class, node)| {
        let resource = described(module, node, "a resource", |span| {
            let few = resources.len() < MAX_RESOURCES;
            ensure!(few, "there are more than the limit of {MAX_RESOURCES}");
            let count = word(node, 5)?;
            ensure!(count != 0, "its range is empty");
            Ok(Resource {
                properties: Properties::read(node, class)?,
                id: word(node, 0)?,
                name: name(node.at(2)),
                space: word(node, 3)?,
                register: word(node, 4)?,
                count: (count != u32::MAX).then_some(count),
                global: node.at(1).value().and_then(|value| global(module, value)),
                members: Vec::new(),
                signed_minimum: None,
                span,
                origin: Origin::NONE,
            })
        })?;
        resources.push(resource);
        Ok(())
    });
    resources.sort_by_key(Resource::key);
    read
}

/// From shader model 6.6 on the variable holds a handle, and metadata casts it to its HLSL type.
fn global(module: &Module, mut value: ValueId) -> Option<u32> {
    if let ValueKind::Cast(_, source) = module.value(value)?.kind {
        value = source;
    }
    match module.value(value)?.kind {
        ValueKind::Global(index) => Some(index),
        _ => None,
    }
}
