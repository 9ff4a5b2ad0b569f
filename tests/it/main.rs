//! The tests through the library, the command line and a terminal. One binary links faster.

mod check;
mod compiled;
mod diff;
mod dxbc;
mod dxil;
mod exec;
mod inspector;
mod maxwell;
mod spirv;
mod structure;
mod support;
mod tgsi;
mod vulkan;
