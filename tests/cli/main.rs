//! The `polyome` binary, used as people and schedulers use it.

mod cohorts;
mod decomposition;
mod deployment;
mod explanation;
mod faults;
mod formats;
mod handshake;
mod kubernetes;
mod launch;
mod manual;
mod mistakes;
mod monitoring;
mod reports;
mod support;
mod targets;
mod training;
mod validation;
