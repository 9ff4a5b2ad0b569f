//! Known answers for images, waves, memory layouts, undefined results and rounding.

use shaderscope::exec::{Cause, Contraction, Inputs, Program, Settings, Setup, StopKind};
use shaderscope::ir::{Module, Op, Operand, Value};

use super::{Ran, at_every_step, lifted};

#[test]
fn images_of_every_kind_are_filtered_gathered_and_queried() {
    let inputs = r#"{"resources": {
        "0.0": {"zeros": 48},
        "0.1": {"size": [2, 2], "levels": 2, "f32": [1, 2, 3, 4, 9]},
        "0.2": {"sampler": {}},
        "0.3": {"sampler": {"mag": "nearest", "address": ["mirror", "border", "clamp"], "border": [7, 0, 0, 0]}},
        "0.4": {"size": [1, 1], "layers": 6, "f32": [10, 20, 30, 40, 50, 60]},
        "0.5": {"size": [2, 1, 2], "f32": [1, 2, 4, 9]},
        "0.6": {"size": [2], "layers": 3, "f32": [1, 2, 3, 4, 5, 6]},
        "0.7": {"size": [2, 1], "samples": 2, "i32": [-1, -2, -3, -4]},
        "0.8": null,
        "0.9": {"size": [2, 1], "format": "rgba8", "zeros": 2},
        "0.10": {"u32": [1, 2, 3]}}}"#;
    let expected = [
        [1.5, 1.5, 5.0, 9.0],
        [4.0, 2.0, 7.0, 3.0],
        [3.0, 4.0, 2.0, 1.0],
        [1.0, 1.0, 0.0, 0.0],
        [0.25, 2.0, 9.0, 9.0],
        [0.0, 0.0, 0.0, 1.0],
        [1.0, 1.0, 2.0, 3.0],
        [20.0, 50.0, 30.0, 40.0],
        [4.0, 5.0, -4.0, 2.0],
        [0.0; 4],
        [0.0, 1.0, 2.0, 3.0],
        [4.0, 3.0, 2.0, 1.0],
    ];
    at_every_step("images.comp", inputs, &Settings::default(), |ran| {
        assert_eq!(ran.floats("0.0").as_chunks().0, expected);
        assert_eq!(ran.words("0.9"), [0, 0xff99_3300]);
        assert_eq!(ran.words("0.10"), [1, 7, 3]);
    });
}

#[test]
fn the_votes_and_ballots_of_opengl_run() {
    let settings = Settings { wave_size: Some(4), ..Settings::default() };
    at_every_step("votes.comp", r#"{"resources": {"0.0": {"zeros": 48}}}"#, &settings, |ran| {
        let expected = [
            [0, 0, 0, 0, 1, 1, 1, 1],
            [1, 1, 1, 1, 0, 0, 0, 0],
            [0, 0, 0, 0, 1, 1, 1, 1],
            [9, 9, 9, 9, 4, 4, 4, 4],
            [20, 20, 20, 20, 60, 60, 60, 60],
            [0, 1, 0, 1, 0, 5, 0, 5],
        ];
        assert_eq!(ran.words("0.0").as_chunks().0, expected);
    });
}

#[test]
fn wave_operations_see_the_lanes_that_run_together() {
    let in_one_wave = [
        [28; 8],
        [1, 1, 2, 6, 24, 120, 720, 5040],
        [1, 1, 3, 3, 5, 5, 7, 7],
        [32, 23, 10, 1, 76, 67, 54, 45],
        [0, 1, 1, 2, 2, 3, 3, 4],
        [0x49, 1, 1, 0x49, 1, 1, 0x49, 1],
        [0x55, 0xaa, 0x55, 0xaa, 0x55, 0xaa, 0x55, 0xaa],
        [0xff; 8],
        [7, 6, 5, 4, 3, 2, 1, 0],
    ];
    let in_two_waves = [
        [6, 6, 6, 6, 22, 22, 22, 22],
        [1, 1, 2, 6, 1, 5, 30, 210],
        in_one_wave[2],
        in_one_wave[3],
        [10, 11, 11, 12, 10, 11, 11, 12],
        [9, 1, 1, 9, 4, 4, 4, 4],
        [5, 10, 5, 10, 5, 10, 5, 10],
        [0xf; 8],
        in_one_wave[8],
    ];
    for (size, expected) in [(128, in_one_wave), (8, in_one_wave), (4, in_two_waves)] {
        let settings = Settings { wave_size: Some(size), ..Settings::default() };
        at_every_step("waves.comp", r#"{"resources": {"0.0": {"zeros": 72}}}"#, &settings, |ran| {
            assert_eq!(ran.words("0.0").as_chunks().0, expected);
        });
    }
}

#[test]
fn layouts_pointers_calls_and_formulas_give_known_answers() {
    let inputs = r#"{"specialization": {"3": 21}, "resources": {
        "0.0": {"zeros": 32},
        "0.1": {"f32": [1, 4, 0, 0,  2, 5, 0, 0,  3, 6, 0, 0,  1, 2, 0, 0,  3, 4, 0, 0,  2.25, 0, 0, 0,  12]},
        "0.2[1000]": {"zeros": 5},
        "push": {"u32": [0, 0, 1], "addresses": {"0": "first"}},
        "first": {"f32": [0, 0, 1.5], "addresses": {"0": "second"}},
        "second": {"f32": [0, 0, 2.5]}}}"#;
    let expected = [
        [41.0, 52.0, 63.0, 6.0],
        [-2.0, 1.0, -2.0, 12.0],
        [1.5, 2.5, 5.0, 42.0],
        [7.0, 6.0, 5.0, 11.0],
        [0.75, 4.0, -0.25, -16.0],
        [-3.0, 6.0, -3.0, 5.0],
        [3.0, 4.0, 4.0, 5.0],
        [1.0, -2.0, 0.0, -1.0],
    ];
    at_every_step("layouts.comp", inputs, &Settings::default(), |ran| {
        assert_eq!(ran.floats("0.0").as_chunks().0, expected);
    });
}

#[test]
fn one_resource_serves_each_view_of_its_binding() {
    let inputs = r#"{"resources": {"0.0": {"zeros": 2}, "0.2": {"size": [1], "format": "rgba8", "u32": [513]}}}"#;
    at_every_step("views.comp", inputs, &Settings::default(), |ran| {
        let words: Vec<_> =
            ran.run.words(&ran.inputs, ran.inputs.resources.id("0.0").unwrap()).collect();
        assert!(words.iter().all(|word| !word.mark.is_undefined()));
        assert_eq!([words[0].bits, words[1].bits], [ran.words("0.1")[0], 513]);
    });
}

fn undefined_run(branches: u32, spins: u32) -> Ran {
    let inputs = format!(
        r#"{{"resources": {{"0.0": {{"zeros": 9}}, "0.1": {{"u32": [0, 33, {branches}, {spins}]}}}}}}"#
    );
    Ran::new(
        &lifted("undefined.comp"),
        &inputs,
        &Settings { max_steps: 1000, ..Settings::default() },
    )
}

#[test]
fn undefined_results_keep_their_cause_and_the_bits_of_common_hardware() {
    let (module, ran) = (lifted("undefined.comp"), undefined_run(0, 0));
    let words = ran.run.words(&ran.inputs, ran.inputs.resources.id("0.0").unwrap());
    let seen = words.map(|word| {
        (word.bits, word.mark.source().map(|(cause, value)| (cause, module[value].op)))
    });
    let expected = [
        (2, Some((Cause::Operation, Op::ShiftLeftLogical))),
        (0, Some((Cause::Operation, Op::UDiv))),
        (7, None),
        (u32::MAX, None),
        (0, Some((Cause::Unwritten, Op::Variable))),
        (0, Some((Cause::OutOfBounds, Op::AccessChain))),
        (2, Some((Cause::Operation, Op::ShiftLeftLogical))),
        (0, None),
        (0, None),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
    assert!(!ran.run.steered.is_undefined());
}

#[test]
fn a_branch_on_an_undefined_value_marks_what_follows() {
    let ran = undefined_run(1, 0);
    let last = ran.run.words(&ran.inputs, ran.inputs.resources.id("0.0").unwrap()).last().unwrap();
    assert_eq!(ran.run.steered.source().unwrap().0, Cause::Unwritten);
    assert_eq!((last.bits, last.mark), (1, ran.run.steered));
    assert_eq!(lifted("undefined.comp")[last.writer.unwrap()].op, Op::Store);
}

#[test]
fn an_endless_loop_meets_the_step_limit() {
    assert_eq!(undefined_run(0, 1).run.stop.unwrap().kind, StopKind::StepLimit);
}

#[test]
fn a_run_can_round_as_drivers_may() {
    // The exact product is 1 - 2^-26, which rounds to 1.
    let inputs = r#"{"resources": {"0.0": {"f32": [1.0001220703125, 0.9998779296875, -1, "0x1", 0, 0, 0, 0, 0]}}}"#;
    let module = lifted("rounding.comp");
    let results = |settings| Ran::new(&module, inputs, &settings).floats("0.0").split_off(4);
    let (plain, fused) = (Settings::default(), -(0.5f32.powi(26)));
    let as_written = results(plain);
    assert_eq!(as_written[..3], [0.0, fused, 0.0]);
    assert_eq!(
        results(Settings { contraction: Contraction::Fused, ..plain })[..3],
        [fused, fused, 0.0]
    );
    assert_eq!(results(Settings { contraction: Contraction::Unfused, ..plain })[..3], [0.0; 3]);
    assert_eq!(as_written[4].to_bits(), 2);
    assert_eq!(results(Settings { flush_denormals: true, ..plain })[4].to_bits(), 0);
    let nudged = results(Settings { nudge: Some(1), ..plain });
    // The rounded product moves unless it is precise, and a fused one was not rounded.
    assert!(nudged[0] != 0.0 && nudged[0].abs() <= f32::EPSILON);
    assert_eq!(nudged[1..3], as_written[1..3]);
    assert_eq!((nudged[3] - as_written[3]).abs(), 0.5f32.powi(11));
}

/// Gives one value another's type, or one of its operands another value or number.
fn damage(module: &mut Module, random: &mut fastrand::Rng) {
    let [victim, other] = [(); 2].map(|()| Value::new(random.usize(..module.value_bound())));
    match random.choice(module.operands_mut(victim)).filter(|_| random.bool()) {
        Some(Operand::Value(value)) => *value = other,
        Some(Operand::Literal(word)) => *word = random.u32(..) >> random.u32(..32),
        _ => module[victim].ty = module[other].ty,
    }
}

#[test]
fn ill_typed_modules_run_or_stop_without_a_panic() {
    let (mut random, mut finished) = (fastrand::Rng::with_seed(1), 0);
    let names = [
        "images.comp",
        "waves.comp",
        "layouts.comp",
        "quads.frag",
        "stage.tesc",
        "stage.geom",
        "stage.mesh",
    ];
    let rounds = std::env::var("SHADERSCOPE_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    for whole in names.map(lifted) {
        for _ in 0..rounds {
            let mut module = whole.clone();
            (0..3).for_each(|_| damage(&mut module, &mut random));
            let Ok(program) = Program::new(&module, Setup::default()) else { continue };
            let mut inputs = Inputs { edge_percent: 30, seed: random.u64(..), ..Inputs::default() };
            let run =
                program.run(&mut inputs, &Settings { max_steps: 2000, ..Settings::default() });
            finished += usize::from(run.stop.is_none());
        }
    }
    assert!((rounds / 2..names.len() * rounds).contains(&finished), "{finished} finished");
}
