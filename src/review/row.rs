//! One descriptor's row: what it is, what is done with it, and what follows from that.

use std::cell::OnceCell;
use std::ops::Range;

use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat};
use serde::Serialize;

use super::bytes::{self, END};
use super::path::handle_chain;
use super::ports::without_arrays;
use crate::analysis::{Spread, Uniformity};
use crate::ir::{
    Class, Declared, DescriptorId, Flags, ImageType, Lookup, Module, Op, Origin, ResourceKind,
    Type, TypeDef, Value,
};
use crate::profile::Binding;
use crate::root_signature::RootPlace;
use crate::scan::{Access, Scan, Use, VulkanType};

/// How the element of an array of descriptors is chosen; the least certain of its accesses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Indexing {
    Constant,
    Uniform,
    Varying,
}

/// Why a flag is set, and what it caused.
#[derive(Clone, Debug)]
pub struct Cause {
    pub flag: &'static str,
    /// The accesses that set it are the row's `uses` that have this.
    pub access: Access,
    /// A clause that goes after "so", such as "it is not NonReadable".
    pub effect: String,
}

/// Bytes `start..end` of a constant buffer. Without an `end`, to the end of the buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Bytes {
    pub start: u32,
    pub end: Option<u32>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Row {
    #[serde(skip)]
    pub id: DescriptorId,
    #[serde(skip)]
    pub origin: Origin,
    #[serde(skip)]
    pub uses: Vec<Use>,
    #[serde(skip)]
    pub causes: Vec<Cause>,
    /// The slot, if the file has no name for it.
    pub name: String,
    pub slot: String,
    pub class: Class,
    pub space: u32,
    pub register: u32,
    pub count: Option<u32>,
    pub kind: String,
    /// The type of a texel's components.
    pub texel: Option<&'static str>,
    pub format: Option<String>,
    pub stride: Option<u32>,
    pub used: bool,
    pub read: bool,
    pub written: bool,
    pub atomic: bool,
    pub counter: bool,
    /// Of a sampler alone, or of an image that comes combined with one.
    pub comparison: bool,
    pub rasterizer_ordered: bool,
    pub bytes_read: Vec<Bytes>,
    pub members_read: Vec<String>,
    /// `None` unless it is an array that is used.
    pub indexing: Option<Indexing>,
    /// Whether some index is marked as non-uniform.
    pub non_uniform: bool,
    /// The slots of the samplers that an image is used with, or of a sampler's images.
    pub paired_with: Vec<String>,
    pub root: Option<RootPlace>,
    pub root_problem: Option<String>,
    pub set: Option<u32>,
    pub binding: Option<u32>,
    pub counter_binding: Option<u32>,
    /// Under combined samplers, each of an image's bindings as `SAMPLER=SET.BINDING`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub combined_bindings: Vec<String>,
    pub vulkan_type: VulkanType,
    pub decorations: Vec<String>,
    /// The Vulkan features that it needs.
    pub features: Vec<String>,
}

/// What the rows of one module share.
struct Context<'m> {
    module: &'m Module,
    lookup: &'m Lookup,
    scan: &'m Scan,
    used_components: Vec<u8>,
    uniformity: OnceCell<Uniformity>,
    /// The variables that each descriptor came with.
    variables: Vec<Vec<Value>>,
}

pub(super) fn all(module: &Module, lookup: &Lookup, scan: &Scan) -> Vec<Row> {
    let count = scan.order.len();
    let (mut uses, mut partners, mut variables) =
        (vec![Vec::new(); count], vec![Vec::new(); count], vec![Vec::new(); count]);
    scan.uses.iter().for_each(|found| uses[found.descriptor.index()].push(*found));
    for pair in
        scan.pairs.chunk_by(|one, other| (one.image, one.sampler) == (other.image, other.sampler))
    {
        partners[pair[0].image.index()].push(module[pair[0].sampler].slot().to_string());
        partners[pair[0].sampler.index()].push(module[pair[0].image].slot().to_string());
    }
    module.views.iter().for_each(|view| variables[view.descriptor.index()].push(view.variable));
    let used_components = bytes::used_components(module);
    let context =
        Context { module, lookup, scan, used_components, uniformity: OnceCell::new(), variables };
    let row = |&id: &DescriptorId| {
        context.row(
            id,
            std::mem::take(&mut uses[id.index()]),
            std::mem::take(&mut partners[id.index()]),
        )
    };
    scan.order.iter().map(row).collect()
}

fn kind(kind: ResourceKind, image: Option<ImageType>) -> String {
    let words = match (kind, image) {
        (ResourceKind::ConstantBuffer, _) => "constant buffer",
        (ResourceKind::RawBuffer, _) => "raw buffer",
        (ResourceKind::StructuredBuffer { .. }, _) => "structured buffer",
        (ResourceKind::Sampler, _) => "sampler",
        (ResourceKind::AccelerationStructure, _) => "acceleration structure",
        (ResourceKind::Image, None) => "texture",
        (ResourceKind::Image, Some(ImageType { dim: Dim::DimBuffer, .. })) => "typed buffer",
        (ResourceKind::Image, Some(ImageType { dim: Dim::DimSubpassData, .. })) => {
            "input attachment"
        }
        (ResourceKind::Image, Some(image)) => {
            let dim = format!("{:?}", image.dim).to_lowercase();
            let (samples, layers) = (
                if image.multisampled { " ms" } else { "" },
                if image.arrayed { " array" } else { "" },
            );
            return format!("texture {}{samples}{layers}", dim.trim_start_matches("dim"));
        }
    };
    words.to_owned()
}

impl Context<'_> {
    fn row(&self, id: DescriptorId, uses: Vec<Use>, paired_with: Vec<String>) -> Row {
        let (descriptor, access, layout) =
            (&self.module[id], self.scan.access(id), self.scan.layout(id));
        let image = self.module.types.as_image(descriptor.ty);
        let slot = descriptor.slot().to_string();
        let (indexing, non_uniform) = self.indexing(id, &uses);
        let reader =
            bytes::Reader { module: self.module, lookup: self.lookup, used: &self.used_components };
        let loads = uses.iter().map(|found| found.value).filter(|_| descriptor.class == Class::Cbv);
        let ranges = reader.ranges(id, loads);
        let has_sampler = matches!(descriptor.class, Class::Sampler | Class::Combined);
        let mut row = Row {
            id,
            origin: descriptor.origin,
            causes: Vec::new(),
            name: if descriptor.name.is_empty() {
                slot.clone()
            } else {
                descriptor.name.to_string()
            },
            slot,
            class: descriptor.class,
            space: descriptor.space,
            register: descriptor.register,
            count: descriptor.count,
            kind: kind(descriptor.kind, image),
            texel: image.and_then(|image| image.texel.scalar()).map(|scalar| scalar.name()),
            format: (layout.format != ImageFormat::Unknown).then(|| format!("{:?}", layout.format)),
            stride: if let ResourceKind::StructuredBuffer { stride } = descriptor.kind {
                Some(stride)
            } else {
                None
            },
            used: !access.is_empty(),
            read: access.contains(Access::READ),
            written: access.contains(Access::WRITTEN),
            atomic: access.contains(Access::ATOMIC),
            counter: access.contains(Access::COUNTER),
            comparison: has_sampler
                && (access.contains(Access::COMPARISON)
                    || descriptor.declared.contains(Declared::COMPARISON)),
            rasterizer_ordered: descriptor.declared.contains(Declared::RASTERIZER_ORDERED),
            members_read: reader.members(id, &ranges),
            bytes_read: ranges
                .into_iter()
                .map(|Range { start, end }| Bytes { start, end: (end != END).then_some(end) })
                .collect(),
            indexing,
            non_uniform,
            paired_with,
            root: None,
            root_problem: None,
            set: layout.binding.map(|place| place.set),
            binding: layout.binding.map(|place| place.binding),
            counter_binding: layout.counter_binding.map(|place| place.binding),
            combined_bindings: self.combined_bindings(id),
            vulkan_type: layout.vulkan_type,
            decorations: self
                .decorations(id)
                .iter()
                .map(|decoration| format!("{decoration:?}"))
                .collect(),
            features: Vec::new(),
            uses,
        };
        row.features = features(&row);
        row.causes = causes(&row, layout.counter_binding);
        row
    }

    fn combined_bindings(&self, id: DescriptorId) -> Vec<String> {
        let combinations = self.scan.combinations_of(id).iter();
        let sampler = |sampler: Option<DescriptorId>| {
            sampler.map_or("dummy".to_owned(), |id| self.module[id].slot().to_string())
        };
        combinations
            .map(|combination| format!("{}={}", sampler(combination.sampler), combination.binding))
            .collect()
    }

    /// Those that it will get; or if it came with variables, those that all of them have.
    fn decorations(&self, id: DescriptorId) -> Vec<Decoration> {
        let (variables, layout) = (&self.variables[id.index()], self.scan.layout(id));
        if variables.is_empty() {
            return layout.decorations().filter(|_| layout.binding.is_some()).collect();
        }
        let shared = |&decoration: &Decoration| {
            variables.iter().all(|&variable| self.has(variable, decoration))
        };
        use Decoration::{Aliased, Coherent, NonReadable, NonWritable, Restrict, Volatile};
        [NonWritable, NonReadable, Coherent, Volatile, Restrict, Aliased]
            .into_iter()
            .filter(shared)
            .collect()
    }

    /// Whether a variable has a decoration, or each member of its block has.
    fn has(&self, variable: Value, decoration: Decoration) -> bool {
        let module = self.module;
        let block = module
            .pointer_type(variable)
            .map_or(Type::VOID, |(_, ty)| without_arrays(module, ty).0);
        let members = if let TypeDef::Struct(members) = &module.types[block] {
            members.len() as u32
        } else {
            0
        };
        let on_member =
            |member| self.lookup.decoration(module, block, Some(member), decoration).is_some();
        self.lookup.decoration(module, variable, None, decoration).is_some()
            || members > 0 && (0..members).all(on_member)
    }

    fn indexing(&self, id: DescriptorId, uses: &[Use]) -> (Option<Indexing>, bool) {
        let module = self.module;
        let (mut worst, mut marked) = (None, false);
        for found in uses.iter().filter(|_| module[id].is_array()) {
            let chain = handle_chain(module, found.value);
            let selects = |&link: &Value| match module[link].op {
                Op::Handle if module.literal(link, 0) == id.0 => module.args(link).next(),
                Op::AccessChain | Op::InBoundsAccessChain
                    if self.variables[id.index()].contains(&module.arg(link, 0)) =>
                {
                    module.args(link).nth(1)
                }
                _ => None,
            };
            for (link, index) in chain.iter().filter_map(|link| Some((*link, selects(link)?))) {
                let nearer = chain
                    .iter()
                    .filter(|&&other| module[other].op != Op::Handle)
                    .chain([&link, &index]);
                marked |= nearer
                    .into_iter()
                    .any(|&value| module[value].flags.contains(Flags::NON_UNIFORM));
                worst = worst.max(Some(self.classify(index)));
            }
        }
        (worst, marked)
    }

    fn classify(&self, index: Value) -> Indexing {
        if self.module.constant_bits(index).is_some() {
            return Indexing::Constant;
        }
        match self.uniformity.get_or_init(|| Uniformity::new(self.module)).of(index) {
            Spread::Constant => Indexing::Constant,
            Spread::Uniform => Indexing::Uniform,
            Spread::PerQuad | Spread::Varying => Indexing::Varying,
        }
    }
}

fn is_formatless(row: &Row) -> bool {
    matches!(row.vulkan_type, VulkanType::StorageImage | VulkanType::StorageTexelBuffer)
        && row.format.is_none()
}

/// Most features are named after the capability that they allow.
fn features(row: &Row) -> Vec<String> {
    let indexed = match row.indexing {
        None | Some(Indexing::Constant) => 0,
        Some(_) => 1 + usize::from(row.non_uniform),
    };
    let access = [
        (row.read, Capability::StorageImageReadWithoutFormat),
        (row.written, Capability::StorageImageWriteWithoutFormat),
    ];
    let formatless = access
        .into_iter()
        .filter(|&(done, _)| done && is_formatless(row))
        .map(|(_, capability)| capability);
    let capabilities =
        formatless.chain(row.vulkan_type.indexing_capabilities().iter().copied().take(indexed));
    let others = [
        (row.count.is_none(), "runtimeDescriptorArray"),
        (row.kind.ends_with("cube array"), "imageCubeArray"),
        (row.class == Class::Uav && row.kind.contains(" ms"), "shaderStorageImageMultisample"),
        (row.rasterizer_ordered, "fragmentShaderPixelInterlock"),
        (row.atomic && matches!(row.texel, Some("u64" | "i64")), "shaderImageInt64Atomics"),
        (row.vulkan_type == VulkanType::AccelerationStructure, "accelerationStructure"),
    ];
    let others = others
        .into_iter()
        .filter(|&(applies, _)| applies && row.used)
        .map(|(_, name)| name.to_owned());
    capabilities.map(|capability| format!("shader{capability:?}")).chain(others).collect()
}

fn causes(row: &Row, counter: Option<Binding>) -> Vec<Cause> {
    let writable = row.class == Class::Uav;
    let format = row.format.as_ref().map(|format| format!("its format is {format}"));
    let read = match &format {
        _ if !writable => "it gets a binding".to_owned(),
        _ if is_formatless(row) => "it is not NonReadable, and is read without a format".to_owned(),
        Some(format) if !row.atomic => format!("it is not NonReadable, and {format}"),
        _ => "it is not NonReadable".to_owned(),
    };
    let written = match (row.read, is_formatless(row)) {
        (true, true) => "it is written without a format",
        (true, false) => "it must be bound as writable",
        (false, true) => "it is written without a format; nothing reads it, so it is NonReadable",
        (false, false) => "it must be bound as writable; nothing reads it, so it is NonReadable",
    };
    let all = [
        ("read", Access::READ, read),
        ("written", Access::WRITTEN, written.to_owned()),
        ("atomic", Access::ATOMIC, format.unwrap_or_else(|| "it counts as read".to_owned())),
        (
            "counter",
            Access::COUNTER,
            counter
                .map_or_else(String::new, |binding| format!("its counter gets binding {binding}")),
        ),
        ("comparison", Access::COMPARISON, "it takes part in a depth comparison".to_owned()),
        ("sampled", Access::SAMPLED, format!("it is paired with {}", row.paired_with.join(", "))),
        ("queried", Access::QUERIED, "it gets a binding".to_owned()),
    ];
    let is_set = |access: Access| row.uses.iter().any(|found| found.access.contains(access));
    let applies = |&(_, access, _): &(_, Access, _)| {
        is_set(access) && (access != Access::SAMPLED || !row.paired_with.is_empty())
    };
    all.into_iter()
        .filter(applies)
        .map(|(flag, access, effect)| Cause { flag, access, effect })
        .collect()
}
