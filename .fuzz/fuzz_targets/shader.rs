//! Takes any bytes through every reader, both writers, the review, `check` and a short run.

#![no_main]

use shaderscope::exec::{Inputs, Program, Settings, Setup};
use shaderscope::ir::{Lookup, Printer};
use shaderscope::pipeline::Translation;
use shaderscope::review::Review;
use shaderscope::root_signature::RootSignature;
use shaderscope::triage::check;
use shaderscope::{Format, Options, Profile, Stage, Target, front};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(root) = RootSignature::from_file(bytes) {
        drop((root.to_string(), root.overlaps()));
    }
    if let Ok(text) = str::from_utf8(bytes) {
        drop(Profile::from_toml(text));
        drop(shaderscope::exec::file::InputsFile::parse(text, &|_| {
            Err(std::io::ErrorKind::NotFound.into())
        }));
    }
    let mut options = Options { links: true, ..Options::default() };
    match Format::detect(bytes, None) {
        // These would fuzz other people's compilers.
        Ok(Format::Glsl | Format::Hlsl) => return,
        Ok(Format::Spirv) if str::from_utf8(bytes).is_ok() => return,
        Err(_) if !front::is_shader(bytes, None) => {
            options.format = Some(Format::Maxwell);
            options.profile.stage =
                Some([Stage::Compute, Stage::Pixel, Stage::Vertex][bytes.len() / 8 % 3]);
        }
        _ => {}
    }
    // Trailing padding is ignored, so the length can choose the options.
    match bytes.len() % 4 {
        1 => options.target = Target::Tgsi,
        2 => options.profile.api = shaderscope::Api::OpenGl,
        3 => options.profile.buffers = shaderscope::Buffers::Texel,
        _ => {}
    }
    let Ok(shader) = front::decode(bytes, None, &options) else { return };
    for row in 0..shader.rows().min(200) {
        drop((shader.text(row), shader.detail(row), shader.source_line(row)));
    }
    drop(shader.warnings());
    let mut translation = Translation::new(&*shader, &options);
    while let Ok(Some(step)) = translation.advance() {
        let state = &translation.state;
        match (step.name, &state.scan) {
            ("lift", _) => run(&state.module),
            ("scan", Some(scan)) => drop(Review::new(&state.module, scan, shader.stage(), None)),
            (check::STEP, _) => drop(check::examine(&*shader, &options, state)),
            _ => {}
        }
    }
    let module = &translation.state.module;
    drop(Printer::new(module, &Lookup::new(module)).to_string());
});

fn run(module: &shaderscope::ir::Module) {
    if let Ok(program) = Program::new(module, Setup::default()) {
        program.run(&mut Inputs::default(), &Settings { max_steps: 300, ..Settings::default() });
    }
}
