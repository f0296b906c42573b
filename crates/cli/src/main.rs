//! The `polyome` binary: settings, progress and output folders around the library crates.

mod account;
mod arguments;
mod commands;
mod console;
mod decomposition;
mod launch;
mod output;
mod progress;
mod report;
mod settings;
mod study;

use std::io::Write;

use clap::Parser;
use polyome_cluster::shutdown;
use polyome_mae::Error;

use arguments::Arguments;

/// A mistake that trying again will not cure. Schedulers are told not to retry it.
const MISTAKE: u8 = 2;
const FAILURE: u8 = 1;

fn main() {
    let launched = launch::Role::of_this_process();
    console::start(launched.as_ref().is_some_and(launch::Role::is_worker));
    let watching = shutdown::watch().map_err(|error| Error::Lost(format!("cannot watch for signals: {error}")));
    match watching.and_then(|()| launched.map_or_else(|| commands::run(Arguments::parse().command), launch::Role::play))
    {
        Ok(()) => exit(0),
        Err(error) => fail(&error),
    }
}

fn fail(error: &Error) -> ! {
    console::report(error);
    exit(exit_code(error))
}

fn exit_code(error: &Error) -> u8 {
    match error {
        Error::Input(_) | Error::NotFinite { .. } => MISTAKE,
        Error::Storage { .. } | Error::Lost(_) => FAILURE,
        Error::Interrupted => shutdown::exit_code(),
    }
}

/// Skips libtorch's destructors, which are slow and unsafe while other threads run.
fn exit(code: u8) -> ! {
    let _ = std::io::stdout().flush();
    signal_hook::low_level::exit(code.into())
}
