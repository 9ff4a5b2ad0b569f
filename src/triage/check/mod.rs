//! Hazards: what a shader does that translates faithfully and still goes wrong.
//!
//! A false alarm is worse than silence, so each check reports only what the code makes evident.

mod bounds;
mod constructs;
mod derivatives;
mod descriptors;
mod dynamic;
mod finding;
mod races;
mod ranges;
mod undefined;
mod unwritten;
mod validator;

pub use dynamic::{Trial, run};
pub use finding::{Finding, Hazard};
pub use validator::validate;

use std::cell::OnceCell;

use crate::analysis::{Outline, Uniformity};
use crate::error::Result;
use crate::front::Shader;
use crate::ir::{Block, Lookup, Module, Value};
use crate::pipeline::{Options, Snapshot, Translation};
use crate::root_signature::RootSignature;
use crate::text::plain;

/// The step whose result is examined. Its values and blocks keep their ids in the later steps.
pub const STEP: &str = "simplify";

/// All that can be found without running the shader or another program, in the source's order.
pub fn check(shader: &dyn Shader, options: &Options) -> Result<Vec<Finding>> {
    let mut translation = Translation::new(shader, options);
    translation.run_through(STEP)?;
    Ok(examine(shader, options, &translation.state))
}

/// As [`check`], for a caller that has run the translation through [`STEP`] already.
pub fn examine(shader: &dyn Shader, options: &Options, state: &Snapshot) -> Vec<Finding> {
    let module = &state.module;
    let (outline, lookup) = (Outline::new(module), Lookup::new(module));
    let context = Context { module, outline: &outline, lookup: &lookup, lanes: OnceCell::new() };
    let mut found = Vec::new();
    if module.header.is_some() {
        constructs::find(&context, shader, &mut found);
    }
    derivatives::find(&context, &mut found);
    undefined::find(&context, &mut found);
    bounds::find(&context, shader.format(), &mut found);
    if let Some(scan) = &state.scan {
        descriptors::find(&context, scan, &mut found);
        let embedded = RootSignature::embedded(shader).ok().flatten();
        if let Some(root) = options.root_signature.as_ref().or(embedded.as_ref()) {
            descriptors::find_unbound(module, scan, root, shader.stage(), &mut found);
        }
    }
    sort(&mut found);
    found
}

/// Puts findings in the source's order, with one of each kind for a source instruction.
pub fn sort(findings: &mut Vec<Finding>) {
    findings.sort_by_key(|finding| (finding.origin, finding.hazard));
    findings.dedup_by(|later, first| {
        let placed = later.origin.row().is_some() || later.message == first.message;
        let same = placed && (later.origin, later.hazard) == (first.origin, first.hazard);
        if same {
            first.values.append(&mut later.values);
        }
        same
    });
}

struct Context<'a> {
    module: &'a Module,
    outline: &'a Outline,
    lookup: &'a Lookup,
    lanes: OnceCell<Uniformity>,
}

impl Context<'_> {
    /// Most shaders have nothing that it could matter to, so it is worked out on demand.
    fn lanes(&self) -> &Uniformity {
        self.lanes.get_or_init(|| Uniformity::evident(self.module, self.outline, self.lookup))
    }

    fn code(&self) -> impl Iterator<Item = (Value, Block)> {
        self.outline.code(self.module)
    }

    /// A variable, for a message.
    fn name(&self, variable: Value) -> String {
        let name = self.lookup.name(self.module, variable, None).filter(|name| !name.is_empty());
        match name {
            Some(name) => plain(name).into_owned(),
            None => format!("the variable {variable}"),
        }
    }

    fn finding(&self, hazard: Hazard, value: Value, message: impl Into<String>) -> Finding {
        let mut finding = Finding::at(self.module, hazard, value, message);
        finding.blocks.extend(self.outline.block(value));
        finding
    }
}
