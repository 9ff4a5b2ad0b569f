//! Structured control flow, subroutines and class linkage.

use super::harness::{compute, r0, run, run_with};

enum Statement {
    Mix(u32),
    If(u32, Vec<Statement>, Option<Vec<Statement>>),
    Loop(Vec<Statement>),
    /// Labels with the code after each. `None` is the default.
    Switch(Vec<(Option<u32>, Vec<Statement>)>),
    /// Always, or if the state has a bit of this mask.
    Leave(Exit, Option<u32>),
}

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    Break,
    Continue,
    Return,
}

fn generate(random: &mut fastrand::Rng, depth: u32, exits: &[Exit]) -> Vec<Statement> {
    let statement = |random: &mut fastrand::Rng| match random.u32(..if depth == 0 { 4 } else { 8 })
    {
        0..=2 => Statement::Mix(random.u32(1..100)),
        3 => Statement::Leave(
            exits[random.usize(..exits.len())],
            (random.u8(..3) > 0).then(|| 1 << random.u32(..4)),
        ),
        4 | 5 => {
            let otherwise = random.bool().then(|| generate(random, depth - 1, exits));
            Statement::If(1 << random.u32(..4), generate(random, depth - 1, exits), otherwise)
        }
        6 => Statement::Loop(generate(
            random,
            depth - 1,
            &[Exit::Break, Exit::Continue, Exit::Continue, Exit::Return],
        )),
        _ => {
            let mut labels = [None, Some(0), Some(1), Some(2), Some(3)];
            random.shuffle(&mut labels);
            let (count, exits) = (random.usize(..=5), [exits, &[Exit::Break; 3]].concat());
            Statement::Switch(
                labels[..count]
                    .iter()
                    .map(|&it| (it, generate(random, depth - 1, &exits)))
                    .collect(),
            )
        }
    };
    (0..random.u32(..4)).map(|_| statement(random)).collect()
}

/// The state is in `r0.x` and stored after each change. `r0.y` is fuel for the loops.
fn text(statements: &[Statement]) -> String {
    let one = |statement: &Statement| match statement {
        Statement::Mix(number) => {
            format!(
                "imad r0.x, r0.x, l(33), l({number}); store_structured u0.x, vThreadID.x, l(0), r0.x;"
            )
        }
        Statement::If(mask, then, otherwise) => {
            let otherwise =
                otherwise.as_ref().map(|code| format!("else; {}", text(code))).unwrap_or_default();
            format!("and r1.x, r0.x, l({mask}); if_nz r1.x; {} {otherwise} endif;", text(then))
        }
        Statement::Loop(body) => {
            format!("loop; breakc_z r0.y; iadd r0.y, r0.y, l(-1); {} endloop;", text(body))
        }
        Statement::Switch(cases) => {
            let label = |value: Option<u32>| {
                value.map_or("default".into(), |value| format!("case l({value})"))
            };
            let cases: String =
                cases.iter().map(|case| format!("{}; {}", label(case.0), text(&case.1))).collect();
            format!("and r1.x, r0.x, l(3); switch r1.x; {cases} endswitch;")
        }
        Statement::Leave(exit, mask) => {
            match (["break", "continue", "ret"][*exit as usize], mask) {
                (name, Some(mask)) => format!("and r1.x, r0.x, l({mask}); {name}c_nz r1.x;"),
                (name, None) => format!("{name};"),
            }
        }
    };
    statements.iter().map(one).collect()
}

fn evaluate(statements: &[Statement], state: &mut u32, fuel: &mut u32) -> Result<(), Exit> {
    for statement in statements {
        match statement {
            Statement::Mix(number) => *state = state.wrapping_mul(33).wrapping_add(*number),
            Statement::If(mask, then, _) if *state & mask != 0 => evaluate(then, state, fuel)?,
            Statement::If(.., otherwise) => {
                evaluate(otherwise.as_deref().unwrap_or_default(), state, fuel)?
            }
            Statement::Loop(body) => {
                while *fuel > 0 {
                    *fuel -= 1;
                    match evaluate(body, state, fuel) {
                        Err(Exit::Break) => break,
                        Err(Exit::Return) => return Err(Exit::Return),
                        _ => {}
                    }
                }
            }
            Statement::Switch(cases) => {
                let find = |label| cases.iter().position(|case| case.0 == label);
                let first = find(Some(*state & 3)).or(find(None)).unwrap_or(cases.len());
                match cases[first..].iter().try_for_each(|case| evaluate(&case.1, state, fuel)) {
                    Err(Exit::Break) => {}
                    other => other?,
                }
            }
            Statement::Leave(exit, mask) if mask.is_none_or(|mask| *state & mask != 0) => {
                return Err(*exit);
            }
            Statement::Leave(..) => {}
        }
    }
    Ok(())
}

#[test]
fn random_nests_are_valid_and_take_the_paths_of_their_source() {
    let starts: Vec<u32> = (0..16).collect();
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let program: Vec<_> =
            (0..2).flat_map(|_| generate(&mut random, 3, &[Exit::Return])).collect();
        // Every other program starts from a constant, so that its branches are folded.
        let (first, step) = if seed % 2 == 0 { (0, 1) } else { (5, 0) };
        let shader = format!(
            "cs_5_0; dcl_uav_structured u0, 4; dcl_thread_group 16, 1, 1; mov r0.y, l(6)
             imad r0.x, vThreadID.x, l({step}), l({first}); store_structured u0.x, vThreadID.x, l(0), r0.x; {}",
            text(&program)
        );
        let expected = starts.iter().map(|start| {
            let mut state = first + start * step;
            _ = evaluate(&program, &mut state, &mut 6);
            state
        });
        let found = run(&shader, r#"{"resources": {"u0": {"zeros": 16}}}"#).words("u0");
        assert_eq!(found, expected.collect::<Vec<_>>(), "{shader}");
    }
}

#[test]
fn a_loop_may_never_end_or_never_repeat() {
    assert_eq!(r0("loop; iadd r0.x, r0.x, l(1); break; mov r0.x, l(9); endloop", ""), [1, 0, 0, 0]);
    let returns =
        compute("loop; store_raw u0.x, l(0), l(7); ret; endloop; store_raw u0.x, l(0), l(8)");
    assert_eq!(run(&returns, r#"{"resources": {"u0": {"zeros": 1}}}"#).words("u0"), [7]);
}

#[test]
fn subroutines_share_registers_with_their_callers() {
    let shader = compute(
        "dcl_indexableTemp 0, 2, 1; mov r0.xy, l(1,0,0,0); call l1; callc_nz r0.y, l1; callc_z r0.y, l0
         mov r0.y, x0[1].x; store_raw u0.xy, l(0), r0.xyxx; ret
         label l0; call l1; mov x0[1].x, l(5); ret
         label l1; imul null, r0.x, r0.x, l(3); retc_nz r0.x; mov r0.x, l(0); ret",
    );
    assert_eq!(run(&shader, r#"{"resources": {"u0": {"zeros": 2}}}"#).words("u0"), [9, 5]);
}

#[test]
fn the_profile_binds_class_instances() {
    let shader =
        "cs_5_0; dcl_uav_structured u0, 4; dcl_thread_group 2, 1, 1; dcl_constantbuffer cb0[1]
        dcl_function_table 0, 1, 0; dcl_function_table 1, 1, 1; dcl_interface{1} 0, 1, 0x20002, 0, 1
        mov r0.x, vThreadID.x; fcall 0, fp0[r0.x + 0]; store_structured u0.x, r0.x, l(0), r0.y; ret
        label fb0; mov r1.xy, this[r0.x + 0].xyxx; mov r0.y, cb[r1.x + 0][r1.y + 0].x; ret
        label fb1; mov r1.xy, this[r0.x + 0].xyxx; ineg r0.y, cb[r1.x + 0][r1.y + 0].x; ret";
    let inputs = r#"{"resources": {"u0": {"zeros": 2}, "b0": {"u32": [1, 0, 0, 0, 2, 0, 0, 0]},
        "b1": {"u32": [3, 0, 0, 0]}}}"#;
    assert_eq!(
        run(shader, inputs).words("u0"),
        [3, 3],
        "the first class, at the first free register"
    );
    let profile =
        "direct3d.class_instances = [{}, { table = 1, constant_buffer = 0, constant_offset = 1 }]";
    assert_eq!(run_with(shader, profile, inputs).words("u0"), [3, -2i32 as u32]);
}
