//! Pipeline state that a DXBC or DXIL file lacks.

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Direct3D {}
