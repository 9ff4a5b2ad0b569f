//! Random keys, clicks and resizes, with and without waiting for the background.

use ratatui::layout::{Position, Size};
use shaderscope::tui::{App, Command, Document, Inspector, KEY_MAP, Way};

use super::{Session, lines, sample};

#[test]
fn nothing_that_a_user_does_breaks_the_screen() {
    let bindings = KEY_MAP.iter().flat_map(|group| group.1);
    let keys: Vec<_> =
        bindings.map(|binding| binding.keys[0]).chain(["0", "%", "é", "字"]).collect();
    let samples = [
        "dxbc/particles.dxbc",
        "dxbc/terrain_hull.dxbc",
        "dxil/ray_library.dxil",
        "spirv/parallax.spv",
    ];

    for (seed, name) in samples.into_iter().cycle().take(super::rounds(samples.len())).enumerate() {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut app = App::new(Size::new(150, 30), |tasks| Inspector::new(sample(name), tasks));
        for _ in 0..250 {
            let at = Position::new(random.u16(..160), random.u16(..36));
            let way = if random.bool() { Way::Back } else { Way::Forth };
            match random.u8(..24) {
                0 => app.resize(Size::new(random.u16(..12), random.u16(..12))),
                1..3 => app.resize(Size::new(at.x + 10, at.y + 2)),
                3..6 => drop(app.command(Command::Click(at))),
                6 => drop(app.command(Command::Wheel(at, way))),
                7 => drop(app.command(Command::WheelSideways(at, way))),
                _ => drop(app.press(keys[random.usize(..keys.len())])),
            }
            let screen = if random.bool() { app.settle() } else { app.frame() };
            let text = lines(&screen, screen.area).join("\n");
            assert!(!text.contains("internal error"), "seed {seed}:\n{text}");
        }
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
    for (seed, name) in samples.into_iter().cycle().take(super::rounds(15)).enumerate() {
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
