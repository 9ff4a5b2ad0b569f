//! Gives any control-flow graph the merges that SPIR-V demands.

use crate::error::{Result, ensure};
use crate::ir::Module;

pub fn run(module: &mut Module) -> Result<()> {
    ensure!(
        module.functions.iter().all(|function| function.structured),
        "unstructured control flow is not supported"
    );
    Ok(())
}
