//! Whole processes, and the commands that have no peer.

use std::path::{Path, PathBuf};
use std::process::Command;

use shaderscope::pipeline::Translation;
use shaderscope::triage::{check, diff::Diff};
use shaderscope::{Options, front};

use crate::Setup;
use crate::measure::{
    best, files, geometric_mean, heading, quantile, read, seconds, side_by_side, status, time,
};

const FORMATS: [&str; 3] = ["dxbc", "dxil", "spv"];

/// Prints its rows. The path is a scratch folder.
type Measurement = fn(&Setup, &Path);

fn row(work: &str, measured: String, goal: &str) {
    println!("| {work} | {measured} | {goal} |");
}

fn beside([ours, theirs]: [f64; 2]) -> String {
    format!("{} against {}: {:.2}x", time(ours), time(theirs), theirs / ours)
}

#[track_caller]
fn succeed(command: &mut Command) {
    assert_eq!(status(command), Some(0), "{command:?}");
}

pub fn run(setup: &Setup, scratch: &Path) {
    let rows: [(_, Measurement); 5] = [
        ("translate", translate),
        ("run", run_cases),
        ("compare", compare),
        ("check diff", check_and_diff),
        ("formats", formats),
    ];
    let rows: Vec<_> =
        rows.into_iter().filter(|row| setup.wants(&format!("commands {}", row.0))).collect();
    if !rows.is_empty() {
        heading("Commands", &["Work", "Measured", "Goal"]);
    }
    rows.into_iter().for_each(|(_, measure)| measure(setup, scratch));
}

fn translate(setup: &Setup, scratch: &Path) {
    let (file, out) = (Setup::scale("10k", "dxbc"), scratch.join("out.spv"));
    let ours = || succeed(setup.program().arg("translate").arg(&file).arg("-o").arg(&out));
    let theirs = || succeed(Command::new("vkd3d-compiler").arg("-o").arg(&out).arg(&file));
    row(
        "`translate` of 10,000 DXBC instructions, beside `vkd3d-compiler`",
        beside(side_by_side(10, ours, theirs)),
        "2x",
    );
}

/// The driver's side is the same command with `--on vulkan`, and no cache of compiled shaders.
fn run_cases(setup: &Setup, _: &Path) {
    let measure = |shader: &PathBuf| {
        let on = |device| {
            let mut command = setup.program();
            command
                .env("MESA_SHADER_CACHE_DISABLE", "true")
                .args(["run", "--json", "--on", device]);
            succeed(command.arg(shader).arg("--inputs").arg(shader.with_file_name("inputs.json")));
        };
        side_by_side(1, || on("cpu"), || on("vulkan"))
    };
    let times: Vec<_> =
        files(&setup.cases, &["dxil"]).iter().step_by(setup.every).map(measure).collect();
    let means = [0, 1].map(|side| geometric_mean(times.iter().map(|pair| pair[side])));
    row(
        &format!("`run` of {} known-answer cases, beside the Vulkan driver", times.len()),
        beside(means),
        "20x",
    );
}

fn compare(setup: &Setup, scratch: &Path) {
    let out = scratch.join("out.spv");
    let measure = |path: &PathBuf| {
        status(setup.program().arg("translate").arg(path).arg("-o").arg(&out))
            .filter(|&status| status == 0)?;
        Some(seconds(|| status(setup.program().arg("compare").arg(path).arg(&out))))
    };
    let mut times: Vec<f64> = files(&setup.corpus, &FORMATS)
        .iter()
        .step_by(5 * setup.every)
        .filter_map(measure)
        .collect();
    let (median, most) = (time(quantile(&mut times, 0.5)), time(quantile(&mut times, 0.9)));
    row(
        &format!("`compare` with generated inputs, {} shaders", times.len()),
        format!("median {median}, 90% within {most}"),
        "50 ms",
    );
}

/// In process, since starting one takes longer than either.
fn check_and_diff(setup: &Setup, _: &Path) {
    let options = Options::default();
    let simplified = |bytes: &[u8]| {
        let shader = front::decode(bytes, None, &options).ok()?;
        let mut translation = Translation::new(&*shader, &options);
        translation.run_through("simplify").ok()?;
        Some(translation.state.module)
    };
    let measure = |path: &PathBuf| {
        let bytes = read(path);
        let translated = shaderscope::translate(&bytes, &options).ok()?.code.bytes().into_owned();
        let translation = best(5, || shaderscope::translate(&bytes, &options));
        let checked = best(5, || check::check(&*front::decode(&bytes, None, &options)?, &options));
        let diffed = best(3, || Some(Diff::new(&simplified(&bytes)?, &simplified(&translated)?)));
        Some([checked / translation, diffed / translation])
    };
    let ratios: Vec<_> =
        files(&setup.corpus, &FORMATS).iter().step_by(setup.every).filter_map(measure).collect();
    for (side, work) in
        ["`check`", "`diff` of a shader and its translation"].into_iter().enumerate()
    {
        row(
            work,
            format!("{:.1} translations", geometric_mean(ratios.iter().map(|pair| pair[side]))),
            "5",
        );
    }
}

/// The time for each row of the listing, over shaders of 50 to 1,000 rows.
fn formats(setup: &Setup, _: &Path) {
    let options = Options::default();
    let cost = |suffix: &str| {
        let measure = |path: &PathBuf| {
            let bytes = read(path);
            let rows = front::decode(&bytes, None, &options).ok()?.rows();
            shaderscope::translate(&bytes, &options).ok().filter(|_| (50..1000).contains(&rows))?;
            Some(best(10, || shaderscope::translate(&bytes, &options)) / rows as f64)
        };
        let paths =
            [files(&setup.corpus, &[suffix]), files(&Setup::project("tests/data"), &[suffix])]
                .concat();
        let costs: Vec<f64> = paths.iter().filter_map(measure).collect();
        (costs.len(), geometric_mean(costs.into_iter()))
    };
    let (_, dxbc) = cost("dxbc");
    for (name, suffix) in [("Maxwell", "dksh"), ("TGSI", "tgsi")] {
        let (count, own) = cost(suffix);
        let measured = format!("{} against {}: {:.1} times", time(own), time(dxbc), own / dxbc);
        row(
            &format!("An instruction of {name} ({count} shaders), beside one of DXBC"),
            measured,
            "2 times at most",
        );
    }
}
