//! Follows each access back to the descriptors that it may touch.

use rspirv::spirv::MemorySemantics;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Scan;
use crate::ir::{
    DescriptorId, Effect, ImageAction, ImageForm, Inst, Module, Op, Operand, Origin, TypeDef,
    Value, ViewPart, by_op,
};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Access: u8 {
        const READ = 1;
        const WRITTEN = 1 << 1;
        /// Comes with `READ` and `WRITTEN`.
        const ATOMIC = 1 << 2;
        /// Its counter is used, which touches nothing of the buffer itself.
        const COUNTER = 1 << 3;
        /// Takes part in a depth comparison.
        const COMPARISON = 1 << 4;
        /// Takes part in a sample, a gather or a query of the level of detail.
        const SAMPLED = 1 << 5;
        /// Its size, levels or samples are asked for.
        const QUERIED = 1 << 6;
        /// Handed to an instruction whose effect is not known.
        const OPAQUE = 1 << 7;
    }
}

/// One instruction's access to one descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub descriptor: DescriptorId,
    pub access: Access,
    pub value: Value,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub image: DescriptorId,
    pub sampler: DescriptorId,
    pub comparison: bool,
}

/// A descriptor that a value may stand for, and whether it stands for its counter.
type Root = (DescriptorId, bool);
type Roots = SmallVec<[Root; 2]>;

struct Tracer<'m> {
    module: &'m Module,
    views: FxHashMap<Value, Roots>,
    /// The arguments that reach each parameter, and the values stored in each handle variable.
    inflows: Option<FxHashMap<Value, Vec<Value>>>,
    joined: FxHashMap<Value, Roots>,
}

/// False for arithmetic and composites, which are most of any code. The opcode table has those in
/// one run.
#[inline]
pub const fn may_reach_descriptor(op: Op) -> bool {
    (op as u16) < Op::SNegate as u16 || op as u16 >= Op::Modf as u16
}

pub(super) fn find(module: &Module, scan: &mut Scan) {
    let mut tracer =
        Tracer { module, views: FxHashMap::default(), inflows: None, joined: FxHashMap::default() };
    for view in &module.views {
        let roots = tracer.views.entry(view.variable).or_default();
        roots.push((view.descriptor, view.part == ViewPart::Counter));
        if let ViewPart::CombinedWith(Some(sampler)) = view.part {
            roots.push((sampler, false));
        }
    }
    scan.access.resize(module.descriptors.len(), Access::empty());
    scan.uses.reserve(module.value_bound() / 16 + 4);
    for function in &module.functions {
        for &block in &function.blocks {
            for &value in &module[block].insts {
                if tracer.may_access(&module[value]) {
                    tracer.visit(value, scan);
                }
            }
        }
    }
    scan.pairs.sort_unstable();
    scan.pairs.dedup();
}

impl Tracer<'_> {
    #[inline(always)]
    fn may_access(&self, inst: &Inst) -> bool {
        static ACCESSES: [bool; Op::ALL.len()] = by_op!(|op| may_reach_descriptor(op)
            && !matches!(op, Op::Handle | Op::BufferElement | Op::AccessChain)
            && !matches!(op.effect(), Effect::Terminates));
        ACCESSES[inst.op as usize]
            && !(matches!(inst.op, Op::Load | Op::Store)
                && inst.first_arg().is_some_and(|pointer| self.is_plain_variable(pointer)))
    }

    #[inline(never)]
    fn visit(&mut self, value: Value, scan: &mut Scan) {
        let module = self.module;
        let (operand, access) = match module[value].op {
            Op::Load if self.is_handle(value) => return,
            Op::Store if self.is_handle(module.arg(value, 1)) => return,
            Op::Load => (0, Access::READ),
            Op::Store => (0, Access::WRITTEN),
            Op::CopyMemory => {
                self.record(value, module.arg(value, 1), Access::READ, scan);
                (0, Access::WRITTEN)
            }
            Op::ImageQueryLod => (0, Access::QUERIED | Access::SAMPLED),
            Op::ImageQuerySize
            | Op::ImageQuerySizeLod
            | Op::ImageQueryLevels
            | Op::ImageQuerySamples
            | Op::ArrayLength
            | Op::BufferSize => (0, Access::QUERIED),
            Op::ControlBarrier | Op::MemoryBarrier => {
                let semantics =
                    module.args(value).next_back().and_then(|last| module.constant_bits(last));
                let resources = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
                scan.orders_resources |=
                    semantics.is_some_and(|bits| bits as u32 & resources.bits() != 0);
                return;
            }
            Op::TraceRayKHR => (0, Access::READ),
            Op::RayQueryInitializeKHR => (1, Access::READ),
            Op::Modf | Op::Frexp => (1, Access::WRITTEN),
            Op::Opaque => {
                let access = Access::OPAQUE | Access::READ;
                return module.args(value).for_each(|arg| self.record(value, arg, access, scan));
            }
            Op::AtomicLoad => (0, Access::READ | Access::ATOMIC),
            op if op.is_atomic() => (0, Access::READ | Access::WRITTEN | Access::ATOMIC),
            op => match ImageForm::of(op) {
                None => return,
                Some(ImageForm { action: ImageAction::Write, .. }) => (0, Access::WRITTEN),
                Some(ImageForm { action: ImageAction::Fetch | ImageAction::Read, .. }) => {
                    (0, Access::READ)
                }
                Some(form) if form.dref => (0, Access::READ | Access::SAMPLED | Access::COMPARISON),
                Some(_) => (0, Access::READ | Access::SAMPLED),
            },
        };
        self.record(value, module.arg(value, operand), access, scan);
    }

    /// Whether a pointer is a register, or a variable that no descriptor is behind.
    #[inline]
    fn is_plain_variable(&self, pointer: Value) -> bool {
        let op = self.module[pointer].op;
        op == Op::Register || op == Op::Variable && self.module.views.is_empty()
    }

    fn is_handle(&self, value: Value) -> bool {
        use TypeDef::{AccelerationStructure, Image, SampledImage, Sampler};
        let ty = self.module[value].ty;
        ty.scalar().is_none()
            && matches!(
                self.module.types[ty],
                Image(_) | Sampler | SampledImage(_) | AccelerationStructure
            )
    }

    fn record(&mut self, value: Value, through: Value, access: Access, scan: &mut Scan) {
        let module = self.module;
        let mut roots = Roots::new();
        self.trace(through, &mut roots);
        let roots = &roots[..];
        let is_sampler = |id: DescriptorId| module[id].class == crate::ir::Class::Sampler;
        for &(descriptor, counter) in roots {
            let access = match (counter, is_sampler(descriptor)) {
                (true, _) => Access::COUNTER,
                (_, true) if !access.intersects(Access::SAMPLED | Access::OPAQUE) => continue,
                (_, true) => access & (Access::SAMPLED | Access::COMPARISON | Access::OPAQUE),
                _ => access,
            };
            scan.access[descriptor.index()] |= access;
            scan.uses.push(Use { descriptor, access, value, origin: module[value].origin });
            if is_sampler(descriptor) {
                let (sampler, comparison) = (descriptor, access.contains(Access::COMPARISON));
                let images = roots.iter().map(|root| root.0).filter(|&id| !is_sampler(id));
                images.for_each(|image| scan.pairs.push(Pair { image, sampler, comparison }));
            }
        }
    }

    /// Adds the roots of a handle or pointer. Nearly every one is a straight chain.
    #[inline(always)]
    fn trace(&mut self, mut value: Value, roots: &mut Roots) {
        let module = self.module;
        let (mut counter, mut sampler) = (false, None);
        loop {
            match module[value].op {
                Op::Register | Op::Variable if self.is_plain_variable(value) => return,
                Op::Handle => {
                    roots.push((DescriptorId(module.literal(value, 0)), counter));
                    match sampler.take() {
                        Some(next) => value = next,
                        None => return,
                    }
                    continue;
                }
                Op::BufferCounter => counter = true,
                Op::SampledImage if sampler.is_none() => sampler = Some(module.arg(value, 1)),
                Op::BufferElement | Op::ImageTexelPointer | Op::AccessChain => {}
                _ => break,
            }
            value = module.arg(value, 0);
        }
        self.trace_joined([Some(value), sampler], counter, roots);
    }

    #[inline(never)]
    fn trace_joined(&mut self, starts: [Option<Value>; 2], counter: bool, roots: &mut Roots) {
        for start in starts.into_iter().flatten() {
            if let Some(known) = self.views.get(&start).or_else(|| self.joined.get(&start)) {
                roots.extend(known.iter().map(|&(id, own)| (id, own || counter)));
            } else {
                let found = self.search(start);
                roots.extend(found.iter().map(|&(id, own)| (id, own || counter)));
                self.joined.insert(start, found);
            }
        }
    }

    /// The roots of a value that may come through phis, selections, parameters or variables.
    fn search(&mut self, start: Value) -> Roots {
        let module = self.module;
        let (mut roots, mut seen) = (Roots::new(), FxHashSet::default());
        let mut pending = SmallVec::<[Value; 8]>::from_slice(&[start]);
        while let Some(value) = pending.pop() {
            if let Some(known) = self.views.get(&value).or_else(|| self.joined.get(&value)) {
                roots.extend_from_slice(known);
                continue;
            }
            if !seen.insert(value) {
                continue;
            }
            match module[value].op {
                Op::Handle => roots.push((DescriptorId(module.literal(value, 0)), false)),
                Op::Load if !self.is_handle(value) => {}
                Op::Load
                | Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::BufferElement
                | Op::ImageTexelPointer
                | Op::CopyObject
                | Op::Image => pending.push(module.arg(value, 0)),
                Op::Phi | Op::SampledImage => pending.extend(module.args(value)),
                Op::Select => pending.extend(module.args(value).skip(1)),
                Op::FunctionParameter | Op::Variable => {
                    pending.extend(self.inflows().get(&value).into_iter().flatten().copied());
                }
                _ => {}
            }
        }
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    fn inflows(&mut self) -> &FxHashMap<Value, Vec<Value>> {
        let module = self.module;
        if self.inflows.is_none() {
            let mut inflows = FxHashMap::<Value, Vec<Value>>::default();
            for value in module.function_ids().flat_map(|function| module.body(function)) {
                match (module[value].op, module.operands(value)) {
                    (Op::FunctionCall, [Operand::Function(callee), ..]) => {
                        for (&parameter, arg) in
                            module[*callee].parameters.iter().zip(module.args(value))
                        {
                            inflows.entry(parameter).or_default().push(arg);
                        }
                    }
                    (Op::Store, &[Operand::Value(place), Operand::Value(stored), ..])
                        if self.is_handle(stored) =>
                    {
                        inflows.entry(place).or_default().push(stored);
                    }
                    _ => {}
                }
            }
            self.inflows = Some(inflows);
        }
        self.inflows.get_or_insert_default()
    }
}
