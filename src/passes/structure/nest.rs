//! Walks the tree, opens a construct at each loop and fork, and routes every jump to a merge.
//!
//! The code inside a construct is a sequence: a subtree whose blocks come one after another. A
//! target of a fork that nothing else leads to is an *arm*, and is nested in the fork's construct.
//! Any other jump goes to the outermost merge or continue target that SPIR-V lets it name and that
//! does not lie beyond its target. If the jumps at a merge are all bound for the sequence's next
//! block, that block is the merge. Otherwise a new block is, and it forks on the selector.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};

use super::jump::{self, Jump, Jumps, Target};
use super::tree::Tree;
use super::{MAX_DEPTH, too_deep};
use crate::analysis::Loops;
use crate::error::Result;
use crate::ir::{Block, Builder, Merge, Op, Type};

/// After this many selections that each hold the rest of their sequence, as a chain of early exits
/// does, the rest goes into a switch of one case. There the exits are breaks, and need no nesting.
const LONGEST_CHAIN: u32 = 16;

/// Arms keep their order unless the first has more blocks than this and than the second.
const SMALL_ARM: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Function,
    Selection,
    Switch,
    Loop { latch: Block },
}

struct Construct {
    kind: Kind,
    header: Block,
    /// The key after the sequence that is being built in it.
    end: u32,
    /// The arms that are still to come, last first.
    arms: Jumps,
    to_merge: Jumps,
    to_continue: Vec<Jump>,
    /// The index of the innermost loop, and of the innermost switch inside that; 0 for none.
    innermost_loop: usize,
    innermost_switch: usize,
    /// How much of [`LONGEST_CHAIN`] is used up.
    chain: u32,
}

/// Where a jump goes next. The numbers are indexes of constructs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// To a later block of the current sequence.
    Local,
    /// To the merge of the selection that the sequence is an arm of.
    Join,
    Break(usize),
    Continue(usize),
}

impl Route {
    fn is_exit(self) -> bool {
        matches!(self, Self::Break(_) | Self::Continue(_))
    }
}

/// The source block to place next, or `None` at the end of a sequence.
type Next = Result<Option<Block>>;

struct Nest<'a, 'm> {
    b: &'a mut Builder<'m>,
    loops: &'a Loops,
    tree: &'a Tree,
    open: Vec<Construct>,
}

pub fn run(b: &mut Builder, loops: &Loops, tree: &Tree) -> Result<()> {
    jump::sort_long_phis(b);
    let (function, entry) = (b.function, loops.order()[0]);
    b[function].blocks.clear();
    let mut nest = Nest { b, loops, tree, open: Vec::with_capacity(4) };
    nest.open(Kind::Function, entry, u32::MAX)?;
    let mut next = Some(entry);
    loop {
        next = match next {
            Some(block) => nest.place(block)?,
            None if nest.open.len() == 1 => return Ok(()),
            None => nest.resume()?,
        };
    }
}

/// Blocks and their forks.
impl Nest<'_, '_> {
    fn place(&mut self, block: Block) -> Next {
        let hint = self.append(block);
        let node = &self.tree[block];
        if let Some(id) = self.loops.headed_by(block) {
            let latch = self.tree.latch(id);
            self.open(Kind::Loop { latch }, block, node.subtree().end)?;
            self.b[block].merge = match hint {
                Merge::Loop { control, .. } => {
                    Merge::Loop { merge: block, continue_target: latch, control }
                }
                _ => Merge::looping(block, latch),
            };
            if latch == block {
                return Ok(None);
            }
        }
        let ways = self.ways(block);
        self.fork(ways, node.place + 1)
    }

    /// Puts a source block last in the function, and returns the hint that it had.
    fn append(&mut self, block: Block) -> Merge {
        let function = self.b.function;
        self.b[function].blocks.push(block);
        std::mem::take(&mut self.b[block].merge)
    }

    /// One jump for each distinct target of a source block.
    fn ways(&mut self, block: Block) -> Jumps {
        let branch = jump::terminator(self.b, block);
        let targets = self.b.successors(block).map(|to| self.tree.target(to));
        let mut targets: SmallVec<[Target; 4]> = targets.collect();
        if self.b[branch].op == Op::Switch {
            targets.sort_unstable();
        }
        targets.dedup();
        if let [only] = targets[..] {
            self.b.rewrite(branch, Op::Branch, &[only.block.into()]);
        }
        targets.into_iter().map(|target| Jump::new(block, target)).collect()
    }

    /// Routes the ways out of one block. Blocks with places below `done` have had theirs routed.
    fn fork(&mut self, mut ways: Jumps, done: u32) -> Next {
        let Some(from) = ways.first().map(|way| way.from) else { return Ok(None) };
        let op = self.b[jump::terminator(self.b, from)].op;
        if let (Op::BranchConditional, [one, other]) = (op, &ways[..]) {
            let routes = [self.route(one.first), self.route(other.first)];
            if routes[0] == routes[1]
                && routes[0] != Route::Local
                && let Some(both) = jump::fuse(self.b, one, other)
            {
                ways = smallvec![both];
            } else if !routes.iter().any(|route| route.is_exit()) {
                return self.select(ways, done);
            }
        } else if op == Op::Switch {
            return self.switch(ways, done);
        }
        // One way, or a conditional break or continue, needs no construct.
        let mut next = None;
        for way in ways {
            next = next.or(self.send(way));
        }
        Ok(next)
    }

    fn select(&mut self, mut ways: Jumps, done: u32) -> Next {
        let is_last = |way: &Jump| self.is_arm(way, done) || self.route(way.first) != Route::Local;
        let arms = ways.iter().filter(|way| self.is_arm(way, done));
        let arms_end = arms.map(|arm| self.tree[arm.first.block].whole().end).max();
        let holds_rest = ways.iter().all(is_last) && arms_end.is_some_and(|end| self.ends_at(end));
        if holds_rest && self.top().chain >= LONGEST_CHAIN {
            self.open_scope(&mut ways)?;
            return self.fork(ways, done);
        }
        let header = self.free_header(&mut ways);
        let (mut arms, others): (Jumps, Jumps) =
            ways.into_iter().partition(|way| self.is_arm(way, done));
        // If the arm that is built first never comes back, the other can go on after the merge.
        if !matches!(&arms[..], [first, second] if self.size(first) > SMALL_ARM.max(self.size(second)))
        {
            arms.reverse();
        }
        self.open(Kind::Selection, header, 0)?;
        let selection = self.top_mut();
        selection.chain += u32::from(holds_rest);
        (selection.arms, selection.to_merge) = (arms, others);
        Ok(self.next_arm())
    }

    fn switch(&mut self, mut ways: Jumps, done: u32) -> Next {
        let header = self.free_header(&mut ways);
        let (mut arms, mut others): (Jumps, Jumps) =
            ways.into_iter().partition(|way| self.is_arm(way, done));
        // A break cannot leave two switches, so deep down the largest case goes after the merge.
        if self.open.len() > LONGEST_CHAIN as usize
            && let Some(largest) = (0..arms.len()).max_by_key(|&at| self.size(&arms[at]))
            && self.size(&arms[largest]) > SMALL_ARM
        {
            others.push(arms.remove(largest));
        }
        arms.sort_unstable_by_key(|arm| Reverse(arm.first));
        self.open(Kind::Switch, header, 0)?;
        self.top_mut().arms = arms;
        let own_merge = Route::Break(self.open.len() - 1);
        if let Some(direct) = others.iter().position(|way| self.route(way.first) == own_merge) {
            self.send(others.remove(direct));
        }
        jump::detour(self.b, &mut others, "a case of a switch needs a block of its own");
        for way in others {
            self.send(way);
        }
        Ok(self.next_arm())
    }

    /// Opens a switch of one case around the rest of the sequence, starting with these ways.
    fn open_scope(&mut self, ways: &mut Jumps) -> Result<()> {
        let header = self.free_header(ways);
        let why = "the one case of a switch, in which a long chain of exits can be breaks";
        let case = self.move_terminator(ways, why);
        let zero = self.b.u32(0);
        self.b.inst(Op::Switch, Type::VOID, &[zero.into(), case.into()]);
        self.open(Kind::Switch, header, self.top().end)
    }

    /// The block that these ways leave, once it is one that heads no construct yet.
    fn free_header(&mut self, ways: &mut Jumps) -> Block {
        if self.b[ways[0].from].merge != Merge::None {
            let why = "a loop's header cannot head a selection too";
            let block = self.move_terminator(ways, why);
            self.b.branch(block);
        }
        ways[0].from
    }

    /// Makes the ways leave from a new block, and goes on in the old one, which needs a new end.
    fn move_terminator(&mut self, ways: &mut Jumps, why: &'static str) -> Block {
        let old = ways[0].from;
        let branch = jump::terminator(self.b, old);
        self.b[old].insts.pop();
        let new = jump::add_block(self.b, self.b[branch].origin, why);
        self.b.keep(branch);
        self.b.block = old;
        ways.iter_mut().for_each(|way| way.from = new);
        new
    }

    fn is_arm(&self, way: &Jump, done: u32) -> bool {
        way.is_single()
            && self.route(way.first) == Route::Local
            && self.tree[way.first.block].last_source < done
    }

    fn size(&self, arm: &Jump) -> usize {
        self.tree[arm.first.block].whole().len()
    }

    /// Whether the current sequence has nothing after `end` but, perhaps, a continue target.
    fn ends_at(&self, end: u32) -> bool {
        end + 1 >= self.top().end
    }
}

/// Jumps.
impl Nest<'_, '_> {
    fn route(&self, Target { key, .. }: Target) -> Route {
        let Construct { end, innermost_loop, innermost_switch, .. } = *self.top();
        let beyond = |index: usize| index != 0 && key >= self.open[index].end;
        if beyond(innermost_loop) {
            let goes_round = key == self.open[innermost_loop].end;
            if goes_round { Route::Continue(innermost_loop) } else { Route::Break(innermost_loop) }
        } else if beyond(innermost_switch) {
            Route::Break(innermost_switch)
        } else if key >= end {
            Route::Join
        } else {
            Route::Local
        }
    }

    /// Sends a jump down its route, and returns its target if that comes next.
    fn send(&mut self, way: Jump) -> Option<Block> {
        match self.route(way.first) {
            Route::Local => return Some(self.arrive(&[way])),
            Route::Join => self.top_mut().to_merge.push(way),
            Route::Break(index) => self.open[index].to_merge.push(way),
            Route::Continue(index) => self.open[index].to_continue.push(way),
        }
        None
    }

    fn arrive(&mut self, jumps: &[Jump]) -> Block {
        let block = jumps[0].first.block;
        let latch = self.loops.headed_by(block).map(|id| self.tree.latch(id));
        jump::arrive(self.b, jumps, |from| Some(from) == latch);
        block
    }

    /// The ways on from a selection's or switch's merge: to the next block, or past it.
    fn ways_after_fork(&self, mut onward: Jump) -> Jumps {
        if onward.is_single() || self.route(onward.first) != Route::Local {
            return smallvec![onward];
        }
        smallvec![onward.take_first(), onward]
    }

    /// The ways on from a loop's merge. Lanes that continue or leave the loop around it part from
    /// the others here, before any further merge can come between a definition and its use.
    fn ways_after_loop(&self, onward: &Jump, done: u32) -> Jumps {
        let outer = self.top().innermost_loop;
        let mut ways = Jumps::new();
        let mut groups: [Vec<Target>; 3] = Default::default();
        for target in onward.targets() {
            let way = onward.narrowed(&[target]);
            match self.route(target) {
                _ if self.is_arm(&way, done) => ways.push(way),
                Route::Continue(_) => groups[1].push(target),
                Route::Break(index) if index == outer => groups[2].push(target),
                _ => groups[0].push(target),
            }
        }
        let groups = groups.iter().filter(|group| !group.is_empty());
        ways.extend(groups.map(|group| onward.narrowed(group)));
        ways
    }
}

/// Constructs.
impl Nest<'_, '_> {
    fn top(&self) -> &Construct {
        self.open.last().expect("the function stays open")
    }

    fn top_mut(&mut self) -> &mut Construct {
        self.open.last_mut().expect("the function stays open")
    }

    fn open(&mut self, kind: Kind, header: Block, end: u32) -> Result<()> {
        let index = self.open.len();
        if index > MAX_DEPTH {
            return Err(too_deep(jump::exit_origin(self.b, header)));
        }
        let (innermost_loop, innermost_switch, chain) = match (kind, self.open.last()) {
            (Kind::Selection, Some(top)) => (top.innermost_loop, top.innermost_switch, top.chain),
            (Kind::Switch, Some(top)) => (top.innermost_loop, index, 0),
            _ => (index, 0, 0),
        };
        self.open.push(Construct {
            kind,
            header,
            end,
            arms: Jumps::new(),
            to_merge: Jumps::new(),
            to_continue: Vec::new(),
            innermost_loop,
            innermost_switch,
            chain,
        });
        Ok(())
    }

    fn next_arm(&mut self) -> Option<Block> {
        let arm = self.top_mut().arms.pop()?;
        self.top_mut().end = self.tree[arm.first.block].whole().end;
        Some(self.arrive(&[arm]))
    }

    /// Goes on after a sequence has ended: with the next arm, or after the construct.
    fn resume(&mut self) -> Next {
        let top = self.top_mut();
        if top.arms.len() == 1 && top.to_merge.is_empty() {
            std::mem::swap(&mut top.arms, &mut top.to_merge);
        }
        if let Some(arm) = self.next_arm() {
            return Ok(Some(arm));
        }
        if let Kind::Loop { latch } = self.top().kind {
            self.place_latch(latch);
        }
        let closed = self.open.pop().expect("a construct is open");
        self.close(closed)
    }

    fn place_latch(&mut self, latch: Block) {
        let header = self.top().header;
        if latch != header {
            let jumps = std::mem::take(&mut self.top_mut().to_continue);
            jump::arrive(self.b, &jumps, |_| false);
            self.append(latch);
        }
        let exits = self.ways(latch).into_iter().filter(|way| way.first.block != header);
        self.top_mut().to_merge.extend(exits);
    }

    fn close(&mut self, Construct { kind, header, mut to_merge, .. }: Construct) -> Next {
        let origin = jump::exit_origin(self.b, header);
        let Some(first) = to_merge.first().map(|jump| jump.first) else {
            let why = "merge that no lane reaches: every header needs one";
            let merge = jump::add_block(self.b, origin, why);
            self.b.inst(Op::Unreachable, Type::VOID, &[]);
            self.set_merge(header, merge);
            return Ok(None);
        };
        let one_target = to_merge.iter().all(|jump| jump.is_single() && jump.first == first);
        if one_target && self.route(first) == Route::Local {
            self.set_merge(header, first.block);
            return Ok(Some(self.arrive(&to_merge)));
        }
        let is_loop = matches!(kind, Kind::Loop { .. });
        let why = match (one_target, is_loop) {
            (true, _) => "merge of its own: the next block serves an outer construct",
            (false, true) => "merge for all exits of the loop, which lead to different blocks",
            (false, false) => "merge for ways that lead to different blocks",
        };
        let onward = jump::gather(self.b, &mut to_merge, origin, why);
        self.set_merge(header, onward.from);
        let (ways, done) = if is_loop {
            let done = self.tree[header].subtree().end;
            (self.ways_after_loop(&onward, done), done)
        } else {
            let done = onward.first.key;
            (self.ways_after_fork(onward), done)
        };
        jump::dispatch(self.b, &ways);
        self.fork(ways, done)
    }

    fn set_merge(&mut self, header: Block, block: Block) {
        match &mut self.b[header].merge {
            Merge::Loop { merge, .. } => *merge = block,
            other => *other = Merge::selection(block),
        }
    }
}
