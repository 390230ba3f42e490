//! .

mod cache;
mod driver;
mod nvrtc;
