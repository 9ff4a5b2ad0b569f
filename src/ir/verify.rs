//! Checks what every pass may assume of its input and must ensure of its output.
//!
//! The rules of structured control flow are left to `check` and to spirv-val.

use super::{Block, Cfg, Effect, Function, Lookup, Module, Op, Printer, Type, Typing, Value};
use crate::error::{Error, Result, error};

/// Where an instruction, parameter or local stands.
#[derive(Clone, Copy)]
struct Site {
    function: Function,
    block: Block,
    position: u32,
}

type Check = std::result::Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Check {
    if holds { Ok(()) } else { Err(rule) }
}

pub fn verify(module: &Module) -> Result<()> {
    let mut sites = vec![None; module.value_bound()];
    let mut owners = vec![None; module.blocks.len()];
    let mut cfg = Cfg::default();
    for function in module.function_ids() {
        check_layout(module, function, &mut sites, &mut owners)?;
        cfg.compute(module, function);
        for value in module.body(function) {
            let site = sites[value.index()].expect("the layout was recorded");
            let checks = check_operands(module, value, site, &sites, &cfg);
            checks
                .and_then(|()| check_types(module, value))
                .map_err(|rule| broken(module, value, rule))?;
        }
    }
    Ok(())
}

#[cold]
fn broken(module: &Module, value: Value, rule: &str) -> Error {
    let lookup = Lookup::new(module);
    let printer = Printer::new(module, &lookup);
    let types: Vec<_> =
        module.args(value).take(8).map(|arg| printer.ty(module[arg].ty).to_string()).collect();
    error!("{rule}: `{}` on ({})", printer.inst(value), types.join(", "))
        .in_row(module[value].origin)
}

fn check_layout(
    module: &Module,
    function: Function,
    sites: &mut [Option<Site>],
    owners: &mut [Option<Function>],
) -> Result<()> {
    let data = &module[function];
    let Some(&entry) = data.blocks.first() else { return Ok(()) };
    for &value in data.parameters.iter().chain(&data.locals) {
        sites[value.index()] = Some(Site { function, block: entry, position: 0 });
    }
    let fault = |block: Block, rule: &str| error!("{block} {rule}").in_row(module[block].origin);
    for &block in &data.blocks {
        if owners[block.index()].replace(function).is_some() {
            return Err(fault(block, "is listed twice"));
        }
        let (phis, insts) = (&module[block].phis, &module[block].insts);
        if insts.is_empty() {
            return Err(fault(block, "has no terminator"));
        }
        for (at, &value) in phis.iter().chain(insts).enumerate() {
            let op = module[value].op;
            let site = Site { function, block, position: at as u32 + 1 };
            let last = at + 1 == phis.len() + insts.len();
            require(
                sites[value.index()].replace(site).is_none(),
                "an instruction stands in two places",
            )
            .and(require((op == Op::Phi) == (at < phis.len()), "phis must stand apart"))
            .and(require(
                (op.effect() == Effect::Terminates) == last,
                "a block ends with its one terminator",
            ))
            .and(require(op.effect() != Effect::Declares, "a declaration stands in a block"))
            .and(require(op.accepts(module.operands(value)), "the operands are of the wrong kinds"))
            .map_err(|rule| broken(module, value, rule))?;
        }
    }
    for &block in &data.blocks {
        let merge = &module[block].merge;
        let declared = merge
            .merge_block()
            .into_iter()
            .chain(merge.continue_target())
            .filter(|_| data.structured);
        let mut targets = module.successors(block).chain(declared);
        if targets.any(|target| owners[target.index()] != Some(function) || target == entry) {
            return Err(fault(block, "leads to the entry block or out of its function"));
        }
    }
    Ok(())
}

fn check_operands(
    module: &Module,
    value: Value,
    site: Site,
    sites: &[Option<Site>],
    cfg: &Cfg,
) -> Check {
    let available = |arg: Value, block: Block, position: u32| {
        let op = module[arg].op;
        let Some(def) = sites[arg.index()] else {
            let global = matches!(op, Op::Opaque | Op::ExtInst) || op.effect() == Effect::Declares;
            return require(
                global && !matches!(op, Op::Removed | Op::Register),
                "an operand is not defined",
            );
        };
        let dominates = || {
            if def.block == block {
                def.position < position
            } else {
                cfg.dominates(def.block, block)
            }
        };
        require(def.function == site.function, "an operand belongs to another function")?;
        require(!cfg.is_reachable(block) || dominates(), "an operand does not dominate its use")
    };
    if module[value].op != Op::Phi {
        return module.args(value).try_for_each(|arg| available(arg, site.block, site.position));
    }
    let mut from: Vec<_> = module.incoming(value).map(|(_, from)| from).collect();
    let mut predecessors = cfg.predecessors(site.block).to_vec();
    from.sort_unstable();
    predecessors.sort_unstable();
    require(from == predecessors, "a phi needs one input for each predecessor")?;
    module.incoming(value).try_for_each(|(input, from)| available(input, from, u32::MAX))
}

/// Whether the types of an instruction fit together; if not, the rule that it breaks.
pub fn check_types(module: &Module, value: Value) -> Check {
    let (op, result) = (module[value].op, module[value].ty);
    let mut types = module.args(value).map(|arg| module[arg].ty);
    let first = types.clone().next().unwrap_or(Type::VOID);
    let same_length = |ty: Type| ty.components() == result.components();
    let int_like =
        |ty: Type, other: Type| ty.is_int() && ty.bits() == other.bits() && same_length(ty);
    let boolean = result.component() == Type::BOOL;
    let fits = match op.typing() {
        // Cooperative matrices and the like take part in arithmetic too.
        typing if typing != Typing::Other && result.scalar().is_none() => module.header.is_some(),
        Typing::Int => result.is_int() && types.all(|ty| int_like(ty, result)),
        Typing::Shift => result.is_int() && int_like(first, result) && types.all(Type::is_int),
        Typing::Float => result.is_float() && types.all(|ty| ty == result),
        Typing::Logic => boolean && types.all(|ty| ty == result),
        Typing::IntTest => boolean && types.all(|ty| int_like(ty, first)),
        Typing::FloatTest => {
            boolean && first.is_float() && same_length(first) && types.all(|ty| ty == first)
        }
        Typing::Convert => first.scalar().is_some() && same_length(first),
        Typing::Other => particular_types_fit(module, value),
    };
    require(fits, "the types do not fit")
}

fn particular_types_fit(module: &Module, value: Value) -> bool {
    let result = module[value].ty;
    let ty = |index| module[module.arg(value, index)].ty;
    let total_bits = |ty: Type| ty.bits() as usize * ty.components();
    let holds = |accessed: Type| {
        let place = module.arg(value, 0);
        match module[place].op {
            Op::Register => total_bits(accessed) == total_bits(ty(0)),
            _ => module.pointer_type(place).is_some_and(|(_, pointee)| pointee == accessed),
        }
    };
    match module[value].op {
        Op::Load => holds(result),
        Op::Store => holds(ty(1)),
        Op::Phi | Op::CopyObject => module.args(value).all(|input| module[input].ty == result),
        Op::Select => ty(0).component() == Type::BOOL && ty(1) == result && ty(2) == result,
        Op::BranchConditional => ty(0) == Type::BOOL,
        Op::Switch => ty(0).is_int(),
        Op::Bitcast if result.scalar().is_some() && ty(0).scalar().is_some() => {
            total_bits(result) == total_bits(ty(0)) && result.component() != Type::BOOL
        }
        Op::CompositeConstruct if result.scalar().is_some() => {
            let parts = module.args(value).map(|part| module[part].ty);
            parts.clone().all(|part| part.component() == result.component())
                && parts.map(Type::components).sum::<usize>() == result.components()
        }
        Op::CompositeExtract => {
            let mut indexes = module.operands(value).iter().filter_map(|index| index.literal());
            let opaque = matches!(module.types[ty(0)], super::TypeDef::Opaque(..));
            opaque
                || indexes.try_fold(ty(0), |whole, index| module.types.part(whole, index))
                    == Some(result)
        }
        Op::BufferElement => {
            ty(0) == Type::BUFFER && ty(1).is_int() && module.pointer_type(value).is_some()
        }
        _ => true,
    }
}
