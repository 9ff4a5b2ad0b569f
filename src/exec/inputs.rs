//! All that a run starts from: named resources, stage inputs and the size of the work.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use compact_str::{ToCompactString, format_compact};
use rspirv::spirv::ImageFormat;
use rustc_hash::FxHashMap;

use super::Port;
use super::image::{Sampler, Shape};
use crate::ir::{Descriptor, DescriptorId, Naming, Text};

/// The most that all resources together may hold.
pub const MAX_RESOURCE_BYTES: usize = 256 << 20;

/// The name of the buffer that holds the push constants.
pub const PUSH_CONSTANTS: &str = "push";

#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    /// What is left out is generated from this and its name.
    pub seed: u64,
    /// How many in a hundred generated values are edge cases: NaNs, infinities, zeros, large
    /// shift counts and so on. The rest are tame floats and small integers.
    pub edge_percent: u8,
    /// Workgroups of a compute, task or mesh shader.
    pub dispatch: [u32; 3],
    /// Invocations of a vertex or tessellation evaluation shader.
    pub vertices: u32,
    /// The width and height that a pixel shader covers. Both are even.
    pub pixels: [u32; 2],
    /// The pixels, counted row by row, that run only as helpers.
    pub helpers: Vec<u32>,
    pub resources: Resources,
    /// One value for each pixel, vertex or control point. A shorter list repeats.
    pub stage: BTreeMap<Port, Vec<u32>>,
    /// The bits of specialisation constants, by their id; see [`Setup`](super::Setup).
    pub specialization: BTreeMap<u32, u64>,
}

impl Default for Inputs {
    fn default() -> Self {
        Self {
            seed: 0,
            edge_percent: 0,
            dispatch: [1; 3],
            vertices: 8,
            pixels: [4, 4],
            helpers: Vec::new(),
            resources: Resources::default(),
            stage: BTreeMap::new(),
            specialization: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bytes, however they are viewed. A texel view uses this format; failing that, the one that
    /// the shader declares; failing that, one 32-bit channel.
    Buffer(ImageFormat),
    Image(Shape),
    Sampler,
    /// A null descriptor: it reads as zero, has no size, and drops writes.
    Null,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    pub kind: Kind,
    pub bytes: Vec<u8>,
    /// A sampler's state, or that of an image which is combined with its sampler.
    pub sampler: Sampler,
    /// The words of a generated buffer that nothing has touched. The first run that reads one
    /// generates it again to suit its use, and the end of that run settles them all.
    pub(super) open: Vec<bool>,
}

impl Resource {
    pub fn new(kind: Kind, bytes: Vec<u8>) -> Self {
        Self { kind, bytes, sampler: Sampler::default(), open: Vec::new() }
    }

    /// A buffer of these words.
    pub fn buffer(words: impl IntoIterator<Item = u32>) -> Self {
        let bytes = words.into_iter().flat_map(u32::to_le_bytes).collect();
        Self::new(Kind::Buffer(ImageFormat::Unknown), bytes)
    }

    pub fn sampler(sampler: Sampler) -> Self {
        Self { sampler, ..Self::new(Kind::Sampler, Vec::new()) }
    }

    /// Overwrites bytes, and grows the resource with zeros if it is too short.
    pub fn write(&mut self, offset: usize, bytes: &[u8]) {
        let end = offset + bytes.len();
        self.bytes.resize(self.bytes.len().max(end.next_multiple_of(4)), 0);
        self.bytes[offset..end].copy_from_slice(bytes);
        self.open.iter_mut().take(end.div_ceil(4)).skip(offset / 4).for_each(|open| *open = false);
    }

    /// The last is padded with zeros.
    pub fn words(&self) -> impl ExactSizeIterator<Item = u32> {
        self.bytes.chunks(4).map(|word| little_endian(word) as u32)
    }
}

/// The number in up to eight bytes.
#[inline]
pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte)),
    }
}

/// A resource's place in its [`Resources`], which never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(pub u32);

impl ResourceId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Where it starts in the address space of physical pointers. Each has 4 GiB to itself.
    #[inline]
    pub fn address(self) -> u64 {
        (u64::from(self.0) + 1) << 32
    }
}

/// Resources by name, in the order in which they were added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    list: Vec<(Text, Resource)>,
    ids: FxHashMap<Text, ResourceId>,
}

impl Resources {
    /// Adds a resource, or replaces the one of that name.
    pub fn insert(&mut self, name: impl Into<Text>, resource: Resource) -> ResourceId {
        let name = name.into();
        if let Some(id) = self.id(&name) {
            self[id] = resource;
            return id;
        }
        let id = ResourceId(self.list.len() as u32);
        self.ids.insert(name.clone(), id);
        self.list.push((name, resource));
        id
    }

    pub fn id(&self, name: &str) -> Option<ResourceId> {
        self.ids.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&Resource> {
        Some(&self[self.id(name)?])
    }

    pub fn name(&self, id: ResourceId) -> &str {
        &self.list[id.index()].0
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = ResourceId> + use<> {
        (0..self.list.len() as u32).map(ResourceId)
    }

    /// The resource that an address falls in, and the offset from its start.
    #[inline]
    pub fn locate(&self, address: u64) -> Option<(ResourceId, usize)> {
        let id = ResourceId(((address >> 32) as u32).checked_sub(1)?);
        (id.index() < self.list.len()).then_some((id, address as u32 as usize))
    }

    /// Writes the 64-bit address of `target` into `holder`, and after it the 32-bit size if asked.
    pub fn write_address(
        &mut self,
        holder: ResourceId,
        offset: usize,
        target: ResourceId,
        with_size: bool,
    ) {
        let size = self[target].bytes.len() as u32;
        self[holder].write(offset, &target.address().to_le_bytes());
        if with_size {
            self[holder].write(offset + 8, &size.to_le_bytes());
        }
    }
}

impl Index<ResourceId> for Resources {
    type Output = Resource;

    #[inline]
    fn index(&self, id: ResourceId) -> &Resource {
        &self.list[id.index()].1
    }
}

impl IndexMut<ResourceId> for Resources {
    #[inline]
    fn index_mut(&mut self, id: ResourceId) -> &mut Resource {
        &mut self.list[id.index()].1
    }
}

/// A place that a resource can be bound to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub descriptor: DescriptorId,
    /// Counts from the first element of an array; 0 for a single descriptor.
    pub element: u32,
    /// The buffer's counter rather than the buffer.
    pub counter: bool,
}

impl Site {
    /// The length of an unbounded array: a little more than the million of a Direct3D heap.
    pub const MAX_ELEMENTS: u32 = 1 << 20;

    /// `t3.space1`, `t3[5]`, `u0.counter`, `heap[7]` and so on. The elements of an OpenGL array
    /// take bindings in a row, so the second of `tex4` is `tex5`.
    pub fn own_name(self, descriptor: &Descriptor) -> Text {
        if descriptor.naming != Naming::OpenGl || !descriptor.is_array() {
            return self.name(descriptor, &descriptor.slot().to_compact_string());
        }
        let register = descriptor.register.saturating_add(self.element);
        self.own_name(&Descriptor { register, count: Some(1), ..descriptor.clone() })
    }

    /// Its name if its descriptor is called `slot`.
    pub fn name(self, descriptor: &Descriptor, slot: &str) -> Text {
        let counter = if self.counter { ".counter" } else { "" };
        match descriptor.is_array() {
            true => format_compact!("{slot}[{}]{counter}", self.element),
            false => format_compact!("{slot}{counter}"),
        }
    }
}

/// Says which resource is bound where. A name that the inputs lack is generated.
pub trait Binder {
    /// `None` binds a null descriptor.
    fn resource(&self, site: Site, descriptor: &Descriptor, resources: &Resources) -> Option<Text>;

    /// The sampler of a combined image sampler, if it is not that of the image's resource.
    fn sampler(&self, _site: Site, _resources: &Resources) -> Option<Sampler> {
        None
    }

    /// Whether an access past the end of a buffer is defined. Through a root descriptor it is not.
    fn is_robust(&self, _site: Site) -> bool {
        true
    }

    /// Whether the pipeline may draw several views. If not, the view's index is 0.
    fn has_views(&self) -> bool {
        true
    }

    /// The name of the buffer that holds the push constants.
    fn push_constants(&self) -> Text {
        PUSH_CONSTANTS.into()
    }
}

/// Binds each site to the resource of its own name, or of a second name given to its slot.
#[derive(Clone, Debug, Default)]
pub struct Aliases {
    /// Such as `u0` for `0.32`.
    pub by_slot: BTreeMap<Text, Text>,
}

impl Aliases {
    /// No second names.
    pub const NONE: &Self = &Self { by_slot: BTreeMap::new() };
}

impl Binder for Aliases {
    fn resource(&self, site: Site, descriptor: &Descriptor, resources: &Resources) -> Option<Text> {
        let (slot, own) = (descriptor.slot().to_compact_string(), site.own_name(descriptor));
        let second = self.by_slot.get(&slot).map(|alias| site.name(descriptor, alias));
        let preferred =
            |second: &Text| resources.id(second).is_some() || resources.id(&own).is_none();
        Some(second.filter(preferred).unwrap_or(own))
    }
}
