//! Which image operands go with which instruction, and with each other.

use rspirv::spirv::{Capability, Dim, ImageOperands as Mask};

use crate::error::{Result, bail, ensure};
use crate::ir::{IMAGE_OPERANDS, ImageAction, ImageForm, ImageType};

const ANY_OFFSET: Mask =
    Mask::CONST_OFFSET.union(Mask::OFFSET).union(Mask::CONST_OFFSETS).union(Mask::OFFSETS);

/// Checks the mask of an image instruction. The error names the operands at fault.
pub fn check(
    form: ImageForm,
    image: ImageType,
    mask: Mask,
    capabilities: &[Capability],
) -> Result<()> {
    let unknown = mask.difference(Mask::all()).bits();
    ensure!(unknown == 0, "has the unknown image operands {unknown:#x}");
    for &(operand, name, _) in IMAGE_OPERANDS.iter().filter(|row| mask.contains(row.0)) {
        if let Some(need) = unmet_need(operand, form, image, mask, capabilities) {
            bail!("cannot take the image operand {name}, which needs {need}");
        }
    }
    let exclusive =
        [ANY_OFFSET, Mask::BIAS | Mask::LOD | Mask::GRAD, Mask::SIGN_EXTEND | Mask::ZERO_EXTEND];
    for present in exclusive.map(|group| group & mask) {
        if present.bits().count_ones() > 1 {
            let rows = IMAGE_OPERANDS.iter().filter(|row| present.contains(row.0));
            let names: Vec<_> = rows.map(|row| row.1).collect();
            bail!("can take only one of the image operands {}", names.join(" and "));
        }
    }
    ensure!(
        form.action != ImageAction::SampleExplicit || mask.intersects(Mask::LOD | Mask::GRAD),
        "needs the image operand Lod or Grad"
    );
    ensure!(
        !image.multisampled || mask.contains(Mask::SAMPLE),
        "needs the image operand Sample, since the image is multisampled"
    );
    Ok(())
}

/// What `operand` needs and the instruction lacks.
fn unmet_need(
    operand: Mask,
    form: ImageForm,
    image: ImageType,
    mask: Mask,
    capabilities: &[Capability],
) -> Option<&'static str> {
    use ImageAction::*;
    let action = form.action;
    let has = |capability| capabilities.contains(&capability);
    let gather_lod = || action == Gather && !form.dref && has(Capability::ImageGatherBiasLodAMD);
    let storage_lod = || matches!(action, Read | Write) && has(Capability::ImageReadWriteLodAMD);
    Some(match operand {
        Mask::BIAS if action != SampleImplicit && !gather_lod() => "implicit sampling",
        Mask::LOD
            if !matches!(action, SampleExplicit | Fetch) && !gather_lod() && !storage_lod() =>
        {
            "explicit sampling or a fetch"
        }
        Mask::GRAD if action != SampleExplicit => "explicit sampling",
        Mask::MIN_LOD if action != SampleImplicit && !mask.contains(Mask::GRAD) => {
            "implicit sampling or Grad"
        }
        Mask::CONST_OFFSETS | Mask::OFFSETS if action != Gather => "a gather",
        _ if ANY_OFFSET.contains(operand) && image.dim == Dim::DimCube => {
            "an image that is no cube"
        }
        Mask::SAMPLE if !matches!(action, Fetch | Read | Write) => "a fetch, read or write",
        Mask::SAMPLE if !image.multisampled => "a multisampled image",
        Mask::MAKE_TEXEL_AVAILABLE if action != Write => "a write",
        Mask::MAKE_TEXEL_VISIBLE if action != Read => "a read",
        Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE
            if !mask.contains(Mask::NON_PRIVATE_TEXEL) =>
        {
            "NonPrivateTexel"
        }
        _ => return None,
    })
}
