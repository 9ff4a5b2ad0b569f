//! Breaks of SPIR-V's rules of structured control flow, with the blocks that are involved.
//!
//! One walk gives each block the innermost construct that it lies in. A branch must stay in that
//! construct, or go to a merge, continue target or header that the rules let it name.

use super::{Context, Finding, Hazard};
use crate::front::Listing;
use crate::ir::{Block, Merge, Module, Op};

#[derive(Clone, Copy)]
struct Construct {
    header: Block,
    /// Indexes of constructs, with 0 for none.
    innermost_loop: usize,
    innermost_switch: usize,
    /// Whether it is the continue construct of `innermost_loop`, or lies in that.
    continuing: bool,
    /// Of a loop: the block with its back edge.
    latch: Option<Block>,
}

#[derive(Clone, Copy, Default)]
struct Seat {
    construct: Option<usize>,
    /// The construct whose merge or continue target the block is.
    ends: Option<usize>,
}

struct Walk<'a> {
    context: &'a Context<'a>,
    listing: &'a dyn Listing,
    constructs: Vec<Construct>,
    seats: Vec<Seat>,
    work: Vec<Block>,
}

/// Reports the first break in each function, since the walk has lost its way after one.
pub(super) fn find(context: &Context, listing: &dyn Listing, found: &mut Vec<Finding>) {
    let module = context.module;
    let seats = vec![Seat::default(); module.blocks.len()];
    let mut walk = Walk { context, listing, constructs: Vec::new(), seats, work: Vec::new() };
    for function in module.functions.iter().filter(|function| function.structured) {
        let Some(&entry) = function.blocks.first() else { continue };
        let whole = Construct {
            header: entry,
            innermost_loop: 0,
            innermost_switch: 0,
            continuing: false,
            latch: None,
        };
        walk.constructs.clear();
        walk.constructs.push(whole);
        walk.work.clear();
        walk.seat(entry, 0);
        found.extend(walk.run().err().map(|finding| *finding));
    }
}

type Step = Result<(), Box<Finding>>;

impl Walk<'_> {
    fn run(&mut self) -> Step {
        let module = self.context.module;
        while let Some(block) = self.work.pop() {
            let inside = self.open(block)?;
            let mut plain = None;
            for to in module.successors(block) {
                if !self.follow(block, to, inside)? {
                    let forks = plain.replace(to).is_some_and(|other| other != to);
                    if forks && !matches!(module[block].merge, Merge::Selection { .. }) {
                        let message =
                            format!("{} forks without a selection merge", self.name(block));
                        return self.broken(block, &[], message);
                    }
                }
            }
        }
        let mut all = self.constructs.iter().enumerate().skip(1);
        match all.find(|&(index, it)| it.innermost_loop == index && it.latch.is_none()) {
            Some((_, it)) => self.broken(
                it.header,
                &[],
                format!("the loop {} has no back edge", self.name(it.header)),
            ),
            None => Ok(()),
        }
    }

    fn seat(&mut self, block: Block, construct: usize) {
        self.seats[block.index()].construct = Some(construct);
        self.work.push(block);
    }

    /// Opens the construct that `block` heads, if any, and returns the one that its branch is in.
    fn open(&mut self, block: Block) -> Result<usize, Box<Finding>> {
        let module = self.context.module;
        let around = self.seats[block.index()].construct.unwrap_or(0);
        let Some(merge) = module[block].merge.merge_block() else { return Ok(around) };
        let index = self.constructs.len();
        let mut construct = Construct { header: block, latch: None, ..self.constructs[around] };
        let continue_target = module[block].merge.continue_target();
        if let Some(target) = continue_target {
            (construct.innermost_loop, construct.innermost_switch) = (index, 0);
            construct.continuing = target == block;
        } else if branch_op(module, block) == Some(Op::Switch) {
            construct.innermost_switch = index;
        }
        self.constructs.push(construct);
        self.claim(merge, index, around, "merge block")?;
        if let Some(target) = continue_target.filter(|&target| target != block) {
            self.constructs.push(Construct { continuing: true, ..construct });
            self.claim(target, index, index + 1, "continue target")?;
        }
        Ok(index)
    }

    fn claim(&mut self, block: Block, owner: usize, seat: usize, role: &str) -> Step {
        let header = self.constructs[owner].header;
        let names = || [block, header].map(|block| self.name(block));
        match self.seats[block.index()] {
            Seat { ends: Some(other), .. } => {
                let other = self.constructs[other].header;
                let merges = self.context.module[other].merge.merge_block() == Some(block);
                let theirs = if merges { "merge block" } else { "continue target" };
                let ([name, claimant], rival) = (names(), self.name(other));
                let message =
                    format!("{name} is the {role} of {claimant} and the {theirs} of {rival}");
                self.broken(
                    header,
                    &[(block, "the block that both name"), (other, "the other header")],
                    message,
                )
            }
            Seat { construct: Some(_), .. } => {
                let [name, claimant] = names();
                let message = format!("{claimant} does not dominate its {role} {name}");
                self.broken(header, &[(block, "can be reached without the header")], message)
            }
            _ => {
                self.seats[block.index()].ends = Some(owner);
                self.seat(block, seat);
                Ok(())
            }
        }
    }

    /// Checks one edge, and says whether it is a structured exit or back edge.
    fn follow(&mut self, from: Block, to: Block, inside: usize) -> Result<bool, Box<Finding>> {
        let Construct { innermost_loop, innermost_switch, continuing, .. } =
            self.constructs[inside];
        let ranks = [from, to].map(|block| self.context.outline.loops.rank(block));
        let Seat { construct, ends } = self.seats[to.index()];
        let (fault, header) = match (construct, ends) {
            _ if innermost_loop != 0 && self.constructs[innermost_loop].header == to => {
                let earlier = self.constructs[innermost_loop].latch.replace(from);
                match earlier.filter(|&earlier| earlier != from) {
                    _ if !continuing => ("without going through the continue target of", to),
                    Some(other) => {
                        ("but a loop has one back edge, and this one's comes from", other)
                    }
                    None => return Ok(true),
                }
            }
            (_, Some(owner)) if [inside, innermost_loop, innermost_switch].contains(&owner) => {
                return Ok(true);
            }
            (_, Some(owner)) if !self.encloses(owner, from) => (
                "from outside the construct that it ends, which is that of",
                self.constructs[owner].header,
            ),
            (_, Some(_)) => (
                "which is no merge or continue target that may be named inside",
                self.constructs[inside].header,
            ),
            (None, _) => {
                self.seat(to, inside);
                return Ok(false);
            }
            (Some(there), _) if there != inside => {
                let deeper = self.constructs[there.max(inside)].header;
                ("across the edge of the construct of", deeper)
            }
            _ if ranks[0].is_some() && ranks[1] <= ranks[0] => {
                ("backwards, though that is no loop header around", from)
            }
            _ => return Ok(false),
        };
        let [source, target, construct] = [from, to, header].map(|block| self.name(block));
        let message = format!("{source} branches to {target}, {fault} {construct}");
        self.broken(from, &[(to, "the target"), (header, "the other block named")], message)
            .map(|()| false)
    }

    fn encloses(&self, construct: usize, block: Block) -> bool {
        let header_of = |block: &Block| {
            let seat = self.seats[block.index()].construct.filter(|&seat| seat != 0)?;
            Some(self.constructs[seat].header)
        };
        std::iter::successors(Some(block), header_of)
            .any(|at| at == self.constructs[construct].header)
    }

    /// The id that the file gives a block.
    fn name(&self, block: Block) -> String {
        let row = self.context.module[block].origin.row().filter(|&row| row < self.listing.rows());
        let id = row.and_then(|row| self.listing.result_id(row));
        id.map_or_else(|| block.to_string(), |id| format!("%{id}"))
    }

    fn broken(&self, block: Block, others: &[(Block, &'static str)], message: String) -> Step {
        let module = self.context.module;
        let branch = module[block].insts.last().copied();
        let origin = branch.map_or(module[block].origin, |branch| module[branch].origin);
        let mut finding = Finding::new(Hazard::BrokenStructure, origin, message);
        finding.values.extend(branch);
        finding.blocks.push(block);
        for &(other, role) in others {
            if !finding.blocks.contains(&other) {
                finding.blocks.push(other);
                finding.related.push((module[other].origin, role));
            }
        }
        Err(Box::new(finding))
    }
}

fn branch_op(module: &Module, block: Block) -> Option<Op> {
    module[block].insts.last().map(|&branch| module[branch].op)
}
