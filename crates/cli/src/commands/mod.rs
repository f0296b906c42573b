//! One module for each command.

mod check;
mod cluster;
mod cv;
mod demo;
mod explain;
mod factor;
mod jive;
mod pack;
mod predict;
mod simulate;
mod train;

use std::io::Write;

use clap::CommandFactory;
use polyome_cluster::Credentials;
use polyome_mae::Result;

use crate::{
    arguments::{Arguments, Command},
    console,
};
pub use cluster::{coordinate, work};

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Simulate(arguments) => simulate::run(&arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Pack(arguments) => pack::run(arguments),
        Command::Train(arguments) => train::run(&arguments),
        Command::Predict(arguments) => predict::run(arguments),
        Command::Cv(arguments) => cv::run(arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Jive(arguments) => jive::run(&arguments),
        Command::Factor(arguments) => factor::run(&arguments),
        Command::Coordinator(arguments) => cluster::coordinator(&arguments),
        Command::Worker(arguments) => cluster::worker(arguments),
        Command::Save { source, destination } => crate::output::copy(&source, &destination),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "polyome", &mut script);
            let _ = std::io::stdout().write_all(&script);
            Ok(())
        }
        Command::Credentials { out } => {
            Credentials::generate().write(&out)?;
            console::show(format!(
                "Credentials are in {}. Give them to one run's processes, and to nobody else.",
                out.display()
            ));
            Ok(())
        }
    }
}
