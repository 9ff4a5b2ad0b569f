//! Translation in process, on one thread, beside each peer.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;

use crate::Setup;
use crate::measure::{files, geometric_mean, heading, read, side_by_side, status, time};
use crate::peers::Translator;

const LARGE_BYTES: usize = 8 * 1024;

/// A peer may crash or hang on a file, so it first tries it in a process of its own.
fn survives(peer: Translator, path: &Path) -> bool {
    let name = peer.to_possible_value().expect("every translator has a name");
    let program = std::env::current_exe().expect("the benchmark's own path");
    status(Command::new(program).args(["--probe", name.get_name(), "--corpus"]).arg(path))
        == Some(0)
}

pub fn run(setup: &Setup) {
    use Translator::{DxilSpirv, Naga, Shaderscope, Unchecked, Vkd3d};
    let rows = [
        ("DXBC", "dxbc", [Shaderscope, Vkd3d], "libvkd3d-shader", 2),
        ("DXBC", "dxbc", [Shaderscope, DxilSpirv], "dxil-spirv", 40),
        ("DXIL", "dxil", [Shaderscope, DxilSpirv], "dxil-spirv", 4),
        ("SPIR-V", "spv", [Shaderscope, Naga], "naga", 2),
        ("DXBC without checksum", "dxbc", [Unchecked, DxilSpirv], "dxil-spirv", 40),
        ("DXIL without checksum", "dxil", [Unchecked, DxilSpirv], "dxil-spirv", 4),
    ];
    let wanted = |row: &(_, _, _, _, _)| setup.wants(&format!("translation {} {}", row.0, row.3));
    let rows: Vec<_> = rows.into_iter().filter(wanted).collect();
    if !rows.is_empty() {
        heading(
            "Translation",
            &[
                "Work",
                "Beside",
                "Files",
                "Ours (mean)",
                "Theirs (mean)",
                "Ratio of means",
                "Ratio of totals",
                "Goal",
            ],
        );
    }
    for (format, suffix, [own, peer], name, goal) in rows {
        let paths = files(&setup.corpus, &[suffix]).into_iter().step_by(setup.every);
        // All are tried first, since starting a process disturbs the timing that follows it.
        let both_take = |path: PathBuf| {
            Some(read(&path))
                .filter(|bytes| own.translate(bytes).is_some() && survives(peer, &path))
        };
        let inputs: Vec<Vec<u8>> = paths.filter_map(both_take).collect();
        let measure = |bytes: &Vec<u8>| {
            let rounds = if bytes.len() > LARGE_BYTES { 2 } else { 4 };
            (bytes.len(), side_by_side(rounds, || own.translate(bytes), || peer.translate(bytes)))
        };
        let all: Vec<_> = inputs.iter().map(measure).collect();
        for (which, least) in [("", 0), (", over 8 KB", LARGE_BYTES)] {
            let times: Vec<[f64; 2]> =
                all.iter().filter(|file| file.0 > least).map(|file| file.1).collect();
            if times.is_empty() {
                continue;
            }
            let [ours, theirs] =
                [0, 1].map(|side| geometric_mean(times.iter().map(|pair| pair[side])));
            let [our_total, their_total] =
                [0, 1].map(|side| times.iter().map(|pair| pair[side]).sum::<f64>());
            let (means, totals) = (theirs / ours, their_total / our_total);
            let (count, ours, theirs) = (times.len(), time(ours), time(theirs));
            println!(
                "| {format}{which} | {name} | {count} | {ours} | {theirs} | {means:.2}x | {totals:.2}x | {goal}x |"
            );
        }
    }
}
