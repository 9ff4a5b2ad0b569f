//! The DXBC front end: shader models 4.0 to 5.1.

mod lift;
mod listing;
mod opcode;
mod operand;
mod program;
mod reflection;

use std::path::Path;

use crate::error::{Error, Result, bail, error};
use crate::front::d3d::container::{Container, MAGIC, checksum_warning};
use crate::front::{Format, Listing, Shader};
use crate::ir::{Module, Stage};
use crate::profile::Profile;
use program::Program;
use reflection::Reflection;

pub fn recognise(bytes: &[u8], _path: Option<&Path>) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn decode(bytes: &[u8], _path: Option<&Path>, _profile: &Profile) -> Result<Box<dyn Shader>> {
    let container = Container::parse(bytes)?;
    let Some(code) = container.part(&[b"SHEX", b"SHDR"]) else {
        match container.part(&[b"DXIL", b"FX10", b"LIBF", b"RTS0"]).as_ref().map(|part| &part.tag) {
            Some(b"DXIL") => bail!("the container holds DXIL, not DXBC"),
            Some(b"FX10") => bail!("the container holds an effect, not one shader"),
            Some(b"LIBF") => {
                bail!("the container holds a library of functions that is not yet linked")
            }
            Some(_) => bail!("this is {}", crate::front::foreign::ROOT_SIGNATURE),
            None => bail!("the container has no SHDR or SHEX part, so it holds no shader"),
        }
    };
    let reflection = container.part(&[b"RDEF"]).map(|part| Reflection::read(&part)).transpose();
    let program = Program::decode(&code)?;
    Ok(Box::new(Dxbc { program, reflection, container: container.into_owned() }))
}

struct Dxbc {
    container: Container<'static>,
    program: Program,
    reflection: Result<Option<Reflection>>,
}

impl Listing for Dxbc {
    fn format(&self) -> Format {
        Format::Dxbc
    }

    fn rows(&self) -> usize {
        self.program.rows()
    }

    fn offset(&self, row: usize) -> usize {
        self.program.offset(row)
    }

    fn text(&self, row: usize) -> String {
        listing::text(&self.program, row)
    }

    fn detail(&self, row: usize) -> String {
        listing::detail(&self.program, row)
    }

    fn depth(&self, row: usize) -> usize {
        self.program.depth(row)
    }
}

impl Shader for Dxbc {
    fn model(&self) -> String {
        self.program.model()
    }

    fn stage(&self) -> Option<Stage> {
        Some(self.program.stage)
    }

    fn fault(&self) -> Option<&Error> {
        self.program.fault.as_ref()
    }

    fn warnings(&self) -> Vec<Error> {
        let nameless = self.reflection.as_ref().err();
        let nameless = nameless
            .map(|it| error!("{}, so resources have no names", it.message()).at(it.place()));
        let mut warnings = Vec::from_iter(checksum_warning(&self.container.bytes));
        warnings.extend(nameless);
        warnings
    }

    fn root_signature(&self) -> Option<(&[u8], usize)> {
        self.container.part(&[b"RTS0"]).map(|part| (part.data, part.offset))
    }

    fn lift(&self, profile: &Profile, module: &mut Module) -> Result<()> {
        lift::lift(
            &self.program,
            &self.container,
            self.reflection.as_ref().ok().and_then(Option::as_ref),
            profile,
            module,
        )
    }
}
