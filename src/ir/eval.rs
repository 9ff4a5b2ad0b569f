//! The one evaluator of scalar operations, for the interpreter and for constant folding.

use super::{Op, Scalar};

/// The bits that an operation gives, zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// For an undefined result, what common hardware gives.
    pub bits: u64,
    pub undefined: bool,
}

/// One component of an operation whose [`Typing`](super::Typing) is not `Other`. `operand` is the
/// type of the first of `args`, which are zero-extended and as many as the operation takes.
pub fn scalar(_op: Op, _result: Scalar, _operand: Scalar, _args: [u64; 4]) -> Option<Outcome> {
    None
}
