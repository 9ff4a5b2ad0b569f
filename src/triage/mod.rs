//! Finding faults: comparison, hazards and differences.

pub mod check;
pub mod compare;
pub mod diff;
pub mod pairing;
