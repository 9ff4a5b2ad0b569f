//! Finding faults: comparison, hazards and differences.

pub mod check;
pub mod diff;
pub mod pairing;
