//! Follows control flow through the hardware's stack of reconvergence points.
//!
//! SSY, PBK, PCNT, PRET and CAL push a target, and SYNC, BRK, CONT and RET jump to the newest one of
//! their kind. A node is a run of instructions together with the stack that it is entered with, so
//! each of those jumps has one target, and a subroutine has its own nodes for each call.

use rustc_hash::FxHashMap;

use super::isa::{Field, Instruction, Opcode, PT, Source, address_of, index_at};
use crate::error::{Error, Result, bail, ensure, error};
use crate::ir::Origin;

/// Calls may make a program this many times longer, or this long, whichever is more.
const MAX_GROWTH: usize = 8;
const ALWAYS_ALLOWED: usize = 1 << 16;
const MAX_STACK: u32 = 1024;
const MAX_CASES: usize = 1024;
const MAX_TABLES: usize = 1024;
/// How far back the source of a register is looked for.
const LOOK_BACK: usize = 64;

/// The row of the listing that shows an instruction. The first row declares the program.
pub fn origin_of(index: usize) -> Origin {
    Origin::new(index + 1)
}

/// Where a node's last instruction leads, if its condition holds.
#[derive(Clone, Debug, Default)]
pub enum Jump {
    /// It is no transfer of control.
    #[default]
    None,
    To(usize),
    Exit,
    /// The node for each value of the register. Without the table itself they are guessed.
    Table {
        cases: Vec<(u32, usize)>,
        guessed: bool,
    },
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub start: usize,
    pub end: usize,
    pub jump: Jump,
    /// Where control goes otherwise.
    pub next: Option<usize>,
    /// For the header of a loop that a PBK encloses, where its breaks lead.
    pub breaks_to: Option<usize>,
    /// Where the lanes that part here meet again, as its SSY says.
    pub syncs_at: Option<usize>,
    /// No lane can be elsewhere: it is the entry, or a meeting point that nothing encloses.
    pub converged: bool,
    stack: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// The entry comes first.
    pub nodes: Vec<Node>,
    /// For each instruction.
    pub reached: Vec<bool>,

    /// The first one. The nodes are then incomplete.
    pub fault: Option<Error>,
}

/// One entry of a stack, and so the stack up to there. The first token is the empty stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Token {
    /// The instruction that pops it.
    popped_by: u8,
    target: u32,
    below: u32,
    depth: u32,
}

/// The instruction that pops what this one pushes.
fn popped_by(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        Opcode::Ssy => Some(Opcode::Sync),
        Opcode::Pbk => Some(Opcode::Brk),
        Opcode::Pcnt => Some(Opcode::Cont),
        Opcode::Pret => Some(Opcode::Ret),
        Opcode::Plongjmp => Some(Opcode::Longjmp),
        _ => None,
    }
}

/// The option that may bring a jump's target into the code.
fn hint(jump: Instruction) -> &'static str {
    if jump.is_absolute() { " (maxwell.code_address)" } else { "" }
}

pub fn transfers(instruction: Instruction) -> bool {
    use Opcode::*;
    matches!(instruction.opcode, Bra | Brx | Cal | Sync | Brk | Cont | Ret | Longjmp | Exit)
        && instruction.guard() != PT | 8
}

/// The last instruction shortly before `index` that names `register` as its destination.
pub fn last_writer(
    code: &[Instruction],
    index: usize,
    register: u32,
) -> Option<(usize, Instruction)> {
    let before = (index.saturating_sub(LOOK_BACK)..index).rev();
    let mut before = before.map(|index| (index, code[index]));
    before.find(|(_, earlier)| earlier.has(Field::Dest) && earlier.get(Field::Dest) == register)
}

struct Walker<'a> {
    code: &'a [Instruction],
    /// The compiler's constants and their bank.
    data: Option<(&'a [u32], u32)>,
    /// Where the first word is in the code region.
    code_address: u32,
    leaders: Vec<bool>,
    tokens: Vec<Token>,
    stacks: FxHashMap<Token, u32>,
    known: FxHashMap<(usize, u32), usize>,
    budget: usize,
    /// How many BRX instructions there are, up to the limit.
    tables: usize,
    flow: Flow,
}

impl Flow {
    pub fn new(code: &[Instruction], data: Option<(&[u32], u32)>, code_address: u32) -> Self {
        let mut walker = Walker {
            code,
            data,
            code_address,
            leaders: vec![false; code.len()],
            tokens: vec![Token { popped_by: 0, target: 0, below: 0, depth: 0 }],
            stacks: FxHashMap::default(),
            known: FxHashMap::default(),
            tables: 0,
            budget: ALWAYS_ALLOWED.max(MAX_GROWTH * code.len()),
            flow: Self { reached: vec![false; code.len()], ..Self::default() },
        };
        walker.find_leaders();
        walker.node(0, 0);
        walker.flow.nodes[0].converged = true;
        let mut next = 0;
        while next < walker.flow.nodes.len() && walker.budget > 0 {
            if let Err(fault) = walker.walk(next) {
                let last = walker.flow.nodes[next].end.saturating_sub(1);
                walker.flow.fault.get_or_insert(fault.in_row(origin_of(last)));
            }
            next += 1;
        }
        walker.find_loops();
        walker.flow
    }
}

impl Walker<'_> {
    fn find_leaders(&mut self) {
        for (index, &instruction) in self.code.iter().enumerate() {
            let opcode = instruction.opcode;
            if opcode == Opcode::Brx && self.tables < MAX_TABLES {
                self.tables += 1;
                let cases = self.cases(index).unwrap_or_default();
                cases.iter().for_each(|&(_, target)| self.leaders[target] = true);
            } else if (matches!(opcode, Opcode::Bra | Opcode::Cal) || popped_by(opcode).is_some())
                && let Ok(target) = self.target(index)
            {
                self.leaders[target] = true;
            }
        }
    }

    fn instruction_at(&self, address: u32) -> Option<usize> {
        index_at(address).filter(|&index| index < self.code.len())
    }

    /// The code address that an instruction names, to which a BRX adds its register.
    fn destination(&self, index: usize) -> u32 {
        match self.code[index] {
            jump if jump.is_absolute() => (jump.offset() as u32).wrapping_sub(self.code_address),
            branch => branch.target(address_of(index)) as u32,
        }
    }

    fn target(&self, index: usize) -> Result<usize> {
        let instruction = self.code[index];
        ensure!(
            !instruction.is(Field::ConstantB),
            "a target in a constant buffer is not supported"
        );
        self.instruction_at(self.destination(index)).ok_or_else(|| {
            let hint = hint(instruction);
            error!("the target of this {} is not in the code{hint}", instruction.mnemonic())
        })
    }

    /// Whether the code is over at `index`: compilers end it with a branch to itself.
    fn is_end(&self, index: usize) -> bool {
        self.code.get(index).is_none_or(|&instruction| {
            instruction.opcode == Opcode::Bra
                && !instruction.is_conditional()
                && self.target(index).is_ok_and(|target| target == index)
        })
    }

    fn node(&mut self, start: usize, stack: u32) -> usize {
        *self.known.entry((start, stack)).or_insert_with(|| {
            self.flow.nodes.push(Node { start, end: start, stack, ..Node::default() });
            self.flow.nodes.len() - 1
        })
    }

    fn entries(&self, stack: u32) -> impl Iterator<Item = (u32, Token)> {
        let below = |&id: &u32| Some(self.tokens[id as usize].below);
        let ids = std::iter::successors(Some(stack), below).take_while(|&id| id != 0);
        ids.map(|id| (id, self.tokens[id as usize]))
    }

    fn push(&mut self, stack: u32, popped_by: Opcode, target: usize) -> Result<u32> {
        let depth = self.tokens[stack as usize].depth + 1;
        ensure!(
            depth <= MAX_STACK,
            "control flow nests deeper than {MAX_STACK}, or a call recurses"
        );
        let token =
            Token { popped_by: popped_by as u8, target: target as u32, below: stack, depth };
        // A loop that branches back without popping pushes the same entry again.
        let top = self.tokens[stack as usize];
        if (top.popped_by, top.target) == (token.popped_by, token.target)
            && popped_by != Opcode::Ret
        {
            return Ok(stack);
        }
        Ok(*self.stacks.entry(token).or_insert_with(|| {
            self.tokens.push(token);
            self.tokens.len() as u32 - 1
        }))
    }

    fn walk(&mut self, node: usize) -> Result<()> {
        let Node { start, mut stack, .. } = self.flow.nodes[node];
        for index in start.. {
            if self.is_end(index) {
                // Dumps stop at a KIL that no lane outlives.
                let last = index.checked_sub(1).map(|last| self.code[last]);
                if last.is_some_and(|last| last.opcode == Opcode::Kil && !last.is_conditional()) {
                    self.flow.nodes[node].jump = Jump::Exit;
                    return Ok(());
                }
                bail!("control runs past the end of the code");
            }
            if index > start && self.leaders[index] {
                self.flow.nodes[node].next = Some(self.node(index, stack));
                return Ok(());
            }
            let instruction = self.code[index];
            (self.flow.reached[index], self.flow.nodes[node].end) = (true, index + 1);
            self.spend(1)?;
            if let Some(popper) = popped_by(instruction.opcode) {
                stack = self.push(stack, popper, self.target(index)?)?;
            } else if instruction.opcode == Opcode::Illegal {
                let fault = error!("{:#018x} is not an instruction", instruction.word);
                self.flow.fault.get_or_insert(fault.in_row(origin_of(index)));
            } else if transfers(instruction) {
                if instruction.is_conditional() {
                    self.flow.nodes[node].next = Some(self.node(index + 1, stack));
                }
                self.flow.nodes[node].jump = self.jump(index, stack)?;
                let top = self.tokens[stack as usize];
                if stack != self.flow.nodes[node].stack && top.popped_by == Opcode::Sync as u8 {
                    // For now the stack; `find_loops` makes it a node once all are known.
                    self.flow.nodes[node].syncs_at = Some(stack as usize);
                }
                break;
            }
        }
        Ok(())
    }

    fn spend(&mut self, amount: usize) -> Result<()> {
        self.budget = self.budget.saturating_sub(amount);
        ensure!(self.budget > 0, "calls and jumps make the program over {MAX_GROWTH} times longer");
        Ok(())
    }

    fn jump(&mut self, index: usize, stack: u32) -> Result<Jump> {
        let opcode = self.code[index].opcode;
        let (target, stack) = match opcode {
            Opcode::Exit => return Ok(Jump::Exit),
            Opcode::Bra => (self.target(index)?, stack),
            Opcode::Cal => (self.target(index)?, self.push(stack, Opcode::Ret, index + 1)?),
            Opcode::Brx => {
                ensure!(self.tables < MAX_TABLES, "the code has {MAX_TABLES} or more BRX");
                self.spend(LOOK_BACK)?;
                let cases = self.cases(index)?;
                self.spend(cases.len())?;
                let guessed = self.table(index).is_none();
                let cases = cases.into_iter().map(|(value, at)| (value, self.node(at, stack)));
                return Ok(Jump::Table { cases: cases.collect(), guessed });
            }
            _ => match self.entries(stack).find(|(_, token)| token.popped_by == opcode as u8) {
                Some((_, token)) => (token.target as usize, token.below),
                None if opcode == Opcode::Ret => return Ok(Jump::Exit),
                None => bail!("nothing pushed a target for this {}", self.code[index].mnemonic()),
            },
        };
        let node = self.node(target, stack);
        self.flow.nodes[node].converged |=
            stack == 0 && matches!(opcode, Opcode::Sync | Opcode::Brk);
        Ok(Jump::To(node))
    }

    /// The words that a BRX's register is loaded from, as far as its index can reach.
    fn table(&self, index: usize) -> Option<&[u32]> {
        let (data, bank) = self.data?;
        let (at, load) = last_writer(self.code, index, self.code[index].base())?;
        if load.opcode != Opcode::Ldc || load.get(Field::Bank) != bank {
            return None;
        }
        let table = data.get(usize::try_from(load.offset()).ok()? / 4..)?;
        let scaled = last_writer(self.code, at, load.base()).filter(|(_, shift)| {
            shift.opcode == Opcode::Shl && shift.source_b() == Source::Immediate(2)
        });
        let bound = scaled.and_then(|(at, shift)| last_writer(self.code, at, shift.base()));
        let last = match bound.map(|(_, bound)| (bound, bound.opcode, bound.source_b())) {
            Some((bound, ..)) if bound.guard() != PT => u32::MAX,
            Some((bound, Opcode::Imnmx, Source::Immediate(last)))
                if bound.get(Field::Pred) == PT =>
            {
                last
            }
            Some((bound, Opcode::Lop, Source::Immediate(mask)))
                if !bound.is(Field::Mode) && !bound.is(Field::NegB) =>
            {
                mask
            }
            _ => u32::MAX,
        };
        Some(&table[..table.len().min((last as usize).saturating_add(1))])
    }

    /// Each value that a BRX's register may have, with the instruction that it leads to.
    fn cases(&self, index: usize) -> Result<Vec<(u32, usize)>> {
        ensure!(
            !self.code[index].is(Field::ConstantB),
            "a target in a constant buffer is not supported"
        );
        let base = self.destination(index);
        let mut cases: Vec<_> = match self.table(index) {
            Some(table) => {
                let case =
                    |&value: &u32| Some((value, self.instruction_at(base.wrapping_add(value))?));
                table.iter().map_while(case).take(MAX_CASES + 1).collect()
            }
            None => {
                let ways_in = |target: usize| {
                    let address = address_of(target);
                    let scheduling = target.is_multiple_of(3).then_some(address - 8);
                    scheduling
                        .into_iter()
                        .chain([address])
                        .map(move |at| (at.wrapping_sub(base), target))
                };
                self.possible_targets(index).into_iter().flat_map(ways_in).collect()
            }
        };
        let hint = hint(self.code[index]);
        ensure!(!cases.is_empty(), "the table of this jump holds no place in the code{hint}");
        ensure!(cases.len() <= MAX_CASES, "this BRX may have over {MAX_CASES} targets");
        cases.sort_unstable();
        cases.dedup();
        Ok(cases)
    }

    /// Without its table, a BRX may lead to any later instruction up to where lanes meet again,
    /// except into what a further push encloses.
    fn possible_targets(&self, index: usize) -> Vec<usize> {
        let pushed = |at: usize| popped_by(self.code[at].opcode).and_then(|_| self.target(at).ok());
        let earlier = (index.saturating_sub(MAX_CASES)..index).rev();
        let meeting = earlier.filter_map(pushed).find(|&target| target > index);
        let (mut targets, mut at) = (Vec::new(), index + 1);
        while !self.is_end(at) && at <= meeting.unwrap_or(at) && targets.len() <= MAX_CASES {
            if Some(at) != meeting {
                targets.push(at);
            }
            at = pushed(at).unwrap_or(at).max(at + 1);
        }
        targets
    }

    /// Resolves the meeting points, and gives each PBK's target to the first loop that it encloses.
    fn find_loops(&mut self) {
        let popped = |token: Token| self.known.get(&(token.target as usize, token.below)).copied();
        let mut headers = vec![None::<usize>; self.tokens.len()];
        for node in &self.flow.nodes {
            let Jump::To(header) = node.jump else { continue };
            let Node { start, stack, .. } = self.flow.nodes[header];
            let mut enclosing = self.entries(stack).take(2);
            if start <= node.start
                && self.code[node.end - 1].opcode != Opcode::Ret
                && let Some((id, token)) =
                    enclosing.find(|(_, t)| t.popped_by != Opcode::Cont as u8)
                && token.popped_by == Opcode::Brk as u8
                && headers[id as usize].is_none_or(|other| self.flow.nodes[other].start > start)
            {
                headers[id as usize] = Some(header);
            }
        }
        for (header, &token) in headers.into_iter().zip(&self.tokens) {
            if let Some(header) = header {
                self.flow.nodes[header].breaks_to = popped(token);
            }
        }
        for node in &mut self.flow.nodes {
            node.syncs_at = node.syncs_at.and_then(|stack| popped(self.tokens[stack]));
        }
    }
}
