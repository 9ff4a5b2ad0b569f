//! Writes the IR as TGSI.
