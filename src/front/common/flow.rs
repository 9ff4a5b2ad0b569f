//! Turns `if`, `loop` and `switch` instructions into blocks with merges.
//!
//! Code that cannot be reached, such as what follows a `break`, gets no block. The lifter leaves out
//! other instructions while [`Flow::is_reachable`] is false, but passes on all that nest.

use crate::error::{Result, bail, ensure};
use crate::ir::{Block, Builder, Merge, Op, Operand, Origin, Type, Value};

/// SPIR-V's limit on the nesting of control flow.
pub const MAX_NESTING: usize = 1023;
/// SPIR-V's limit on the labels of a switch.
pub const MAX_CASES: usize = 16383;

#[derive(Debug)]
enum Kind {
    If {
        has_else: bool,
    },
    Loop {
        continue_target: Block,
    },
    /// `cases` holds pairs of a literal and a block, and `label` is the block of the last label.
    Switch {
        cases: Vec<Operand>,
        has_default: bool,
        label: Option<Block>,
    },
}

#[derive(Debug)]
struct Construct {
    kind: Kind,
    /// The header and the merge block; `None` in code that cannot be reached.
    blocks: Option<(Block, Block)>,
    /// Whether a branch goes to the merge block, other than the header's.
    merges: bool,
    origin: Origin,
}

/// The constructs that are open in one function.
#[derive(Debug, Default)]
pub struct Flow {
    open: Vec<Construct>,
    /// The current block has its terminator.
    ended: bool,
}

impl Flow {
    pub fn is_reachable(&self) -> bool {
        !self.ended
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    fn push(&mut self, b: &Builder, kind: Kind, blocks: Option<(Block, Block)>) -> Result<()> {
        ensure!(
            self.depth() < MAX_NESTING,
            "control flow nests deeper than the limit of {MAX_NESTING}"
        );
        self.open.push(Construct { kind, blocks, merges: false, origin: b.origin });
        Ok(())
    }

    fn enter(&mut self, b: &mut Builder, block: Block) {
        b.enter(block);
        self.ended = false;
    }

    /// Ends the current block with a branch, and says whether there was one to end.
    fn leave(&mut self, b: &mut Builder, target: Block) -> bool {
        let reachable = !std::mem::replace(&mut self.ended, true);
        if reachable {
            b.branch(target);
        }
        reachable
    }

    /// Goes on in a merge block, which must exist even if nothing reaches it.
    fn merge(&mut self, b: &mut Builder, merge: Block, reached: bool) {
        self.enter(b, merge);
        if !reached {
            self.terminate(b, Op::Unreachable);
        }
    }

    /// `condition` is computed only where it can be reached, here and below.
    pub fn begin_if(
        &mut self,
        b: &mut Builder,
        condition: impl FnOnce(&mut Builder) -> Result<Value>,
    ) -> Result<()> {
        let mut blocks = None;
        if self.is_reachable() {
            let condition = condition(b)?;
            let (then, merge) = (b.new_block(), b.new_block());
            blocks = Some((b.block, merge));
            b.set_merge(Merge::selection(merge));
            b.branch_if(condition, then, merge);
            b.enter(then);
        }
        self.push(b, Kind::If { has_else: false }, blocks)
    }

    pub fn begin_else(&mut self, b: &mut Builder) -> Result<()> {
        let Some(mut top @ Construct { kind: Kind::If { has_else: false }, .. }) = self.open.pop()
        else {
            bail!("this else belongs to no if");
        };
        if let Some((header, merge)) = top.blocks {
            top.merges = self.leave(b, merge);
            let otherwise = b.new_block();
            let branch = terminator(b, header);
            b.operands_mut(branch)[2] = otherwise.into();
            self.enter(b, otherwise);
        }
        self.open.push(Construct { kind: Kind::If { has_else: true }, ..top });
        Ok(())
    }

    pub fn end_if(&mut self, b: &mut Builder) -> Result<()> {
        let Some(Construct { kind: Kind::If { has_else }, blocks, merges, .. }) = self.open.pop()
        else {
            bail!("there is no if to end here");
        };
        if let Some((_, merge)) = blocks {
            let reached = self.leave(b, merge) || merges || !has_else;
            self.merge(b, merge, reached);
        }
        Ok(())
    }

    pub fn begin_loop(&mut self, b: &mut Builder) -> Result<()> {
        if self.ended {
            return self.push(b, Kind::Loop { continue_target: b.block }, None);
        }
        let [header, body, continue_target, merge] = std::array::from_fn(|_| b.new_block());
        b.branch(header);
        b.enter(header);
        b.set_merge(Merge::looping(merge, continue_target));
        b.branch(body);
        b.enter(body);
        self.push(b, Kind::Loop { continue_target }, Some((header, merge)))
    }

    pub fn end_loop(&mut self, b: &mut Builder) -> Result<()> {
        let Some(Construct { kind: Kind::Loop { continue_target }, blocks, merges, .. }) =
            self.open.pop()
        else {
            bail!("there is no loop to end here");
        };
        if let Some((header, merge)) = blocks {
            self.leave(b, continue_target);
            b.enter(continue_target);
            b.branch(header);
            self.merge(b, merge, merges);
        }
        Ok(())
    }

    /// `selector` is a 32-bit integer.
    pub fn begin_switch(
        &mut self,
        b: &mut Builder,
        selector: impl FnOnce(&mut Builder) -> Result<Value>,
    ) -> Result<()> {
        let mut blocks = None;
        if self.is_reachable() {
            let (selector, merge) = (selector(b)?, b.new_block());
            blocks = Some((b.block, merge));
            b.set_merge(Merge::selection(merge));
            b.inst(Op::Switch, Type::VOID, &[selector.into(), merge.into()]);
            self.ended = true;
        }
        self.push(b, Kind::Switch { cases: Vec::new(), has_default: false, label: None }, blocks)
    }

    /// The label of a value, or with `None` the default. The code before it may fall through.
    pub fn case(&mut self, b: &mut Builder, value: Option<u32>) -> Result<()> {
        let Some(Construct { kind: Kind::Switch { cases, has_default, label }, blocks, .. }) =
            self.open.last_mut()
        else {
            bail!("this label is not directly inside a switch");
        };
        ensure!(value.is_some() || !*has_default, "the switch has a default already");
        ensure!(
            cases.len() < 2 * MAX_CASES,
            "the switch has more cases than the limit of {MAX_CASES}"
        );
        *has_default |= value.is_none();
        let Some((header, _)) = *blocks else { return Ok(()) };
        if *label != Some(b.block) || !b[b.block].insts.is_empty() {
            let block = *label.insert(b.new_block());
            if !std::mem::take(&mut self.ended) {
                b.branch(block);
            }
            b.enter(block);
        }
        let (block, switch) = (b.block.into(), terminator(b, header));
        match value {
            Some(value) => cases.extend([value.into(), block]),
            None => b.operands_mut(switch)[1] = block,
        }
        Ok(())
    }

    pub fn end_switch(&mut self, b: &mut Builder) -> Result<()> {
        let Some(Construct {
            kind: Kind::Switch { cases, has_default, .. }, blocks, merges, ..
        }) = self.open.pop()
        else {
            bail!("there is no switch to end here");
        };
        let Some((header, merge)) = blocks else { return Ok(()) };
        let mut values: Vec<_> = cases.iter().filter_map(|case| case.literal()).collect();
        values.sort_unstable();
        if let Some(pair) = values.windows(2).find(|pair| pair[0] == pair[1]) {
            bail!("the switch has case {} twice", pair[0]);
        }
        let switch = terminator(b, header);
        let operands = [b.operands(switch), &cases].concat();
        b.rewrite(switch, Op::Switch, &operands);
        let reached = self.leave(b, merge) || merges || !has_default;
        self.merge(b, merge, reached);
        Ok(())
    }

    /// Leaves the innermost loop or switch, always or if a condition holds.
    pub fn break_out(&mut self, b: &mut Builder, condition: Option<Value>) -> Result<()> {
        let mut open = self.open.iter_mut().rev();
        let Some(construct) = open.find(|construct| !matches!(construct.kind, Kind::If { .. }))
        else {
            bail!("there is no loop or switch to break out of");
        };
        if let Some((_, merge)) = construct.blocks {
            construct.merges |= !self.ended;
            self.jump(b, merge, condition);
        }
        Ok(())
    }

    /// Starts the innermost loop's next iteration, always or if a condition holds.
    pub fn continue_loop(&mut self, b: &mut Builder, condition: Option<Value>) -> Result<()> {
        let target = self.open.iter().rev().find_map(|construct| match construct.kind {
            Kind::Loop { continue_target } => Some(continue_target),
            _ => None,
        });
        let Some(target) = target else { bail!("there is no loop to continue") };
        self.jump(b, target, condition);
        Ok(())
    }

    fn jump(&mut self, b: &mut Builder, target: Block, condition: Option<Value>) {
        match condition {
            Some(condition) if self.is_reachable() => {
                let next = b.new_block();
                b.branch_if(condition, target, next);
                b.enter(next);
            }
            _ => _ = self.leave(b, target),
        }
    }

    /// Ends the current block with an operation that has no operands, such as `Return`.
    pub fn terminate(&mut self, b: &mut Builder, op: Op) {
        if !std::mem::replace(&mut self.ended, true) {
            b.op(op, Type::VOID, []);
        }
    }

    /// Ends the function, with a return if its end can be reached, and is ready for the next.
    pub fn finish(&mut self, b: &mut Builder) -> Result<()> {
        if let Some(Construct { kind, origin, .. }) = self.open.last() {
            let name = match kind {
                Kind::If { .. } => "if",
                Kind::Loop { .. } => "loop",
                Kind::Switch { .. } => "switch",
            };
            return Err(crate::error::error!("this {name} is never ended").in_row(*origin));
        }
        self.terminate(b, Op::Return);
        self.ended = false;
        Ok(())
    }
}

fn terminator(b: &Builder, header: Block) -> Value {
    *b[header].insts.last().expect("a header ends in its branch")
}
