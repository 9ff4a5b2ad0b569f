//! Two sweeps over the finished steps: which sums take a product, and what use each slot is put to.

use super::Program;
use super::step::{Action, Arithmetic, Control, Edge, Memory, Slot, Span, Step, ZERO};
use crate::exec::generate::Usage;
use crate::ir::Op;

/// Follows each product through the copies in its block to the sums that could be fused with it.
pub fn find_products(program: &mut Program) {
    // The number of the straight run of steps that gave a slot a product, and its factors.
    let mut products = vec![(0, [ZERO; 2]); program.initial.len()];
    let mut run = 1;
    for Step { action, out, .. } in &mut program.steps {
        let start = out.start as usize;
        match action {
            Action::Control(_) | Action::Store { memory: Memory::Private, .. } => run += 1,
            Action::Copy(from) | Action::Assign(from) => {
                products.copy_within(*from as usize..(*from + out.len) as usize, start);
            }
            Action::Gather(slots) => {
                (start..)
                    .zip(&*slots)
                    .for_each(|(to, &from)| products[to] = products[from as usize]);
            }
            Action::Arithmetic(Arithmetic { op: Op::FMul, precise: false, args, .. }) => {
                products[start] = (run, [args[0], args[1]]);
            }
            Action::Arithmetic(
                sum @ Arithmetic { op: Op::FAdd | Op::FSub, precise: false, .. },
            ) => {
                let factors = [0, 1].map(|which| products[sum.args[which] as usize]);
                if let Some(which) = factors.iter().position(|product| product.0 == run) {
                    sum.args[2..].copy_from_slice(&factors[which].1);
                    sum.product = Some(which as u8);
                }
            }
            _ => {}
        }
    }
}

/// Carries each use backwards through copies to the loads and inputs, so that generated data can
/// suit it. It goes by the order of the steps rather than by the graph, which is enough for a hint.
pub fn find_usage(program: &mut Program) {
    let mut usage = Usages(vec![Usage::Unused; program.initial.len()]);
    // The second sweep carries uses round loops and into functions.
    for _ in 0..2 {
        for lead in program.outputs.iter().filter(|lead| !lead.shared) {
            usage.note([lead.cell], Usage::of(lead.scalar));
        }
        program.steps.iter().rev().for_each(|step| usage.step(step));
    }
    program.usage = usage.0;
}

struct Usages(Vec<Usage>);

impl Usages {
    fn note(&mut self, slots: impl IntoIterator<Item = Slot>, usage: Usage) {
        for slot in slots {
            self.0[slot as usize] = self.0[slot as usize].max(usage).max(Usage::Unknown);
        }
    }

    fn pass(&mut self, from: impl IntoIterator<Item = Slot>, to: Span) {
        from.into_iter()
            .zip(to.slots())
            .for_each(|(from, to)| self.note([from], self.0[to as usize]));
    }

    /// Every slot that the step reads must be noted, or a load would be taken for unused.
    fn step(&mut self, &Step { ref action, out, .. }: &Step) {
        match *action {
            Action::Arithmetic(ref arithmetic) => self.arithmetic(arithmetic, out.start),
            Action::Special { scalar, args, .. } => self.note(args, Usage::of(scalar)),
            Action::Copy(from) => self.pass(from.., out),
            Action::Assign(from) => {
                self.pass(from.., out);
                self.forget(out);
            }
            Action::Fill(_) => self.forget(out),
            Action::Gather(ref slots) => self.pass(slots.iter().copied(), out),
            Action::Select { condition, then, otherwise } => {
                self.note([condition], Usage::Integer);
                self.note([then, otherwise], self.0[out.start as usize]);
            }
            Action::Repack { from, .. } => self.repack(from, out),
            Action::Chain(ref chain) => {
                self.note(chain.terms.iter().map(|term| term.index), Usage::Integer);
                self.note([chain.base], Usage::Address);
            }
            Action::Resolve { handle, .. } => self.note([handle], Usage::Unknown),
            Action::Load { pointer, .. } | Action::Length { pointer, .. } => {
                self.note([pointer], Usage::Address)
            }
            Action::Store { pointer, from, .. } => {
                self.note([pointer], Usage::Address);
                self.note(from.slots(), Usage::Unknown);
            }
            Action::Atomic(ref atomic) => {
                self.note([atomic.pointer], Usage::Address);
                self.note([atomic.operand, atomic.comparator], Usage::of(atomic.scalar));
            }
            Action::Interpolate { offset, .. } => self.note(offset.slots(), Usage::Float),
            Action::Derivative { from, scalar, .. } => self.note([from], Usage::of(scalar)),
            Action::Subgroup(ref subgroup) => {
                self.note(
                    subgroup.value.slots(),
                    self.0[out.at(0) as usize].min(Usage::of(subgroup.scalar)),
                );
                self.note(subgroup.extra.slots(), Usage::Integer);
            }
            Action::Image(ref image) => {
                image
                    .operands()
                    .iter()
                    .for_each(|operand| self.note(operand.span.slots(), Usage::of(operand.scalar)));
            }
            Action::Counts(counts) => self.note(counts, Usage::Integer),
            Action::Control(Control::Jump(ref edge)) => self.edge(edge),
            Action::Control(Control::Switch(ref switch)) => {
                self.note([switch.selector], Usage::Integer);
                switch.edges.iter().for_each(|edge| self.edge(edge));
            }
            Action::Nothing | Action::Control(_) | Action::Refuse(_) => {}
            Action::IsHelper | Action::Demote | Action::Emit { .. } | Action::EndStrip { .. } => {}
        }
    }

    /// What a variable held before a write is not what later code uses.
    fn forget(&mut self, variable: Span) {
        self.0[variable.start as usize..][..variable.len as usize].fill(Usage::Unused);
    }

    fn arithmetic(&mut self, arithmetic: &Arithmetic, out: Slot) {
        let Arithmetic { op, operand, args, .. } = *arithmetic;
        let later = self.0[out as usize];
        let usage = match op {
            // Register code selects, negates and unpacks floats with masks and shifts.
            Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor => later.min(Usage::Integer),
            Op::ShiftRightLogical | Op::UConvert if later == Usage::Half => later,
            Op::IAdd if later == Usage::Address && operand.bits() == 64 => {
                self.note([args[0]], later);
                Usage::Integer
            }
            _ => Usage::of(operand),
        };
        self.note(args, usage);
    }

    fn repack(&mut self, from: Span, out: Span) {
        match out.slots().map(|slot| self.0[slot as usize]).max().unwrap_or_default() {
            Usage::Address if from.len == 2 => {
                self.note([from.start], Usage::Zero);
                self.note([from.start + 1], Usage::Address);
            }
            usage => self.note(from.slots(), usage),
        }
    }

    fn edge(&mut self, edge: &Edge) {
        edge.moves.iter().for_each(|&(to, from)| self.pass([from], Span::one(to)));
    }
}
