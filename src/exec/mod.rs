//! The interpreter: runs the IR of any step on the CPU, a wave at a time.
//!
//! A [`Program`] is a module prepared for running. [`Program::run`] takes [`Inputs`] and adds to
//! them whatever they lack, so that a second program given the same inputs sees the same data. The
//! inputs are otherwise left alone: what the shader wrote comes back in a [`Run`].

mod cell;
pub mod file;
mod generate;
pub mod image;
mod inputs;
mod machine;
mod observer;
mod port;
mod program;
mod record;
mod run;
mod trace;

pub use cell::{Cause, Cell, Lanes, Mark, show};
pub use inputs::{
    Aliases, Binder, Inputs, Kind, MAX_RESOURCE_BYTES, PUSH_CONSTANTS, Resource, ResourceId,
    Resources, Site,
};
pub use observer::{Access, AccessKind, Address, Coverage, Observer, Results, WaveState};
pub use port::{Port, Varying};
pub use program::{Lead, Program, Setup};
pub use record::{Node, Record, Role, Use};
pub use run::{Contraction, Emitted, Run, Settings, Stop, StopKind, VaryingRows, Word};
pub use trace::{Event, Trace};
