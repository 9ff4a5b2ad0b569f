//! Runs a module on a Vulkan driver.
