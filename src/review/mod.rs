//! What a reviewer asks about a shader's descriptors and its stage inputs and outputs.
//!
//! The scan has what emission needs. This adds what only people need, so no translation pays for it.

mod bytes;
mod columns;
pub(crate) mod path;
mod ports;
mod row;

pub use columns::{Column, DESCRIPTOR_COLUMNS, PORT_COLUMNS};
pub use ports::Port;
pub use row::{Bytes, Cause, Indexing, Row};

use crate::ir::{Lookup, Module, Stage};
use crate::root_signature::RootSignature;
use crate::scan::Scan;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Review {
    /// In the scan's order.
    pub descriptors: Vec<Row>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// What the root signature fails to bind, or binds twice.
    pub problems: Vec<String>,
}

impl Review {
    /// `module` is as the `scan` step left it.
    pub fn new(
        module: &Module,
        scan: &Scan,
        stage: Option<Stage>,
        root: Option<&RootSignature>,
    ) -> Self {
        let lookup = Lookup::new(module);
        let (inputs, outputs) = ports::find(module, &lookup);
        let mut review = Self {
            descriptors: row::all(module, &lookup, scan),
            inputs,
            outputs,
            problems: Vec::new(),
        };
        if let Some(root) = root {
            review.locate(module, root, stage);
        }
        review
    }

    fn locate(&mut self, module: &Module, root: &RootSignature, stage: Option<Stage>) {
        let locate = root.locator(stage);
        let direct3d = |row: &&mut Row| module[row.id].naming == crate::ir::Naming::Direct3D;
        for row in self.descriptors.iter_mut().filter(direct3d) {
            match locate(&module[row.id]) {
                Ok(place) => row.root = Some(place),
                // Direct3D asks only that what is used be bound.
                Err(_) if !row.used => {}
                Err(cause) => {
                    self.problems.push(format!("{} {cause}", row.slot));
                    row.root_problem = Some(cause.to_string());
                }
            }
        }
        self.problems.extend(root.overlaps().iter().map(ToString::to_string));
    }
}
