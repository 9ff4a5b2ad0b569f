//! Tests of dxbc.
