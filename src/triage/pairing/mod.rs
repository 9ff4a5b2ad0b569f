//! Works out which resources, stage inputs and outputs of a SPIR-V module stand for which of the
//! source's, so that the two can run on the same [`Inputs`].
//!
//! Resources keep the source's names. A wrong pairing looks like a miscompile, so a convention
//! counts only if it explains every descriptor that the module uses, and in one way.

mod binder;
mod dxvk;
mod fill;
mod formats;
mod heap;
mod plain;
mod ports;
mod proton;
mod root_block;
mod side;
mod signatures;

use std::fmt;
use std::path::Path;

pub use binder::SourceBinder;
use binder::{Resources, Route};
use side::Side;

use crate::exec::{Inputs, Port, Program};
use crate::front::Shader;
use crate::ir::{Module, Text};
use crate::profile::{Binding, Profile};
use crate::root_signature::RootSignature;
use crate::text::plain;

/// What is known besides the two modules.
#[derive(Clone, Copy)]
pub struct Hints<'a> {
    /// `--bind NAME=SET.BINDING`.
    pub binds: &'a [(Text, Binding)],
    pub root_signature: Option<&'a RootSignature>,
    /// The folders of these two are searched for root signatures.
    pub source_path: Option<&'a Path>,
    pub other_path: Option<&'a Path>,
    /// The profile that the source was lifted with.
    pub profile: &'a Profile,
}

/// Something of the source's, and where the other module has it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Match {
    pub source: String,
    pub other: String,
}

/// The other module's [`Binder`](crate::exec::Binder).
#[derive(Clone, Debug, serde::Serialize)]
pub struct Pairing {
    /// The convention that the resources follow.
    pub by: String,
    pub resources: Vec<Match>,
    /// The stage inputs and outputs that are not in the same place on both sides.
    pub moved: Vec<Match>,
    #[serde(skip)]
    routes: Resources,
    #[serde(skip)]
    ignored: Vec<Port>,
    #[serde(skip)]
    has_views: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Unpaired {
    pub reason: String,
    /// `--bind` options for the user to complete; empty if none would help.
    pub bind: Vec<String>,
}

type Paired<T> = Result<T, Unpaired>;

impl Unpaired {
    fn new(reason: impl fmt::Display) -> Self {
        Self { reason: reason.to_string(), bind: Vec::new() }
    }
}

/// What every convention looks at.
struct Problem<'a> {
    shader: &'a dyn Shader,
    source: Side<'a>,
    other: Side<'a>,
    hints: &'a Hints<'a>,
}

/// Pairs two modules at `lift`, and gives the other program's stage ports the source's numbers.
pub fn pair(
    shader: &dyn Shader,
    source: &Module,
    source_program: &Program,
    other: &Module,
    other_program: &mut Program,
    hints: &Hints,
) -> Result<Pairing, Unpaired> {
    let (own, theirs) = (source_program.stage, other_program.stage);
    if own != theirs {
        return Err(Unpaired::new(format_args!("the stages differ: {own} and {theirs}")));
    }
    let problem = Problem {
        shader,
        source: Side::new(source, source_program, hints.profile),
        other: Side::new(other, other_program, &Profile::default()),
        hints,
    };
    let routes = resources(&problem)?;
    formats::check(&problem, &routes)?;
    let ports::Moves { moved, ignored, has_views } =
        ports::pair(shader, source_program, other_program)?;
    for (descriptor, route) in other_program.descriptors.iter_mut().zip(&routes.routes) {
        // These hold several of the source's arrays, each as long as the interpreter lets one be.
        if matches!(route, Route::Heap { .. } | Route::Combined { .. }) {
            descriptor.count.get_or_insert(u32::MAX);
        }
    }
    let (by, resources) = (routes.by.clone(), routes.matches(other));
    Ok(Pairing { by, resources, moved, routes, ignored, has_views })
}

fn resources(problem: &Problem) -> Paired<Resources> {
    if problem.source.is_direct3d() {
        if let Some(found) = proton::pair(problem) {
            return found;
        }
        if let Some(found) = dxvk::pair(problem) {
            return found;
        }
    }
    let mut resources = Resources::new(problem);
    plain::push_constants(problem, &mut resources)?;
    plain::pair(problem, resources)
}

impl Pairing {
    /// The binder to run the source with.
    pub fn source_binder(&self) -> SourceBinder<'_> {
        SourceBinder(self)
    }

    /// Adds what only the other module reads: root blocks, push data and tables of addresses. Call
    /// it after the source's run, which generates the resources that these point to.
    pub fn prepare(&self, inputs: &mut Inputs) {
        fill::apply(&self.routes, &mut inputs.resources);
    }

    /// Whether a resource is one that [`prepare`](Self::prepare) adds.
    pub fn is_made_up(name: &str) -> bool {
        fill::MADE_UP.contains(&name)
    }

    /// Whether an output of the other module stands for nothing that the source can show.
    pub fn ignores(&self, port: Port) -> bool {
        self.ignored.contains(&port)
    }
}

impl fmt::Display for Pairing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "paired by {}", plain(&self.by))?;
        let rows = || self.resources.iter().chain(&self.moved);
        let width = rows().map(|row| row.source.chars().count()).max().unwrap_or(0).min(32);
        rows().try_for_each(|row| {
            write!(f, "\n  {:width$}  {}", plain(&row.source), plain(&row.other))
        })
    }
}

impl fmt::Display for Unpaired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&plain(&self.reason))?;
        if self.bind.is_empty() {
            return Ok(());
        }
        f.write_str("; put the source's names in place of each ? and add:\n ")?;
        self.bind.iter().try_for_each(|bind| write!(f, " --bind {}", plain(bind)))
    }
}

impl std::error::Error for Unpaired {}
