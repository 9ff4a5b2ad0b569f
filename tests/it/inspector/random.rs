//! Random keys, clicks and resizes, with and without waiting for the background.

use ratatui::layout::{Position, Size};
use shaderscope::tui::{App, Command, Differ, Document, Inspector, KEY_MAP, Way};

use super::{Session, lines, rounds, sample};

const SIZE: Size = Size::new(150, 30);

/// The keys that write a file or run a tool are left out.
fn abuse(mut app: App, seed: usize) {
    let bindings = KEY_MAP.iter().flat_map(|group| group.1);
    let harmless =
        bindings.filter(|it| !matches!(it.command, Command::Edit | Command::WriteOverride));
    let keys: Vec<_> = harmless.map(|it| it.keys[0]).chain(["0", "%", "é", "字"]).collect();
    let mut random = fastrand::Rng::with_seed(seed as u64);
    for _ in 0..250 {
        let at = Position::new(random.u16(..160), random.u16(..36));
        let way = if random.bool() { Way::Back } else { Way::Forth };
        match random.u8(..25) {
            0 => app.resize(Size::new(random.u16(..12), random.u16(..12))),
            1..3 => app.resize(Size::new(at.x + 10, at.y + 2)),
            3..6 => drop(app.command(Command::Click(at))),
            6 => drop(app.command(Command::Wheel(at, way))),
            7 => drop(app.command(Command::WheelSideways(at, way))),
            8 => drop(app.press("Backspace")),
            _ => drop(app.press(keys[random.usize(..keys.len())])),
        }
        let screen = if random.bool() { app.settle() } else { app.frame() };
        let text = lines(&screen, screen.area).join("\n");
        assert!(!text.contains("internal error"), "seed {seed}:\n{text}");
    }
}

#[test]
fn nothing_that_a_user_does_breaks_the_screen() {
    let samples = [
        "dxbc/particles.dxbc",
        "dxbc/terrain_hull.dxbc",
        "dxil/ray_library.dxil",
        "spirv/parallax.spv",
    ];
    for (seed, name) in samples.into_iter().cycle().take(rounds(samples.len())).enumerate() {
        abuse(App::new(SIZE, |tasks| Inspector::new(sample(name), tasks)), seed);
    }
}

#[test]
fn nothing_that_a_user_does_breaks_a_comparison() {
    let pairs = [
        ["dump/4d28de99c24c8e9f.dxbc", "dump/4d28de99c24c8e9f.spv"],
        ["dxbc/collatz.dxbc", "spirv/parallax.spv"],
        ["spirv/collatz.spv", "spirv/collatz.spv"],
    ];
    for (seed, pair) in pairs.into_iter().cycle().take(rounds(pairs.len())).enumerate() {
        let [source, other] = pair.map(sample);
        abuse(App::new(SIZE, |tasks| Inspector::new(source, tasks).against(Some(other))), seed);
    }
}

#[test]
fn nothing_that_a_user_does_breaks_a_diff() {
    for seed in 0..rounds(2) {
        let pair = ["dxbc/collatz.dxbc", "spirv/collatz.spv"].map(|name| sample(name).into());
        abuse(App::new(SIZE, |tasks| Differ::new(pair, tasks)), seed);
    }
}

#[test]
fn nothing_that_a_user_does_breaks_the_browser() {
    let folder = super::browser::dump();
    for seed in 0..rounds(3) {
        abuse(super::browser::browse(folder.path(), SIZE), seed);
    }
}

#[test]
fn damaged_files_open_as_far_as_they_can_be_read() {
    let samples = [
        "spirv/parallax.spv",
        "dxbc/terrain_hull.dxbc",
        "spirv/collatz.spv",
        "maxwell/textured.dksh",
        "dxil/bindless.dxil",
    ];
    for (seed, name) in samples.into_iter().cycle().take(rounds(15)).enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut bytes = sample(name).bytes.to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(bytes.len() / 2..bytes.len()) & !3;
            bytes[at] = random.u8(..100);
        }
        let Ok(document) = Document::new(name, None, bytes.into(), Default::default()) else {
            continue;
        };
        let mut session = Session::new(document, Size::new(140, 40));
        for key in "e 2 v End PgUp Enter Esc < [ [ [ [ r".split(' ') {
            println!("seed {seed}, key {key}");
            session.lacks("internal error").keys(key);
        }
    }
}
