//! The passes, one to a file. [`pipeline`](crate::pipeline) has their order.

pub mod entry;
pub mod inline;
pub mod recover;
pub mod resources;
pub mod simplify;
pub mod split;
pub mod ssa;
pub mod structure;
pub mod types;
pub mod unssa;
