//! Tests of dxil.
