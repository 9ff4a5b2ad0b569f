//! What the text of a TGSI shader lacks.

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tgsi {
    /// The size of shared memory. The default is the least that OpenGL allows.
    pub shared_bytes: u32,
    /// For a compute shader without a fixed block size.
    pub workgroup_size: [u32; 3],
}

impl Default for Tgsi {
    fn default() -> Self {
        Self { shared_bytes: 32 << 10, workgroup_size: [1; 3] }
    }
}
