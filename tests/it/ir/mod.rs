//! The IR's own analyses, and the passes that every format shares.

mod dominators;
