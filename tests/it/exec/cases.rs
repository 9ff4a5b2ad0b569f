//! Shaders with known answers, in each format and after each step.

use std::fs;
use std::path::Path;

use shaderscope::exec::{Aliases, Settings};

use super::{Ran, parse, steps};
use crate::support;

/// In a case's SPIR-V, bN is binding N, tN is 16 + N and uN is 32 + N.
fn aliases() -> Aliases {
    let class = |(letter, first): (char, u32)| {
        (0..16).map(move |number| {
            (format!("0.{}", first + number).into(), format!("{letter}{number}").into())
        })
    };
    Aliases { by_slot: [('b', 0), ('t', 16), ('u', 32)].into_iter().flat_map(class).collect() }
}

/// Checks each case in a folder, and gives the number of shaders.
fn check_cases(folder: &Path) -> usize {
    let aliases = aliases();
    let settings = Settings { binder: &aliases, ..Settings::default() };
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let shaders: Vec<_> =
        files.filter(|path| path.file_stem().is_some_and(|stem| stem == "shader")).collect();
    for path in &shaders {
        let [given, answer] = ["inputs.json", "expected.json"]
            .map(|name| fs::read_to_string(path.with_file_name(name)).unwrap());
        let answer = parse(&answer).unwrap().inputs.resources;
        assert_ne!(answer.ids().len(), 0);
        for (step, module) in steps(&fs::read(path).unwrap(), Some(path)) {
            let ran = Ran::new(&module, &given, &settings);
            assert_eq!(ran.run.stop, None, "{} after {step}", path.display());
            for id in answer.ids() {
                let (name, wanted) = (answer.name(id), answer[id].words().collect::<Vec<_>>());
                assert!(ran.words(name) == wanted, "{name} of {} after {step}", path.display());
            }
        }
    }
    shaders.len()
}

#[test]
fn every_format_gets_the_known_answers_after_every_step() {
    assert_eq!(check_cases(&support::path("tests/data/exec/cases")), 15);
}

#[test]
#[ignore = "needs SHADERSCOPE_CASES to name a folder of cases"]
fn a_whole_folder_of_cases_does_too() {
    let folder = std::env::var_os("SHADERSCOPE_CASES").expect("SHADERSCOPE_CASES is set");
    assert_ne!(check_cases(Path::new(&folder)), 0);
}

/// Both of these are valid SPIR-V that lavapipe runs as meant, and NVIDIA's driver does not.
#[test]
fn translations_avoid_signed_remainders_and_shared_block_types() {
    use rspirv::spirv::{Decoration, Op};
    let options = shaderscope::Options::default();
    let dxil = crate::support::read("tests/data/exec/cases/structured-1039/shader.dxil");
    let listing = shaderscope::front::decode(&dxil, None, &options).unwrap();
    assert!((0..listing.rows()).any(|row| listing.text(row).contains(" srem ")));
    let tgsi = "COMP\nDCL BUFFER[0]\nDCL BUFFER[1]\nDCL TEMP[0]\nIMM[0] UINT32 {0, 0, 0, 0}\n\
        LOAD TEMP[0], BUFFER[0], IMM[0].xxxx\nMOD TEMP[0].x, TEMP[0].xxxx, TEMP[0].yyyy\n\
        STORE BUFFER[1].x, IMM[0].xxxx, TEMP[0].xxxx\nEND\n";
    for source in [&dxil, tgsi.as_bytes()] {
        let module = rspirv::dr::load_words(crate::support::valid_spirv(source, &options)).unwrap();
        assert!(module.all_inst_iter().all(|inst| inst.class.opcode != Op::SRem));
        let count = |decoration| {
            let wanted = rspirv::dr::Operand::Decoration(decoration);
            module.annotations.iter().filter(|inst| inst.operands.contains(&wanted)).count()
        };
        assert_eq!(count(Decoration::Block), count(Decoration::Binding));
    }
}
