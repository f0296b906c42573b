//! The `polyome` binary: arguments, progress and output folders around the library.

mod arguments;
mod commands;
mod console;
mod events;
mod launch;
mod memory;
mod output;
mod progress;

use std::io::Write;

use clap::Parser;
use polyome::Error;
use polyome::cluster::shutdown;

use arguments::{Arguments, Display};

/// A mistake that trying again will not cure. Schedulers are told not to retry it.
const MISTAKE: u8 = 2;
const FAILURE: u8 = 1;

polyome::tune_process!();

fn main() {
    let result = match launch::Role::of_this_process() {
        Some(role) => start(role.display, role.is_worker()).and_then(|()| role.play()),
        None => {
            let Arguments { command, display } = Arguments::parse();
            start(display, false).and_then(|()| commands::run(command))
        }
    };
    match result {
        Ok(()) => exit(0),
        Err(error) => fail(&error),
    }
}

fn start(display: Display, is_spoken_for: bool) -> Result<(), Error> {
    console::start(display, is_spoken_for);
    shutdown::watch().map_err(|error| Error::Lost(format!("cannot watch for signals: {error}")))
}

fn fail(error: &Error) -> ! {
    console::report(error);
    exit(exit_code(error))
}

fn exit_code(error: &Error) -> u8 {
    match error {
        Error::Interrupted => shutdown::exit_code(),
        _ if error.is_mistake() => MISTAKE,
        _ => FAILURE,
    }
}

/// Skips libtorch's destructors, which are slow and unsafe while other threads run.
fn exit(code: u8) -> ! {
    let _ = std::io::stdout().flush();
    signal_hook::low_level::exit(code.into())
}
