//! Lays the source's descriptor tables out in a made-up heap, and routes heap arrays into it.

use super::binder::{Resources, Route, Span, Target};
use super::fill::{self, Content, Entry, Fill};
use super::root_block::{HeapIndex, RootBlock, entries_per_descriptor};
use super::side::{Form, describe};
use super::{Paired, Problem, Unpaired};
use crate::exec::{MAX_RESOURCE_BYTES, Site};
use crate::ir::{Class, Declared, DescriptorId, Op, Type, TypeDef, Value};

/// A descriptor table of the source's.
#[derive(Clone, Debug)]
pub struct Table {
    /// The byte of the root block that holds its start.
    pub word: u32,
    /// Each descriptor with its distance from the start.
    pub descriptors: Vec<(DescriptorId, u32)>,
}

pub struct Heap<'a> {
    problem: &'a Problem<'a>,
    /// Each table's byte of the root block, and its start.
    pub starts: Vec<(u32, u32)>,
    spans: Vec<Span>,
    end: u32,
}

fn too_large() -> Unpaired {
    Unpaired::new("its descriptor tables are too long to be laid out in a heap")
}

impl<'a> Heap<'a> {
    /// What the source indexes directly comes first, since it adds no start. No table starts at
    /// zero, so that a translation that leaves the start out is caught.
    pub fn new(problem: &'a Problem, tables: &[Table], resources: &mut Resources) -> Paired<Self> {
        let source = &problem.source;
        let span = |id: DescriptorId, start| {
            let count = source.module[id].count.unwrap_or(u32::MAX).min(Site::MAX_ELEMENTS);
            Span { start, count, target: Target::whole(id) }
        };
        let direct = source.used().filter(|it| it.1.declared.contains(Declared::HEAP));
        let mut spans: Vec<_> = direct.map(|(id, _)| span(id, 0)).collect();
        resources.places.extend(spans.iter().map(|span| (span.target, "the whole heap".into())));
        let (mut end, mut starts) =
            (if spans.is_empty() { 1 } else { Site::MAX_ELEMENTS }, Vec::new());
        for table in tables {
            let (start, first) = (end, spans.len());
            for &(id, offset) in &table.descriptors {
                let own = span(id, start.checked_add(offset).ok_or_else(too_large)?);
                let past = own.start.checked_add(own.count).filter(|&past| past <= i32::MAX as u32);
                end = end.max(past.ok_or_else(too_large)?);
                let same =
                    |it: &&Span| it.overlaps(own) && source.form(it.target.id) == source.form(id);
                resources.shared.extend(spans[first..].iter().filter(same).map(|&it| (own, it)));
                spans.push(own);
            }
            starts.push((table.word, start));
            resources.fills.push(Fill::word(fill::ROOT, table.word, start));
        }
        Ok(Self { problem, starts, spans, end })
    }

    fn counters(&self) -> Vec<Span> {
        let counted = |span: &Span| {
            let target = Target::counter(span.target.id);
            self.problem.source.targets().any(|it| it == target).then_some(Span { target, ..*span })
        };
        self.spans.iter().filter_map(counted).collect()
    }

    /// Whether a texel buffer stands for counters rather than for their buffers. The two are at
    /// the same place in the heap, but dxil-spirv loads no handle of a counter.
    fn holds_texel_counters(&self, theirs: DescriptorId) -> bool {
        let other = &self.problem.other;
        let named = |name: &str| {
            other.module.views.iter().any(|view| other.block_name(view.variable) == name)
        };
        let has_storage =
            other.used().any(|(id, it)| other.has_block(id, "SSBO") && it.class == Class::Uav);
        let pointers = other.variables(theirs).flat_map(|it| other.chains(it).chain([it]));
        let mut users = pointers.flat_map(|pointer| other.users(pointer));
        other.form(theirs) == Form::words_as_texels(Class::Uav)
            && !named("AtomicCounters")
            && !named("DescriptorHeapRawPayloadPtr")
            && (has_storage || users.all(|user| other.module[user].op != Op::Load))
    }

    /// Whether a texel buffer stands for a typed buffer that overlaps this raw one, because raw
    /// ones have storage buffers.
    fn is_typed_there(&self, raw: Span, theirs: DescriptorId) -> bool {
        let Problem { source, other, .. } = self.problem;
        let form = other.form(theirs);
        matches!(form, Form::Texels { .. })
            && self.spans.iter().any(|it| it.overlaps(raw) && source.form(it.target.id) == form)
            && other.used().any(|it| other.has_block(it.0, "SSBO"))
    }

    /// The route of a descriptor whose first element is at `base` in the heap.
    pub fn route(&self, theirs: DescriptorId, base: u32) -> Paired<Route> {
        let Problem { source, other, .. } = self.problem;
        let descriptor = &other.module[theirs];
        let own = Span {
            start: base,
            count: descriptor.count.unwrap_or(u32::MAX),
            target: Target::whole(theirs),
        };
        let only_counters =
            ["AtomicCounters", "AtomicCounterSSBO"].iter().any(|it| other.has_block(theirs, it));
        let mut spans = match only_counters || self.holds_texel_counters(theirs) {
            true => self.counters(),
            false => Vec::new(),
        };
        let is_open =
            |span: &&Span| !only_counters && spans.iter().all(|it| it.target.id != span.target.id);
        // A heap of constant buffers may be declared as storage buffers.
        let constants = other.has_block(theirs, "BindlessCBV");
        let is_plain = !constants || other.has_block(theirs, "SSBO");
        let fitting = self.spans.iter().filter(|span| match source.form(span.target.id) {
            Form::Constants if constants => true,
            Form::Words if self.is_typed_there(**span, theirs) => false,
            _ => is_plain && source.fits(span.target.id, other.form(theirs)),
        });
        let wholes: Vec<Span> = fitting.filter(is_open).copied().collect();
        spans.extend(wholes);
        spans.retain(|span| span.overlaps(own));
        let is_direct =
            |span: &Span| source.module[span.target.id].declared.contains(Declared::HEAP);
        let kind = |span: &Span| {
            (span.target.counter, (!is_direct(span)).then(|| source.form(span.target.id)))
        };
        for (at, span) in spans.iter().enumerate() {
            if let Some(rival) =
                spans[..at].iter().find(|it| it.overlaps(*span) && kind(it) != kind(span))
            {
                let [one, another] = [rival, span].map(|it| source.module[it.target.id].slot());
                let theirs = describe(descriptor);
                return Err(Unpaired::new(format_args!(
                    "{theirs} may be {one} or {another}, which share a place in the heap"
                )));
            }
        }
        Ok(Route::Heap { base, spans })
    }

    /// Routes a descriptor that dxil-spirv adds to describe the heap; `None` for any other. Several
    /// of these may be views of one binding.
    pub fn companion(&self, theirs: DescriptorId, fills: &mut Vec<Fill>) -> Paired<Option<Route>> {
        let other = &self.problem.other;
        let mut buffer = None;
        for variable in other.variables(theirs).filter(|_| !other.module[theirs].is_array()) {
            buffer = self.describe_heap(variable, fills)?.or(buffer);
        }
        Ok(buffer.map(Route::MadeUp))
    }

    fn describe_heap(
        &self,
        variable: Value,
        fills: &mut Vec<Fill>,
    ) -> Paired<Option<&'static str>> {
        let other = &self.problem.other;
        let descriptor_bytes = || self.descriptor_bytes(other.module[variable].ty);
        Ok(Some(match other.block_name(variable) {
            "AtomicCounters" => {
                self.counter_table(entries_per_descriptor(other, variable), fills)?;
                fill::COUNTERS
            }
            // Only its length is used, which is that of the heap.
            "DescriptorHeapRobustnessSSBO" => {
                fills.push(Fill::word(fill::COUNTERS, self.table_bytes(descriptor_bytes())?, 0));
                fill::COUNTERS
            }
            "DescriptorHeapRawPayloadPtr" => {
                self.counter_table(descriptor_bytes() / 8, fills)?;
                let content = Content::AddressOf(fill::COUNTERS);
                fills.push(Fill { buffer: fill::HEAP_ADDRESS, offset: 0, content });
                fill::HEAP_ADDRESS
            }
            "SSBO_Offsets" => {
                self.offset_table(entries_per_descriptor(other, variable), fills)?;
                fill::OFFSETS
            }
            "DescriptorHeapSizeUBO" => {
                fills.push(Fill::word(fill::HEAP_SIZE, 0, self.end));
                fill::HEAP_SIZE
            }
            _ => return Ok(None),
        }))
    }

    /// The stride of the array that a view of the raw heap holds, or points to.
    fn descriptor_bytes(&self, mut ty: Type) -> u32 {
        let types = &self.problem.other.module.types;
        for _ in 0..5 {
            ty = match &types[ty] {
                TypeDef::Array { stride, .. } => return *stride,
                TypeDef::Struct(members) => members.first().copied().unwrap_or(ty),
                _ => types.as_pointer(ty).map_or(ty, |pointer| pointer.1),
            };
        }
        0
    }

    fn table_bytes(&self, stride: u32) -> Paired<u32> {
        let bytes = self.end.checked_mul(stride).filter(|_| (1..=1024).contains(&stride));
        bytes.filter(|&bytes| bytes as usize <= MAX_RESOURCE_BYTES).ok_or_else(too_large)
    }

    /// Whichever of a descriptor's entries is read holds its counter's address.
    fn counter_table(&self, entries: u32, fills: &mut Vec<Fill>) -> Paired<()> {
        let (buffer, stride) = (fill::COUNTERS, entries.saturating_mul(8));
        self.table_bytes(stride)?;
        fills.push(Fill::empty(buffer));
        for span in self.counters() {
            let content = Content::Table { span, stride, entry: Entry::Address };
            fills.extend((0..entries).map(|at| Fill {
                buffer,
                offset: 8 * at,
                content: content.clone(),
            }));
        }
        Ok(())
    }

    /// vkd3d-proton keeps a range in bytes and one in texels for each buffer. With one entry for
    /// each, it is the range that suits the kind of view.
    fn offset_table(&self, entries: u32, fills: &mut Vec<Fill>) -> Paired<()> {
        let Problem { source, other, .. } = self.problem;
        let (buffer, stride) = (fill::OFFSETS, entries.saturating_mul(8));
        self.table_bytes(stride)?;
        let has_storage = other.used().any(|it| other.has_block(it.0, "SSBO"));
        fills.push(Fill::empty(buffer));
        for &span in self.spans.iter().filter(|it| source.form(it.target.id).is_buffer()) {
            let both: &[_] = match source.form(span.target.id) {
                _ if entries > 1 => &[Entry::Bytes, Entry::Texels],
                Form::Words if has_storage => &[Entry::Bytes],
                _ => &[Entry::Texels],
            };
            for (offset, &entry) in (0..).step_by(8).zip(both) {
                fills.push(Fill {
                    buffer,
                    offset,
                    content: Content::Table { span, stride, entry },
                });
            }
        }
        Ok(())
    }

    /// Checks that each index which starts from a table leads to a descriptor of the right kind.
    /// That tells a layout which merely covers the source from the one that was used.
    pub fn check(&self, block: &RootBlock, resources: &Resources) -> Paired<()> {
        let other = &self.problem.other;
        for (theirs, descriptor) in other.used() {
            let Route::Heap { base: 0, spans } = &resources.routes[theirs.index()] else {
                continue;
            };
            let is_astray = |index| !spans.iter().any(|&span| self.reaches(index, span));
            if block.heap_indexes(other, theirs).any(is_astray) {
                return Err(Unpaired::new(format_args!(
                    "an index into the heap {} leads to no descriptor of its kind",
                    describe(descriptor)
                )));
            }
        }
        Ok(())
    }

    fn reaches(&self, index: HeapIndex, span: Span) -> bool {
        let Some(table) = self.starts.iter().position(|it| Some(it.0) == index.table) else {
            // An index into the whole heap may well come from a root constant.
            return index.table.is_none() || span.start == 0;
        };
        let table =
            self.starts[table].1..self.starts.get(table + 1).map_or(self.end, |next| next.1);
        let place = table.start.wrapping_add(index.constant);
        table.contains(&span.start) && (index.varies || span.element(place).is_some())
    }
}
