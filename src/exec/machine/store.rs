//! The resources of one run: finds or generates what is bound, and copies what is written.

use std::ops::Range;

use compact_str::format_compact;
use rustc_hash::FxHashMap;

use super::{Ran, require};
use crate::exec::cell::Writer;
use crate::exec::generate::{Source, Usage};
use crate::exec::image::Sampler;
use crate::exec::inputs::little_endian;
use crate::exec::program::Root;
use crate::exec::run::Written;
use crate::exec::{
    Binder, Cell, Inputs, Kind, MAX_RESOURCE_BYTES, Mark, Program, Resource, ResourceId, Run, Site,
};
use crate::ir::{DescriptorId, Holds, Naming, ResourceKind};

const MAX_RESOURCES: usize = 1 << 14;
/// Past this many resources, a generated pointer is null, so that a generated list has an end.
const MAX_POINTED_AT: usize = 64;
const MAX_GENERATED_BYTES: u64 = 1 << 20;
/// Room for a small index into an array of large structs.
const MIN_GENERATED_BYTES: u64 = 4096;

/// What a handle leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Resource(ResourceId),
    Null,
    /// It is outside its array, or no handle at all.
    Invalid,
}

pub struct Store<'a> {
    program: &'a Program,
    pub binder: &'a dyn Binder,
    pub inputs: &'a mut Inputs,
    written: Vec<Option<Written>>,
    sites: FxHashMap<Site, Bound>,
    bound: Vec<(Site, ResourceId)>,
    /// Lanes mostly share a handle, so the last answer usually serves.
    last: Option<(Site, Bound)>,
    generated_bytes: usize,
    /// The buffers whose bounds nothing checks.
    unchecked: Vec<ResourceId>,
}

impl<'a> Store<'a> {
    pub fn new(program: &'a Program, inputs: &'a mut Inputs, binder: &'a dyn Binder) -> Self {
        let (written, sites, bound, last, generated_bytes, unchecked) = Default::default();
        Self { program, binder, inputs, written, sites, bound, last, generated_bytes, unchecked }
    }

    /// Binds each single descriptor that the code mentions, and fills in what a driver would.
    pub fn provide(&mut self) -> Ran {
        let program = self.program;
        let first = |descriptor, counter| Site { descriptor, element: 0, counter };
        for root in &program.roots {
            if let Root::Descriptor { id, counter, .. } = *root
                && !program.descriptors[id.index()].is_array()
            {
                self.site(first(id, counter))?;
            }
        }
        for (id, descriptor) in (0..).map(DescriptorId).zip(&program.descriptors) {
            for table in &descriptor.tables {
                let Bound::Resource(holder) = self.site(first(id, false))? else { continue };
                for entry in 0..table.count {
                    let offset = table.offset as usize + entry as usize * table.stride as usize;
                    match table.holds {
                        Holds::Handles(_) => {
                            self.inputs.resources[holder].write(offset, &entry.to_le_bytes())
                        }
                        Holds::Addresses(descriptor) => {
                            let target =
                                self.site(Site { descriptor, element: entry, counter: false })?;
                            let address = self.address(target).unwrap_or(0);
                            self.inputs.resources[holder].write(offset, &address.to_le_bytes());
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn finish(self, run: &mut Run) {
        let resources = &mut self.inputs.resources;
        resources.ids().for_each(|id| resources[id].open = Vec::new());
        (run.written, run.bound) = (self.written, self.bound);
    }

    fn root(&self, handle: u64) -> Option<Root> {
        self.program.roots.get(((handle >> 32) as usize).checked_sub(1)?).copied()
    }

    /// The image's element and the sampler's. A combined handle numbers pairs of them.
    fn elements(&self, handle: u64) -> [u32; 2] {
        let descriptors = &self.program.descriptors;
        match self.root(handle) {
            Some(Root::Descriptor { id, sampler: Some(sampler), .. }) => {
                descriptors[id.index()].unpair(&descriptors[sampler.index()], handle as u32)
            }
            _ => [handle as u32, 0],
        }
    }

    pub fn resolve(&mut self, handle: u64, wants_counter: bool) -> Ran<Bound> {
        match self.root(handle) {
            Some(Root::Descriptor { id, counter, .. }) => self.site(Site {
                descriptor: id,
                element: self.elements(handle)[0],
                counter: counter || wants_counter,
            }),
            Some(Root::PushConstants) => {
                let (name, bytes) = (
                    self.binder.push_constants(),
                    self.program.push_bytes.min(MAX_GENERATED_BYTES),
                );
                Ok(Bound::Resource(self.inputs.buffer_or_generated(&name, bytes as usize)))
            }
            None => Ok(Bound::Invalid),
        }
    }

    /// The state behind the second half of a sampled image; `None` if there is no such descriptor.
    pub fn sampler(&mut self, handle: u64) -> Ran<Option<Sampler>> {
        let bound = match self.root(handle) {
            Some(Root::Descriptor { sampler: Some(descriptor), .. }) => {
                self.site(Site { descriptor, element: self.elements(handle)[1], counter: false })?
            }
            Some(Root::Descriptor { id, .. })
                if let site = (Site { descriptor: id, element: handle as u32, counter: false })
                    && let Some(sampler) = self.binder.sampler(site, &self.inputs.resources) =>
            {
                return Ok(Some(sampler));
            }
            _ => self.resolve(handle, false)?,
        };
        Ok(match bound {
            Bound::Resource(id) => Some(self.inputs.resources[id].sampler),
            Bound::Null => Some(Sampler::default()),
            Bound::Invalid => None,
        })
    }

    /// Where a buffer starts: 0 for a null descriptor, and `None` for anything that is no buffer.
    pub fn address(&self, bound: Bound) -> Option<u64> {
        match bound {
            Bound::Resource(id) => {
                matches!(self.inputs.resources[id].kind, Kind::Buffer(_)).then(|| id.address())
            }
            Bound::Null => Some(0),
            Bound::Invalid => None,
        }
    }

    #[inline]
    fn site(&mut self, site: Site) -> Ran<Bound> {
        let bound = match self.last {
            Some((last, bound)) if last == site => return Ok(bound),
            _ => match self.sites.get(&site) {
                Some(&bound) => bound,
                None => self.bind(site)?,
            },
        };
        self.last = Some((site, bound));
        Ok(bound)
    }

    fn bind(&mut self, site: Site) -> Ran<Bound> {
        let descriptor = &self.program.descriptors[site.descriptor.index()];
        if site.element >= descriptor.count.unwrap_or(Site::MAX_ELEMENTS) {
            return Ok(Bound::Invalid);
        }
        let mut bound = Bound::Null;
        if let Some(name) = self.binder.resource(site, descriptor, &self.inputs.resources) {
            let id = match self.inputs.resources.id(&name) {
                Some(id) => id,
                None => self.generate(self.with_image(site), &name)?,
            };
            self.bound.push((site, id));
            self.unchecked.extend((!self.binder.is_robust(site)).then_some(id));
            if self.inputs.resources[id].kind != Kind::Null {
                bound = Bound::Resource(id);
            }
        }
        self.sites.insert(site, bound);
        Ok(bound)
    }

    /// SPIR-V may put an image and a sampler on one binding. The image's resource serves both.
    fn with_image(&self, site: Site) -> Site {
        let descriptors = &self.program.descriptors;
        let own = &descriptors[site.descriptor.index()];
        if (own.kind, own.naming) != (ResourceKind::Sampler, Naming::Vulkan) {
            return site;
        }
        let wanted = (ResourceKind::Image, own.space, own.register);
        let image = descriptors
            .iter()
            .position(|other| (other.kind, other.space, other.register) == wanted);
        Site { descriptor: image.map_or(site.descriptor, DescriptorId::new), ..site }
    }

    fn generate(&mut self, site: Site, name: &str) -> Ran<ResourceId> {
        require(
            self.inputs.resources.ids().len() < MAX_RESOURCES
                && self.generated_bytes < MAX_RESOURCE_BYTES,
            || {
                format!(
                    "generated resources pass the limit of {MAX_RESOURCES}, or of {} MiB",
                    MAX_RESOURCE_BYTES >> 20
                )
            },
        )?;
        let index = site.descriptor.index();
        let (needs, source) = (self.program.needs[index], Source::new(self.inputs, name));
        let (groups, invocations) = self.program.work(self.inputs);
        let elements = groups.saturating_mul(invocations).clamp(64, MAX_GENERATED_BYTES / 16);
        let mut buffer = |bytes: u64| {
            self.inputs.buffer_or_generated(name, bytes.min(MAX_GENERATED_BYTES) as usize)
        };
        let id = match (self.program.descriptors[index].kind, needs.image) {
            _ if site.counter => buffer(4),
            (ResourceKind::ConstantBuffer, _) if needs.bytes > 0 => buffer(needs.bytes),
            (ResourceKind::StructuredBuffer { stride }, _) => {
                buffer(needs.bytes.max(u64::from(stride) * elements))
            }
            (ResourceKind::ConstantBuffer | ResourceKind::RawBuffer, _) => {
                buffer(needs.bytes.max(16 * elements).max(MIN_GENERATED_BYTES))
            }
            (ResourceKind::Image, Some((ty, format))) => {
                self.inputs.resources.insert(name, source.image(ty, format, elements as usize))
            }
            (ResourceKind::Sampler, _) => {
                self.inputs.resources.insert(name, Resource::sampler(source.sampler()))
            }
            _ => self.inputs.resources.insert(name, Resource::new(Kind::Null, Vec::new())),
        };
        self.generated_bytes += self.inputs.resources[id].bytes.len();
        Ok(id)
    }

    #[inline]
    pub fn is_unchecked(&self, id: ResourceId) -> bool {
        self.unchecked.contains(&id)
    }

    #[inline]
    pub fn bytes(&self, id: ResourceId) -> &[u8] {
        self.copy(id).map_or(&self.inputs.resources[id].bytes, |copy| &copy.bytes)
    }

    #[inline]
    fn copy(&self, id: ResourceId) -> Option<&Written> {
        self.written.get(id.index())?.as_ref()
    }

    /// The first mark among the words that these bytes are in.
    #[inline]
    pub fn mark(&self, id: ResourceId, bytes: Range<usize>) -> Mark {
        let words =
            self.copy(id).and_then(|copy| copy.words.get(bytes.start / 4..bytes.end.div_ceil(4)));
        words.unwrap_or_default().iter().fold(Mark::DEFINED, |mark, word| mark.or(word.0))
    }

    /// `None` if any of the bytes is out of bounds.
    #[inline]
    pub fn read(&self, id: ResourceId, bytes: Range<usize>) -> Option<Cell> {
        let bits = little_endian(self.bytes(id).get(bytes.clone())?);
        Some(Cell::new(bits, self.mark(id, bytes)))
    }

    /// Generates again, to suit their first use, those of these words that are still open.
    #[inline]
    pub fn settle(&mut self, id: ResourceId, bytes: Range<usize>, usage: Usage) {
        for word in bytes.start / 4..bytes.end.div_ceil(4).min(self.inputs.resources[id].open.len())
        {
            if self.inputs.resources[id].open[word] {
                let is_low_word = bytes.len() == 8 && word == bytes.start / 4;
                self.regenerate(
                    id,
                    word,
                    if usage == Usage::Address && is_low_word { Usage::Zero } else { usage },
                );
            }
        }
    }

    fn regenerate(&mut self, id: ResourceId, word: usize, usage: Usage) {
        let name = self.inputs.resources.name(id);
        let bits = if usage == Usage::Address && self.inputs.resources.ids().len() < MAX_POINTED_AT
        {
            let target = format_compact!("{name}@{}", 4 * word.saturating_sub(1));
            (self.inputs.buffer_or_generated(&target, MIN_GENERATED_BYTES as usize).address() >> 32)
                as u32
        } else {
            Source::new(self.inputs, name).word(word as u64, usage)
        };
        self.inputs.resources[id].write(4 * word, &bits.to_le_bytes());
        if let Some(Some(copy)) = self.written.get_mut(id.index()) {
            copy.bytes[4 * word..][..4].copy_from_slice(&bits.to_le_bytes());
        }
    }

    /// Says whether the bytes were in bounds; if not, none is written.
    #[inline]
    pub fn write(
        &mut self,
        id: ResourceId,
        offset: usize,
        bytes: &[u8],
        mark: Mark,
        writer: Writer,
    ) -> bool {
        let resource = &mut self.inputs.resources[id];
        let Some(end) = offset.checked_add(bytes.len()).filter(|&end| end <= resource.bytes.len())
        else {
            return false;
        };
        if self.written.len() <= id.index() {
            self.written.resize(id.index() + 1, None);
        }
        let copy = self.written[id.index()].get_or_insert_with(|| Written {
            bytes: resource.bytes.clone(),
            words: vec![Default::default(); resource.bytes.len().div_ceil(4)],
        });
        copy.bytes[offset..end].copy_from_slice(bytes);
        for word in offset / 4..end.div_ceil(4) {
            let whole = offset <= 4 * word && 4 * word + 4 <= end;
            copy.words[word] = (if whole { mark } else { mark.or(copy.words[word].0) }, writer);
            if let Some(open) = resource.open.get_mut(word) {
                *open = false;
            }
        }
        true
    }
}
