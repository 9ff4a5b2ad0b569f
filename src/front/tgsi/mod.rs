//! The TGSI front end.

use std::path::Path;

use crate::error::{Result, bail};
use crate::front::Shader;
use crate::profile::Profile;

pub fn recognise(_bytes: &[u8], _path: Option<&Path>) -> bool {
    false
}

pub fn decode(_bytes: &[u8], _path: Option<&Path>, _profile: &Profile) -> Result<Box<dyn Shader>> {
    bail!("TGSI is not supported")
}
