//! The options that say what a Maxwell dump lacks.

use std::path::PathBuf;

use super::{InFile, Outcome, files};
use crate::profile::{Driver, Maxwell, SlotType};

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Maxwell dumps")]
pub struct MaxwellArgs {
    /// Whose layout the constant buffers have
    #[arg(long)]
    driver: Option<Driver>,
    /// The threads of a workgroup, such as 8,8 or 64
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = workgroup_size)]
    workgroup_size: Option<[u32; 3]>,
    /// The bytes of the compiler's constant buffer: c[1], or c[2] for CUDA
    #[arg(long, value_name = "FILE")]
    constants: Option<PathBuf>,
    /// What a texture, image, input or output is, such as tex2=uint or tex0=cube,array
    #[arg(long = "type", value_name = "SLOT=WORDS", value_parser = slot_type)]
    types: Vec<(String, SlotType)>,
}

fn workgroup_size(text: &str) -> Result<[u32; 3], String> {
    let mut size = [1; 3];
    for (axis, number) in text.split([',', 'x']).enumerate() {
        let axis = size.get_mut(axis).ok_or("a workgroup has three dimensions")?;
        *axis = number.parse().map_err(|error| format!("{number:?}: {error}"))?;
    }
    Ok(size)
}

fn slot_type(text: &str) -> Result<(String, SlotType), String> {
    let (slot, words) = text.split_once('=').ok_or("expected SLOT=WORDS, such as tex2=uint")?;
    Ok((slot.into(), words.parse()?))
}

impl MaxwellArgs {
    /// Lays the options over a profile's.
    pub fn apply(&self, profile: &mut Maxwell) -> Outcome<()> {
        profile.driver = self.driver.or(profile.driver);
        profile.workgroup_size = self.workgroup_size.or(profile.workgroup_size);
        profile.types.extend(self.types.iter().cloned());
        if let Some(path) = &self.constants {
            let bytes = files::read(path).in_file(path)?;
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            profile.constants = Some(words.collect());
        }
        Ok(())
    }
}
