//! What each descriptor of the other module leads to, and the two binders that follow from it.

use compact_str::ToCompactString;

use super::fill::Fill;
use super::side::describe;
use super::{Match, Pairing, Problem};
use crate::exec::image::Sampler;
use crate::exec::{self, Aliases, Binder, PUSH_CONSTANTS, Site};
use crate::ir::{Descriptor, DescriptorId, Module, Text};

/// A descriptor of the source, or its counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub id: DescriptorId,
    pub counter: bool,
}

impl Target {
    pub fn whole(id: DescriptorId) -> Self {
        Self { id, counter: false }
    }

    pub fn counter(id: DescriptorId) -> Self {
        Self { id, counter: true }
    }
}

/// The part of a made-up descriptor heap that holds a target's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u32,
    pub count: u32,
    pub target: Target,
}

impl Span {
    pub fn element(self, index: u32) -> Option<u32> {
        index.checked_sub(self.start).filter(|&element| element < self.count)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.element(other.start).is_some() || other.element(self.start).is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Route {
    #[default]
    Unknown,
    Direct(Target),
    /// A combined image sampler, where the source has the two apart.
    Combined {
        image: DescriptorId,
        sampler: DescriptorId,
    },
    /// Element `k` is whatever lies at `base + k` in the heap.
    Heap {
        base: u32,
        spans: Vec<Span>,
    },
    /// A buffer that is filled in before each run.
    MadeUp(&'static str),
}

#[derive(Clone, Debug)]
pub struct Resources {
    pub by: String,
    /// The source's descriptors, and then any that only the other module has a name for.
    pub sources: Vec<Descriptor>,
    /// One for each descriptor of the other module.
    pub routes: Vec<Route>,
    pub push_constants: Text,
    pub fills: Vec<Fill>,
    /// Second names for the bindings of a SPIR-V source.
    pub aliases: Aliases,
    /// A span, and an earlier one that holds the same descriptors where the two overlap.
    pub shared: Vec<(Span, Span)>,
    /// Buffers that are bound by their address, so that nothing checks their bounds.
    pub unbounded: Vec<DescriptorId>,
    /// For people: where targets are that no route leads straight to.
    pub places: Vec<(Target, String)>,
}

impl Resources {
    pub fn new(problem: &Problem) -> Self {
        let sources = problem.source.module.descriptors.clone();
        let is_slot = |name: &Text| sources.iter().any(|it| it.slot().to_compact_string() == name);
        let seconds = problem.hints.binds.iter().filter(|(name, _)| !is_slot(name));
        let by_slot = seconds.map(|(name, binding)| (binding.to_compact_string(), name.clone()));
        Self {
            by: String::new(),
            aliases: Aliases { by_slot: by_slot.collect() },
            sources,
            routes: vec![Route::Unknown; problem.other.module.descriptors.len()],
            push_constants: PUSH_CONSTANTS.into(),
            fills: Vec::new(),
            shared: Vec::new(),
            unbounded: Vec::new(),
            places: Vec::new(),
        }
    }

    /// As `--bind` spells it.
    pub fn slot(&self, target: Target) -> String {
        let counter = if target.counter { ".counter" } else { "" };
        format!("{}{counter}", self.sources[target.id.index()].slot())
    }

    /// What `--bind` would name to get this route.
    pub fn bind_name(&self, route: &Route) -> Option<String> {
        let whole = |id| self.slot(Target::whole(id));
        match *route {
            Route::Direct(target) => Some(self.slot(target)),
            Route::Combined { image, sampler } => {
                Some(format!("{}+{}", whole(image), whole(sampler)))
            }
            _ => None,
        }
    }

    /// The resource behind an element of a target.
    pub fn name(&self, target: Target, element: u32, all: &exec::Resources) -> Option<Text> {
        let mut sharing = self.shared.iter().filter(|(own, _)| own.target.id == target.id);
        let earlier = sharing.find_map(|(own, earlier)| {
            Some((earlier.target.id, earlier.element(own.start.checked_add(element)?)?))
        });
        let (id, element) = earlier.unwrap_or((target.id, element));
        let site = Site { descriptor: id, element, counter: target.counter };
        self.aliases.resource(site, &self.sources[id.index()], all)
    }

    fn unpair(&self, image: DescriptorId, sampler: DescriptorId, pair: u32) -> [u32; 2] {
        self.sources[image.index()].unpair(&self.sources[sampler.index()], pair)
    }

    pub fn matches(&self, other: &Module) -> Vec<Match> {
        let routed = self.routes.iter().zip(&other.descriptors).filter_map(|(route, theirs)| {
            Some(Match { source: self.bind_name(route)?, other: describe(theirs) })
        });
        let placed =
            self.places.iter().filter(|it| !self.routes.contains(&Route::Direct(it.0))).cloned();
        let shared = self.shared.iter().map(|(own, earlier)| {
            (own.target, format!("shares its descriptors with {}", self.slot(earlier.target)))
        });
        let others = placed.chain(shared).map(|(it, other)| Match { source: self.slot(it), other });
        let mut matches: Vec<_> = routed.chain(others).collect();
        matches.sort_by(|a, b| {
            (a.source.get(..1), a.source.len(), a).cmp(&(b.source.get(..1), b.source.len(), b))
        });
        matches.dedup();
        matches
    }
}

impl Binder for Pairing {
    fn resource(&self, site: Site, _: &Descriptor, all: &exec::Resources) -> Option<Text> {
        let resources = &self.routes;
        let (target, element) = match resources.routes[site.descriptor.index()] {
            Route::Unknown => return None,
            Route::MadeUp(name) => return Some(name.into()),
            Route::Direct(target) => (target, site.element),
            Route::Combined { image, sampler } => {
                (Target::whole(image), resources.unpair(image, sampler, site.element)[0])
            }
            Route::Heap { base, ref spans } => {
                let index = base.checked_add(site.element)?;
                spans.iter().find_map(|span| Some((span.target, span.element(index)?)))?
            }
        };
        resources.name(target, element, all)
    }

    fn sampler(&self, site: Site, all: &exec::Resources) -> Option<Sampler> {
        let resources = &self.routes;
        let Route::Combined { image, sampler } = resources.routes[site.descriptor.index()] else {
            return None;
        };
        let element = resources.unpair(image, sampler, site.element)[1];
        Some(all.get(&resources.name(Target::whole(sampler), element, all)?)?.sampler)
    }

    fn push_constants(&self) -> Text {
        self.routes.push_constants.clone()
    }
}

/// Binds the source as the other module's layout demands.
#[derive(Clone, Copy)]
pub struct SourceBinder<'a>(pub(super) &'a Pairing);

impl Binder for SourceBinder<'_> {
    fn resource(&self, site: Site, _: &Descriptor, all: &exec::Resources) -> Option<Text> {
        self.0.routes.name(Target { id: site.descriptor, counter: site.counter }, site.element, all)
    }

    fn is_robust(&self, site: Site) -> bool {
        !self.0.routes.unbounded.contains(&site.descriptor)
    }

    fn has_views(&self) -> bool {
        self.0.has_views
    }
}
