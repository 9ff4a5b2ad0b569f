//! Tests of tgsi.
