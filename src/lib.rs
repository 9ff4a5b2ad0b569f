//! Translates shaders to SPIR-V one visible step at a time.

pub mod analysis;
pub mod back;
pub mod cli;
pub mod error;
pub mod exec;
pub mod folder;
pub mod front;
pub mod ir;
pub mod links;
pub mod passes;
pub mod pipeline;
pub mod profile;
pub mod review;
pub mod root_signature;
pub mod scan;
pub mod text;
pub mod triage;
pub mod tui;
pub mod vulkan;

pub use error::{Error, Result};
pub use pipeline::Options;
