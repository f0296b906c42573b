//! What the user sees: log lines and progress on stderr, results on stdout.

use std::{
    fmt,
    io::{self, Write},
    panic,
    sync::LazyLock,
    time::{Duration, Instant},
};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use polyome_cluster::{set_ready, shutdown};
use polyome_mae::{Begun, Error, Fit, Monitor, StepRecord, Views};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
};

use crate::account::Account;

/// The target of log lines that even a quiet process shows.
pub const ALWAYS: &str = "always";
/// Between progress lines, where stderr is not a terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A `quiet` process shows only warnings, because another one speaks for the run.
pub fn start(quiet: bool) {
    let ours = Targets::new()
        .with_target("polyome", if quiet { Level::WARN } else { Level::INFO })
        .with_target(ALWAYS, Level::INFO);
    let lines = tracing_subscriber::fmt::layer().event_format(PlainLines).with_writer(|| AboveBars);
    tracing_subscriber::registry().with(lines).with(ours).init();

    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if polyome_cohort::is_reading_guarded() {
            return;
        }
        // tch panics when libtorch cannot allocate, which is no bug of ours.
        let message = panic.to_string();
        if message.contains("out of memory") || message.contains("can't allocate memory") {
            crate::fail(&Error::Input(
                "out of memory. Lower train.batch_size or the layers' widths, or add replicas".into(),
            ));
        }
        default_hook(panic);
        crate::exit(101)
    }));
}

pub fn report(error: &Error) {
    let _ = BARS.clear();
    let _ = writeln!(io::stderr(), "error: {error}");
}

/// Prints results. A closed pipe is the reader's choice, not an error.
pub fn show(text: impl fmt::Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

struct PlainLines;

impl<S: Subscriber + for<'a> LookupSpan<'a>, F: for<'a> FormatFields<'a> + 'static> FormatEvent<S, F> for PlainLines {
    fn format_event(&self, context: &FmtContext<S, F>, mut writer: Writer, event: &Event) -> fmt::Result {
        if *event.metadata().level() == Level::WARN {
            writer.write_str("warning: ")?;
        }
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}

struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = BARS.suspend(|| io::stderr().write_all(bytes));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn warn_unless_converged(converged: bool) {
    if !converged {
        tracing::warn!(
            "the fit has not converged, so its last components are approximate. Lower ranks converge faster"
        );
    }
}

/// A bar for work that comes in named stages of one length.
pub struct Activity(ProgressBar);

impl Activity {
    pub fn new(length: u64) -> Self {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}").expect("the template is valid");
        Self(BARS.add(ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)))
    }

    pub fn begin(&self, stage: String) {
        if BARS.is_hidden() && self.0.elapsed() >= LOG_INTERVAL {
            tracing::info!("{stage}");
            self.0.reset_elapsed();
        }
        self.0.set_position(0);
        self.0.set_message(stage);
    }

    pub fn advance(&self) {
        self.0.inc(1);
    }
}

/// Shows a fit's progress, and passes signals on to it.
pub struct Progress {
    bar: ProgressBar,
    logged: Instant,
    /// False after a recovery, when the preprocessing has been shown already.
    is_first: bool,
}

impl Progress {
    pub fn new(is_first: bool) -> Self {
        Self { bar: ProgressBar::hidden(), logged: Instant::now(), is_first }
    }
}

impl Monitor for Progress {
    fn begin(&mut self, fit: &Fit, views: &Views, begun: &[Begun], steps_done: u64) {
        if self.is_first {
            let mut account = Account::default();
            account.preprocessing(&views.summaries, begun);
            account.log();
        }
        shutdown::hold(true);
        set_ready(true);
        if steps_done > 0 {
            tracing::info!("continuing from the checkpoint of step {steps_done}");
        }
        let style = ProgressStyle::with_template("training {wide_bar} {pos}/{len}  {msg}  {eta} left");
        let bar = ProgressBar::new(fit.steps()).with_position(steps_done).with_finish(ProgressFinish::AndClear);
        self.bar = BARS.add(bar.with_style(style.expect("the template is valid")));
        self.bar.reset_eta();
    }

    fn step(&mut self, record: &StepRecord) {
        self.bar.set_position(record.step);
        self.bar.set_message(format!("loss {:.4}", record.loss));
        let steps = self.bar.length().unwrap_or_default();
        if record.step == steps {
            self.bar.finish_and_clear();
        }
        if BARS.is_hidden() && self.logged.elapsed() >= LOG_INTERVAL {
            tracing::info!("step {} of {steps}: loss {:.4}", record.step, record.loss);
            self.logged = Instant::now();
        }
    }

    fn is_interrupted(&self) -> bool {
        shutdown::is_requested()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        set_ready(false);
    }
}
