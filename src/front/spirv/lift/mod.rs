//! Lifts a module one to one, and refuses whatever breaks a rule that the passes rely on.
//!
//! Structured control flow is not such a rule: modules that break it are what people bring.

mod annotations;
mod code;
mod declarations;
mod descriptors;
mod flow;
mod types;
mod typing;

use rspirv::spirv::{self, AddressingModel, MemoryModel};
use rustc_hash::FxHashMap;

use super::binary::{Binary, Parts};
use super::grammar::{self, Fields};
use super::ids::IdMap;
use crate::error::{Error, Result, bail, ensure, error};
use crate::ir::{Block, Builder, Cfg, Function, Header, Module, Operand, Origin, Type, Value};

/// What groups, shared modes and aliased blocks may expand to, beyond the file's own size.
const EXPANSION_LIMIT: usize = 1 << 20;

/// The `home` of a value that is declared outside every function.
const GLOBAL: Block = Block(u32::MAX);
/// The `home` of a parameter of a function without a body.
const NOWHERE: Block = Block(u32::MAX - 1);

/// What an id stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Entity {
    #[default]
    Unknown,
    Value {
        value: Value,
        home: Block,
    },
    Type(Type),
    /// A pointer type that has only been announced.
    ForwardPointer(Type),
    /// An index into `Lifter::signatures`.
    Signature(u32),
    Block(Block),
    Function(Function),
    Glsl,
    /// A set of debug instructions, or the result of one. The listing reads the lines from them,
    /// and the rest describes variables and scopes that the passes do away with.
    DebugInfo,
    Group,
}

struct Lifter<'a, 'm> {
    binary: &'a Binary,
    b: Builder<'m>,
    ids: IdMap<Entity>,
    /// The result and then the parameters of each function type.
    signatures: Vec<Vec<Type>>,
    shapes: Vec<types::Shape>,
    /// The `ArrayStride` of each id, which is part of an array's type.
    strides: FxHashMap<u32, u32>,
    /// The rows that name ids before these are defined: entry points, modes, names, decorations.
    preamble: Vec<u32>,
    /// The first block of each function, and then the number of blocks.
    first_blocks: Vec<u32>,
    function: Option<flow::Open>,
    calls: Vec<(Function, Value)>,
    cfg: Cfg,
    /// The operands of the instruction in hand.
    operands: Vec<Operand>,
    has_memory_model: bool,
    expansion_left: usize,
}

pub fn lift(binary: &Binary, module: &mut Module) -> Result<()> {
    module.reserve(binary.rows());
    module.header = Some(Header {
        version: binary.words()[1] & 0x00ff_ff00,
        addressing: AddressingModel::Logical,
        memory: MemoryModel::GLSL450,
        extensions: Vec::new(),
    });
    let mut lifter = Lifter {
        binary,
        b: Builder::new(module),
        ids: IdMap::new(binary),
        signatures: Vec::new(),
        shapes: Vec::new(),
        strides: FxHashMap::default(),
        preamble: Vec::new(),
        first_blocks: Vec::new(),
        function: None,
        calls: Vec::new(),
        cfg: Cfg::default(),
        operands: Vec::with_capacity(16),
        has_memory_model: false,
        expansion_left: EXPANSION_LIMIT + binary.words().len(),
    };
    let body = lifter.body();
    // After a fault too, so that the panes have names and descriptors.
    let preamble = lifter.preamble();
    let descriptors = lifter.descriptors();
    body.and(preamble).and(descriptors).and_then(|()| lifter.finish())
}

impl<'a> Lifter<'a, '_> {
    fn body(&mut self) -> Result<()> {
        self.declare_functions_and_blocks()?;
        (0..self.binary.rows()).try_for_each(|row| self.in_row(row, Self::instruction))
    }

    /// Lifts a row with `action`, and gives a fault the instruction's name and place.
    #[inline]
    fn in_row(
        &mut self,
        row: usize,
        action: impl FnOnce(&mut Self, Parts<'a>) -> Result<()>,
    ) -> Result<()> {
        self.b.origin = Origin::new(row);
        let outcome = match self.binary.instruction(row).parts() {
            Some(parts) => action(self, parts),
            None => Err(error!("has too few words for its result")),
        };
        outcome.map_err(|fault| self.blame(Origin::new(row), &fault))
    }

    /// A fault's message says what its instruction does wrong, and gets the subject here.
    #[cold]
    fn blame(&self, origin: Origin, fault: &Error) -> Error {
        let origin = if fault.origin() == Origin::NONE { origin } else { fault.origin() };
        let opcode = self.binary.instruction(origin.index()).opcode();
        match grammar::syntax(opcode) {
            Some(syntax) => error!("Op{} {}", syntax.name, fault.message()),
            None => error!("opcode {opcode} is unknown"),
        }
        .in_row(origin)
    }

    #[inline]
    fn instruction(&mut self, parts: Parts<'a>) -> Result<()> {
        match parts.syntax.opcode {
            spirv::Op::Line | spirv::Op::NoLine | spirv::Op::Nop => Ok(()),
            spirv::Op::ExtInstWithForwardRefsKHR => self.define(parts.result, Entity::DebugInfo),
            spirv::Op::ExtInst if self.is_debug_info(parts) => {
                self.define(parts.result, Entity::DebugInfo)
            }
            _ if self.function.is_some() => self.code(parts),
            _ => self.declaration(parts),
        }
    }

    fn is_debug_info(&self, parts: Parts) -> bool {
        parts.operands.first().is_some_and(|&set| self.ids.get(set) == Entity::DebugInfo)
    }

    fn finish(&mut self) -> Result<()> {
        let end = self.binary.offset(self.binary.rows());
        let linked = self.b.capabilities.contains(&spirv::Capability::Linkage);
        let lack = match () {
            () if self.function.is_some() => "OpFunctionEnd",
            () if !self.has_memory_model => "OpMemoryModel",
            () if self.b.entry_points.is_empty() && !linked => "OpEntryPoint",
            () => return self.check_forward_pointers().and_then(|()| self.check_calls()),
        };
        Err(error!("the module lacks an {lack}").at_byte(end))
    }

    #[inline]
    fn define(&mut self, id: u32, entity: Entity) -> Result<()> {
        let bound = self.binary.bound();
        ensure!(id != 0 && id < bound, "defines %{id}, but ids go from 1 to below {bound}");
        let entry = self.ids.entry(id);
        ensure!(matches!(entry, Entity::Unknown), "defines %{id} a second time");
        *entry = entity;
        Ok(())
    }

    #[inline]
    fn ty(&self, id: u32) -> Result<Type> {
        match self.ids.get(id) {
            Entity::Type(ty) | Entity::ForwardPointer(ty) => Ok(ty),
            entity => Err(misuse(id, entity, "a type")),
        }
    }

    /// An id as an operand of the instruction in hand.
    #[inline]
    fn operand(&mut self, id: u32) -> Result<Operand> {
        Ok(match self.ids.get(id) {
            Entity::Value { value, home } => {
                if home != GLOBAL {
                    self.use_local(id, home)?;
                }
                value.into()
            }
            Entity::Type(ty) | Entity::ForwardPointer(ty) => ty.into(),
            Entity::Block(_) => self.block(id)?.into(),
            Entity::Function(function) => function.into(),
            entity => return Err(misuse(id, entity, "a value")),
        })
    }

    /// Reads all operands into `self.operands`.
    #[inline]
    fn read_operands(&mut self, parts: Parts, case_words: usize) -> Result<()> {
        self.operands.clear();
        Fields::walk(parts.syntax.operands, parts.operands, case_words, |field| {
            if field.is_id() {
                let operand = self.operand(field.words[0])?;
                self.operands.push(operand);
            } else {
                self.operands.extend(field.words.iter().map(|&word| Operand::Literal(word)));
            }
            Ok(())
        })
    }

    /// Accounts for `count` things that the file spells out only once.
    fn expand(&mut self, count: usize) -> Result<()> {
        let Some(left) = self.expansion_left.checked_sub(count) else {
            bail!("takes the module past the limit of {EXPANSION_LIMIT} shared decorations");
        };
        self.expansion_left = left;
        Ok(())
    }
}

#[cold]
fn misuse(id: u32, entity: Entity, wanted: &str) -> Error {
    match entity {
        Entity::Unknown => error!("uses %{id}, which is not defined at that point"),
        _ => error!("uses %{id}, which is not {wanted}"),
    }
}

/// An enumerant that the grammar knows.
fn known<T>(what: &str, word: u32, parse: fn(u32) -> Option<T>) -> Result<T> {
    parse(word).ok_or_else(|| error!("has the unknown {what} {word}"))
}

#[cold]
fn wrong_length() -> Error {
    error!("has the wrong number of words")
}
