//! An oracle that runs the shaders of [`graph`](super::graph) on one wave: by the rule for
//! unstructured code, or by SPIR-V's rule that lanes meet at merges and continue targets alone.

use std::collections::BTreeMap;

use shaderscope::analysis::Loops;
use shaderscope::ir::{Block, Cfg, Function, Merge, Module, Op, Operand, Value};

const LANES: usize = 12;
/// A lane stops after this many stores, so that every graph ends.
const FUEL: usize = 60;

type Mask = u32;

/// For each lane, each store with its element, its value and the lanes that did it together.
pub type Log = Vec<Vec<(Value, u32, u32, Mask)>>;

struct Wave<'m> {
    module: &'m Module,
    /// `None` for an undefined value.
    values: Vec<Vec<Option<u32>>>,
    log: Log,
    /// The lanes at each open merge and continue target.
    waiting: BTreeMap<Block, Mask>,
}

pub fn run(module: &Module) -> Log {
    let constants = module.values().map(|value| Some(module.constant_bits(value)? as u32));
    let values = vec![constants.collect(); LANES];
    let mut wave = Wave { module, values, log: vec![Vec::new(); LANES], waiting: BTreeMap::new() };
    let function = &module[Function(0)];
    let (entry, all) = (function.blocks[0], (1 << LANES) - 1);
    if function.structured {
        wave.by_merges(entry, all)
    } else {
        wave.by_order(entry, all)
    }
    wave.log
}

impl Wave<'_> {
    fn by_order(&mut self, entry: Block, all: Mask) {
        let loops = Loops::new(self.module, Function(0), &Cfg::new(self.module, Function(0)));
        let mut queue = BTreeMap::from([((0, 0, entry), all)]);
        while let Some(((.., block), lanes)) = queue.pop_first() {
            for (to, lanes) in self.step(block, lanes) {
                let key = match loops.headed_by(to).filter(|&id| loops.contains(id, block)) {
                    Some(id) => (loops[id].ranks.end, -(loops[id].depth as i32), to),
                    None => (loops.rank(to).unwrap(), 0, to),
                };
                *queue.entry(key).or_default() |= lanes;
            }
        }
    }

    fn by_merges(&mut self, mut block: Block, mut lanes: Mask) {
        while lanes != 0 {
            if let Some(waiting) = self.waiting.get_mut(&block) {
                *waiting |= lanes;
                return;
            }
            let Some(merge) = self.module[block].merge.merge_block() else {
                return self.spread(block, lanes);
            };
            self.waiting.insert(merge, 0);
            match self.module[block].merge {
                Merge::Loop { continue_target, .. } => {
                    while lanes != 0 {
                        lanes = self.until(continue_target, block, lanes);
                        if continue_target != block {
                            lanes = self.until(block, continue_target, lanes);
                        }
                    }
                }
                _ => self.spread(block, lanes),
            }
            (block, lanes) = (merge, self.waiting.remove(&merge).unwrap());
        }
    }

    fn until(&mut self, end: Block, start: Block, lanes: Mask) -> Mask {
        self.waiting.insert(end, 0);
        self.spread(start, lanes);
        self.waiting.remove(&end).unwrap()
    }

    fn spread(&mut self, block: Block, lanes: Mask) {
        for (to, lanes) in self.step(block, lanes) {
            self.by_merges(to, lanes);
        }
    }

    /// Runs a block and the phis that it leads to, and says which lanes go where.
    fn step(&mut self, block: Block, lanes: Mask) -> BTreeMap<Block, Mask> {
        let mut ways = BTreeMap::new();
        for lane in (0..LANES).filter(|lane| lanes >> lane & 1 == 1) {
            let Some(to) = self.execute(block, lane, lanes) else { continue };
            let input = |&phi: &Value| {
                let (value, _) = self.module.incoming(phi).find(|input| input.1 == block).unwrap();
                (phi, self.values[lane][value.index()])
            };
            for (phi, value) in self.module[to].phis.iter().map(input).collect::<Vec<_>>() {
                self.values[lane][phi.index()] = value;
            }
            *ways.entry(to).or_default() |= 1 << lane;
        }
        ways
    }

    fn execute(&mut self, block: Block, lane: usize, lanes: Mask) -> Option<Block> {
        let module = self.module;
        for &value in &module[block].insts {
            let arg = |at| self.values[lane][module.arg(value, at).index()].expect("it is defined");
            let operands = module.operands(value);
            let result = match module[value].op {
                Op::Load => lane as u32 * 77_777,
                Op::AccessChain => arg(1),
                Op::IAdd => arg(0).wrapping_add(arg(1)),
                Op::IMul => arg(0).wrapping_mul(arg(1)),
                Op::UMod => arg(0) % arg(1),
                Op::BitwiseAnd => arg(0) & arg(1),
                Op::ShiftRightLogical => arg(0) >> arg(1),
                Op::IEqual => u32::from(arg(0) == arg(1)),
                Op::Select => arg(2 - arg(0) as usize),
                Op::Store if self.log[lane].len() == FUEL => return None,
                Op::Store => {
                    self.log[lane].push((value, arg(0), arg(1), lanes));
                    0
                }
                Op::Return => return None,
                Op::Branch => return operands[0].block(),
                Op::BranchConditional => return operands[2 - arg(0) as usize].block(),
                Op::Switch => {
                    let case = operands.iter().position(|&case| case == Operand::Literal(arg(0)));
                    return operands[case.unwrap_or(0) + 1].block();
                }
                other => panic!("a lane reached {other:?}"),
            };
            self.values[lane][value.index()] = Some(result);
        }
        None
    }
}
