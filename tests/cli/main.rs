//! The `polyome` binary, used as people and schedulers use it.

mod cohorts;
mod decomposition;
mod deployment;
mod faults;
mod formats;
mod handshake;
mod kubernetes;
mod launch;
mod mistakes;
mod monitoring;
mod support;
mod training;
