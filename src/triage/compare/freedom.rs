//! Tells whether a trial does something whose result Vulkan leaves to the driver.

use rspirv::spirv::Decoration;
use rustc_hash::FxHashSet;

use super::Side;
use super::order::Order;
use super::trial::{Bench, Manner, OTHER, SOURCE, Trial};
use crate::exec::image::{Shape, TexelFormat};
use crate::exec::{Access, AccessKind, Address, Kind, Observer, ResourceId, Role, WaveState};
use crate::ir::{Flags, ImageAction, ImageForm, Op, Scalar, Stage, Value, eval};

/// Listens to where a run's accesses go.
#[derive(Default)]
struct Reach {
    /// Accessed at an offset that does not fit in 32 bits.
    strayed: FxHashSet<ResourceId>,
    written: FxHashSet<ResourceId>,
}

impl Observer for Reach {
    fn access(&mut self, _: &WaveState, _: Value, access: Access) {
        match access.address {
            Address::Resource(id, u32::MAX) => self.strayed.insert(id),
            Address::Resource(id, _) if access.kind == AccessKind::Write => self.written.insert(id),
            _ => false,
        };
    }
}

/// Whether a float that is written here may become either of its neighbours.
fn rounds_floats(kind: Kind) -> bool {
    let (Kind::Buffer(format) | Kind::Image(Shape { format, .. })) = kind else { return false };
    let format = TexelFormat::of(format);
    !format.is_integer() && format.widths[0] < 32
}

impl Bench<'_> {
    /// Why the driver's results may differ from the interpreter's, if they may. `order` is the source's:
    /// a barrier that only the translation misses is its fault.
    pub fn freedom_of_the_driver(&self, trial: &mut Trial, order: &Order) -> Option<&'static str> {
        let mut reach = Reach::default();
        self.rerun(OTHER, trial, Manner::default(), &mut reach);
        let kind = |&id: &ResourceId| trial.inputs.resources[id].kind;
        if reach.strayed.iter().map(kind).any(|kind| matches!(kind, Kind::Buffer(_))) {
            // Vulkan, "Buffer Indexing Calculations".
            Some("the driver's results differ, but it may wrap a buffer offset at 32 bits")
        } else if reach.written.iter().map(kind).any(rounds_floats) {
            Some("the driver's results differ, but it may round a texel either way")
        } else if order.misses_a_barrier() {
            Some("the driver's results differ, but some lanes of the source miss a barrier")
        } else {
            self.has_loose_arithmetic(trial).then_some(
                "the driver's results differ, but it is free in filtering, derivatives, NaN, low precision and which pixels share a wave",
            )
        }
    }

    /// Whether the source filters a texture, takes a derivative that need not be fine, computes
    /// with a float that is not finite or may have 16 bits, or asks about the other pixels of its
    /// wave.
    fn has_loose_arithmetic(&self, trial: &mut Trial) -> bool {
        use Op::{DPdx, DPdxCoarse, DPdy, DPdyCoarse, Fwidth, FwidthCoarse};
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
                || matches!(inst.op, DPdx | DPdy | Fwidth | DPdxCoarse | DPdyCoarse | FwidthCoarse)
                || inst.flags.contains(Flags::RELAXED)
                || float == Some(Scalar::F16)
                || is_pixel
                    && (Op::GroupNonUniformElect..Op::GroupNonUniformQuadBroadcast)
                        .contains(&inst.op)
                || is_wild && matches!(node.role, Role::Compute(_))
        })
    }
}
