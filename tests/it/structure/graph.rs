//! Shaders with any control-flow graph, whose every block has phis and uses earlier values.

use fastrand::Rng;
use rspirv::spirv::{BuiltIn, ExecutionMode, ExecutionModel, StorageClass};
use shaderscope::front::common::interface::Interface;
use shaderscope::ir::{Block, Builder, Cfg, Function, Module, Op, Operand, Origin, Type, Value};
use shaderscope::profile::Api;

/// The successors of each block: none to return, two for a conditional, more for a switch.
pub type Shape = Vec<Vec<usize>>;

/// Most edges go forward a little, as in real code. `wildness` of 100 make them go anywhere.
pub fn random_shape(rng: &mut Rng, blocks: usize, wildness: u32) -> Shape {
    let successors = |from: usize| {
        let count =
            [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 5][rng.usize(usize::from(from < 2)..14)];
        let target = |_| match rng.u32(..100) {
            roll if roll < wildness => rng.usize(1..blocks),
            roll if roll < wildness + 10 => rng.usize(from + 1..blocks),
            _ => rng.usize(from + 1..blocks.min(from + 4)),
        };
        (0..count).map(target).collect()
    };
    (0..blocks - 1).map(successors).chain([Vec::new()]).collect()
}

/// Block `n` of the shape is `Block(n)`. Each block stores a hash of the path so far, and branches
/// on it. The first instruction is a load, which gives each lane its seed.
pub fn shader(shape: &Shape, rng: &mut Rng) -> Module {
    let mut module = Module::default();
    let b = &mut Builder::new(&mut module);
    let function = b.declare_function(Type::VOID, false);
    b.function = function;
    for (row, _) in (0..).zip(shape) {
        b.origin = Origin(row);
        let block = b.new_block();
        b.enter(block);
    }
    let undef = b.undef(Type::U32);
    for (from, targets) in shape.iter().enumerate() {
        (b.block, b.origin) = (Block::new(from), Origin::new(from));
        let labels = targets.iter().map(|&to| Operand::Block(Block::new(to)));
        let mut operands = Vec::new();
        for (index, label) in (0..).zip(labels) {
            operands.extend((targets.len() > 2 && index > 0).then_some(Operand::Literal(index)));
            operands.push(label);
        }
        operands.splice(0..0, (targets.len() > 1).then_some(undef.into()));
        let op = [Op::Return, Op::Branch, Op::BranchConditional, Op::Switch][targets.len().min(3)];
        b.inst(op, Type::VOID, &operands);
    }
    let mut interface = Interface::new(ExecutionModel::GLCompute, Api::Vulkan);
    let lane = interface.built_in(
        b,
        StorageClass::Input,
        BuiltIn::LocalInvocationIndex,
        Type::U32,
        "lane",
    );
    fill(b, shape, lane, rng);
    interface.mode(b, ExecutionMode::LocalSize, &[8, 1, 1]);
    interface.finish(b, "main", function);
    module
}

fn fill(b: &mut Builder, shape: &Shape, lane: Value, rng: &mut Rng) {
    let cfg = Cfg::new(b, Function(0));
    let array = b.array_type(Type::U32, 4);
    let array = b.variable(StorageClass::Private, array, None);
    let one = b.u32(1);
    let (mut hashes, mut pointers) = (vec![one; shape.len()], vec![None; shape.len()]);
    let unreachable = (0..shape.len()).map(Block::new).filter(|&block| !cfg.is_reachable(block));
    let order: Vec<Block> = cfg.order().iter().copied().chain(unreachable).collect();
    let above = |block: Block, rng: &mut Rng| {
        let chain = std::iter::successors(Some(block), |&block| cfg.idom(block));
        chain.take(rng.usize(1..6)).last().unwrap_or(block).index()
    };
    for &block in &order {
        (b.block, b.origin) = (block, Origin(block.0));
        let branch = b[block].insts.pop().expect("a terminator");
        let mut hash = match cfg.idom(block) {
            Some(idom) => hashes[above(idom, rng)],
            None => b.load(lane),
        };
        let joins = cfg.predecessors(block).len();
        for _ in 0..rng.usize(..[1, 2, 4][joins.min(2)]) {
            let phi = b.phi(block, [Type::U32, Type::I32][rng.usize(..2)], &[]);
            hash = b.op(Op::IAdd, Type::U32, [hash, phi]);
        }
        let [factor, salt, three] = [2_654_435_761, block.0 * 7 + 1, 3].map(|n| b.u32(n));
        let salted = b.apply(Op::IAdd, [hash, salt]);
        let hash = b.apply(Op::IMul, [salted, factor]);
        let index = b.apply(Op::BitwiseAnd, [hash, three]);
        hashes[block.index()] = hash;
        pointers[block.index()] = Some(b.chain(array, &[index]));
        b.store(pointers[above(block, rng)].expect("a dominator comes first"), hash);
        choose(b, branch, hash, shape[block.index()].len() as u32);
    }
    for &block in &order {
        for phi in b[block].phis.clone() {
            let mut operands = Vec::new();
            for &from in cfg.predecessors(block) {
                let value = match b.ty(phi) {
                    Type::U32 => hashes[above(from, rng)],
                    _ => b.i32(rng.i32(..)),
                };
                operands.extend([value.into(), Operand::Block(from)]);
            }
            b.rewrite(phi, Op::Phi, &operands);
        }
    }
}

fn choose(b: &mut Builder, branch: Value, hash: Value, ways: u32) {
    if ways > 1 {
        let [shift, count, zero] = [16, ways, 0].map(|n| b.u32(n));
        let high = b.apply(Op::ShiftRightLogical, [hash, shift]);
        let mut choice = b.apply(Op::UMod, [high, count]);
        if ways == 2 {
            choice = b.test(Op::IEqual, choice, zero);
        }
        b.operands_mut(branch)[0] = choice.into();
    }
    b.keep(branch);
}
