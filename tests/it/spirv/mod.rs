//! Tests of spirv.
