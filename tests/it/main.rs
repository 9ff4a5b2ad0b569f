//! The tests through the library, the command line and a terminal. One binary links faster.

mod check;
mod compare;
mod compiled;
mod diff;
mod dxbc;
mod dxil;
mod exec;
mod files;
mod folder;
mod inspector;
mod ir;
mod manual;
mod maxwell;
mod pairing;
mod reuse;
mod review;
mod spirv;
mod structure;
mod support;
mod tgsi;
mod vulkan;
