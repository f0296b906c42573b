//! The `polyome` binary, used as people and schedulers use it.

mod cases;
mod cohorts;
mod decomposition;
mod deployment;
mod downloads;
mod explanation;
mod faults;
mod folders;
mod formats;
mod handshake;
mod kubernetes;
mod launch;
mod leaks;
mod library;
mod manual;
mod mistakes;
mod monitoring;
mod prediction;
mod preprocessing;
mod released;
mod reports;
mod resources;
mod support;
mod targets;
mod training;
mod validation;
