//! Writes the IR as SPIR-V.
