//! How much of the corpus translates to valid SPIR-V, runs, and compares as the same with that.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Setup;
use crate::measure::{files, heading, status};

pub fn run(setup: &Setup, scratch: &Path) {
    heading(
        "Coverage",
        &[
            "Format",
            "Files",
            "Valid SPIR-V",
            "`run` finishes",
            "`compare`: same",
            "inconclusive",
            "differs",
        ],
    );
    let out = scratch.join("out.spv");
    let outcomes = |path: &PathBuf| {
        let mut validate = Command::new("spirv-val");
        validate.args(["--target-env", "vulkan1.3", "--scalar-block-layout"]).arg(&out);
        let valid = status(setup.program().arg("translate").arg(path).arg("-o").arg(&out))
            == Some(0)
            && status(&mut validate) == Some(0);
        let ran = status(setup.program().arg("run").arg(path)) == Some(0);
        let verdict =
            valid.then(|| status(setup.program().arg("compare").arg(path).arg(&out))).flatten();
        [valid, ran, verdict == Some(0), verdict == Some(3), verdict == Some(1)]
    };
    for (format, suffix) in
        [("DXBC", "dxbc"), ("DXIL", "dxil"), ("SPIR-V", "spv"), ("Maxwell", "dksh")]
    {
        let all: Vec<_> =
            files(&setup.corpus, &[suffix]).iter().step_by(setup.every).map(outcomes).collect();
        let counts = [0, 1, 2, 3, 4]
            .map(|column| all.iter().filter(|file| file[column]).count().to_string());
        println!("| {format} | {} | {} |", all.len(), counts.join(" | "));
    }
}
