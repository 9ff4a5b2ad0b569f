//! Tells whether a trial does something whose result Vulkan leaves to the driver.

use rspirv::spirv::Decoration;
use rustc_hash::FxHashSet;

use super::Side;
use super::trial::{Bench, Manner, OTHER, SOURCE, Trial};
use crate::exec::{Access, Address, Kind, Observer, ResourceId, Role, WaveState};
use crate::ir::{Flags, ImageAction, ImageForm, Op, Scalar, Stage, Value, eval};

/// The resources that were accessed at an offset which does not fit in 32 bits.
#[derive(Default)]
struct Strays(FxHashSet<ResourceId>);

impl Observer for Strays {
    fn access(&mut self, _: &WaveState, _: Value, access: Access) {
        if let Address::Resource(id, u32::MAX) = access.address {
            self.0.insert(id);
        }
    }
}

impl Bench<'_> {
    /// Why the driver's results may differ from the interpreter's, if they may.
    pub fn freedom_of_the_driver(&self, trial: &mut Trial) -> Option<&'static str> {
        if self.is_up_to_the_driver(trial) {
            Some(
                "the driver's results differ, but it is free in filtering, NaN, low precision and which pixels share a wave",
            )
        } else {
            self.overflows_an_offset(trial).then_some(
                "the driver's results differ, but it may wrap an offset into a buffer that does not fit in 32 bits",
            )
        }
    }

    /// A driver may compute offsets with 32 bits, so that such an access lands inside the buffer
    /// again (Vulkan, "Buffer Indexing Calculations").
    fn overflows_an_offset(&self, trial: &mut Trial) -> bool {
        let mut strays = Strays::default();
        self.rerun(OTHER, trial, Manner::default(), &mut strays);
        strays.0.iter().any(|&id| matches!(trial.inputs.resources[id].kind, Kind::Buffer(_)))
    }

    /// Whether the source filters a texture, computes with a float that is not finite or may have
    /// 16 bits, or asks about the other pixels of its wave.
    fn is_up_to_the_driver(&self, trial: &mut Trial) -> bool {
        let Side { shader, module } = self.sides[SOURCE];
        if module.annotations.iter().any(|it| it.decoration == Decoration::RelaxedPrecision) {
            return true;
        }
        let is_pixel = shader.stage() == Some(Stage::Pixel);
        let (_, record) = self.record(SOURCE, trial, Manner::default());
        record.nodes.iter().any(|node| {
            let inst = module[node.value];
            let filters = ImageForm::of(inst.op).is_some_and(|form| {
                !matches!(form.action, ImageAction::Fetch | ImageAction::Read | ImageAction::Write)
            });
            let float = inst.ty.scalar().filter(|scalar| scalar.is_float());
            let is_wild = float.is_some_and(|float| !eval::to_f64(float, node.bits).is_finite());
            filters
                || inst.op == Op::ImageQueryLod
                || inst.flags.contains(Flags::RELAXED)
                || float == Some(Scalar::F16)
                || is_pixel
                    && (Op::GroupNonUniformElect..Op::GroupNonUniformQuadBroadcast)
                        .contains(&inst.op)
                || is_wild && matches!(node.role, Role::Compute(_))
        })
    }
}
