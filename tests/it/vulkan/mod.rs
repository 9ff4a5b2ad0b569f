//! Tests of vulkan.
