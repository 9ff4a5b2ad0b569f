//! Faults of real translators, planted and then found with no inputs given.

use shaderscope::Options;
use shaderscope::exec::file::{self, InputsFile};
use shaderscope::ir::{Module, Op, Operand, Value};
use shaderscope::triage::compare::{Comparison, Place, Reason, Request, Verdict};

use super::Lifted;
use crate::support::{read, valid_spirv};

const EDGES: &str = "tests/data/compare/edges.dxbc";
const RARE_BRANCH: &str = "%is_magic = OpIEqual %bool %a %magic
    OpSelectionMerge %end None
    OpBranchConditional %is_magic %rare %end
    %rare = OpLabel
    %changed = OpIMul %uint %lane %u31
    OpBranch %end
    %end = OpLabel
    %result = OpPhi %uint %b %entry %changed %rare";

fn translated(file: &str) -> (Lifted, Lifted) {
    (Lifted::new(&read(file)), Lifted::of_words(&valid_spirv(&read(file), &Options::default())))
}

fn first(module: &Module, op: Op) -> Value {
    module.values().find(|&value| module[value].op == op).unwrap_or_else(|| panic!("no {op:?}"))
}

fn argument(module: &Module, value: Value, index: usize) -> Value {
    module.operands(value)[index].value().unwrap()
}

fn change_op(module: &mut Module, from: Op, to: Op) -> Value {
    let value = first(module, from);
    module[value].op = to;
    value
}

/// Makes an instruction give one of its operands.
fn bypass(module: &mut Module, value: Value, kept: Value) {
    module.rewrite(value, Op::CopyObject, &[Operand::Value(kept)]);
}

/// `plant` returns the instruction to blame, and `source` is how its source row starts.
#[track_caller]
fn finds(reason: Reason, source: &str, plant: impl FnOnce(&mut Module) -> Value) -> Comparison {
    let (shader, mut other) = translated(EDGES);
    let planted = plant(&mut other.module);
    let found = shader.compare(&other);
    assert_eq!(found.reason, Some(reason), "{}", found.summary());
    let suspect = found.suspects.iter().take(3).find(|suspect| suspect.value == planted);
    let suspect = suspect.unwrap_or_else(|| panic!("{planted} is not in {:#?}", found.suspects));
    let text = suspect.source_row.map(|row| shader.shader.text(row)).unwrap_or_default();
    assert!(text.starts_with(source), "{text}");
    found
}

#[test]
fn the_unchanged_translation_is_the_same() {
    let (shader, other) = translated(EDGES);
    let found = shader.compare(&other);
    assert_eq!(found.verdict(), Verdict::Same, "{}", found.summary());
    assert!(found.blocks.iter().all(|(reached, total)| reached == total));
}

#[test]
fn not_equal_made_ordered() {
    let found = finds(Reason::Value, "ne ", |module| {
        change_op(module, Op::FUnordNotEqual, Op::FOrdNotEqual)
    });
    let difference = found.difference.unwrap();
    assert!(matches!(&difference.place, Place::Output { name, .. } if name.starts_with("REAL")));
    let bits = [difference.source.bits, difference.other.unwrap().bits];
    assert_eq!(bits, [2f32, 3.0].map(|number| u64::from(number.to_bits())));
}

#[test]
fn min_that_may_pass_nan() {
    finds(Reason::Undefined, "min ", |module| change_op(module, Op::NMin, Op::FMin));
}

#[test]
fn shift_count_not_masked() {
    finds(Reason::Undefined, "ushr ", |module| {
        let shift = first(module, Op::ShiftRightLogical);
        let mask = argument(module, shift, 1);
        bypass(module, mask, argument(module, mask, 0));
        shift
    });
}

#[test]
fn division_by_zero_not_guarded() {
    finds(Reason::Undefined, "udiv ", |module| {
        let quotient = first(module, Op::UDiv);
        let divisor = first(module, Op::IEqual);
        module.operands_mut(quotient)[1] = module.operands(divisor)[0];
        let user = module.values().find(|&user| module.operands(user).contains(&quotient.into()));
        bypass(module, user.unwrap(), quotient);
        quotient
    });
}

#[test]
fn phi_with_the_wrong_input() {
    let other = Lifted::compute(&RARE_BRANCH.replace("%changed %rare", "%a %rare"));
    let found = Lifted::compute(RARE_BRANCH).compare(&other);
    assert_eq!(found.suspects[0].value, first(&other.module, Op::Phi));
}

#[test]
fn vertex_id_with_its_base() {
    finds(Reason::Value, "", |module| {
        let id = first(module, Op::ISub);
        bypass(module, id, argument(module, id, 0));
        id
    });
}

#[test]
fn bit_field_past_the_word() {
    let body = "%offset = OpBitwiseAnd %uint %b %u31
        %width = OpBitwiseAnd %uint %c %u31
        %room = OpISub %uint %u32 %offset
        %fitting = OpExtInst %uint %glsl UMin %width %room
        %result = OpBitFieldUExtract %uint %a %offset %fitting";
    let other = Lifted::compute(&body.replace("%offset %fitting", "%offset %width"));
    let found = Lifted::compute(body).compare(&other);
    assert_eq!(found.reason, Some(Reason::Undefined));
    assert_eq!(found.suspects[0].value, first(&other.module, Op::BitFieldUExtract));
}

#[test]
fn a_fault_behind_a_rare_condition() {
    let other = Lifted::compute(&RARE_BRANCH.replace("OpIMul", "OpBitwiseXor"));
    let found = Lifted::compute(RARE_BRANCH).compare(&other);
    assert_eq!(found.suspects[0].value, first(&other.module, Op::BitwiseXor));
}

#[test]
fn a_loop_that_never_ends() {
    let body = "OpBranch %head
        %head = OpLabel
        %result = OpPhi %uint %u0 %entry %next %head
        %next = OpBitwiseXor %uint %result %u1
        %done = OpIEqual %bool %result %u1
        OpLoopMerge %end %head None
        OpBranchConditional %done %end %head
        %end = OpLabel";
    let other = Lifted::compute(&body.replace("OpBitwiseXor", "OpBitwiseAnd"));
    let found = Lifted::compute(body).compare(&other);
    assert_eq!(found.reason, Some(Reason::Endless));
    assert!(
        found
            .suspects
            .iter()
            .take(3)
            .any(|suspect| other.module[suspect.value].op == Op::BitwiseAnd)
    );
}

/// Any change of an operation that changes the results is found, whatever its kind.
#[test]
fn seeded_changes_are_blamed() {
    use Op::{BitwiseAnd, BitwiseOr, BitwiseXor, IAdd, IMul, ISub, UMax, UMin};
    const OPS: [Op; 8] = [IAdd, ISub, IMul, BitwiseAnd, BitwiseOr, BitwiseXor, UMin, UMax];
    let (shader, mut other) = translated("samples/dxbc/collatz.dxbc");
    let sites: Vec<_> =
        other.module.values().filter(|&value| OPS.contains(&other.module[value].op)).collect();
    let (mut random, mut caught) = (fastrand::Rng::with_seed(1), 0);
    for site in sites {
        let op = std::mem::replace(&mut other.module[site].op, OPS[random.usize(..OPS.len())]);
        let found = shader.compare_as(&other, |request| Request { tries: Some(4), ..request });
        if found.verdict() == Verdict::Differs {
            let blamed = found.suspects.iter().take(3).any(|suspect| suspect.value == site);
            assert!(blamed, "{op:?} to {:?}: {:#?}", other.module[site].op, found.suspects);
            caught += 1;
        }
        other.module[site].op = op;
    }
    assert!(caught >= 4, "only {caught} changes were caught");
}

#[test]
fn the_smallest_inputs_still_show_it() {
    let [shader, other] =
        ["dxbc", "spv"].map(|end| Lifted::new(&read(&format!("samples/triage/tiles.{end}"))));
    let inputs =
        shader.compare_as(&other, |request| Request { shrink: true, ..request }).inputs.unwrap();
    let words = ["t0", "t1"]
        .map(|name| inputs.resources.get(name).unwrap().words().filter(|&word| word != 0).count());
    assert_eq!(words, [1, 1]);
    let mut text = Vec::new();
    file::write(&inputs, &mut text).unwrap();
    let saved = InputsFile::parse(str::from_utf8(&text).unwrap(), &|_| unreachable!()).unwrap();
    let again = shader.compare_as(&other, |request| Request { inputs: Some(&saved), ..request });
    assert_eq!((again.reason, again.tried), (Some(Reason::Value), 1));
}

#[test]
fn links_lead_to_the_source_instruction() {
    let (shader, other) = translated(EDGES);
    let links = shader.compare_as(&other, |request| Request { links: true, ..request }).links;
    for (op, source) in [(Op::UDiv, "udiv "), (Op::NMin, "min "), (Op::BranchConditional, "if_")] {
        let row = other.module[first(&other.module, op)].origin.row().unwrap();
        let link = links.iter().find(|link| link.row == row).unwrap();
        assert!(link.inferred && shader.shader.text(link.source_row).starts_with(source), "{op:?}");
    }
}

#[test]
fn links_follow_the_lines_that_vkd3d_writes() {
    let shader = Lifted::new(&read("samples/triage/tiles.dxbc"));
    let row =
        (0..shader.shader.rows()).find(|&row| shader.shader.text(row).starts_with("ushr")).unwrap();
    let listing = Lifted::new(&read("samples/triage/tiles.spv")).shader;
    let mut words = Vec::from_iter(
        read("samples/triage/tiles.spv")
            .chunks(4)
            .map(|word| u32::from_le_bytes(word.try_into().unwrap())),
    );
    let shift = (0..listing.rows())
        .find(|&row| listing.text(row).contains("OpShiftRightArithmetic"))
        .unwrap();
    let (at, op_line) = (listing.offset(shift) / 4, 4 << 16 | 8);
    words.splice(at..at, [op_line, 1, row as u32 + 1, 0]);
    let links = shader
        .compare_as(&Lifted::of_words(&words), |request| Request { links: true, ..request })
        .links;
    let link = links.iter().find(|link| link.row == shift + 1).unwrap();
    assert_eq!((link.source_row, link.inferred), (row, false));
}
