//! Lays the blocks of a structured function out as UIF, BGNLOOP and SWITCH.
//!
//! TGSI's CONT goes straight to the top of its loop, so, as Mesa does, the continue construct is
//! repeated before each.

use rustc_hash::FxHashMap;

use super::MAX_LINES;
use super::code::{Code, Line, Word};
use crate::error::{Result, bail, ensure};
use crate::front::tgsi::names::File;
use crate::front::tgsi::opcode::{Kind, Opcode};
use crate::front::tgsi::syntax::Operand;
use crate::ir::{Block, Cfg, Merge, Module, Op, Value};

/// A block without its terminator.
#[derive(Clone, Default)]
pub struct Lowered {
    pub lines: Vec<Line>,
    /// The condition or the selector of its branch.
    pub selector: Option<Operand>,
}

/// A construct that is open where code is being laid out.
#[derive(Clone, Copy)]
enum Open {
    Selection {
        merge: Block,
    },
    /// `continue_target` is `None` while the continue construct is laid out.
    Loop {
        header: Block,
        merge: Block,
        continue_target: Option<Block>,
    },
    /// `escape` is the flag of a break from the loop around it, which BRK cannot reach.
    Switch {
        merge: Block,
        escape: Option<Operand>,
    },
}

enum Task {
    /// Goes to a block by the branch of `from`. Reaching `stop` takes no instruction.
    Go {
        from: Value,
        to: Block,
        stop: Option<Block>,
    },
    /// Lays out a block and what follows it, whatever construct it starts.
    Block {
        block: Block,
        stop: Option<Block>,
    },
    Emit(Value, Opcode, Option<Operand>),
    /// Ends the innermost construct.
    Close(Value),
    /// Sets the continue target of an open loop.
    Continues(usize, Option<Block>),
}

struct Layout<'a> {
    module: &'a Module,
    cfg: &'a Cfg,
    code: &'a Code,
    blocks: &'a FxHashMap<Block, Lowered>,
    open: Vec<Open>,
    /// What comes next is last.
    tasks: Vec<Task>,
}

/// Appends the function to the code, up to its END.
pub fn lay_out(
    module: &Module,
    cfg: &Cfg,
    code: &Code,
    blocks: &FxHashMap<Block, Lowered>,
) -> Result<()> {
    let tasks = Vec::from_iter(cfg.order().first().map(|&block| Task::Block { block, stop: None }));
    let mut layout = Layout { module, cfg, code, blocks, open: Vec::new(), tasks };
    let mut steps = 0;
    while let Some(task) = layout.tasks.pop() {
        steps += 1;
        ensure!(
            code.lines.borrow().len().max(steps / 8) < MAX_LINES,
            "the TGSI would have more than the limit of {MAX_LINES} instructions"
        );
        layout.run(task).map_err(|error| error.in_row(code.origin.get()))?;
    }
    code.lines.borrow_mut().pop_if(|last| last.inst.opcode == Opcode::RET);
    code.emit(Opcode::END, &[]);
    Ok(())
}

impl Layout<'_> {
    fn then(&mut self, tasks: impl IntoIterator<Item = Task, IntoIter: DoubleEndedIterator>) {
        self.tasks.extend(tasks.into_iter().rev());
    }

    fn attribute_to(&self, branch: Value) {
        self.code.origin.set(self.module[branch].origin);
        self.code.subject.set(Some(branch.into()));
    }

    fn run(&mut self, task: Task) -> Result<()> {
        match task {
            Task::Go { from, to, stop } => return self.go(from, to, stop),
            Task::Block { block, stop } => return self.block(block, stop),
            Task::Emit(branch, opcode, operand) => {
                self.attribute_to(branch);
                let needless = match opcode {
                    Opcode::ENDIF => Some(Opcode::ELSE),
                    Opcode::ENDLOOP => Some(Opcode::CONT),
                    _ => None,
                };
                self.code.lines.borrow_mut().pop_if(|last| Some(last.inst.opcode) == needless);
                self.code.emit(opcode, operand.as_slice());
            }
            Task::Continues(at, target) => {
                if let Open::Loop { continue_target, .. } = &mut self.open[at] {
                    *continue_target = target;
                }
            }
            Task::Close(from) => self.close(from),
        }
        Ok(())
    }

    fn close(&mut self, from: Value) {
        let Some(Open::Switch { escape: Some(flag), .. }) = self.open.pop() else { return };
        let outer = self.open.iter().rev().find_map(|open| match open {
            Open::Loop { merge, .. } => Some(*merge),
            _ => None,
        });
        let leave = outer.map(|to| Task::Go { from, to, stop: None });
        let test = Task::Emit(from, Opcode::UIF, Some(Operand { swizzle: [0; 4], ..flag }));
        self.then(
            [Some(test), leave, Some(Task::Emit(from, Opcode::ENDIF, None))].into_iter().flatten(),
        );
    }

    /// The open construct that a branch to `to` leaves or continues.
    fn exit(&self, to: Block) -> Option<usize> {
        self.open.iter().rposition(|open| match *open {
            Open::Selection { merge } | Open::Switch { merge, .. } => merge == to,
            Open::Loop { header, merge, continue_target } => {
                [Some(header), Some(merge), continue_target].contains(&Some(to))
            }
        })
    }

    fn go(&mut self, from: Value, to: Block, stop: Option<Block>) -> Result<()> {
        self.attribute_to(from);
        if Some(to) == stop || !self.cfg.is_reachable(to) {
            return Ok(());
        }
        let Some(at) = self.exit(to) else { return self.block(to, stop) };
        let inner = &self.open[at + 1..];
        let switch = inner.iter().rposition(|open| matches!(open, Open::Switch { .. }));
        let crosses_loop = inner.iter().any(|open| matches!(open, Open::Loop { .. }));
        match (self.open[at], switch) {
            (Open::Selection { .. }, _) | (Open::Switch { .. }, Some(_)) => {
                bail!("this branch is not structured")
            }
            _ if crosses_loop => bail!("this branch is not structured"),
            (Open::Loop { header, .. }, _) if to == header => self.code.emit(Opcode::CONT, &[]),
            (Open::Loop { merge, .. }, _) if to != merge => {
                self.then([
                    Task::Continues(at, None),
                    Task::Block { block: to, stop: None },
                    Task::Continues(at, Some(to)),
                ]);
            }
            (_, Some(switch)) => self.escape(at + 1 + switch),
            (_, None) => self.code.emit(Opcode::BRK, &[]),
        }
        Ok(())
    }

    /// Leaves a switch with its flag set. The flag is cleared before the SWITCH.
    fn escape(&mut self, switch: usize) {
        let Open::Switch { escape, .. } = &mut self.open[switch] else { return };
        let flag = *escape.get_or_insert_with(|| {
            let flag = Operand::new(File::Temporary, self.code.registers(1));
            set(self.code, flag, 0);
            let (mut lines, mut depth) = (self.code.lines.borrow_mut(), 0);
            let start = lines.iter().rposition(|line| {
                depth += i32::from(line.inst.opcode == Opcode::ENDSWITCH)
                    - i32::from(line.inst.opcode == Opcode::SWITCH);
                depth < 0
            });
            lines[start.unwrap_or(0)..].rotate_right(1);
            flag
        });
        set(self.code, flag, u32::MAX);
        self.code.emit(Opcode::BRK, &[]);
    }

    fn terminator(&self, block: Block) -> Value {
        *self.module[block].insts.last().expect("a block ends in its terminator")
    }

    fn block(&mut self, block: Block, mut stop: Option<Block>) -> Result<()> {
        let (from, lowered) = (self.terminator(block), &self.blocks[&block]);
        self.attribute_to(from);
        ensure!(
            self.open.len() <= crate::front::common::flow::MAX_NESTING,
            "control flow nests too deeply"
        );
        if let Merge::Loop { merge, continue_target, .. } = self.module[block].merge {
            self.code.emit(Opcode::BGNLOOP, &[]);
            let own = Some(continue_target)
                .filter(|&target| target != block && self.cfg.is_reachable(target));
            let rest = own.map(|block| {
                [Task::Continues(self.open.len(), None), Task::Block { block, stop: None }]
            });
            let end = [
                Task::Emit(from, Opcode::ENDLOOP, None),
                Task::Close(from),
                Task::Go { from, to: merge, stop },
            ];
            self.then(rest.into_iter().flatten().chain(end));
            self.open.push(Open::Loop { header: block, merge, continue_target: own });
            stop = own;
        }
        self.code.lines.borrow_mut().extend_from_slice(&lowered.lines);
        let targets: smallvec::SmallVec<[Block; 2]> = self.module.successors(block).collect();
        match (self.module[from].op, &targets[..]) {
            (Op::Switch, _) => self.switch(block, lowered.selector, stop)?,
            (Op::BranchConditional, &[then, otherwise]) => {
                self.branch(block, lowered.selector, [then, otherwise], stop)
            }
            (Op::Branch, &[to]) => self.tasks.push(Task::Go { from, to, stop }),
            (Op::Return, _) => self.code.emit(Opcode::RET, &[]),
            (Op::Kill | Op::TerminateInvocation, _) => self.code.emit(Opcode::KILL, &[]),
            (Op::Unreachable, _) => {}
            (op, _) => bail!("TGSI has no {}", op.name()),
        }
        Ok(())
    }

    fn branch(
        &mut self,
        block: Block,
        condition: Option<Operand>,
        [then, otherwise]: [Block; 2],
        stop: Option<Block>,
    ) {
        let from = self.terminator(block);
        let jumps = |to| Some(to) != stop && self.exit(to).is_some();
        // Without a merge, the code goes on at the target that is no break or continue.
        let after = match self.module[block].merge {
            Merge::Selection { merge, .. } => Some(merge),
            _ if jumps(then) || then == otherwise => Some(otherwise),
            _ if jumps(otherwise) => Some(then),
            _ => stop,
        };
        let emit = |opcode, operand| Task::Emit(from, opcode, operand);
        let arm = |to| Task::Go { from, to, stop: after };
        self.tasks.extend(after.map(|to| Task::Go { from, to, stop }));
        if let Merge::Selection { merge, .. } = self.module[block].merge {
            self.open.push(Open::Selection { merge });
            self.tasks.push(Task::Close(from));
        }
        self.then([
            emit(Opcode::UIF, condition),
            arm(then),
            emit(Opcode::ELSE, None),
            arm(otherwise),
            emit(Opcode::ENDIF, None),
        ]);
    }

    fn switch(
        &mut self,
        header: Block,
        selector: Option<Operand>,
        stop: Option<Block>,
    ) -> Result<()> {
        let from = self.terminator(header);
        let Merge::Selection { merge, .. } = self.module[header].merge else {
            bail!("this switch is not structured")
        };
        let operands = self.module.operands(from);
        let cases = operands[2..].chunks_exact(2).map(|case| (case[0].literal(), case[1].block()));
        let (mut labels, mut order) = (FxHashMap::<Block, Vec<Option<u32>>>::default(), Vec::new());
        for (label, target) in
            cases.chain([(None, operands[1].block().filter(|&default| default != merge))])
        {
            let Some(target) = target else { continue };
            order.extend((!labels.contains_key(&target)).then_some(target));
            labels.entry(target).or_default().push(label);
        }
        let falls_from = |&case: &Block| {
            Some((
                self.case_before(header, case)
                    .filter(|_| case != merge && self.exit(case).is_none())?,
                case,
            ))
        };
        let next: FxHashMap<Block, Block> = order.iter().filter_map(falls_from).collect();
        let mut tasks = vec![Task::Emit(from, Opcode::SWITCH, selector)];
        for &first in order.iter().filter(|case| falls_from(case).is_none()) {
            for case in std::iter::successors(Some(first), |case| next.get(case).copied()) {
                tasks.extend(labels.remove(&case).into_iter().flatten().map(|label| match label {
                    Some(bits) => Task::Emit(
                        from,
                        Opcode::CASE,
                        Some(self.code.source(&[Word::number(bits)], Kind::Int)),
                    ),
                    None => Task::Emit(from, Opcode::DEFAULT, None),
                }));
                tasks.push(Task::Go { from, to: case, stop: next.get(&case).copied() });
            }
        }
        ensure!(labels.is_empty(), "this switch is not structured");
        tasks.extend([
            Task::Emit(from, Opcode::ENDSWITCH, None),
            Task::Close(from),
            Task::Go { from, to: merge, stop },
        ]);
        self.open.push(Open::Switch { merge, escape: None });
        self.then(tasks);
        Ok(())
    }

    /// The case that falls through to `case`.
    fn case_before(&self, header: Block, case: Block) -> Option<Block> {
        let cfg = self.cfg;
        let falls = |&&from: &&Block| {
            from != header && cfg.is_reachable(from) && !cfg.dominates(case, from)
        };
        let last = *cfg.predecessors(case).iter().find(falls)?;
        std::iter::successors(Some(last), |&block| cfg.idom(block))
            .find(|&block| cfg.idom(block) == Some(header))
    }
}

fn set(code: &Code, flag: Operand, bits: u32) {
    code.emit(
        Opcode::MOV,
        &[Operand { mask: 1, ..flag }, code.source(&[Word::number(bits)], Kind::Int)],
    );
}
