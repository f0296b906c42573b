//! What the user sees: log lines and progress on stderr, results on stdout.

use std::{
    fmt,
    io::{self, Write},
    panic,
    sync::{LazyLock, Mutex},
    time::Duration,
};

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use polyome_mae::Error;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
};

/// The target of log lines that even a quiet process shows.
pub const ALWAYS: &str = "always";
/// Between progress lines, where stderr is not a terminal.
pub const LOG_INTERVAL: Duration = Duration::from_secs(10);

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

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

/// Every warning so far, once.
pub fn warnings() -> Vec<String> {
    WARNINGS.lock().expect("a panic ends the process").iter().unique().cloned().collect()
}

/// Prints results. A closed pipe is the reader's choice, not an error.
pub fn show(text: impl fmt::Display) {
    let _ = writeln!(io::stdout(), "{text}");
}

/// Rows as an indented table: the first column to the left, and the others to the right.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let cell = |(column, text): (usize, &String)| {
        if column == 0 { format!("  {text:0$}", width(0)) } else { format!("  {text:>0$}", width(column)) }
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).join("").trim_end().to_owned()).join("\n")
}

struct PlainLines;

impl<S: Subscriber + for<'a> LookupSpan<'a>, F: for<'a> FormatFields<'a> + 'static> FormatEvent<S, F> for PlainLines {
    fn format_event(&self, context: &FmtContext<S, F>, mut writer: Writer, event: &Event) -> fmt::Result {
        let mut line = String::new();
        context.format_fields(Writer::new(&mut line), event)?;
        if *event.metadata().level() == Level::WARN {
            writer.write_str("warning: ")?;
            WARNINGS.lock().expect("a panic ends the process").push(line.clone());
        }
        writeln!(writer, "{line}")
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

/// It disappears when it is dropped.
pub fn bar(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    BARS.add(ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear))
}

/// A bar for work that comes in named stages of one length.
pub struct Activity(ProgressBar);

impl Activity {
    pub fn new(length: u64) -> Self {
        Self(bar("{msg} {wide_bar} {pos}/{len}", length))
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
