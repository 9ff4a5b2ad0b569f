//! A thread keeps memory between translations, and nothing else may carry over.

use shaderscope::{Api, Code, Options, Target};

use crate::support::path;

fn translate(bytes: &[u8], options: &Options) -> shaderscope::Result<(Code, Vec<String>)> {
    shaderscope::translate(bytes, options).map(|done| (done.code, done.assumptions))
}

#[test]
fn a_translation_is_the_same_after_any_other() {
    let is_shader = |entry: &walkdir::DirEntry| {
        let suffix = entry.path().extension().and_then(|suffix| suffix.to_str());
        matches!(suffix, Some("dxbc" | "dxil" | "spv" | "dksh" | "tgsi"))
    };
    let found = walkdir::WalkDir::new(path("samples")).sort_by_file_name().into_iter().flatten();
    let shaders: Vec<_> = found.filter(is_shader).map(walkdir::DirEntry::into_path).collect();
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), [0; 2]);
    for round in 0..400 {
        let shader = &shaders[random.usize(..shaders.len())];
        let (mut bytes, mut options) = (std::fs::read(shader).unwrap(), Options::default());
        match random.u32(..6) {
            0 => options.target = Target::Tgsi,
            1 => options.profile.api = Api::OpenGl,
            2 | 3 => {
                let at = random.usize(bytes.len() / 2..bytes.len());
                bytes[at] ^= 1 << random.u32(..8);
            }
            _ => {}
        }
        let fresh = std::thread::scope(|scope| scope.spawn(|| translate(&bytes, &options)).join());
        let reused = translate(&bytes, &options);
        assert!(reused == fresh.unwrap(), "{} in round {round}", shader.display());
        outcomes[usize::from(reused.is_ok())] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 40), "{outcomes:?}");
}
