//! Tests of compiled.
