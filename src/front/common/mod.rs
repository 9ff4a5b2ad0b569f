//! What several lifters spell out in the same way.

pub mod arithmetic;
pub mod calls;
pub mod flow;
pub mod interface;
pub mod memory;
