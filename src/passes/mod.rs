//! The passes, one to a file. [`pipeline`](crate::pipeline) has their order.

pub mod structure;
