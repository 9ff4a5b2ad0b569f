//! Blocks, phis and terminators. Blocks are lifted in reverse post-order, so that every operand
//! but a phi's is lifted before its user, in whatever order the file has them.

use rspirv::spirv::StorageClass;
use smallvec::SmallVec;

use super::super::llvm::{self, Instruction, Kind, Marks, TypeDef, ValueId};
use super::super::opcode::Opcode;
use super::super::program::{ShaderFlags, demangled};
use super::memory::Pointer;
use super::{Lifted, Lifter};
use crate::error::{Error, Result, bail, ensure, error};
use crate::ir::{Block, Flags, Function, Op, Operand, Origin, Type, Value};

/// A library's functions are lifted again for each entry point that calls them.
const MAX_VALUES: usize = 1 << 23;

/// A block of the source.
#[derive(Clone, Copy, Debug)]
struct SourceBlock {
    /// Its terminator, which until it is lifted has just the targets.
    terminator: Value,
    /// The block that it ends in, since an operation may take several.
    last: Block,
    /// The last phi that this block is a predecessor for, and whether it has its value yet.
    awaited: Option<(Value, bool)>,
}

/// A phi whose inputs are not filled in yet.
#[derive(Clone, Copy, Debug)]
struct OpenPhi {
    instruction: usize,
    phi: Value,
    block: Block,
}

/// The function being lifted.
#[derive(Debug)]
pub struct Frame {
    /// The start of the source block that operands are needed in.
    pub block: Block,
    /// Whether it is the function of the entry point itself.
    pub is_entry: bool,
    /// What a hit shader ends with, when the next instruction is its block's terminator.
    pub ending: Option<(Op, Origin)>,
    /// The row ahead of the current block's terminator, if that leaves the function.
    pub last_before_leaving: Option<Origin>,
    first: Block,
    blocks: Vec<SourceBlock>,
    phis: Vec<OpenPhi>,
}

impl Default for Frame {
    fn default() -> Self {
        Self {
            block: Block(0),
            is_entry: false,
            ending: None,
            last_before_leaving: None,
            first: Block(0),
            blocks: Vec::new(),
            phis: Vec::new(),
        }
    }
}

impl Frame {
    fn target(&self, block: u32) -> Block {
        Block(self.first.0 + block)
    }
}

impl<'a> Lifter<'a, '_> {
    fn body_of(&self, function: u32) -> Result<usize> {
        let function = &self.source.functions[function as usize];
        let name = || self.source.text(function.name);
        let body = function.body.map(|body| body as usize);
        body.ok_or_else(|| error!("{} is not defined in this file", demangled(&name())))
    }

    /// The IR's function for one of the source's, which is queued for lifting the first time.
    pub(super) fn callee(&mut self, index: u32) -> Result<Function> {
        if let Some(&known) = self.stage.functions.get(&index) {
            return Ok(known);
        }
        let (source, body) = (self.source, self.body_of(index)?);
        let result = self.ty(source.functions[index as usize].result)?;
        let function = self.b.declare_function(result, false);
        self.b[function].origin =
            self.layout.block(source, body, source.bodies[body].blocks.start as usize);
        let name = source.bytes(source.functions[index as usize].name);
        let name = String::from_utf8_lossy(&name[..name.len().min(256)]);
        self.b.name(function, demangled(&name));
        self.stage.functions.insert(index, function);
        self.stage.waiting.push((body, function));
        Ok(function)
    }

    pub(super) fn function(
        &mut self,
        body: usize,
        function: Function,
        is_entry: bool,
    ) -> Result<()> {
        let data = &self.source.bodies[body];
        self.visited += data.instructions.len as usize + data.values.len as usize;
        ensure!(
            self.visited < 2 * MAX_VALUES,
            "the shader is larger than the limit of {MAX_VALUES} values"
        );
        if !self.b.entry_points.is_empty() {
            // An earlier entry point may have lifted this body too.
            self.values[data.values.range()].fill((Lifted::Nothing, None));
        }
        (self.b.function, self.b.origin) = (function, self.b[function].origin);
        let first = Block::new(self.b.blocks.len());
        self.frame = Frame { first, block: first, is_entry, ..Frame::default() };
        self.outline(body);
        self.parameters(data).map_err(|error| error.at(self.source.place(data.span)))?;
        for rank in 0..self.cfg.order().len() {
            if let Err(error) = self.block(body, self.cfg.order()[rank]) {
                // Branches that were lifted already must lead somewhere.
                let rest = &self.cfg.order()[rank + 1..];
                self.b[function].blocks.extend_from_slice(rest);
                return Err(error);
            }
        }
        self.b.flags = Flags::empty();
        let mut operands = Vec::new();
        for open in std::mem::take(&mut self.frame.phis) {
            let instruction = &self.source.instructions[open.instruction];
            self.b.origin = self.b[open.phi].origin;
            self.close_phi(instruction, open, &mut operands)
                .map_err(|error| self.placed(error, instruction))?;
        }
        Ok(())
    }

    /// Makes the blocks, and finds their order and dominators.
    fn outline(&mut self, body: usize) {
        let (source, function) = (self.source, self.b.function);
        let blocks = source.bodies[body].blocks;
        self.b.blocks.reserve(blocks.len as usize);
        self.b[function].blocks.reserve(blocks.len as usize);
        self.frame.blocks.reserve(blocks.len as usize);
        for instructions in &source.blocks[blocks.range()] {
            let last = &source.instructions[instructions.range().end - 1];
            let targets = last.kind.targets(source.operands(last.operands));
            let targets: SmallVec<[Operand; 4]> =
                targets.map(|it| self.frame.target(it).into()).collect();
            let (block, terminator) =
                (self.b.new_block(), self.b.declare(Op::Unreachable, Type::VOID, &targets));
            self.b[function].blocks.push(block);
            self.b[block].insts.reserve(instructions.len as usize * 3 / 2 + 2);
            self.b[block].insts.push(terminator);
            self.frame.blocks.push(SourceBlock { terminator, last: block, awaited: None });
        }
        self.cfg.compute(&self.b, function);
        self.b[function].blocks.clear();
        for &SourceBlock { terminator, last, .. } in &self.frame.blocks {
            self.b[last].insts.clear();
            self.b.rewrite(terminator, Op::Unreachable, &[]);
        }
    }

    fn parameters(&mut self, body: &llvm::Body) -> Result<()> {
        let source = self.source;
        let types = source.types.list(source.functions[body.function as usize].parameters);
        for (index, &ty) in types.iter().enumerate() {
            let lifted = match source.types[ty] {
                _ if self.frame.is_entry => self.incoming_variable(index, ty)?,
                TypeDef::Pointer { pointee, .. } => {
                    let pointee = self.stored_type(pointee)?;
                    let ty = self.b.types.pointer(StorageClass::Function, pointee);
                    Lifted::Pointer(Pointer::whole(self.b.parameter(ty)))
                }
                _ => {
                    let ty = self.stored_type(ty)?;
                    self.b.parameter(ty).into()
                }
            };
            self.values[body.values.start as usize + index] = (lifted, Some(self.frame.first));
        }
        Ok(())
    }

    fn block(&mut self, body: usize, block: Block) -> Result<()> {
        let source = self.source;
        let own = block.index() - self.frame.first.index();
        let index = source.bodies[body].blocks.start as usize + own;
        let label = self.layout.block(source, body, index);
        self.b.origin = label;
        self.b.enter(block);
        self.frame.block = block;
        let range = source.blocks[index].range();
        let leaves =
            matches!(source.instructions[range.end - 1].kind, Kind::Return | Kind::Unreachable);
        let (last, rest) =
            source.instructions[range.clone()].split_last().expect("a block has a terminator");
        let phis = rest.iter().take_while(|instruction| instruction.kind == Kind::Phi).count();
        let mut rows = (label.0 + 1..).map(Origin);
        for ((phi, at), row) in rest[..phis].iter().zip(range).zip(&mut rows) {
            self.begin(phi, row);
            let defined = self.open_phi(phi, at).and_then(|lifted| self.define(phi, &lifted));
            defined.map_err(|error| self.placed(error, phi))?;
        }
        let end = Origin(label.0 + 1 + rest.len() as u32);
        self.frame.last_before_leaving = leaves.then_some(Origin(end.0 - 1));
        for (instruction, row) in rest[phis..].iter().zip(rows) {
            self.begin(instruction, row);
            self.operation(instruction).map_err(|error| self.placed(error, instruction))?;
        }
        self.begin(last, end);
        self.terminator(last, own).map_err(|error| self.placed(error, last))
    }

    #[inline(always)]
    fn begin(&mut self, instruction: &'a Instruction, row: Origin) {
        (self.b.origin, self.instruction) = (row, Some(instruction));
    }

    /// Records what an instruction became.
    #[inline(always)]
    fn define(&mut self, instruction: &Instruction, lifted: &Lifted) -> Result<()> {
        let Some(result) = instruction.result else { return self.check_size() };
        match *lifted {
            Lifted::Value(value) => self.define_value(instruction, value),
            Lifted::Nothing => Err(self.wrong_result(instruction)),
            other => {
                self.values[result as usize] = (other, Some(self.frame.block));
                self.check_size()
            }
        }
    }

    /// Apart from [`define`](Self::define), so that nothing larger than a value is copied.
    #[inline(always)]
    fn define_value(&mut self, instruction: &Instruction, value: Value) -> Result<()> {
        if let Some(result) = instruction.result {
            if self.b.ty(value) != self.ty(instruction.ty)? {
                return Err(self.wrong_result(instruction));
            }
            self.values[result as usize] = (value.into(), Some(self.frame.block));
        }
        self.check_size()
    }

    #[inline(always)]
    fn check_size(&self) -> Result<()> {
        let fits = self.b.value_bound() < MAX_VALUES;
        ensure!(fits, "the shader is larger than the limit of {MAX_VALUES} values");
        Ok(())
    }

    #[cold]
    fn wrong_result(&self, instruction: &Instruction) -> Error {
        error!("it does not give a {}", self.source.type_text(instruction.ty))
    }

    #[cold]
    fn placed(&self, error: Error, instruction: &Instruction) -> Error {
        let (record, message) = (instruction.kind.record(), error.message());
        let error = match Opcode::of(self.source, instruction) {
            Some(opcode) => error!("{record} record, {}: {message}", opcode.name()),
            None => error!("{record} record: {message}"),
        };
        error.in_row(self.b.origin).at(self.source.place(instruction.span))
    }

    #[inline(always)]
    fn operation(&mut self, instruction: &'a Instruction) -> Result<()> {
        let marks = instruction.marks;
        // A call says when it is precise, and plain arithmetic when it is not.
        let precise = marks.contains(Marks::PRECISE)
            | (instruction.kind != Kind::Call) & !marks.contains(Marks::FAST)
            | self.program.flags.contains(ShaderFlags::DISABLE_MATH_REFACTORING);
        let relaxed = self.survey.floats[0]
            && !self.native_16
            && self.source.types[instruction.ty] == TypeDef::Float(16);
        self.b.flags = Flags::empty();
        self.b.flags.set(Flags::PRECISE, precise);
        self.b.flags.set(Flags::RELAXED, relaxed);
        let ty = instruction.ty;
        let lifted = match (instruction.kind, self.source.operands(instruction.operands)) {
            (Kind::Binary(op), &[left, right]) => {
                let value = self.binary(op, ty, left, right)?;
                return self.define_value(instruction, value);
            }
            (Kind::Call, &[callee, ref arguments @ ..]) => self.call(callee, arguments),
            (Kind::ExtractValue, &[whole, ref path @ ..]) => self.extract_value(whole, path, ty),
            (Kind::Compare(test), &[left, right]) => {
                self.compare(test, left, right).map(Into::into)
            }
            (Kind::Cast(_), &[pointer])
                if matches!(self.source.types[ty], TypeDef::Pointer { .. }) =>
            {
                let lifted = self.lifted(pointer)?;
                self.cast_pointer(lifted, pointer, ty)
            }
            (Kind::Cast(op), &[value]) => self.cast(op, value, ty).map(Into::into),
            (Kind::Select, &[condition, then, otherwise]) => {
                self.select(condition, then, otherwise)
            }
            (Kind::Alloca, _) => self.alloca(ty),
            (Kind::Gep, &[base, ref indexes @ ..]) => {
                let lifted = self.lifted(base)?;
                self.gep(lifted, base, indexes)
            }
            (Kind::Load, &[pointer]) => self.load(pointer, ty),
            (Kind::Store, &[pointer, value]) => self.store(pointer, value),
            (Kind::Rmw(op), &[pointer, value]) => self.read_modify_write(op, pointer, value),
            (Kind::CompareExchange, &[pointer, old, new]) => {
                self.compare_exchange(pointer, old, new)
            }
            (Kind::Phi, _) => bail!("it follows an instruction that is not a phi"),
            (kind, operands) => self.rearrange(kind, operands, ty).map(Into::into),
        };
        match lifted {
            Ok(ref lifted) => self.define(instruction, lifted),
            Err(error) => Err(error),
        }
    }

    #[inline(never)]
    fn select(&mut self, condition: ValueId, then: ValueId, otherwise: ValueId) -> Result<Lifted> {
        let condition = self.typed(condition, Type::BOOL)?;
        let first = self.lifted(then)?;
        if let Lifted::Value(then) = first {
            let otherwise = self.typed(otherwise, self.b.ty(then))?;
            return Ok(self.b.select(condition, then, otherwise).into());
        }
        let second = self.lifted(otherwise)?;
        let (then, otherwise) =
            (self.varying_index(first, first)?, self.varying_index(first, second)?);
        let index = self.b.select(condition, then, otherwise);
        self.with_index(first, index)
    }

    /// Vulkan cannot choose between handles or pointers, so their indexes are chosen between.
    /// This is the index of `choice`, which may differ from `model` in nothing else.
    fn varying_index(&mut self, model: Lifted, choice: Lifted) -> Result<Value> {
        let index = match (model, choice) {
            (Lifted::Handle(model), Lifted::Handle(choice)) => model.index_of(choice)?,
            (Lifted::Pointer(model), Lifted::Pointer(choice)) => self.last_index(model, choice)?,
            _ => bail!("it chooses between values that are neither numbers, handles nor pointers"),
        };
        Ok(index.unwrap_or_else(|| self.b.u32(0)))
    }

    fn with_index(&mut self, model: Lifted, index: Value) -> Result<Lifted> {
        match model {
            Lifted::Handle(handle) => Ok(Lifted::Handle(handle.chosen(index))),
            Lifted::Pointer(pointer) => self.with_last_index(pointer, index).map(Lifted::Pointer),
            _ => bail!("it chooses between values that are neither numbers, handles nor pointers"),
        }
    }

    fn is_undef(&self, id: ValueId) -> bool {
        self.source.value(id).is_some_and(|value| value.kind == llvm::ValueKind::Undef)
    }

    #[inline(never)]
    fn open_phi(&mut self, instruction: &Instruction, at: usize) -> Result<Lifted> {
        let (source, block) = (self.source, self.frame.block);
        ensure!(block != self.frame.first, "the entry block has no predecessors");
        let indirect = matches!(
            source.types[instruction.ty],
            TypeDef::Pointer { .. } | TypeDef::Struct { .. }
        );
        let ty = if indirect { Type::U32 } else { self.ty(instruction.ty)? };
        let phi = self.b.phi(block, ty, &[]);
        self.frame.phis.push(OpenPhi { instruction: at, phi, block });
        if !indirect {
            return Ok(phi.into());
        }
        let is_earlier = |pair: &&[u32]| {
            let rank = self.cfg.rank(self.frame.target(pair[1]));
            rank.is_some() && rank < self.cfg.rank(block) && !self.is_undef(pair[0])
        };
        let Some(pair) = source.operands(instruction.operands).chunks_exact(2).find(is_earlier)
        else {
            bail!("it has no handle or pointer to start with")
        };
        self.frame.block = self.frame.target(pair[1]);
        let model = self.lifted(pair[0]);
        self.frame.block = block;
        self.with_index(model?, phi)
    }

    fn close_phi(
        &mut self,
        instruction: &Instruction,
        open: OpenPhi,
        operands: &mut Vec<Operand>,
    ) -> Result<()> {
        let mut missing = 0;
        for &from in
            self.cfg.predecessors(open.block).iter().filter(|&&it| self.cfg.is_reachable(it))
        {
            self.frame.blocks[from.index() - self.frame.first.index()].awaited =
                Some((open.phi, false));
            missing += 1;
        }
        let own =
            instruction.result.map_or(Lifted::Nothing, |result| self.values[result as usize].0);
        operands.clear();
        for pair in self.source.operands(instruction.operands).chunks_exact(2) {
            let (from, state) =
                (self.frame.target(pair[1]), &mut self.frame.blocks[pair[1] as usize]);
            // A switch may have several edges to one block.
            if !self.cfg.is_reachable(from) || state.awaited == Some((open.phi, true)) {
                continue;
            }
            ensure!(
                state.awaited == Some((open.phi, false)),
                "block {} does not branch to it",
                pair[1]
            );
            (state.awaited, missing) = (Some((open.phi, true)), missing - 1);
            let SourceBlock { last, terminator, .. } = *state;
            (self.frame.block, self.b.block) = (from, last);
            self.b[last].insts.pop();
            let value = self.incoming(own, pair[0], self.b.ty(open.phi));
            self.b.keep(terminator);
            operands.extend([Operand::Value(value?), last.into()]);
        }
        ensure!(missing == 0, "it has no value for one of its block's predecessors");
        self.b.rewrite(open.phi, Op::Phi, operands);
        Ok(())
    }

    fn incoming(&mut self, own: Lifted, id: ValueId, ty: Type) -> Result<Value> {
        if self.is_undef(id) {
            return Ok(self.b.undef(ty));
        }
        if let Lifted::Value(_) = own {
            let value = self.value(id)?;
            return self.reinterpret(value, ty);
        }
        let choice = self.lifted(id)?;
        self.varying_index(own, choice)
    }

    #[inline(never)]
    fn terminator(&mut self, instruction: &Instruction, own: usize) -> Result<()> {
        let mut operands = SmallVec::<[Operand; 4]>::new();
        let op = match (instruction.kind, self.source.operands(instruction.operands)) {
            _ if let Some((ending, origin)) = self.frame.ending.take() => {
                self.b.origin = origin;
                ending
            }
            (Kind::Branch, &[condition, then, otherwise]) if then != otherwise => {
                operands.push(self.typed(condition, Type::BOOL)?.into());
                operands.push(self.frame.target(then).into());
                operands.push(self.frame.target(otherwise).into());
                Op::BranchConditional
            }
            (Kind::Branch, &[.., target]) | (Kind::Switch, &[_, target]) => {
                operands.push(self.frame.target(target).into());
                Op::Branch
            }
            (Kind::Switch, &[selector, default, ref cases @ ..]) => {
                operands = self.switch(selector, default, cases)?;
                Op::Switch
            }
            (Kind::Return, &[value]) => {
                operands.push(self.typed(value, self.b[self.b.function].result)?.into());
                Op::ReturnValue
            }
            (Kind::Return, _) if let Some(launch) = self.mesh_launch()? => {
                operands.extend(launch.map(Operand::Value));
                Op::EmitMeshTasksEXT
            }
            (Kind::Return, _) => {
                ensure!(
                    self.b[self.b.function].result == Type::VOID,
                    "it lacks the value to return"
                );
                Op::Return
            }
            _ => Op::Unreachable,
        };
        let state = &mut self.frame.blocks[own];
        state.last = self.b.block;
        self.b.rewrite(state.terminator, op, &operands);
        self.b[state.terminator].origin = self.b.origin;
        self.b.keep(state.terminator);
        self.check_size()
    }

    fn switch(
        &mut self,
        selector: ValueId,
        default: u32,
        cases: &[u32],
    ) -> Result<SmallVec<[Operand; 4]>> {
        let (mut value, source) = (self.value(selector)?, self.source);
        if matches!(self.b.ty(value), Type::BOOL | Type::U16) {
            value = self.convert(value, Type::U32)?;
        }
        let ty = self.b.ty(value);
        ensure!(matches!(ty, Type::U32 | Type::U64), "its selector is not an integer");
        let mut operands = smallvec::smallvec![value.into(), self.frame.target(default).into()];
        let mut numbers = SmallVec::<[u64; 16]>::new();
        for case in cases.chunks_exact(2) {
            let same_type = |case: &llvm::Value| case.ty == source.values[selector as usize].ty;
            let number = source.value(case[0]).filter(same_type).and(source.number(case[0]));
            let Some(number) = number else {
                bail!("a case is not a constant of its selector's type")
            };
            numbers.push(number);
            let words = [number as u32, (number >> 32) as u32].map(Operand::Literal);
            SmallVec::extend_from_slice(&mut operands, &words[..ty.bits() as usize / 32]);
            operands.push(self.frame.target(case[1]).into());
        }
        numbers.sort_unstable();
        ensure!(numbers.windows(2).all(|pair| pair[0] != pair[1]), "it has the same case twice");
        Ok(operands)
    }
}
