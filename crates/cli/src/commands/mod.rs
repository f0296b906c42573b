//! Each command: from its arguments to the library, and from the result to a folder and the screen.

mod cluster;
mod cv;
mod decompose;
mod demo;
mod explain;
mod job;
mod predict;
mod prepare;
mod simulate;
mod train;

use std::io::Write;

use clap::CommandFactory;
use polyome::{
    Result, Runner, Study,
    cluster::{Credentials, serve_admin},
};

use crate::{
    arguments::{Arguments, Command},
    console,
};
pub use cluster::coordinate;
pub use job::Job;

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Demo(arguments) => demo::run(arguments),
        Command::Simulate(arguments) => simulate::run(arguments),
        Command::Check(arguments) => prepare::check(arguments),
        Command::Pack(arguments) => prepare::pack(arguments),
        Command::Train(arguments) => train::run(arguments),
        Command::Predict(arguments) => predict::run(arguments),
        Command::Cv(arguments) => cv::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Jive(arguments) => decompose::jive(arguments),
        Command::Factor(arguments) => decompose::factor(arguments),
        Command::Coordinator(arguments) => cluster::coordinator(arguments),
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

/// Sets this process up: its threads, its device and its admin port.
pub fn start(study: &Study, rank: usize, runs_the_loop: bool) -> Result<Runner<'_>> {
    let runner = Runner::for_rank(study, rank)?;
    let listen = &study.settings().admin.listen;
    if !listen.is_empty() {
        let address = serve_admin(listen, &runner.device().name(), runs_the_loop)?;
        let whose = if runs_the_loop { "the run".into() } else { format!("worker {rank}") };
        tracing::info!(target: console::ALWAYS, "metrics of {whose} are at http://{address}/metrics");
    }
    Ok(runner)
}
