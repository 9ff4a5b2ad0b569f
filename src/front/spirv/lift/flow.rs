//! Functions, blocks and phis, and the rules of SSA form.

use rspirv::spirv;

use super::{Entity, GLOBAL, Lifter, NOWHERE, misuse, wrong_length};
use crate::error::{Result, bail, ensure, error};
use crate::front::common::calls;
use crate::front::spirv::binary::Parts;
use crate::ir::{Block, Merge, Op, Operand, Origin, Type, Value};

/// The function that is being lifted.
pub(super) struct Open {
    blocks: std::ops::Range<u32>,
    signature: u32,
    /// The block that is not yet terminated.
    block: Option<Block>,
    /// Each use of a value outside its own block.
    uses: Vec<Use>,
}

struct Use {
    id: u32,
    home: Block,
    block: Block,
    origin: Origin,
}

impl Lifter<'_, '_> {
    /// Gives ids to all that a branch or a call may name before it is defined.
    pub(super) fn declare_functions_and_blocks(&mut self) -> Result<()> {
        for (row, inst) in self.binary.instructions().enumerate() {
            if inst.is(spirv::Op::Label) {
                self.in_row(row, |this, parts| {
                    let block = this.b.new_block();
                    this.define(parts.result, Entity::Block(block))
                })?;
            } else if inst.is(spirv::Op::Function) {
                self.in_row(row, |this, parts| {
                    this.first_blocks.push(this.b.blocks.len() as u32);
                    let function = this.b.declare_function(Type::VOID, true);
                    this.define(parts.result, Entity::Function(function))
                })?;
            }
        }
        self.first_blocks.push(self.b.blocks.len() as u32);
        Ok(())
    }

    pub(super) fn begin_function(&mut self, parts: Parts) -> Result<()> {
        let (Entity::Function(function), &[control, ty]) =
            (self.ids.get(parts.result), parts.operands)
        else {
            return Err(wrong_length());
        };
        let signature = match self.ids.get(ty) {
            Entity::Signature(signature) => signature,
            entity => return Err(misuse(ty, entity, "a function type")),
        };
        let result = self.ty(parts.ty)?;
        ensure!(
            self.signatures[signature as usize][0] == result,
            "returns another type than %{ty}"
        );
        let blocks = self.first_blocks[function.index()]..self.first_blocks[function.index() + 1];
        let data = &mut self.b[function];
        (data.result, data.control) = (result, control);
        data.blocks.reserve(blocks.len());
        self.b.function = function;
        self.function = Some(Open { blocks, signature, block: None, uses: Vec::new() });
        Ok(())
    }

    fn open(&self) -> &Open {
        self.function.as_ref().expect("code is lifted only inside a function")
    }

    fn open_mut(&mut self) -> &mut Open {
        self.function.as_mut().expect("code is lifted only inside a function")
    }

    pub(super) fn entry_block(&self) -> Block {
        self.open().blocks.clone().next().map_or(NOWHERE, Block)
    }

    #[inline]
    pub(super) fn open_block(&self) -> Result<Block> {
        self.open().block.ok_or_else(|| error!("stands outside a block"))
    }

    /// A block of the open function.
    #[inline]
    pub(super) fn block(&self, id: u32) -> Result<Block> {
        match (self.ids.get(id), &self.function) {
            (Entity::Block(block), Some(open)) if open.blocks.contains(&block.0) => Ok(block),
            (entity, _) => Err(misuse(id, entity, "a block of this function")),
        }
    }

    #[inline]
    pub(super) fn use_local(&mut self, id: u32, home: Block) -> Result<()> {
        let (block, origin) = (self.b.block, self.b.origin);
        match &mut self.function {
            Some(open) if open.blocks.contains(&home.0) => {
                if home != block && home.0 != open.blocks.start {
                    open.uses.push(Use { id, home, block, origin });
                }
                Ok(())
            }
            _ => bail!("uses %{id}, which belongs to another function"),
        }
    }

    pub(super) fn parameter(&mut self, parts: Parts) -> Result<()> {
        let (ty, data) = (self.ty(parts.ty)?, &self.b[self.b.function]);
        let declared =
            self.signatures[self.open().signature as usize].get(data.parameters.len() + 1);
        ensure!(data.blocks.is_empty(), "stands inside a block");
        ensure!(declared == Some(&ty), "does not agree with the function's type");
        let value = self.b.parameter(ty);
        self.define(parts.result, Entity::Value { value, home: self.entry_block() })
    }

    pub(super) fn label(&mut self, parts: Parts) -> Result<()> {
        ensure!(self.open().block.is_none(), "follows a block that has no terminator");
        let block = self.block(parts.result)?;
        // A guess that spares most blocks from growing: the rows up to the next block.
        let next = self.b.blocks.get(block.index() + 1).map(|next| next.origin.index());
        let rows = next.unwrap_or(self.binary.rows()) - self.b.origin.index();
        self.b[block].insts.reserve(rows - 1);
        self.b.enter(block);
        self.open_mut().block = Some(block);
        Ok(())
    }

    pub(super) fn merge(&mut self, parts: Parts) -> Result<()> {
        let block = self.open_block()?;
        ensure!(self.b[block].merge == Merge::None, "is the second merge instruction of its block");
        self.read_operands(parts, 1)?;
        self.b[block].merge = match (parts.syntax.opcode, parts.operands) {
            (spirv::Op::LoopMerge, [merge, next, control @ ..]) => Merge::Loop {
                merge: self.block(*merge)?,
                continue_target: self.block(*next)?,
                control: control.into(),
            },
            (_, &[merge, control]) => Merge::Selection { merge: self.block(merge)?, control },
            _ => return Err(wrong_length()),
        };
        Ok(())
    }

    pub(super) fn terminate(&mut self, value: Value) -> Result<()> {
        let entry = Operand::Block(self.entry_block());
        ensure!(!self.b.operands(value).contains(&entry), "branches to the function's first block");
        let returned = match self.b[value].op {
            Op::Return => Some(Type::VOID),
            Op::ReturnValue => Some(self.b[self.b.arg(value, 0)].ty),
            _ => None,
        };
        let result = self.b[self.b.function].result;
        ensure!(returned.is_none_or(|ty| ty == result), "does not return the function's type");
        self.open_mut().block = None;
        Ok(())
    }

    /// Its values may be defined further on, so they are filled in at the function's end.
    pub(super) fn phi(&mut self, parts: Parts) -> Result<()> {
        let (home, ty) = (self.open_block()?, self.ty(parts.ty)?);
        ensure!(self.b[home].insts.is_empty(), "stands after an instruction that is no phi");
        ensure!(ty != Type::VOID, "has the void type");
        let value = self.b.phi(home, ty, &[]);
        self.define(parts.result, Entity::Value { value, home })
    }

    pub(super) fn end_function(&mut self) -> Result<()> {
        let (open, data) = (self.open(), &self.b[self.b.function]);
        ensure!(open.block.is_none(), "follows a block that has no terminator");
        ensure!(data.blocks.len() == open.blocks.len(), "is followed by a block of no function");
        let declared = self.signatures[open.signature as usize].len() - 1;
        ensure!(data.parameters.len() == declared, "ends a function that lacks a parameter");
        let has_phis = data.blocks.first().is_some_and(|&entry| !self.b[entry].phis.is_empty());
        if data.blocks.len() > 1 || has_phis {
            self.cfg.compute(&self.b, self.b.function);
            self.complete_phis()?;
            self.check_dominance()?;
        }
        self.function = None;
        Ok(())
    }

    fn complete_phis(&mut self) -> Result<()> {
        let mut sources = Vec::new();
        for block in self.open().blocks.clone().map(Block) {
            for index in 0..self.b[block].phis.len() {
                let phi = self.b[block].phis[index];
                let origin = self.b[phi].origin;
                self.b.origin = origin;
                self.complete_phi(phi).map_err(|fault| fault.in_row(origin))?;
                sources.clear();
                sources.extend(self.b.incoming(phi).map(|(_, from)| from));
                // Blocks are numbered in the function's order, which is that of the predecessors.
                sources.sort_unstable();
                if sources != self.cfg.predecessors(block) {
                    let fault = error!("does not have one value for each predecessor of its block");
                    return Err(fault.in_row(origin));
                }
            }
        }
        Ok(())
    }

    fn complete_phi(&mut self, phi: Value) -> Result<()> {
        let words = &self.binary.instruction(self.b[phi].origin.index()).0[3..];
        let (pairs, []) = words.as_chunks() else { return Err(wrong_length()) };
        self.operands.clear();
        for &[id, from] in pairs {
            let from = self.block(from)?;
            match self.ids.get(id) {
                Entity::Value { value, home } if self.b[value].ty == self.b[phi].ty => {
                    if home != GLOBAL {
                        self.b.block = from;
                        self.use_local(id, home)?;
                    }
                    self.operands.extend([Operand::Value(value), from.into()]);
                }
                entity => return Err(misuse(id, entity, "a value of its type")),
            }
        }
        self.b.rewrite(phi, Op::Phi, &self.operands);
        Ok(())
    }

    fn check_dominance(&self) -> Result<()> {
        let cfg = &self.cfg;
        for &Use { id, home, block, origin } in &self.open().uses {
            if !cfg.dominates(home, block) && cfg.is_reachable(block) {
                return Err(
                    error!("uses %{id}, whose definition does not dominate it").in_row(origin)
                );
            }
        }
        match cfg.order().iter().find(|&&block| cfg.idom(block) > Some(block)) {
            Some(&block) => Err(error!("stands before its dominator").in_row(self.b[block].origin)),
            None => Ok(()),
        }
    }

    /// Checks each call against its function, and that none is part of a cycle.
    pub(super) fn check_calls(&self) -> Result<()> {
        if self.calls.is_empty() {
            return Ok(());
        }
        let b = &self.b;
        let callee = |call| b.operands(call)[0].function().expect("a call names a function");
        let fault = |call: Value, text| Err(self.blame(b[call].origin, &error!("{text}")));
        for &(_, call) in &self.calls {
            let data = &b[callee(call)];
            let declared = data.parameters.iter().map(|&parameter| b[parameter].ty);
            if b[call].ty != data.result || !b.args(call).map(|arg| b[arg].ty).eq(declared) {
                return fault(call, "does not agree with the type of its function");
            }
        }
        match calls::recursive(&self.calls, |&(caller, call)| (caller.0, callee(call).0)) {
            Some(&(_, call)) => fault(call, "is made under recursion, which shaders may not use"),
            None => Ok(()),
        }
    }
}
