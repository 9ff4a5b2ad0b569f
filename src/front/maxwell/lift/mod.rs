//! Lifts Maxwell code to scalar IR in one unstructured function.

mod atomic;
mod attribute;
mod bits;
mod constant;
mod convert;
mod float;
mod guess;
mod half;
mod integer;
mod memory;
mod operands;
mod predicate;
mod resources;
mod stage;
mod surface;
mod system;
mod texture;
mod video;

use smallvec::SmallVec;

use super::Maxwell;
use super::flow::{Jump, Node, origin_of, transfers};
use super::isa::{Field, Instruction, Opcode, PT};
use crate::error::{Result, bail, ensure};
use crate::front::common::interface::Interface;
use crate::ir::{Block, Builder, Flags, Merge, Module, Op, Operand, Origin, Type, Value};
use crate::profile::{self, Api, Profile};

/// Some instructions, such as an indexed ALD, stand for hundreds of operations.
const MAX_VALUES: usize = 1 << 22;

/// The branch around a run of instructions that have one guard.
#[derive(Clone, Copy)]
struct OpenBranch {
    guard: Option<operands::GuardId>,
    header: Block,
    end: Block,
}

struct Lifter<'a> {
    b: Builder<'a>,
    shader: &'a Maxwell,
    options: &'a profile::Maxwell,
    api: Api,
    interface: Interface,
    /// The instruction that is being lifted, and its index.
    i: Instruction,
    index: usize,
    registers: operands::Registers,
    guarded: Option<OpenBranch>,
    /// Whether anything reads a condition code other than the carry.
    reads_all_flags: bool,
    /// Whether an IADD3.X reads the carry, which may then be two.
    has_double_carry: bool,

    memories: memory::Memories,
    attributes: attribute::Attributes,
    resources: resources::Resources,
}

pub(super) fn lift(shader: &Maxwell, profile: &Profile, module: &mut Module) -> Result<()> {
    module.reserve(8 * shader.code.len());
    let mut b = Builder::new(module);
    // The hardware fuses and reorders nothing.
    (b.origin, b.flags) = (Origin(0), Flags::PRECISE);
    shader.assumptions.iter().for_each(|text| b.assume(text.clone()));
    let function = b.declare_function(Type::VOID, false);
    b.begin_function(function);
    let model = shader.stage.model().expect("each Maxwell stage is one model");
    let mut lifter = Lifter {
        b,
        shader,
        options: &profile.maxwell,
        api: profile.api,
        interface: Interface::new(model, profile.api),
        i: shader.code[0],
        index: 0,
        registers: operands::Registers::default(),
        guarded: None,
        reads_all_flags: shader.code.iter().any(|&found| predicate::reads_all_flags(found)),
        has_double_carry: shader
            .code
            .iter()
            .any(|found| found.opcode == Opcode::Iadd3 && found.is(Field::Extended)),
        memories: memory::Memories::default(),
        attributes: attribute::Attributes::default(),
        resources: resources::Resources::default(),
    };
    let result = lifter.declare_stage().and_then(|()| lifter.body());
    let origin = std::mem::replace(&mut lifter.b.origin, Origin(0));
    lifter.interface.finish(&mut lifter.b, "main", function);
    result.map_err(|error| error.in_row(origin))
}

/// Whether a guarded instruction needs a branch: it has an effect, involves other lanes, or could
/// fault on what its registers hold where the guard is false. The others compute, then select.
fn needs_branch(instruction: Instruction) -> bool {
    use Opcode::*;
    let accesses = matches!(instruction.opcode, Ldg | Stg | Ldl | Stl | Lds | Sts | Ald | Ast)
        || matches!(instruction.opcode, Atom | AtomCas | Atoms | AtomsCas)
        || matches!(instruction.opcode, Suld | Sust | Suatom | SuatomCas);
    accesses
        || matches!(instruction.opcode, Membar | Bar | Out | Vote | Shfl | Kil)
        || instruction.is(Field::Bindless)
}

impl<'a> Lifter<'a> {
    /// The instructions that control can reach.
    fn reached(&self) -> impl Iterator<Item = Instruction> + use<'a> {
        let Maxwell { code, flow, .. } = self.shader;
        code.iter().zip(&flow.reached).filter(|pair| *pair.1).map(|pair| *pair.0)
    }

    fn body(&mut self) -> Result<()> {
        let nodes = &self.shader.flow.nodes;
        // The entry block may have no predecessor.
        let returns = |node: &Node| match &node.jump {
            Jump::To(target) => *target == 0,
            Jump::Table { cases, .. } => cases.iter().any(|case| case.1 == 0),
            _ => false,
        };
        let mut blocks: SmallVec<[Block; 16]> = SmallVec::with_capacity(nodes.len());
        blocks.push(if nodes.iter().any(returns) { self.b.new_block() } else { self.b.block });
        blocks.extend(nodes[1..].iter().map(|_| self.b.new_block()));
        if blocks[0] != self.b.block {
            self.b.branch(blocks[0]);
        }
        let mut order: SmallVec<[usize; 16]> = (0..nodes.len()).collect();
        order.sort_by_key(|&index| nodes[index].start);
        for index in order {
            let (node, block) = (&nodes[index], blocks[index]);
            if block != self.b.block {
                self.b.origin = origin_of(node.start.min(self.shader.code.len() - 1));
                self.b.enter(block);
            }
            self.node(node, &blocks)?;
            if let Some(merge) = node.breaks_to {
                self.b[block].merge = Merge::looping(blocks[merge], block);
            }
        }
        Ok(())
    }

    fn node(&mut self, node: &Node, blocks: &[Block]) -> Result<()> {
        self.registers.forget_guards();
        for index in node.start..node.end {
            (self.i, self.index) = (self.shader.code[index], index);
            ensure!(
                self.b.value_bound() < MAX_VALUES,
                "the code is over {MAX_VALUES} operations long"
            );
            if self.i.guard() != PT | 8 && !transfers(self.i) {
                self.guarded_instruction(node)?;
            }
        }
        self.end_branch();
        self.b.origin = origin_of(self.index);
        if self.i.is_absolute() && self.options.code_address.is_none() {
            self.assume("the code starts at address 0 (maxwell.code_address)");
        }
        let next = node.next.map(|next| blocks[next]);
        let condition = match (&node.jump, next) {
            (Jump::None, _) | (_, None) => None,
            (_, Some(next)) => Some((self.condition()?, next)),
        };
        if let Some(merge) =
            node.syncs_at.filter(|_| next.is_some() || self.i.opcode == Opcode::Brx)
        {
            self.b.set_merge(Merge::selection(blocks[merge]));
        }
        match (&node.jump, condition) {
            (Jump::None, _) => self.b.branch(next.expect("a node without a jump falls through")),
            (&Jump::To(to), Some((holds, next))) => self.b.branch_if(holds, blocks[to], next),
            (&Jump::To(to), None) => self.b.branch(blocks[to]),
            (jump, _) => {
                if let Some((holds, next)) = condition {
                    let taken = self.b.new_block();
                    self.b.branch_if(holds, taken, next);
                    self.b.enter(taken);
                }
                match jump {
                    Jump::Table { cases, guessed } => self.switch(cases, *guessed, blocks),
                    _ => self.exit()?,
                }
            }
        }
        Ok(())
    }

    /// The guard of an instruction, and its test of the condition codes if it has one.
    fn condition(&mut self) -> Result<Value> {
        let guard = self.predicate(self.i.guard());
        let Some(test) = self.i.flow_test() else { return Ok(guard) };
        let holds = self.test_flags(test)?;
        Ok(self.and(guard, holds))
    }

    fn switch(&mut self, cases: &[(u32, usize)], guessed: bool, blocks: &[Block]) {
        if guessed {
            self.assume("a BRX without its table jumps forward, before lanes meet (--constants)");
        }
        // The register holds one of the values, so the last one needs no label.
        let (&(_, default), cases) = cases.split_last().expect("a table has a case");
        let mut operands = vec![self.a(Type::U32).into(), blocks[default].into()];
        let label = |&(value, node): &(u32, usize)| [Operand::Literal(value), blocks[node].into()];
        operands.extend(cases.iter().flat_map(label));
        self.b.inst(Op::Switch, Type::VOID, &operands);
    }

    fn end_branch(&mut self) {
        if let Some(OpenBranch { end, .. }) = self.guarded.take() {
            self.b.branch(end);
            self.b.enter(end);
        }
        self.registers.set_guard(None, None);
    }

    fn guarded_instruction(&mut self, node: &Node) -> Result<()> {
        let (code, branches) = (self.i.guard(), self.i.is_conditional() && needs_branch(self.i));
        let id = self.registers.guard_id(code).filter(|_| self.i.flow_test().is_none());
        if !branches || id.is_none() || self.guarded.and_then(|open| open.guard) != id {
            self.end_branch();
        }
        self.b.origin = origin_of(self.index);
        if node.converged {
            self.order_patch_outputs();
        }
        if branches && self.guarded.is_none() {
            let (holds, then, end) = (self.condition()?, self.b.new_block(), self.b.new_block());
            self.guarded = Some(OpenBranch { guard: id, header: self.b.block, end });
            self.b.branch_if(holds, then, end);
            self.b.enter(then);
        }
        let selects =
            (code != PT && !branches && self.i.opcode != Opcode::Nop).then(|| self.predicate(code));
        self.registers.set_guard(id, selects);
        self.instruction()
    }

    fn instruction(&mut self) -> Result<()> {
        use Opcode::*;
        match self.i.opcode {
            Fadd | Fmul | Ffma => self.float_arithmetic(Type::F32),
            Dadd | Dmul | Dfma => self.float_arithmetic(Type::F64),
            Fmnmx => self.float_min_max(Type::F32),
            Dmnmx => self.float_min_max(Type::F64),
            Fset => self.float_set(Type::F32),
            Dset => self.float_set(Type::F64),
            Fcmp => self.float_choose(),
            Fchk => self.check_division(),
            Fswzadd => self.swizzled_add(),
            Mufu => self.function(),
            Rro => self.reduce_range(),
            Hadd2 | Hmul2 | Hfma2 => self.half_arithmetic(),
            Hset2 => self.half_set(),
            F2f => self.float_to_float(),
            F2i => self.float_to_integer(),
            I2f => self.integer_to_float(),
            I2i => self.integer_to_integer()?,
            Iadd => self.add(),
            Iadd3 => self.add_three(),
            Lea => self.effective_address(),
            Imad => self.multiply_add()?,
            Xmad => self.short_multiply_add(),
            Imnmx => self.integer_min_max(),
            Iset => self.integer_set(),
            Icmp => self.integer_choose(),
            Lop => self.logic(),
            Lop3 => self.truth_table(),
            Shl | Shr => self.shift()?,
            ShfLeft | ShfRight => self.funnel_shift(),
            Bfe => self.extract_bits(),
            Bfi => self.insert_bits(),
            Flo | Popc => self.count_bits(),
            Prmt => self.permute(),
            Mov => self.copy(),
            Sel => self.choose(),
            Pset => self.predicate_set(),
            Cset => self.flag_set()?,
            P2r => self.pack_predicates(),
            R2p => self.unpack_predicates(),
            Vadd | Vabsdiff | Vmnmx | Vmad | Vshl | Vshr | Vset | Vsetp => self.video(),
            Vabsdiff4 => self.byte_differences(),
            Ldc => self.load_constant()?,
            Ldg | Ldl | Lds => self.load()?,
            Stg | Stl | Sts => self.store()?,
            Atom | AtomCas | Atoms | AtomsCas => self.memory_atomic()?,
            Membar => self.memory_barrier(),
            Ald => self.load_attributes()?,
            Ast => self.store_attributes()?,
            Al2p | Isberd => self.attribute_address()?,
            Ipa => self.interpolate()?,
            Out => self.emit_vertex()?,
            Pixld => self.pixel_state()?,
            Kil => self.kill()?,
            Tex | Tld | Tld4 | Txd | Texs | Tlds | Tld4s => self.texture()?,
            Tmml => self.query_level()?,
            Txq => self.query_image()?,
            Suld => self.surface_load(),
            Sust => self.surface_store()?,
            Suatom | SuatomCas => self.surface_atomic()?,
            S2r => self.special_register()?,
            Vote => self.vote(),
            Shfl => self.shuffle(),
            Bar => self.barrier()?,
            B2r => self.barrier_result()?,
            // The graph of nodes has taken care of control flow.
            Bra | Brx | Cal | Sync | Brk | Cont | Ret | Longjmp | Exit => {}
            Ssy | Pbk | Pcnt | Pret | Plongjmp | Nop => {}
            Unsupported | Illegal => bail!("{} is not supported", self.i.mnemonic()),
        }
        Ok(())
    }

    fn assume(&mut self, text: impl Into<String>) {
        self.b.assume(text.into());
    }
}
