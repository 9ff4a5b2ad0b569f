//! Hazards in a shader.
