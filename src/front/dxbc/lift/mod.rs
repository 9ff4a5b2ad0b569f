use crate::error::{Result, bail};
pub fn lift(
    _: &super::Program,
    _: &super::Container,
    _: super::Reflection,
    _: &super::Profile,
    _: &mut super::Module,
) -> Result<()> {
    bail!("DXBC can be listed, but not lifted")
}
