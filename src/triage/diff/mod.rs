//! Differences between two modules.
