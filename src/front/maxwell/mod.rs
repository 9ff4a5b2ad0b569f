//! The Maxwell front end: DKSH files and emulators' dumps of SM 5.3 code.

mod container;
mod driver;
mod flow;
mod isa;
mod lift;

use std::fmt::Write;
use std::path::Path;

use container::Program;
pub use container::recognise;
use driver::Layout;
use flow::Flow;
use isa::{Field, Instruction, Opcode, address_of};

use crate::error::{Error, Result, bail, ensure, error};
use crate::front::{Format, Listing, Shader};
use crate::ir::{Module, Stage};
use crate::profile::{Driver, Profile};

struct Maxwell {
    program: Program,
    code: Vec<Instruction>,
    /// The scheduling word of each three instructions.
    control: Vec<u64>,
    stage: Stage,
    layout: Layout,
    /// What decoding had to assume.
    assumptions: Vec<String>,
    flow: Flow,
}

pub fn decode(bytes: &[u8], path: Option<&Path>, profile: &Profile) -> Result<Box<dyn Shader>> {
    let program = Program::read(bytes, path, &profile.maxwell)?;
    let mut words = bytes[program.code_offset..][..program.code_bytes].as_chunks::<8>().0;
    while let [rest @ .., [0, 0, 0, 0, 0, 0, 0, 0]] = words {
        words = rest;
    }
    let mut code = Vec::with_capacity(words.len());
    let mut control = Vec::with_capacity(words.len().div_ceil(4));
    for group in words.chunks(4) {
        control.push(u64::from_le_bytes(group[0]));
        code.extend(group[1..].iter().map(|&word| Instruction::decode(u64::from_le_bytes(word))));
    }
    if code.is_empty() {
        return Err(error!("there is no code").at_byte(program.code_offset));
    }

    let mut assumptions = Vec::new();
    let stage = match program.stage.or(profile.stage) {
        Some(stage) => stage,
        None => infer_stage(&code).inspect(|stage| {
            assumptions.push(format!("the stage is {stage}, going by the instructions (--stage)"));
        })?,
    };
    ensure!(stage <= Stage::Compute, "Maxwell has no {stage} stage");
    let driver = profile.maxwell.driver.or(program.is_dksh.then_some(Driver::Deko3d));
    let driver = driver.unwrap_or_else(|| {
        let driver = driver::infer(stage, &code);
        let name = format!("{driver:?}").to_lowercase();
        assumptions.push(format!("constant buffers have the layout of {name} (--driver)"));
        driver
    });
    let layout = Layout::new(driver, stage);
    let data = program.constants.as_deref().map(|data| (data, layout.data_bank));
    let mut flow = Flow::new(&code, data, profile.maxwell.code_address.unwrap_or(0));
    flow.fault = flow.fault.map(|fault| {
        let index = fault.origin().index() - 1;
        fault.at_byte(program.code_offset + address_of(index) as usize)
    });
    Ok(Box::new(Maxwell { program, code, control, stage, layout, assumptions, flow }))
}

fn infer_stage(code: &[Instruction]) -> Result<Stage> {
    let uses = |opcodes: &[Opcode]| code.iter().any(|found| opcodes.contains(&found.opcode));
    if uses(&[Opcode::Ipa, Opcode::Kil, Opcode::Pixld]) {
        Ok(Stage::Pixel)
    } else if uses(&[Opcode::Out]) {
        Ok(Stage::Geometry)
    } else if uses(&[Opcode::Isberd]) || code.iter().any(|found| found.is(Field::Patch)) {
        bail!("this dump does not say which tessellation stage it is; give --stage tcs or tes")
    } else if uses(&[Opcode::Ald, Opcode::Ast]) {
        Ok(Stage::Vertex)
    } else if uses(&[Opcode::Stg, Opcode::Sust, Opcode::Atom, Opcode::AtomCas, Opcode::Suatom]) {
        Ok(Stage::Compute)
    } else {
        bail!("this dump does not say which stage it is; give --stage")
    }
}

impl Maxwell {
    fn control(&self, index: usize) -> u32 {
        (self.control[index / 3] >> (21 * (index % 3))) as u32 & 0x1f_ffff
    }

    fn declaration(&self) -> String {
        let mut text = format!(".program {}", self.stage);
        let Program { workgroup_size, shared_bytes, local_bytes, .. } = self.program;
        if let Some([x, y, z]) = workgroup_size {
            text += &format!(", workgroup {x}x{y}x{z}");
        }
        let constants = self.program.constants.as_ref().map(|words| 4 * words.len() as u32);
        let sizes = [("shared", shared_bytes), ("local", local_bytes), ("constant", constants)];
        for (name, bytes) in sizes {
            if let Some(bytes @ 1..) = bytes {
                text += &format!(", {bytes} {name} bytes");
            }
        }
        text
    }
}

impl Listing for Maxwell {
    fn format(&self) -> Format {
        Format::Maxwell
    }

    fn rows(&self) -> usize {
        1 + self.code.len()
    }

    fn offset(&self, row: usize) -> usize {
        match row.checked_sub(1) {
            Some(index) => self.program.code_offset + address_of(index) as usize,
            None => self.program.offset,
        }
    }

    fn text(&self, row: usize) -> String {
        let Some(index) = row.checked_sub(1) else { return self.declaration() };
        let text = self.code[index].text(address_of(index), self.control(index));
        if self.flow.reached[index] { text } else { text + "  // unreached" }
    }

    fn detail(&self, row: usize) -> String {
        let Some(index) = row.checked_sub(1) else {
            let mut text = format!("code at {:#x}", self.program.code_offset);
            if let Some(header) = self.program.header {
                text += " · program header";
                header.0.iter().for_each(|word| _ = write!(text, " {word:08x}"));
            }
            return text;
        };
        let (instruction, control) = (self.code[index], self.control(index));
        let fields = match instruction.opcode {
            Opcode::Illegal => " no such opcode, or a reserved value in a field".into(),
            _ => instruction.fields(),
        };
        let (word, address, stall) = (instruction.word, address_of(index), control & 15);
        format!("{word:016x} at code {address:#x} ·{fields} · control {control:06x}, stall {stall}")
    }
}

impl Shader for Maxwell {
    fn model(&self) -> String {
        format!("{}_5_3", self.stage)
    }

    fn stage(&self) -> Option<Stage> {
        Some(self.stage)
    }

    fn fault(&self) -> Option<&Error> {
        self.flow.fault.as_ref()
    }

    fn warnings(&self) -> Vec<Error> {
        self.program.warnings.clone()
    }

    fn lift(&self, profile: &Profile, module: &mut Module) -> Result<()> {
        match self.fault() {
            Some(fault) => Err(fault.clone()),
            None => lift::lift(self, profile, module),
        }
    }
}
