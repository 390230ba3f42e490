//! Compiled regions and modules, kept between calls and between processes.

pub(crate) mod disk;
