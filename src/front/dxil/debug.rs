//! The line of HLSL behind each instruction.
//!
//! What a driver gets is the `DXIL` part, so that is what is listed and lifted. The `ILDB` part is
//! the same module with locations, the source, and calls of `llvm.dbg.*` between the instructions.

use std::collections::BTreeMap;

use super::llvm::{Body, Kind, Module};
use crate::front::SourceLine;

#[derive(Debug)]
struct File {
    name: String,
    lines: Vec<String>,
}

#[derive(Debug, Default)]
pub struct DebugInfo {
    files: Vec<File>,
    /// For each instruction of the listed module, its file and its line; line 0 is none.
    places: Vec<(u32, u32)>,
}

/// The instructions of a body that are not about debugging.
fn code<'m>(module: &'m Module, body: &Body) -> impl Iterator<Item = usize> + Clone + use<'m> {
    body.instructions.range().filter(|&index| {
        let instruction = &module.instructions[index];
        let callee = || &module.functions[module.operands(instruction.operands)[0] as usize];
        instruction.kind != Kind::Call || !module.bytes(callee().name).starts_with(b"llvm.dbg.")
    })
}

impl DebugInfo {
    /// `debug` may be `listed` itself.
    pub fn new(listed: &Module, debug: &Module) -> Self {
        if debug.locations.is_empty() {
            return Self::default();
        }
        let mut info = Self { files: Vec::new(), places: vec![(0, 0); listed.instructions.len()] };
        let own = info.read_locations(debug);
        for (body, twin) in listed.bodies.iter().zip(&debug.bodies) {
            let (ours, theirs) = (code(listed, body), code(debug, twin));
            let kinds = ours.clone().map(|index| listed.instructions[index].kind);
            // A wrong line would be worse than none.
            if kinds.eq(theirs.clone().map(|index| debug.instructions[index].kind)) {
                ours.zip(theirs).for_each(|(ours, theirs)| info.places[ours] = own[theirs]);
            }
        }
        info
    }

    /// The place of each instruction of the module with the locations.
    fn read_locations(&mut self, debug: &Module) -> Vec<(u32, u32)> {
        const MAX_FILES: usize = 4096;
        const MAX_PATH: usize = 4096;
        let sources = ["dx.source.contents", "llvm.dbg.contents"].map(|name| debug.named(name));
        let sources = sources.iter().flat_map(|list| list.items()).take(MAX_FILES);
        let sources = sources.filter(|file| file.at(0).bytes().len() <= MAX_PATH);
        let sources: BTreeMap<_, _> =
            sources.map(|file| (plain_path(file.at(0).bytes()), file.at(1).bytes())).collect();
        // Files may share one text, which must not multiply the module's size.
        let mut room = debug.text_bytes();
        let mut known = BTreeMap::new();
        let mut places = vec![(0, 0); debug.instructions.len()];
        for location in &debug.locations {
            let name = debug.node(location.scope).file();
            if name.len() > MAX_PATH || known.len() == MAX_FILES {
                continue;
            }
            let file = *known.entry(name).or_insert_with(|| {
                let text = sources.get(&plain_path(name)).copied().filter(|it| it.len() <= room);
                room -= text.map_or(0, <[u8]>::len);
                let text = String::from_utf8_lossy(text.unwrap_or_default());
                let lines =
                    text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect();
                self.files.push(File { name: String::from_utf8_lossy(name).into(), lines });
                self.files.len() as u32 - 1
            });
            places[location.instruction as usize] = (file, location.line);
        }
        places
    }

    pub fn line(&self, instruction: usize) -> Option<SourceLine<'_>> {
        let &(file, line) = self.places.get(instruction)?;
        let index = line.checked_sub(1)?;
        let File { name, lines } = &self.files[file as usize];
        Some(SourceLine { file: name, line, text: lines.get(index as usize).map(String::as_str) })
    }
}

/// DXC writes one path with either slash, and with or without a leading `./`.
fn plain_path(path: &[u8]) -> Vec<u8> {
    let parts = path.split(|byte| b"/\\".contains(byte)).filter(|it| !matches!(*it, [] | b"."));
    parts.collect::<Vec<_>>().join(&b'/')
}
