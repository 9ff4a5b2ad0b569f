//! What the declarations leave out and one look through the code finds: what is indexed
//! indirectly, and which untyped inputs, outputs, textures and images hold integers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::declared::Declared;
use crate::front::tgsi::names::{File, Format, ImmediateType, ReturnType, Target};
use crate::front::tgsi::opcode::{Form, Kind, Opcode};
use crate::front::tgsi::syntax::{Declaration, Instruction, Operand, Program, channels};
use crate::ir::{Stage, Type};

/// A descriptor that is picked by an address register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Indexed {
    pub file: File,
    pub offset: u32,
    pub target: Option<Target>,
    pub format: Option<Format>,
}

impl Indexed {
    pub fn new(inst: Option<&Instruction>, operand: &Operand) -> Self {
        let (target, format) = inst.map_or((None, None), |inst| (inst.target, inst.format));
        let offset = operand.descriptor_index().offset.max(0) as u32;
        let (file, offset, target, format) = match operand.file {
            // The driver's constants are no element of an array of blocks.
            File::Constant | File::ConstantBuffer => (File::Constant, offset.max(1), None, None),
            File::Image => {
                let (target, format) =
                    (target.unwrap_or(Target::Buffer), format.unwrap_or(Format::NONE));
                (File::Image, offset, Some(target), Some(format))
            }
            File::Sampler => (File::Sampler, offset, target, None),
            file => (file, offset, None, None),
        };
        Self { file, offset, target, format }
    }
}

#[derive(Default)]
pub struct Usage {
    /// Each once, in the order of the code.
    pub indexed: Vec<Indexed>,
    /// The ids of the TEMP arrays that are indexed indirectly; 0 is the whole file.
    pub indexed_arrays: FxHashSet<u16>,
    /// The target that each sampler is first used with.
    pub targets: FxHashMap<u32, Target>,
    /// Samplers whose size is queried, which makes Mesa declare their view as SINT.
    pub queried: FxHashSet<u32>,
    /// Whether views and samplers are named apart, by the SAMPLE opcodes.
    pub separate_samplers: bool,
    pub has_subroutines: bool,
    /// Whether a geometry shader has outputs for other streams than 0.
    pub has_streams: bool,
    /// The largest constant byte address in shared memory.
    pub shared_reach: u32,
    kinds: FxHashMap<(File, u32), Kind>,
}

/// Where the value in a channel came from.
#[derive(Clone, Copy)]
enum Trace {
    Unknown,
    Typed(Kind),
    From(File, u32),
}

impl Usage {
    pub fn new(program: &Program, declared: &Declared) -> Self {
        let has_streams = program.declarations.iter().any(|declaration| declaration.stream != 0);
        let mut usage = Self { has_streams, ..Self::default() };
        let mut seen = FxHashSet::default();
        for inst in &program.instructions {
            usage.separate_samplers |= inst.opcode.info().form == Form::Sample;
            usage.has_subroutines |= inst.opcode == Opcode::BGNSUB;
            for (at, operand) in program.operands(inst).iter().enumerate() {
                match operand.file {
                    File::Temporary if operand.index.indirect.is_some() => {
                        usage.indexed_arrays.insert(operand.array);
                    }
                    File::Temporary | File::Immediate | File::Input | File::Output => {}
                    File::Memory => usage.note_address(program, program.operands(inst).get(at + 1)),
                    _ if operand.descriptor_index().indirect.is_some() => {
                        let indexed = Indexed::new(Some(inst), operand);
                        usage.indexed.extend(seen.insert(indexed).then_some(indexed));
                    }
                    File::Sampler => usage.note_sampler(inst, operand.index.offset as u32),
                    _ => {}
                }
            }
        }
        let untyped = |(_, image): (u32, &Declaration)| {
            image.format.is_none_or(|format| format.texel.is_none())
        };
        if matches!(program.stage, Stage::Vertex | Stage::Pixel)
            || declared.count(File::Sampler) > 0
            || declared.registers(File::Image).any(untyped)
        {
            usage.trace_types(program, declared);
        }
        usage
    }

    fn note_sampler(&mut self, inst: &Instruction, register: u32) {
        if let Some(target) = inst.target {
            self.targets.entry(register).or_insert(target);
        }
        if matches!(inst.opcode, Opcode::TXQ | Opcode::TXQS) {
            self.queried.insert(register);
        }
    }

    fn note_address(&mut self, program: &Program, address: Option<&Operand>) {
        let address = address.and_then(|address| program.constant(address, 0));
        self.shared_reach = self.shared_reach.max(address.unwrap_or(0));
    }

    /// The scalar type that the code gives to a register without one, if it gives any.
    pub fn ty(&self, file: File, register: u32) -> Option<Type> {
        self.kinds.get(&(file, register)).map(|kind| match kind {
            Kind::Float => Type::F32,
            Kind::Signed => Type::I32,
            _ => Type::U32,
        })
    }

    /// A float outranks a signed integer, which outranks any other.
    fn vote(&mut self, file: File, register: u32, kind: Kind) {
        let rank = |kind| [Kind::Float, Kind::Signed].iter().position(|&k| k == kind).unwrap_or(2);
        let known = self.kinds.entry((file, register)).or_insert(kind);
        *known = std::cmp::min_by_key(*known, kind, |&kind| rank(kind));
    }

    /// Follows values through moves in the order of the text, whatever the control flow.
    fn trace_types(&mut self, program: &Program, declared: &Declared) {
        let mut temporaries = vec![[Trace::Unknown; 4]; declared.count(File::Temporary) as usize];
        for inst in &program.instructions {
            let info = inst.opcode.info();
            let (results, sources) = program.operands(inst).split_at(info.results.len());
            let trace = |source: &Operand, channel: usize| {
                let register = source.index.offset as usize;
                match source.file {
                    File::Temporary => temporaries.get(register).map_or(Trace::Unknown, |found| {
                        found[usize::from(source.swizzle[channel])]
                    }),
                    File::Input if program.stage == Stage::Vertex => {
                        Trace::From(File::Input, register as u32)
                    }
                    // Mesa's newer translator writes every immediate as UINT32.
                    File::Immediate => match program.immediates.get(register).map(|found| found.ty)
                    {
                        Some(ImmediateType::Float) => Trace::Typed(Kind::Float),
                        Some(ImmediateType::Signed) => Trace::Typed(Kind::Signed),
                        _ => Trace::Unknown,
                    },
                    _ => Trace::Unknown,
                }
            };
            let per_channel = info.form.works_by_channel();
            let mask = results.first().filter(|_| per_channel).map_or(1, |result| result.mask);
            for (source, &kind) in
                sources.iter().zip(info.sources).filter(|(_, kind)| is_typed(**kind))
            {
                for channel in channels(mask) {
                    if let Trace::From(file, register) = trace(source, channel) {
                        self.vote(file, register, kind);
                    }
                }
            }
            let Some(result) = results.first() else { continue };
            let traces = std::array::from_fn(|channel| match (inst.opcode, info.results[0]) {
                _ if inst.saturate => Trace::Typed(Kind::Float),
                (Opcode::MOV | Opcode::UCMP | Opcode::STORE, _) => {
                    trace(&sources[sources.len() - 1], channel)
                }
                (_, kind) if is_typed(kind) => Trace::Typed(kind),
                _ => fetched(declared, inst, sources),
            });
            self.note_result(declared, &mut temporaries, result, traces);
        }
    }

    fn note_result(
        &mut self,
        declared: &Declared,
        temporaries: &mut [[Trace; 4]],
        result: &Operand,
        traces: [Trace; 4],
    ) {
        let register = result.index.offset as u32;
        for channel in channels(result.mask) {
            match (result.file, traces[channel]) {
                (File::Temporary, trace) if register < temporaries.len() as u32 => {
                    temporaries[register as usize][channel] = trace;
                }
                (File::Output | File::Image, Trace::Typed(kind)) => {
                    self.vote(result.file, register, kind)
                }
                (File::Output | File::Image, Trace::From(File::Sampler, sampler)) => {
                    let view = declared
                        .get(File::View, sampler)
                        .filter(|_| !self.queried.contains(&sampler));
                    if let Some(returns) = view.and_then(|view| view.returns) {
                        self.vote(result.file, register, kind_of(ReturnType::texel(returns)));
                    }
                }
                _ => {}
            }
        }
    }
}

fn is_typed(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Signed | Kind::Unsigned | Kind::Int)
}

fn kind_of(texel: Type) -> Kind {
    match texel {
        Type::I32 => Kind::Signed,
        Type::U32 => Kind::Unsigned,
        _ => Kind::Float,
    }
}

/// What an instruction takes from a texture or an image.
fn fetched(declared: &Declared, inst: &Instruction, sources: &[Operand]) -> Trace {
    let resource = sources.iter().find(|source| matches!(source.file, File::Sampler | File::Image));
    let Some(resource) = resource else { return Trace::Unknown };
    let register = resource.index.offset as u32;
    let format = inst.format.or_else(|| declared.get(resource.file, register)?.format);
    match format.and_then(|format| format.texel) {
        Some(texel) => Trace::Typed(kind_of(texel)),
        None => Trace::From(resource.file, register),
    }
}
