//! Which declaration covers each register.

use crate::error::{Result, ensure};
use crate::front::tgsi::names::File;
use crate::front::tgsi::syntax::{Declaration, Program};
use crate::front::tgsi::{MAX_INDEX, MAX_REGISTERS};

/// CONST and HWATOMIC are kept by buffer, with the declaration that reaches furthest.
pub struct Declared<'a> {
    files: [Vec<Option<&'a Declaration>>; File::ALL.len()],
}

impl<'a> Declared<'a> {
    pub fn new(program: &'a Program) -> Result<Self> {
        let mut declared = Self { files: Default::default() };
        for declaration in &program.declarations {
            declared.add(declaration).map_err(|error| error.in_row(declaration.origin))?;
        }
        Ok(declared)
    }

    fn add(&mut self, declaration: &'a Declaration) -> Result<()> {
        let file = declaration.file;
        let by_buffer = matches!(file, File::Constant | File::Counter);
        let buffer = declaration.dimension.unwrap_or(0);
        let numbers = if by_buffer { buffer..=buffer } else { declaration.registers.clone() };
        let limit = if file == File::Temporary { MAX_INDEX } else { MAX_REGISTERS - 1 };
        ensure!(*numbers.end() <= limit, "{file} has no register past {limit}");
        let slots = &mut self.files[file as usize];
        slots.resize(slots.len().max(*numbers.end() as usize + 1), None);
        for number in numbers {
            let slot = &mut slots[number as usize];
            ensure!(by_buffer || slot.is_none(), "{file}[{number}] is declared twice");
            if slot.is_none_or(|earlier| earlier.registers.end() < declaration.registers.end()) {
                *slot = Some(declaration);
            }
        }
        Ok(())
    }

    /// One more than the last declared register.
    pub fn count(&self, file: File) -> u32 {
        self.files[file as usize].len() as u32
    }

    #[inline]
    pub fn get(&self, file: File, register: u32) -> Option<&'a Declaration> {
        *self.files[file as usize].get(register as usize)?
    }

    pub fn registers(&self, file: File) -> impl Iterator<Item = (u32, &'a Declaration)> {
        let numbered = (0..).zip(&self.files[file as usize]);
        numbered.filter_map(|(number, declaration)| Some((number, (*declaration)?)))
    }
}
