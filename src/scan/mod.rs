//! What a shader does with its descriptors, and what each must therefore be in Vulkan.

mod layout;
mod uses;

pub use layout::{Combination, Layout, VulkanType};
pub use uses::{Access, Pair, Use, may_reach_descriptor};

use crate::error::Result;
use crate::ir::{DescriptorId, Module};
use crate::profile::Profile;
use crate::spare;

#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// Every access, in the order of the code. Those that simplification later removes count too.
    pub uses: Vec<Use>,
    /// Each image with each sampler that it is used with, sorted.
    pub pairs: Vec<Pair>,
    /// The descriptors in the table's order: by class, space and register, or by set and binding.
    pub order: Vec<DescriptorId>,
    /// The combined image samplers that the profile calls for, sorted.
    pub combinations: Vec<Combination>,
    /// Whether a barrier orders accesses to buffers and images.
    orders_resources: bool,
    access: Vec<Access>,
    layouts: Vec<Layout>,
}

impl Scan {
    /// Scans a module of any step. It tolerates one whose lifting failed part of the way.
    pub fn new(module: &Module, profile: &Profile) -> Result<Self> {
        let mut scan = Self::default();
        scan.compute(module, profile).map(|()| scan)
    }

    /// As [`new`](Self::new), in this one's buffers.
    pub fn compute(&mut self, module: &Module, profile: &Profile) -> Result<()> {
        let Self { uses, pairs, order, combinations, orders_resources, access, layouts } = self;
        spare::clear!(uses, pairs, order, combinations, access, layouts);
        *orders_resources = false;
        if module.descriptors.is_empty() {
            return Ok(());
        }
        uses::find(module, self);
        layout::assign(module, profile, self)
    }

    /// All that is done with a descriptor.
    pub fn access(&self, id: DescriptorId) -> Access {
        self.access[id.index()]
    }

    /// The combined image samplers of an image.
    pub fn combinations_of(&self, image: DescriptorId) -> &[Combination] {
        let rest =
            &self.combinations[self.combinations.partition_point(|known| known.image < image)..];
        &rest[..rest.partition_point(|known| known.image == image)]
    }

    pub fn layout(&self, id: DescriptorId) -> &Layout {
        &self.layouts[id.index()]
    }
}
