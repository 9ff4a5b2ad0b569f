//! What DXBC and DXIL share: the container, signatures and the meaning of their operations.
