//! Tests of maxwell.
