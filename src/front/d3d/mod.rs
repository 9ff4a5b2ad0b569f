//! What DXBC and DXIL share: the container, signatures and the meaning of their operations.

pub mod arithmetic;
pub mod buffer;
pub mod container;
pub mod io;
pub mod signature;
pub mod stages;
pub mod texture;
