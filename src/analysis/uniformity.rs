//! Which values differ between the lanes of a wave, and which blocks only some lanes run.
//!
//! Values, blocks, loops and functions are nodes of one graph of dependences, and differences flow
//! along it from the stage's inputs. A branch on a value that differs makes the blocks before its
//! post-dominator divergent, the phis where its ways meet differ, and so does whatever leaves a loop
//! that its lanes leave at different times. The widest spread flows first, so each node is met once.

use rspirv::spirv::{GroupOperation, StorageClass};

use super::{Loop, Outline, Sources, Users};
use crate::ir::{Block, Effect, Function, Lookup, Module, Op, Operand, Value};

/// How far the lanes of a wave may disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    Constant,
    Uniform,
    /// The same in each quad of pixels, as a flat input is.
    PerQuad,
    Varying,
}

#[derive(Clone, Debug)]
pub struct Uniformity {
    values: usize,
    spreads: Vec<Spread>,
    /// For each divergent block, a branch that makes it so.
    causes: Vec<Option<Value>>,
}

impl Uniformity {
    /// What may differ. It is at its most exact on SSA form.
    pub fn new(module: &Module) -> Self {
        Self::solve(module, &Outline::new(module), &Lookup::new(module), false)
    }

    /// What differs without doubt. A variable that is not in SSA form counts only if all that is
    /// stored in it differs, and a parameter only if it does in all calls.
    pub fn evident(module: &Module, outline: &Outline, lookup: &Lookup) -> Self {
        Self::solve(module, outline, lookup, true)
    }

    /// For a pointer to a variable of the lane's own, it covers the contents too.
    pub fn of(&self, value: Value) -> Spread {
        self.spreads[value.index()]
    }

    /// How far lanes may disagree on whether to run `block`.
    pub fn of_block(&self, block: Block) -> Spread {
        self.spreads[self.values + block.index()].max(Spread::Uniform)
    }

    /// Whether some lanes of a wave may run `block` without the others.
    pub fn is_divergent(&self, block: Block) -> bool {
        self.of_block(block) > Spread::Uniform
    }

    /// The branch that makes a block divergent; `None` if it is the call of its function.
    pub fn cause(&self, block: Block) -> Option<Value> {
        self.causes[block.index()]
    }

    fn solve(module: &Module, outline: &Outline, lookup: &Lookup, evident: bool) -> Self {
        let mut graph = Graph::new(module, outline, evident);
        let sources = Sources::new(module, lookup);
        graph.add_declarations(&sources);
        for (value, block) in outline.code(module) {
            graph.add_instruction(value, block, &sources);
        }
        graph.add_calls();
        let bound = graph.awaited.len();
        let mut solver = Solver {
            users: Users::new(bound, &graph.edges),
            spreads: vec![Spread::Constant; bound],
            causes: vec![None; module.blocks.len()],
            unmarked: (0..module.blocks.len()).map(|block| Some(Block::new(block))).collect(),
            work: Vec::new(),
            level: Spread::Varying,
            graph,
        };
        for level in [Spread::Varying, Spread::PerQuad, Spread::Uniform] {
            solver.spread(level);
        }
        Self { values: module.value_bound(), spreads: solver.spreads, causes: solver.causes }
    }
}

/// The nodes are the values, then the blocks, the blocks again for their phis, the loops, and each
/// function twice: for being called by some lanes only, and for its result.
struct Graph<'a> {
    module: &'a Module,
    outline: &'a Outline,
    evident: bool,
    edges: Vec<(u32, u32)>,
    /// For a node that differs only if all of its inputs do, how many are still to come.
    awaited: Vec<u32>,
    seeds: Vec<(Value, Spread)>,
    calls: Vec<(Value, Function)>,
    written: Vec<bool>,
}

impl<'a> Graph<'a> {
    fn new(module: &'a Module, outline: &'a Outline, evident: bool) -> Self {
        let values = module.value_bound();
        let bound = values + 2 * (module.blocks.len() + module.functions.len());
        Self {
            module,
            outline,
            evident,
            edges: Vec::with_capacity(values * 2),
            awaited: vec![0; bound + outline.loops.ids().len()],
            seeds: Vec::with_capacity(values / 2),
            calls: Vec::new(),
            written: vec![false; values],
        }
    }

    fn block(&self, block: Block) -> u32 {
        self.module.value_bound() as u32 + block.0
    }

    fn phis(&self, block: Block) -> u32 {
        self.block(block) + self.module.blocks.len() as u32
    }

    fn exits(&self, id: Loop) -> u32 {
        self.phis(Block::new(self.module.blocks.len())) + id.0
    }

    fn entry(&self, function: Function) -> u32 {
        self.exits(Loop(self.outline.loops.ids().len() as u32)) + 2 * function.0
    }

    fn result(&self, function: Function) -> u32 {
        self.entry(function) + 1
    }

    /// One of several inputs of a variable or parameter.
    fn feed(&mut self, from: Value, place: Value) {
        self.edges.push((from.0, place.0));
        self.awaited[place.index()] += u32::from(self.evident);
    }

    fn add_declarations(&mut self, sources: &Sources) {
        for value in self.module.values() {
            match self.module[value].op {
                Op::Variable => self.seeds.push((value, sources.spread(value))),
                Op::Register | Op::FunctionParameter | Op::SpecConstant | Op::SpecConstantOp => {
                    self.seeds.push((value, Spread::Uniform));
                }
                _ => {}
            }
        }
        for &block in self.outline.loops.order() {
            self.edges.push((self.entry(self.outline.function(block)), self.block(block)));
        }
        for &(idom, join) in &self.outline.joins {
            let branch = self.module[idom].insts.last().map(|branch| (branch.0, self.phis(join)));
            self.edges.extend(branch);
        }
    }

    fn add_instruction(&mut self, value: Value, block: Block, sources: &Sources) {
        let (module, op) = (self.module, self.module[value].op);
        let own = own_spread(module, value).or_else(|| {
            let extracts = matches!(op, Op::Load | Op::CompositeExtract);
            let id = extracts.then(|| sources.thread_id(value))??;
            (id.count == 1).then_some(Spread::Uniform)
        });
        if op.effect() != Effect::Pure || own.is_some() {
            self.seeds.push((value, own.unwrap_or(Spread::Uniform)));
        }
        match (op, module.operands(value)) {
            _ if own.is_some() => return,
            (Op::Phi, _) => self.edges.push((self.phis(block), value.0)),
            (Op::FunctionCall, [Operand::Function(callee), ..]) => {
                self.edges.push((self.block(block), self.entry(*callee)));
                self.edges.push((self.result(*callee), value.0));
                return self.calls.push((value, *callee));
            }
            (Op::ReturnValue, _) => {
                let result = self.result(self.outline.function(block));
                self.edges.push((value.0, result));
                self.edges.extend((!self.evident).then_some((self.block(block), result)));
            }
            (Op::Store | Op::CopyMemory, _) => self.add_store(value, block),
            (Op::GroupNonUniformShuffle, [_, Operand::Value(of), Operand::Value(lane)]) => {
                self.awaited[value.index()] = 2;
                return self.edges.extend([(of.0, value.0), (lane.0, value.0)]);
            }
            _ => {}
        }
        for arg in module.args(value) {
            self.edges.push((arg.0, value.0));
            if let Some(home) = self.outline.block(arg).filter(|&home| home != block) {
                for id in self.outline.loops.left(home, block) {
                    self.edges.push((self.exits(id), value.0));
                }
            }
        }
    }

    fn add_store(&mut self, store: Value, block: Block) {
        let root = self.outline.root(self.module.arg(store, 0));
        if self.is_own(root) {
            self.written[root.index()] = true;
            self.feed(store, root);
            self.edges.extend((!self.evident).then_some((self.block(block), root.0)));
        }
    }

    /// Whether each lane has its own copy of what `root` points to.
    fn is_own(&self, root: Value) -> bool {
        use StorageClass::{Function, Output, Private};
        self.module[root].op == Op::Register
            || matches!(self.module.pointer_type(root), Some((Function | Private | Output, _)))
    }

    fn add_calls(&mut self) {
        let module = self.module;
        for (call, callee) in std::mem::take(&mut self.calls) {
            for (arg, &parameter) in module.args(call).zip(&module[callee].parameters) {
                self.feed(arg, parameter);
                if self.written[parameter.index()] {
                    self.feed(parameter, self.outline.root(arg));
                }
            }
        }
    }
}

/// The spread of an instruction whose operands have no say in it.
fn own_spread(module: &Module, value: Value) -> Option<Spread> {
    use Op::*;
    let op = module[value].op;
    let combines = op == GroupNonUniformBallotBitCount
        || (GroupNonUniformIAdd..=GroupNonUniformLogicalXor).contains(&op);
    Some(match op {
        _ if combines && module.literal(value, 1) != GroupOperation::Reduce as u32 => {
            Spread::Varying
        }
        GroupNonUniformBallotBitCount | AtomicLoad => return None,
        _ if combines => Spread::Uniform,
        GroupNonUniformAll | GroupNonUniformAny | GroupNonUniformAllEqual => Spread::Uniform,
        GroupNonUniformBallot | GroupNonUniformBroadcast | GroupNonUniformBroadcastFirst => {
            Spread::Uniform
        }
        GroupNonUniformQuadBroadcast | GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR => {
            Spread::PerQuad
        }
        GroupNonUniformElect | GroupNonUniformInverseBallot | IsHelperInvocationEXT => {
            Spread::Varying
        }
        ReportIntersectionKHR | RayQueryProceedKHR => Spread::Varying,
        _ if (RayQueryGetRayTMinKHR..=RayQueryGetIntersectionWorldToObjectKHR).contains(&op) => {
            Spread::Varying
        }
        _ if op.is_atomic() => Spread::Varying,
        _ => return None,
    })
}

struct Solver<'a> {
    graph: Graph<'a>,
    users: Users,
    spreads: Vec<Spread>,
    causes: Vec<Option<Value>>,
    /// Leads from a block to the first of its post-dominators that no branch has made divergent.
    unmarked: Vec<Option<Block>>,
    work: Vec<u32>,
    level: Spread,
}

impl Solver<'_> {
    fn spread(&mut self, level: Spread) {
        self.level = level;
        for index in 0..self.graph.seeds.len() {
            let (value, spread) = self.graph.seeds[index];
            if spread == level {
                self.mark(value.0);
            }
        }
        let module = self.graph.module;
        while let Some(node) = self.work.pop() {
            for index in 0..self.users.of(node).len() {
                let user = self.users.of(node)[index];
                let awaited = &mut self.graph.awaited[user as usize];
                *awaited = awaited.saturating_sub(1);
                if *awaited == 0 {
                    self.mark(user);
                }
            }
            let value = Some(Value(node)).filter(|value| value.index() < module.value_bound());
            let forks =
                |&value: &Value| matches!(module[value].op, Op::BranchConditional | Op::Switch);
            if let Some(branch) = value.filter(forks).filter(|_| level > Spread::Uniform) {
                self.diverge(branch);
            }
        }
    }

    fn mark(&mut self, node: u32) {
        if self.spreads[node as usize] == Spread::Constant {
            self.spreads[node as usize] = self.level;
            self.work.push(node);
        }
    }

    fn diverge(&mut self, branch: Value) {
        let Graph { module, outline, .. } = self.graph;
        let Some(fork) = outline.block(branch) else { return };
        let mut lasting = module.successors(fork).filter(|&to| outline.post.returns(to));
        if lasting.next().is_some_and(|first| lasting.any(|other| other != first)) {
            let meeting = outline.post.immediate(fork);
            if let Some(meeting) = meeting {
                self.mark(self.graph.phis(meeting));
            }
            let left = |&id: &Loop| meeting.is_none_or(|block| !outline.loops.contains(id, block));
            for id in outline.loops.around(fork).take_while(left) {
                self.mark(self.graph.exits(id));
            }
        }
        let mut forks = vec![fork];
        while let Some(fork) = forks.pop() {
            for to in module.successors(fork) {
                while let Some(block) = self.first_unmarked(to)
                    && (block == fork || !outline.post.post_dominates(block, fork))
                {
                    self.unmarked[block.index()] = outline.post.immediate(block);
                    self.causes[block.index()] = Some(branch);
                    self.mark(self.graph.block(block));
                    forks.push(block);
                }
            }
        }
    }

    fn first_unmarked(&mut self, mut block: Block) -> Option<Block> {
        loop {
            let next = self.unmarked[block.index()]?;
            if next == block {
                return Some(block);
            }
            self.unmarked[block.index()] = self.unmarked[next.index()];
            block = self.unmarked[next.index()]?;
        }
    }
}
