//! Facts about a module that several consumers need: loops, post-dominators, uniformity.

mod loops;

pub use loops::{Loop, LoopData, Loops};
