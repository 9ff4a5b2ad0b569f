//! Pairs dxil-spirv's output where it reaches resources through a root block and heaps: as
//! vkd3d-proton lays them out, and as its own command line does with `--bindless`.

use super::binder::{Resources, Route, Target};
use super::fill::{self, Content, Fill};
use super::heap::{Heap, Table};
use super::plain::{self, DXIL_SPIRV_COUNTER_SET};
use super::root_block::RootBlock;
use super::side::describe;
use super::signatures::{self, Candidate};
use super::{Paired, Problem, Unpaired};
use crate::ir::{Class, Declared, DescriptorId};
use crate::root_signature::{ParameterKind, RootPlace, RootSignature};

// The virtual sets of heap lowering. Below them, set N is table N.
const WHOLE_HEAP_SET: u32 = 100;
const STATIC_SAMPLER_SET: u32 = 101;
const ROOT_CONSTANT_SET: u32 = 102;
const ROOT_DESCRIPTOR_SET: u32 = 103;

/// The size of the root block that `--bindless` declares.
const COMMAND_LINE_WORDS: u32 = 8;

/// `None` if the module has neither layout.
pub fn pair(problem: &Problem) -> Option<Paired<Resources>> {
    let (block, is_dump) = (RootBlock::find(&problem.other), signatures::is_dump(problem));
    if let Some(block) = block.as_ref().filter(|block| !is_dump && block.is_read) {
        let found = command_line(problem, block);
        let is_its_shape = block.words == COMMAND_LINE_WORDS && block.addresses == 0;
        return Some(found.or_else(|own| {
            by_signatures(problem, Some(block))
                .map_err(|other| if is_its_shape { own } else { other })
        }));
    }
    let reads_block = block.as_ref().is_some_and(|block| block.is_read);
    // Static samplers, heap lowering and shader model 6.6 all do without the block.
    let has_descriptors = problem.other.used().next().is_some();
    let found = (reads_block || is_dump && has_descriptors)
        .then(|| by_signatures(problem, block.as_ref()))?;
    // Sets and bindings of vkd3d-proton's could pass for spaces and registers, but names cannot.
    let is_named =
        problem.other.used().all(|(_, theirs)| problem.register_named(&theirs.name).is_some());
    (found.is_ok() || reads_block || !is_named && problem.hints.binds.is_empty()).then_some(found)
}

/// Takes the first source of root signatures in which one fits, if those that fit agree.
fn by_signatures(problem: &Problem, block: Option<&RootBlock>) -> Paired<Resources> {
    let mut first_fault = None;
    for candidates in signatures::candidates(problem) {
        let mut found: Option<(Resources, &Candidate)> = None;
        let candidates = candidates?;
        for candidate in &candidates {
            match (
                Layout::new(&candidate.signature, block)
                    .and_then(|it| it.pair(problem, block, candidate)),
                &found,
            ) {
                (Err(fault), _) => {
                    let reason = format!("{} does not fit: {}", candidate.name, fault.reason);
                    first_fault.get_or_insert(reason);
                }
                (Ok(resources), None) => found = Some((resources, candidate)),
                (Ok(resources), Some((first, named))) => {
                    if (&resources.routes, &resources.fills) != (&first.routes, &first.fills) {
                        return Err(Unpaired::new(format_args!(
                            "both {} and {} fit, in different ways; choose one with --root-signature",
                            named.name, candidate.name
                        )));
                    }
                }
            }
        }
        if let Some((resources, _)) = found {
            return Ok(resources);
        }
    }
    Err(Unpaired::new(first_fault.unwrap_or_else(|| {
        "it reads a root block, and no root signature covers the source; give one with --root-signature"
            .into()
    })))
}

/// Where vkd3d-proton puts each root parameter.
struct Layout<'a> {
    signature: &'a RootSignature,
    places: Vec<Place>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// A byte of the root block.
    Block(u32),
    /// A binding among the root descriptors that are not addresses.
    Pushed(u32),
}

impl<'a> Layout<'a> {
    /// Addresses come first, then constants, then the starts of tables. Whether root CBVs, or any
    /// root descriptors, are addresses depends on the device; the block's shape tells.
    fn new(signature: &'a RootSignature, block: Option<&RootBlock>) -> Paired<Self> {
        let kinds = || signature.parameters.iter().map(|parameter| &parameter.kind);
        let class = |kind: &ParameterKind| match kind {
            ParameterKind::Descriptor { register, .. } => Some(register.class),
            _ => None,
        };
        let (addresses, words) = block.map_or((0, 0), |block| (block.addresses, block.words));
        let choices: [&[Class]; 3] =
            [&[Class::Cbv, Class::Srv, Class::Uav], &[Class::Srv, Class::Uav], &[]];
        let count =
            |classes: &[Class]| kinds().filter_map(class).filter(|it| classes.contains(it)).count();
        let by_address = choices.into_iter().find(|classes| count(classes) == addresses as usize);
        let size = |kind: &ParameterKind| match *kind {
            ParameterKind::Constants { words, .. } => u64::from(words),
            ParameterKind::Table(_) => 1,
            ParameterKind::Descriptor { .. } => 0,
        };
        let own_words: u64 = kinds().map(size).sum();
        let Some(by_address) = by_address.filter(|_| own_words == u64::from(words) && words <= 64)
        else {
            return Err(Unpaired::new(format_args!(
                "the module's root block has {addresses} addresses and {words} words, against {} and {own_words}",
                count(choices[0])
            )));
        };
        let tables = kinds().filter(|kind| matches!(kind, ParameterKind::Table(_))).count() as u32;
        let mut next = [0, 8 * addresses, 8 * addresses + 4 * (words - tables), 0];
        let places = kinds().map(|kind| {
            let (run, step) = match *kind {
                ParameterKind::Descriptor { register, .. }
                    if by_address.contains(&register.class) =>
                {
                    (0, 8)
                }
                ParameterKind::Constants { words, .. } => (1, 4 * words),
                ParameterKind::Table(_) => (2, 4),
                ParameterKind::Descriptor { .. } => (3, 1),
            };
            next[run] += step;
            (if run == 3 { Place::Pushed } else { Place::Block })(next[run] - step)
        });
        Ok(Self { signature, places: places.collect() })
    }

    fn pair(
        &self,
        problem: &Problem,
        block: Option<&RootBlock>,
        candidate: &Candidate,
    ) -> Paired<Resources> {
        let mut resources = Resources::new(problem);
        resources.by = format!("vkd3d-proton's layout of {}", candidate.name);
        resources.push_constants = fill::ROOT.into();
        resources.fills.push(Fill::empty(fill::ROOT));
        let locate = self.signature.locator(Some(problem.source.stage));
        let mut placed = Vec::new();
        for (id, own) in problem.source.used() {
            let fault = |why| Unpaired::new(format_args!("{} {why}", own.slot()));
            placed.push((id, locate(own).map_err(fault)?));
        }
        let tables = self.tables(&placed);
        let heap = Heap::new(problem, &tables, &mut resources)?;
        placed.iter().for_each(|&(id, place)| self.fill(id, place, &mut resources));
        let indexes_heap = |block: &RootBlock| {
            let mut indexes =
                problem.other.used().flat_map(|it| block.heap_indexes(&problem.other, it.0));
            indexes.any(|index| tables.iter().any(|table| Some(table.word) == index.table))
        };
        let lowered = problem.other.used().any(|it| it.1.space >= WHOLE_HEAP_SET)
            || tables.iter().any(|table| !table.descriptors.is_empty())
                && !block.is_some_and(indexes_heap);
        plain::bind(problem, &mut resources)?;
        for (theirs, descriptor) in problem.other.used() {
            if resources.routes[theirs.index()] != Route::Unknown {
                continue;
            }
            let (set, binding) = (descriptor.space, descriptor.register);
            let is_block = block.is_some_and(|block| block.descriptor == Some(theirs));
            let route = if is_block || set == ROOT_CONSTANT_SET {
                Route::MadeUp(fill::ROOT)
            } else if let Some(route) = heap.companion(theirs, &mut resources.fills)? {
                route
            } else if let Some(&(_, start)) = heap.starts.get(set as usize).filter(|_| lowered) {
                heap.route(theirs, start.saturating_add(binding))?
            } else if descriptor.count.is_none() {
                heap.route(theirs, 0)?
            } else {
                self.single(problem, theirs, &placed, lowered)
            };
            if route == Route::Unknown
                || matches!(&route, Route::Heap { spans, .. } if spans.is_empty())
            {
                let theirs = describe(descriptor);
                return Err(Unpaired::new(format_args!(
                    "it puts nothing of that kind at {theirs}"
                )));
            }
            resources.routes[theirs.index()] = route;
        }
        if let Some(block) = block.filter(|_| !candidate.is_recorded) {
            heap.check(block, &resources)?;
            check_reads(block, &resources)?;
        }
        Ok(resources)
    }

    fn tables(&self, placed: &[(DescriptorId, RootPlace)]) -> Vec<Table> {
        let table = |(index, place): (usize, &Place)| {
            let (ParameterKind::Table(_), &Place::Block(word)) =
                (&self.signature.parameters[index].kind, place)
            else {
                return None;
            };
            let descriptors = placed.iter().filter_map(|&(id, place)| match place {
                RootPlace::Table { parameter, offset } if parameter == index => Some((id, offset)),
                _ => None,
            });
            Some(Table { word, descriptors: descriptors.collect() })
        };
        self.places.iter().enumerate().filter_map(table).collect()
    }

    fn fill(&self, id: DescriptorId, place: RootPlace, resources: &mut Resources) {
        let target = Target::whole(id);
        let (parameter, content) = match place {
            RootPlace::Constants { parameter, words } => {
                (parameter, Content::Copy { of: target, bytes: 4 * words })
            }
            RootPlace::Descriptor { parameter } => (parameter, Content::Address(target)),
            RootPlace::Table { .. } => return resources.places.push((target, place.to_string())),
            RootPlace::StaticSampler { .. } | RootPlace::Heap => return,
        };
        resources.unbounded.push(id);
        if let Place::Block(offset) = self.places[parameter] {
            resources.fills.push(Fill { buffer: fill::ROOT, offset, content });
            resources.places.push((target, format!("{place}, at byte {offset} of the root block")));
        }
    }

    /// A static sampler or a root descriptor. Without heap lowering, their sets vary by device.
    fn single(
        &self,
        problem: &Problem,
        theirs: DescriptorId,
        placed: &[(DescriptorId, RootPlace)],
        lowered: bool,
    ) -> Route {
        let descriptor = &problem.other.module[theirs];
        let (set, binding) = (descriptor.space, descriptor.register);
        let is_it = |&&(id, place): &&(DescriptorId, RootPlace)| {
            problem.source.fits(id, problem.other.form(theirs))
                && match place {
                    RootPlace::StaticSampler { index } => {
                        index == binding as usize && (!lowered || set == STATIC_SAMPLER_SET)
                    }
                    RootPlace::Descriptor { parameter } if lowered => {
                        set == ROOT_DESCRIPTOR_SET
                            && self.places[parameter] == Place::Block(binding.saturating_mul(8))
                    }
                    RootPlace::Descriptor { parameter } => {
                        self.places[parameter] == Place::Pushed(binding)
                    }
                    _ => false,
                }
        };
        placed.iter().find(is_it).map_or(Route::Unknown, |it| Route::Direct(Target::whole(it.0)))
    }
}

/// Checks that the module reads nothing of its root block that the layout leaves empty.
fn check_reads(block: &RootBlock, resources: &Resources) -> Paired<()> {
    let is_filled = |byte: &u32| {
        resources.fills.iter().filter(|fill| fill.buffer == fill::ROOT).any(|fill| {
            let size = match &fill.content {
                Content::Bytes(bytes) => bytes.len() as u32,
                // Constants are loaded a whole row at a time, whatever is then used of it.
                Content::Copy { bytes, .. } => bytes.next_multiple_of(16),
                _ => 8,
            };
            (fill.offset..fill.offset + size).contains(byte)
        })
    };
    match block.reads().filter(|byte| !is_filled(byte)).min() {
        Some(byte) => Err(Unpaired::new(format_args!(
            "the module reads byte {byte} of its root block, which holds nothing that the source uses"
        ))),
        None => Ok(()),
    }
}

/// The command line has a table for each kind of descriptor, in which the register is the offset.
/// Its number is both its word of the root block and the set of its heap arrays.
fn command_line(problem: &Problem, block: &RootBlock) -> Paired<Resources> {
    let source = &problem.source;
    let mut resources = Resources::new(problem);
    resources.by = "the layout of dxil-spirv --bindless".into();
    resources.push_constants = fill::ROOT.into();
    let mut tables: Vec<_> = (0..6)
        .map(|at| Table { word: 8 * block.addresses + 4 * at, descriptors: Vec::new() })
        .collect();
    for (id, own) in source.used().filter(|it| !it.1.declared.contains(Declared::HEAP)) {
        let is_buffer = usize::from(source.form(id).is_buffer());
        let table = match own.class {
            Class::Srv | Class::Combined => is_buffer,
            Class::Sampler => 2,
            Class::Uav => 3 + is_buffer,
            Class::Cbv => 5,
        };
        tables[table].descriptors.push((id, own.register));
        resources.places.push((Target::whole(id), format!("table {table} + {}", own.register)));
    }
    let heap = Heap::new(problem, &tables, &mut resources)?;
    let has_constants = problem.other.used().any(|it| problem.other.has_block(it.0, "BindlessCBV"));
    if block.words != COMMAND_LINE_WORDS
        || block.addresses > 0
        || !has_constants && !tables[5].descriptors.is_empty()
    {
        return Err(Unpaired::new("it has root constants or root descriptors"));
    }
    for (theirs, descriptor) in problem.other.used() {
        let is_heap = descriptor.count.is_none()
            && descriptor.register == 0
            && (descriptor.space < 6 || descriptor.space == DXIL_SPIRV_COUNTER_SET);
        resources.routes[theirs.index()] = match heap.companion(theirs, &mut resources.fills)? {
            Some(route) => route,
            None if block.descriptor == Some(theirs) => Route::MadeUp(fill::ROOT),
            None if is_heap => heap.route(theirs, 0)?,
            None => return Err(Unpaired::new("it has a descriptor outside the heaps")),
        };
    }
    heap.check(block, &resources)?;
    check_reads(block, &resources)?;
    Ok(resources)
}
