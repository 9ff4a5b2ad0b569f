//! `diff`.

use shaderscope::Options;
use shaderscope::ir::Module;
use shaderscope::triage::diff::{Diff, Item, Row, Side};

use crate::support::{assemble, read, shaderscope, snapshot};

const START: &str = "OpCapability Shader OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main \"main\" %data %one %other OpExecutionMode %main LocalSize 4 1 1";

/// Each list may be in any order.
const DECORATIONS: [&str; 5] = [
    "OpDecorate %Data Block",
    "OpMemberDecorate %Data 0 Offset 0",
    "OpMemberDecorate %Data 1 Offset 4",
    "OpDecorate %data DescriptorSet 0",
    "OpDecorate %data Binding 1",
];
const GLOBALS: [&str; 6] = [
    "%0u = OpConstant %uint 0",
    "%1u = OpConstant %uint 1",
    "%9u = OpConstant %uint 9",
    "%data = OpVariable %pData StorageBuffer",
    "%one = OpVariable %pOwn Private",
    "%other = OpVariable %pOwn Private",
];
const PHIS: [&str; 2] =
    ["%i = OpPhi %uint %0u %entry %next %body", "%sum = OpPhi %uint %0u %entry %more %body"];

fn source(shuffle: impl Fn(&mut [&str])) -> String {
    let list = |items: &[&str]| {
        let mut items = items.to_vec();
        shuffle(&mut items);
        items.join("\n")
    };
    let main = format!(
        "%main = OpFunction %void None %fn %entry = OpLabel
         %first = OpAccessChain %pWord %data %0u %seed = OpLoad %uint %first
         OpStore %one %seed OpStore %other %1u OpBranch %head
         %head = OpLabel {} %go = OpULessThan %bool %i %9u
         OpLoopMerge %end %body None OpBranchConditional %go %body %end
         %body = OpLabel %step = OpLoad %uint %one %scaled = OpIMul %uint %i %step
         %more = OpISub %uint %sum %scaled %next = OpIAdd %uint %i %1u OpBranch %head
         %end = OpLabel OpStore %first %sum %called = OpFunctionCall %void %helper OpReturn
         OpFunctionEnd",
        list(&PHIS)
    );
    let helper = "%helper = OpFunction %void None %fn %only = OpLabel OpStore %other %9u OpReturn
        OpFunctionEnd";
    format!(
        "{START} {} %void = OpTypeVoid %fn = OpTypeFunction %void %bool = OpTypeBool
         %uint = OpTypeInt 32 0 %Data = OpTypeStruct %uint %uint
         %pData = OpTypePointer StorageBuffer %Data %pWord = OpTypePointer StorageBuffer %uint
         %pOwn = OpTypePointer Private %uint {} {}",
        list(&DECORATIONS),
        list(&GLOBALS),
        list(&[&main, helper])
    )
}

fn binary(text: &str) -> Vec<u8> {
    assemble(text).iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn lifted(bytes: &[u8]) -> Module {
    snapshot(bytes, &Options::default(), "lift").unwrap().module
}

/// The rows that differ, each as its mark and the text of its later side.
fn differences(left: &Module, right: &Module) -> Vec<String> {
    let sides = [left, right].map(Side::new);
    let line = |row: Row| match row {
        Row::Same(..) => None,
        Row::Changed(_, item) => Some(format!("~ {}", sides[1].text(item))),
        Row::Added(item) => Some(format!("+ {}", sides[1].text(item))),
        Row::Removed(item) => Some(format!("- {}", sides[0].text(item))),
    };
    Diff::new(left, right).rows.into_iter().filter_map(line).collect()
}

fn shuffled(seed: u64) -> String {
    source(|items| fastrand::Rng::with_seed(seed).shuffle(items))
}

#[test]
fn ids_and_the_order_of_declarations_do_not_count() {
    let plain = lifted(&binary(&source(|_| ())));
    for seed in 0..20 {
        assert_eq!(differences(&plain, &lifted(&binary(&shuffled(seed)))), [""; 0]);
    }
    let turned = source(|_| ()).replace("%0u %entry %next %body", "%next %body %0u %entry");
    assert_eq!(differences(&plain, &lifted(&binary(&turned))), [""; 0]);
}

#[test]
fn a_change_shows_where_it_is_made_and_nowhere_else() {
    type Expected = &'static [(char, &'static str)];
    let edits: [(&str, &str, Expected); 11] = [
        ("OpISub %uint %sum %scaled", "OpISub %uint %scaled %sum", &[('~', "ISub")]),
        ("OpIMul", "OpUDiv", &[('~', "UDiv")]),
        ("OpConstant %uint 9", "OpConstant %uint 8", &[('~', "ULessThan"), ('~', "Store")]),
        ("OpLoad %uint %one", "OpLoad %uint %other", &[('~', "Load")]),
        ("%go %body %end", "%go %end %body", &[('~', "BranchConditional")]),
        ("Binding 1", "Binding 2", &[('~', "Binding(2)")]),
        ("Offset 4", "Offset 8", &[('~', "Offset(8)"), ('~', "StorageBuffer")]),
        ("LocalSize 4", "LocalSize 8", &[('~', "LocalSize(8")]),
        ("OpCapability Shader", "OpCapability Shader OpCapability Int64", &[('+', "Int64")]),
        ("OpStore %other %1u", "", &[('-', "Store")]),
        (
            "OpStore %first %sum",
            "%not = OpNot %uint %sum OpStore %first %not",
            &[('+', "Not"), ('~', "Store")],
        ),
    ];
    let plain = lifted(&binary(&source(|_| ())));
    for (seed, (old, new, expected)) in (0..).zip(edits) {
        let found = differences(&plain, &lifted(&binary(&shuffled(seed).replace(old, new))));
        let fits = |(line, &(mark, text)): (&String, &(char, &str))| {
            line.starts_with(mark) && line.contains(text)
        };
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(fits),
            "{new}: {found:#?}"
        );
    }
}

#[test]
fn every_line_of_both_sides_is_in_one_row() {
    let names = ["race_fine.dxbc", "race_fine.dxil", "exits-1158.spv", "loops-1052.spv"];
    let modules = names.map(|name| lifted(&read(&format!("tests/data/check/{name}"))));
    let lines = |diff: &Diff, side: fn(Row) -> Option<Item>| {
        let mut lines: Vec<_> = diff.rows.iter().filter_map(|&row| side(row)?.operand()).collect();
        lines.sort_unstable();
        lines
    };
    for left in &modules {
        let own = Diff::new(left, left);
        assert!(!own.differs());
        for right in &modules {
            assert_eq!(lines(&Diff::new(left, right), Row::left), lines(&own, Row::left));
            assert_eq!(lines(&Diff::new(right, left), Row::right), lines(&own, Row::left));
        }
    }
}

#[test]
fn the_command_prints_both_sides_in_the_ids_of_the_left() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, binary(text)).unwrap();
        path.to_str().unwrap().to_owned()
    };
    let (plain, reversed) = (source(|_| ()), source(|items| items.reverse()));
    let [same, other] = [write("old/same.spv", &plain), write("new/same.spv", &reversed)];
    let output = shaderscope(["diff", &same, &other]);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(0), 0));

    let before = write("old/edited.spv", &plain);
    let after = write("new/edited.spv", &reversed.replace("OpIMul", "OpUDiv"));
    let output = shaderscope(["diff", "-U0", &before, &after]);
    let text = String::from_utf8(output.stdout).unwrap();
    let [_, _, place, removed, added, counts] = text.lines().collect::<Vec<_>>()[..] else {
        panic!("{text}");
    };
    assert_eq!((output.status.code(), counts), (Some(1), "1 changed, 0 removed, 0 added"));
    assert!(place.starts_with("@@ -0x"), "{text}");
    assert_eq!(removed.replace('-', "+").replace("IMul", "UDiv"), added);

    write("new/extra.spv", &plain);
    let [old, new] =
        ["old", "new"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let output = shaderscope(["diff", &old, &new]);
    let listed = format!("edited.spv: 1 changed, 0 removed, 0 added\nextra.spv: only in {new}\n");
    assert_eq!(
        (output.status.code(), String::from_utf8(output.stdout).unwrap()),
        (Some(1), listed)
    );
    assert_eq!(shaderscope(["diff", &old, &same]).status.code(), Some(2));
}

#[test]
fn two_steps_are_aligned_by_their_ids() {
    let shader = "tests/data/check/march.dxil";
    let output = shaderscope(["diff", shader, "--step", "resources", "--step", "structure"]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        text.lines().any(|line| line.starts_with('+') && line.contains("loop merge")),
        "{text}"
    );
    assert!(
        !text.lines().any(|line| line.starts_with(['+', '-']) && line.contains("Sample")),
        "{text}"
    );
    assert_eq!(
        shaderscope(["diff", shader, "--step", "ssa", "--step", "scan"]).status.code(),
        Some(0)
    );
    assert_eq!(shaderscope(["diff", shader]).status.code(), Some(2));
}
