//! Facts about a module that several consumers need: loops, post-dominators, uniformity.
