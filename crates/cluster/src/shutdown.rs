//! SIGTERM and SIGINT. The process exits at once, unless it holds work that is about to be saved.
//! The exit code is never 0, or a scheduler would take the run for complete.

use std::{
    io,
    sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};

/// Inside the 30 seconds that Kubernetes and Slurm allow by default.
pub const GRACE: Duration = Duration::from_secs(25);

static SIGNAL: AtomicI32 = AtomicI32::new(0);
static HOLDING: AtomicBool = AtomicBool::new(false);

pub fn watch() -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGINT])?;
    thread::spawn(move || {
        SIGNAL.store(signals.forever().next().unwrap_or(SIGTERM), SeqCst);
        let started = Instant::now();
        while HOLDING.load(SeqCst) && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
        }
        signal_hook::low_level::exit(exit_code().into());
    });
    Ok(())
}

/// While holding, the process checks [`is_requested`] and stops by itself.
pub fn hold(holding: bool) {
    if !holding && is_requested() {
        signal_hook::low_level::exit(exit_code().into());
    }
    HOLDING.store(holding, SeqCst);
}

pub fn is_requested() -> bool {
    SIGNAL.load(SeqCst) != 0
}

/// The shell's code for the signal that came.
pub fn exit_code() -> u8 {
    128 + SIGNAL.load(SeqCst) as u8
}
