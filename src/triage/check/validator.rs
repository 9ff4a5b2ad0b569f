//! spirv-val's verdict, placed at its instruction.

use super::{Finding, Hazard};
use crate::error::Result;
use crate::front::compiled::tool::Tool;
use crate::front::spirv::Binary;
use crate::front::{Format, Shader};
use crate::ir::Origin;
use crate::profile::Api;
use crate::text::plain;

const SPIRV_VAL: Tool = Tool { names: &["spirv-val"], source: "SPIRV-Tools" };

/// What spirv-val says against a shader that was decoded from `bytes`, if that is a whole SPIR-V
/// binary. It fails if the tool is needed and not on `PATH`.
pub fn validate(shader: &dyn Shader, bytes: &[u8], api: Api) -> Result<Option<Finding>> {
    if shader.format() != Format::Spirv || shader.fault().is_some() || !Binary::has_magic(bytes) {
        return Ok(None);
    }
    let environment = if api == Api::OpenGl { "opengl4.5" } else { "vulkan1.3" };
    let args = ["--target-env", environment, "--scalar-block-layout"].map(Into::into);
    let log = SPIRV_VAL.run(&args, "module.spv", bytes)?.log;
    let Some(complaint) = log.lines().find_map(|line| line.strip_prefix("error: ")) else {
        return Ok(None);
    };
    // Its "line" counts instructions from 1, and is 0 for the module as a whole.
    let placed = complaint.strip_prefix("line ").and_then(|rest| rest.split_once(": "));
    let (line, text) = placed.unwrap_or(("", complaint));
    let row = line.parse::<u32>().ok().and_then(|line| line.checked_sub(1));
    let origin = row.map_or(Origin::NONE, Origin);
    Ok(Some(Finding::new(Hazard::InvalidSpirv, origin, format!("spirv-val: {}", plain(text)))))
}
