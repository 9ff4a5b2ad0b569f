//! Pairs modules in which each descriptor has a binding of its own.

use compact_str::{ToCompactString, format_compact};
use rustc_hash::FxHashMap;

use super::binder::{Resources, Route, Target};
use super::side::{Form, describe};
use super::{Paired, Problem, Unpaired};
use crate::front::Format;
use crate::ir::{Class, Declared, Descriptor, DescriptorId, Naming, ResourceKind, Text};
use crate::profile::Binding;

/// The set in which dxil-spirv's command line puts counters.
pub const DXIL_SPIRV_COUNTER_SET: u32 = 7;

/// What a descriptor of the other module may stand for, by one convention.
type Convention<'a> = &'a dyn Fn(DescriptorId) -> Vec<Route>;

/// Finds the source's descriptors by what they are called.
struct Names(FxHashMap<Text, Vec<DescriptorId>>);

impl Names {
    /// By slot, and by the name in the source where that is not some other descriptor's slot.
    fn new(descriptors: &[Descriptor], own_names_first: bool) -> Self {
        let [mut slots, mut names] = [(); 2].map(|()| FxHashMap::<_, Vec<_>>::default());
        for (id, descriptor) in (0..).map(DescriptorId).zip(descriptors) {
            let slot = descriptor.slot().to_compact_string();
            if !descriptor.name.is_empty() {
                names.entry(descriptor.name.clone()).or_default().push(id);
            }
            if descriptor.name.is_empty() || !own_names_first {
                slots.entry(slot).or_default().push(id);
            }
        }
        names.extend(slots);
        Self(names)
    }

    fn get(&self, name: &str) -> impl Iterator<Item = DescriptorId> + Clone {
        self.0.get(name).into_iter().flatten().copied()
    }

    /// `counter` gives the buffer's name in that of its counter, and `joint` stands between those
    /// of an image and a sampler.
    fn routes(&self, name: &str, counter: Option<&str>, joint: char) -> Vec<Route> {
        let mut routes: Vec<_> = self.get(name).map(Target::whole).map(Route::Direct).collect();
        if !routes.is_empty() {
            return routes;
        }
        let counters = counter.into_iter().flat_map(|buffer| self.get(buffer));
        routes.extend(counters.map(Target::counter).map(Route::Direct));
        for (at, _) in name.match_indices(joint) {
            let (images, samplers) = (self.get(&name[..at]), &name[at + 1..]);
            for image in images {
                routes.extend(self.get(samplers).map(|sampler| Route::Combined { image, sampler }));
                routes.extend((samplers == "dummy").then_some(Route::Direct(Target::whole(image))));
            }
        }
        routes
    }
}

impl Problem<'_> {
    /// Whether a route joins like with like. A name or an option settles the rest.
    fn plausible(&self, route: &Route, theirs: DescriptorId) -> bool {
        let form = self.other.form(theirs);
        match *route {
            Route::Direct(Target { counter: true, .. }) => form.is_buffer(),
            Route::Direct(Target { id, .. })
                if id.index() < self.source.module.descriptors.len() =>
            {
                let combined = self.source.module[id].class == Class::Combined;
                self.source.form(id).resembles(form) || combined && form == Form::Sampler
            }
            Route::Combined { image, sampler } => {
                self.other.module[theirs].class == Class::Combined
                    && self.source.form(image).resembles(form)
                    && self.source.form(sampler) == Form::Sampler
            }
            _ => true,
        }
    }

    /// The targets of the right form that pass a test.
    fn fitting(
        &self,
        theirs: DescriptorId,
        test: impl Fn(Target, &Descriptor) -> bool,
    ) -> Vec<Route> {
        let (form, other) = (self.other.form(theirs), &self.other.module[theirs]);
        let fits = |target: &Target| {
            let own = &self.source.module[target.id];
            test(*target, own)
                && self.source.fits(target.id, form)
                && (own.class == Class::Combined) == (other.class == Class::Combined)
                && (own.is_array() || !other.is_array())
        };
        self.source.targets().filter(fits).map(Route::Direct).collect()
    }

    /// The target that vkd3d and DXVK mean by `cb0`, `cb0_0`, `t3`, `u1_counter` and so on.
    pub(super) fn register_named(&self, name: &str) -> Option<Target> {
        let (register, suffix) = name.split_once('_').unwrap_or((name, ""));
        let (letters, number) = register.split_at(register.find(|c: char| c.is_ascii_digit())?);
        let class = match letters.to_ascii_lowercase().as_str() {
            "cb" => Class::Cbv,
            "t" => Class::Srv,
            "u" => Class::Uav,
            "s" => Class::Sampler,
            _ => return None,
        };
        let counter = match (class, suffix) {
            (Class::Uav, "counter" | "meta" | "ctr") => true,
            (Class::Cbv, "0") | (_, "") => false,
            _ => return None,
        };
        let (number, module) = (number.parse::<u32>().ok()?, self.source.module);
        let mut ids = self.declared(class);
        // From shader model 5.1 on, the number is that of the declaration.
        let id = match self.shader.format() == Format::Dxbc && !self.shader.model().ends_with("5_1")
        {
            true => ids.find(|&id| module[id].register == number),
            false => ids.nth(number as usize),
        };
        Some(Target { id: id?, counter })
    }

    /// A class's descriptors in the order of their declarations.
    fn declared(&self, class: Class) -> impl Iterator<Item = DescriptorId> {
        let module = self.source.module;
        module.descriptor_ids().filter(move |&id| {
            module[id].class == class && !module[id].declared.contains(Declared::HEAP)
        })
    }

    fn place(&self, theirs: DescriptorId) -> Binding {
        let descriptor = &self.other.module[theirs];
        Binding { set: descriptor.space, binding: descriptor.register }
    }

    /// Set and binding are space and register, as with dxil-spirv's command line.
    fn by_place(&self, theirs: DescriptorId) -> Vec<Route> {
        let Binding { set, binding } = self.place(theirs);
        let is_heap = self.other.module[theirs].count.is_none();
        self.fitting(theirs, |target, own| {
            match (target.counter, own.declared.contains(Declared::HEAP)) {
                (false, false) => (own.space, own.register) == (set, binding),
                (false, true) => is_heap && (set, binding) == (0, 0),
                (true, false) => {
                    set == DXIL_SPIRV_COUNTER_SET
                        && self.declared(Class::Uav).nth(binding as usize) == Some(target.id)
                }
                (true, true) => is_heap && (set, binding) == (DXIL_SPIRV_COUNTER_SET, 0),
            }
        })
    }

    /// The bindings that our own translation has.
    fn by_layout(&self, theirs: DescriptorId) -> Vec<Route> {
        let (Some(scan), place) = (&self.source.scan, Some(self.place(theirs))) else {
            return Vec::new();
        };
        let combined = scan.combinations.iter().find(|it| Some(it.binding) == place);
        match combined.map(|it| (it.image, it.sampler)) {
            Some((image, Some(sampler))) => vec![Route::Combined { image, sampler }],
            Some((image, None)) => vec![Route::Direct(Target::whole(image))],
            None => self.fitting(theirs, |target, _| {
                let layout = scan.layout(target.id);
                place == if target.counter { layout.counter_binding } else { layout.binding }
            }),
        }
    }

    /// Among descriptors of one kind there must be equally many on both sides, and the gaps
    /// between their numbers must agree.
    fn by_order(&self, open: &Resources, theirs: DescriptorId) -> Vec<Route> {
        let other = self.other.module;
        let kind = |id: DescriptorId| (other[id].class, self.other.form(id));
        let is_open = |&id: &DescriptorId| open.routes[id.index()] == Route::Unknown;
        let peers = self.other.used().map(|it| it.0).filter(is_open);
        let mut peers: Vec<_> = peers.filter(|&id| kind(id) == kind(theirs)).collect();
        peers.sort_by_key(|&id| self.place(id));
        let free = |target: Target, own: &Descriptor| {
            own.class == other[theirs].class && !open.routes.contains(&Route::Direct(target))
        };
        let mut routes = self.fitting(theirs, free);
        let register = |route: &Route| match route {
            Route::Direct(target) => {
                let own = &self.source.module[target.id];
                (own.space, own.register)
            }
            _ => (0, 0),
        };
        routes.sort_by_key(register);
        let shifts = peers.iter().zip(&routes).map(|(&peer, route)| {
            let (Binding { set, binding }, (space, register)) = (self.place(peer), register(route));
            (set.wrapping_sub(space), binding.wrapping_sub(register))
        });
        let shifts: Vec<_> = shifts.collect();
        if peers.len() != routes.len() || shifts.windows(2).any(|two| two[0] != two[1]) {
            return Vec::new();
        }
        peers.iter().zip(routes).filter(|(peer, _)| **peer == theirs).map(|it| it.1).collect()
    }

    /// Routes what is still open and has one candidate, and says whether that is all.
    fn follow(&self, resources: &mut Resources, convention: Convention) -> bool {
        let mut complete = true;
        for (theirs, _) in self.other.used() {
            if resources.routes[theirs.index()] != Route::Unknown {
                continue;
            }
            let mut routes = convention(theirs);
            routes.retain(|route| self.plausible(route, theirs));
            routes.dedup_by_key(|route| resources.bind_name(route));
            match routes.pop().filter(|_| routes.is_empty()) {
                Some(route) => resources.routes[theirs.index()] = route,
                None => complete = false,
            }
        }
        complete
    }
}

/// Routes the descriptors that `--bind` names.
pub fn bind(problem: &Problem, resources: &mut Resources) -> Paired<()> {
    let names = Names::new(&resources.sources, false);
    for (theirs, descriptor) in problem.other.used() {
        let binds = problem.hints.binds.iter().filter(|bind| bind.1 == problem.place(theirs));
        let routes =
            binds.flat_map(|(name, _)| names.routes(name, name.strip_suffix(".counter"), '+'));
        let mut routes: Vec<_> = routes.collect();
        if routes.is_empty() {
            continue;
        }
        routes.retain(|route| problem.plausible(route, theirs));
        routes.dedup_by_key(|route| resources.bind_name(route));
        let is_shared = problem
            .other
            .used()
            .any(|(id, _)| id != theirs && problem.place(id) == problem.place(theirs));
        if routes.len() > 1 || is_shared {
            let form = problem.other.form(theirs);
            routes.retain(
                |route| !matches!(route, Route::Direct(it) if !problem.source.fits(it.id, form)),
            );
        }
        let place = describe(descriptor);
        match &routes[..] {
            [route] => resources.routes[theirs.index()] = route.clone(),
            [] if is_shared => {}
            [] => {
                return Err(Unpaired::new(format_args!(
                    "--bind names another kind of resource than {place} is"
                )));
            }
            _ => return Err(Unpaired::new(format_args!("--bind gives {place} several names"))),
        }
    }
    Ok(())
}

/// Push constants stand for the source's, or for the constant buffer of their name.
pub fn push_constants(problem: &Problem, resources: &mut Resources) -> Paired<()> {
    let Some(variable) = problem.other.push.filter(|_| problem.source.push.is_none()) else {
        return Ok(());
    };
    let name = problem.other.name(variable);
    let is_it = |own: &Descriptor| {
        own.kind == ResourceKind::ConstantBuffer && !name.is_empty() && own.name == name
    };
    let Some((id, own)) = problem.source.used().find(|(_, own)| is_it(own)) else {
        return Err(Unpaired::new("it reads push constants that stand for nothing in the source"));
    };
    resources.push_constants = own.slot().to_compact_string();
    resources.places.push((Target::whole(id), "push constants".into()));
    Ok(())
}

/// A Maxwell shader's buffers and images have their slots only after `recover`, so our translation
/// may name some that the source does not declare.
fn adopt_opengl_slots(problem: &Problem, resources: &mut Resources) {
    if problem.shader.format() != Format::Maxwell {
        return;
    }
    for (_, theirs) in problem.other.used() {
        let digits = theirs.name.trim_start_matches(|c: char| c.is_ascii_alphabetic());
        let Ok(register) = digits.parse() else { continue };
        let (naming, name) = (Naming::OpenGl, Text::default());
        let own = Descriptor { naming, name, space: 0, register, ..theirs.clone() };
        if format_compact!("{}", own.slot()) == theirs.name {
            // Put last, it takes the place of a declared array that starts at this slot.
            resources.sources.push(own);
        }
    }
}

/// Routes what is still open, by the first convention that explains all of it.
pub fn pair(problem: &Problem, mut resources: Resources) -> Paired<Resources> {
    let before = resources.routes.clone();
    bind(problem, &mut resources)?;
    let bound = resources.routes != before;
    adopt_opengl_slots(problem, &mut resources);
    let names = Names::new(&resources.sources, true);
    let name = |theirs: DescriptorId| problem.other.module[theirs].name.as_str();
    let by_name = |theirs| {
        let name = name(theirs);
        let buffer = name.strip_suffix("_counter").or(name.strip_prefix("counter.var."));
        let mut routes = names.routes(name, buffer.or(name.strip_suffix("Counter")), '_');
        routes.reverse();
        routes
    };
    let by_register = |theirs| {
        let named = problem.register_named(name(theirs)).filter(|_| problem.source.is_direct3d());
        named.map(Route::Direct).into_iter().collect()
    };
    if problem.follow(&mut resources, &|_| Vec::new()) {
        resources.by = if bound { "--bind" } else { "place" }.into();
        return Ok(resources);
    }
    let attempt = |by: &str, convention: Convention| {
        let mut attempt = resources.clone();
        attempt.by = if bound { format!("--bind and {by}") } else { by.into() };
        problem.follow(&mut attempt, convention).then_some(attempt)
    };
    let slots =
        |it: &Resources| it.routes.iter().map(|route| it.bind_name(route)).collect::<Vec<_>>();
    let found = match (attempt("names", &by_name), attempt("register names", &by_register)) {
        // A source may call the texture in `t0` "t1".
        (Some(one), Some(other)) => (slots(&one) == slots(&other)).then_some(one),
        (one, other) => one
            .or(other)
            .or_else(|| attempt("set and binding", &|theirs| problem.by_place(theirs)))
            .or_else(|| attempt("our own bindings", &|theirs| problem.by_layout(theirs)))
            .or_else(|| attempt("kind and order", &|theirs| problem.by_order(&resources, theirs))),
    };
    found.ok_or_else(|| {
        problem.follow(&mut resources, &|theirs| [by_name(theirs), by_register(theirs)].concat());
        incomplete(problem, &resources)
    })
}

/// Says what is open on both sides, with every `--bind` that it takes.
fn incomplete(problem: &Problem, resources: &Resources) -> Unpaired {
    let route = |id: DescriptorId| &resources.routes[id.index()];
    let open = problem.other.used().filter(|it| *route(it.0) == Route::Unknown);
    let open: Vec<_> = open.map(|(_, theirs)| describe(theirs)).collect();
    let free =
        problem.source.targets().filter(|&it| !resources.routes.contains(&Route::Direct(it)));
    let mut free: Vec<_> = free.map(|target| resources.slot(target)).collect();
    free.dedup();
    let mut reason = format!("cannot tell what it binds at {}", open.join(", "));
    if free.is_empty() {
        return Unpaired::new(reason + ": the source has no resource left");
    }
    reason += &format!(": the source has {}", free.join(", "));
    let bind = problem.other.used().filter_map(|(id, theirs)| {
        let name = resources.bind_name(route(id));
        let name = name.or((*route(id) == Route::Unknown).then(|| "?".into()))?;
        Some(format!("{name}={}", theirs.slot()))
    });
    Unpaired { reason, bind: bind.collect() }
}
