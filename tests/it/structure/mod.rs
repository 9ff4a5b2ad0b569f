//! The loop forest and the structurizer.

mod graph;
mod wave;

use fastrand::Rng;
use graph::Shape;
use shaderscope::analysis::Loops;
use shaderscope::back::{Code, spirv};
use shaderscope::exec::{Inputs, Lanes, Observer, Program, Settings, Setup, WaveState};
use shaderscope::ir::{
    Block, Cfg, Function, Lookup, Merge, Module, Note, Op, Origin, Printer, verify,
};
use shaderscope::passes::structure;
use shaderscope::profile::Api;

use crate::support::validate;

const MAIN: Function = Function(0);

/// Structures a shader, and asserts that each lane does the same with the same other lanes.
fn structured(source: &Module) -> Module {
    let mut module = source.clone();
    structure::run(&mut module).unwrap();
    let lookup = Lookup::new(&module);
    let text = Printer::new(&module, &lookup);
    verify(&module).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert!(wave::run(source) == wave::run(&module), "the lanes differ in\n{text}");
    for &block in &module[MAIN].blocks {
        let explained = |added: bool, note| !added || matches!(note, Some(Note::Because(_)));
        assert!(explained(block.index() >= source.blocks.len(), lookup.note(block)));
        for &phi in &module[block].phis {
            assert!(explained(phi.index() >= source.value_bound(), lookup.note(phi)));
        }
    }
    assert!(module.body(MAIN).all(|value| module[value].origin != Origin::NONE));
    module
}

fn assert_valid(module: &Module) {
    let Code::Spirv(words) = spirv::emit(module, Api::Vulkan, false).unwrap().code else {
        panic!("the output is not SPIR-V");
    };
    let lookup = Lookup::new(module);
    validate(&words).unwrap_or_else(|error| panic!("{error}\n{}", Printer::new(module, &lookup)));
}

fn shader(shape: &Shape) -> Module {
    graph::shader(shape, &mut Rng::with_seed(1))
}

fn shape(successors: &[&[usize]]) -> Shape {
    successors.iter().map(|targets| targets.to_vec()).collect()
}

fn selectors(module: &Module) -> usize {
    let is_selector = |note: &Note| matches!(note, Note::Because(why) if why.contains("selector"));
    module.notes.iter().filter(|(_, note)| is_selector(note)).count()
}

fn depth(module: &Module) -> usize {
    let (mut open, mut deepest) = (Vec::new(), 0);
    for &block in &module[MAIN].blocks {
        open.pop_if(|merge| *merge == block);
        open.extend(module[block].merge.merge_block());
        deepest = deepest.max(open.len());
    }
    deepest
}

fn random_shader(seed: u64) -> Module {
    let rng = &mut Rng::with_seed(seed);
    let blocks = rng.usize(2..[8, 16, 48][seed as usize % 3]);
    let wildness = [0, 5, 15, 60][rng.usize(..4)];
    graph::shader(&graph::random_shape(rng, blocks, wildness), rng)
}

#[test]
fn random_graphs_are_valid_and_keep_their_paths_and_lanes() {
    for seed in 0..600 {
        let module = structured(&random_shader(seed));
        if seed % 4 == 0 {
            assert_valid(&module);
        }
    }
}

/// For each lane, the blocks that it enters, with the lanes that a wave operation there would see.
#[derive(Default)]
struct Company([Vec<(Block, Lanes)>; 8]);

impl Observer for Company {
    fn block(&mut self, wave: &WaveState, block: Block) {
        wave.active.iter().for_each(|lane| self.0[lane].push((block, wave.active)));
    }
}

#[test]
fn the_interpreter_sees_the_same_active_lanes_before_and_after() {
    let mut finished = 0;
    for seed in 0..150 {
        let mut module = random_shader(seed);
        let source_blocks = module.blocks.len();
        let company = |module: &Module, max_steps| {
            let (mut company, settings) =
                (Company::default(), Settings { max_steps, ..Settings::default() });
            let program = Program::new(module, Setup::default()).unwrap();
            let run = program.observe(&mut Inputs::default(), &settings, &mut company);
            company
                .0
                .iter_mut()
                .for_each(|path| path.retain(|step| step.0.index() < source_blocks));
            run.stop.is_none().then_some(company.0)
        };
        // Some graphs have a loop that never ends.
        let Some(before) = company(&module, 3_000) else { continue };
        structure::run(&mut module).unwrap();
        assert_eq!(Some(before), company(&module, 1_000_000), "seed {seed}");
        finished += 1;
    }
    assert!(finished > 100, "{finished}");
}

#[test]
fn loops_are_the_nested_cycles_of_any_graph() {
    for seed in 0..300 {
        let module = random_shader(seed);
        let cfg = Cfg::new(&module, MAIN);
        let loops = Loops::new(&module, MAIN, &cfg);
        let mut side_entry = false;
        for &from in loops.order() {
            for to in module.successors(from) {
                let goes_round = loops.headed_by(to).is_some_and(|id| loops.contains(id, from));
                assert_eq!(goes_round, loops.rank(to) <= loops.rank(from));
                let mut entered = loops.around(to).filter(|&id| !loops.contains(id, from));
                side_entry |= entered.any(|id| loops[id].header != to);
            }
        }
        assert_eq!(side_entry, loops.is_irreducible());
        for id in loops.ids() {
            let edges = loops.blocks(id).iter().flat_map(|&from| {
                let inside = module.successors(from).filter(|&to| loops.contains(id, to));
                inside.map(move |to| (from.0, to.0))
            });
            let cycles =
                petgraph::algo::kosaraju_scc(&petgraph::Graph::<(), ()>::from_edges(edges));
            assert!(cycles.iter().any(|cycle| cycle.len() == loops.blocks(id).len()));
        }
    }
}

#[test]
fn plain_shapes_need_no_new_block() {
    let diamond = shape(&[&[1, 2], &[3], &[3], &[]]);
    let early_returns = shape(&[&[1, 2], &[], &[3, 4], &[], &[]]);
    let break_and_continue = shape(&[&[1], &[2, 6], &[5, 3], &[6, 4], &[5], &[1], &[]]);
    let switch = shape(&[&[3, 1, 2, 2], &[3], &[3], &[]]);
    let one_block_loop = shape(&[&[1], &[1, 2], &[]]);
    for shape in [diamond, early_returns, break_and_continue, switch, one_block_loop] {
        let module = structured(&shader(&shape));
        assert_valid(&module);
        assert_eq!((module[MAIN].blocks.len(), selectors(&module)), (shape.len(), 0), "{shape:?}");
    }
}

#[test]
fn what_follows_an_exit_runs_after_the_loop_unless_the_header_names_a_later_merge() {
    let mut source = shader(&shape(&[&[1], &[2, 3], &[4], &[1, 4], &[]]));
    let position = |module: &Module, block| module[MAIN].blocks.iter().position(|&b| b == block);
    let module = structured(&source);
    let merge = module[Block(1)].merge.merge_block().unwrap();
    assert!(position(&module, merge) < position(&module, Block(2)));

    source[Block(1)].merge = Merge::looping(Block(4), Block(1));
    let module = structured(&source);
    assert_valid(&module);
    assert_eq!(module[Block(1)].merge, Merge::looping(Block(4), Block(3)));
    assert_eq!(selectors(&module), 0);
}

#[test]
fn any_hint_gives_a_valid_result() {
    for seed in 0..200 {
        let (mut module, rng) = (random_shader(seed), &mut Rng::with_seed(seed));
        let count = module.blocks.len();
        for block in (0..count).map(Block::new) {
            module[block].merge = Merge::looping(Block::new(rng.usize(..count)), block);
        }
        let stores = |module: &Module| -> Vec<Vec<_>> {
            let lanes = wave::run(module).into_iter();
            lanes.map(|log| log.iter().map(|store| (store.0, store.2)).collect()).collect()
        };
        let before = stores(&module);
        structure::run(&mut module).unwrap();
        verify(&module).unwrap();
        assert_eq!(before, stores(&module));
        if seed % 4 == 0 {
            assert_valid(&module);
        }
    }
}

/// `count` copies of a piece whose last block leads to the next copy, and block `usize::MAX` to
/// the end of all.
fn sequence(piece: &[&[usize]], count: usize) -> Shape {
    let end = 1 + piece.len() * count;
    let copy = |index: usize| {
        let moved = move |&to: &usize| to.saturating_add(1 + index * piece.len()).min(end);
        piece.iter().map(move |targets| targets.iter().map(moved).collect())
    };
    [vec![1]].into_iter().chain((0..count).flat_map(copy)).chain([Vec::new()]).collect()
}

#[test]
fn code_in_sequence_stays_in_sequence() {
    const END: usize = usize::MAX;
    let pieces: [&[&[usize]]; 7] = [
        &[&[END, 1]],
        &[&[1, 2], &[END]],
        &[&[1, 2]],
        &[&[1, 2], &[END, 2], &[3]],
        &[&[END, 1], &[0, 2]],
        &[&[3, 1, 2], &[END], &[END]],
        &[&[3, 1], &[4, 2], &[0, 5], &[END], &[]],
    ];
    for piece in pieces {
        let mut module = shader(&sequence(piece, 1100));
        structure::run(&mut module).unwrap();
        assert!(depth(&module) < 40, "{piece:?} nests {} deep", depth(&module));
        assert!(module.blocks.len() < 1100 * 4 * piece.len());
        assert_valid(&structured(&shader(&sequence(piece, 40))));
    }
}

#[test]
fn the_result_grows_in_proportion() {
    let fall_through = |n: usize| -> Shape {
        [(1..=n).collect()]
            .into_iter()
            .chain((1..n).map(|at| vec![at + 1]))
            .chain([vec![]])
            .collect()
    };
    let exits = |n: usize| -> Shape {
        let body = (1..=n).map(|at| vec![n + at, at % n + 1]);
        let after = std::iter::repeat_n(vec![2 * n + 1], n);
        [vec![1]].into_iter().chain(body).chain(after).chain([vec![]]).collect()
    };
    let entries = |n: usize| -> Shape {
        let ring = (1..=n).map(|at| vec![at % n + 1, n + 1]);
        [(1..=n).collect()].into_iter().chain(ring).chain([vec![]]).collect()
    };
    let shapes: [&dyn Fn(usize) -> Shape; 3] = [&fall_through, &exits, &entries];
    for shape in shapes {
        assert_valid(&structured(&shader(&shape(20))));
        let [small, large] = [100, 1000].map(|n| {
            let mut module = shader(&shape(n));
            structure::run(&mut module).unwrap();
            module.body(MAIN).map(|value| module.operands(value).len()).sum::<usize>()
        });
        assert!(large < 14 * small, "{small} operands become {large}");
    }
}

#[test]
fn nesting_is_kept_up_to_the_limit_and_refused_beyond() {
    let selections = |n: usize| -> Shape {
        let forks = (0..n).map(|at| vec![at + 1, 2 * n - at]);
        forks.chain((n..2 * n).map(|at| vec![at + 1])).chain([vec![]]).collect()
    };
    let loops = |n: usize| -> Shape {
        let latches = (1..=n).map(|at| vec![n + 1 - at, n + at + 1]);
        (0..=n).map(|at| vec![at + 1]).chain(latches).chain([vec![]]).collect()
    };
    let shapes: [&dyn Fn(usize) -> Shape; 2] = [&selections, &loops];
    for shape in shapes {
        let mut module = shader(&shape(structure::MAX_DEPTH));
        structure::run(&mut module).unwrap();
        assert_eq!(depth(&module), structure::MAX_DEPTH);
        let error = structure::run(&mut shader(&shape(structure::MAX_DEPTH + 1))).unwrap_err();
        assert!(error.message().contains("limit of 1023") && error.origin() != Origin::NONE);
    }
}

#[test]
fn unreachable_blocks_go_with_their_phi_inputs() {
    let source = shader(&shape(&[&[1, 3], &[3], &[3, 2], &[]]));
    let module = structured(&source);
    assert_eq!(module[MAIN].blocks, [0, 1, 3].map(Block));
    assert!(source[Block(2)].insts.iter().all(|&value| module[value].op == Op::Removed));
}
