//! What ten times the instructions cost, in each step and each command.

use std::path::{Path, PathBuf};

use shaderscope::pipeline::Translation;
use shaderscope::{Options, front};

use crate::Setup;
use crate::measure::{best, heading, read, seconds, status, time};
use crate::shapes::SHAPES;

/// A step that takes less than this on the larger shader has nothing to do, and its ratio is noise.
const IDLE_SECONDS: f64 = 20e-6;

type Times = Vec<(&'static str, f64)>;

fn step_times(path: &Path) -> Times {
    let (bytes, options) = (read(path), Options::default());
    let once = |_| {
        let mut shader = None;
        let mut times =
            vec![("read", seconds(|| shader = front::decode(&bytes, Some(path), &options).ok()))];
        let shader = shader.expect("the shape decodes");
        let mut translation = Translation::new(&*shader, &options);
        loop {
            let mut step = None;
            let taken = seconds(|| step = translation.advance().expect("the shape translates"));
            let Some(step) = step else { return times };
            times.push((step.name, taken));
        }
    };
    let least = |best: Times, new: Times| {
        best.into_iter().zip(new).map(|(one, other)| (one.0, one.1.min(other.1))).collect()
    };
    (0..7).map(once).reduce(least).unwrap_or_default()
}

fn command_times(setup: &Setup, path: &Path, scratch: &Path) -> Times {
    let spirv = scratch.join("out.spv");
    let (file, spirv) = (path.as_os_str(), spirv.as_os_str());
    let commands = [
        ("translate", vec![file, "-o".as_ref(), spirv]),
        ("dump", vec![file]),
        ("descriptors", vec![file]),
        ("check", vec![file]),
        ("diff", vec![file, spirv]),
        ("run", vec![file]),
        ("compare", vec![file, spirv]),
    ];
    let time = |(name, args): (&'static str, Vec<_>)| {
        (name, best(3, || status(setup.program().arg(name).args(&args))))
    };
    commands.map(time).into()
}

fn cell(small: &Times, large: &Times) -> String {
    let busy = small.iter().zip(large).filter(|(_, large)| large.1 > IDLE_SECONDS);
    let each = busy.map(|(small, large)| format!("{} {:.0}x", small.0, large.1 / small.1));
    each.collect::<Vec<_>>().join(", ")
}

pub fn run(setup: &Setup, scratch: &Path) {
    let generated = SHAPES.map(|(name, make)| {
        let write = |scale| {
            let path = scratch.join(format!("{scale}-{name}"));
            std::fs::write(&path, make(scale)).expect("the scratch folder is writable");
            path
        };
        (name.to_owned(), [1, 10].map(write))
    });
    let dense = ["dxbc", "dxil", "spv"].map(|suffix| {
        (format!("dense.{suffix}"), ["10k", "100k"].map(|size| Setup::scale(size, suffix)))
    });
    let shapes: Vec<(String, [PathBuf; 2])> = dense
        .into_iter()
        .chain(generated)
        .filter(|shape| setup.wants(&format!("growth {}", shape.0)))
        .collect();
    if !shapes.is_empty() {
        heading(
            "Ten times the instructions (goal: 14x at most)",
            &["Shape", "Larger one translates in", "Steps", "Commands"],
        );
    }
    for (name, paths) in shapes {
        let steps = paths.each_ref().map(|path| step_times(path));
        let commands = paths.each_ref().map(|path| command_times(setup, path, scratch));
        let whole = time(steps[1].iter().map(|step| step.1).sum());
        println!(
            "| {name} | {whole} | {} | {} |",
            cell(&steps[0], &steps[1]),
            cell(&commands[0], &commands[1])
        );
    }
}
