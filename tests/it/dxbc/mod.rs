//! The DXBC front end, and what it shares with DXIL.

mod arithmetic;
mod assembler;
mod bad_input;
mod control_flow;
mod descriptors;
mod harness;
mod listing;
mod memory;
mod passes;
mod stages;
mod textures;
