//! What the user sees: log lines and progress on stderr, results on stdout.

use std::{
    fmt,
    io::{self, Write},
    panic,
    sync::{LazyLock, Mutex, OnceLock},
};

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use polyome::Error;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::{
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    prelude::*,
    registry::LookupSpan,
};

use crate::{arguments::Display, events};

/// The target of log lines that even a process that is spoken for shows.
pub const ALWAYS: &str = "always";

const MOST_WARNINGS: usize = 10_000;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());
static DISPLAY: OnceLock<Display> = OnceLock::new();

/// A `quiet` process shows only warnings and errors. So does, but for [`ALWAYS`], one that `is_spoken_for` by another.
pub fn start(display: Display, is_spoken_for: bool) {
    let Display { quiet, events } = *DISPLAY.get_or_init(|| display);
    let level = |is_hushed| if is_hushed { Level::WARN } else { Level::INFO };
    let ours = Targets::new().with_target("polyome", level(quiet || is_spoken_for)).with_target(ALWAYS, level(quiet));
    if quiet || events {
        BARS.set_draw_target(ProgressDrawTarget::hidden());
    }
    let lines = tracing_subscriber::fmt::layer().event_format(PlainLines).with_writer(|| AboveBars);
    tracing_subscriber::registry().with(lines).with(ours).init();

    let default_hook = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if polyome::process::is_reading_guarded() {
            return;
        }
        if crate::memory::is_exhausted(&panic.to_string()) {
            crate::memory::give_up();
        }
        default_hook(panic);
        crate::exit(101)
    }));
}

pub fn report(error: &Error) {
    let _ = BARS.clear();
    if display().events {
        return events::Event::Error { text: &error.to_string() }.send();
    }
    let _ = writeln!(io::stderr(), "error: {error}");
}

/// Keeps a warning for the summary and the report.
fn remember(warning: String) {
    let mut warnings = WARNINGS.lock().expect("a panic ends the process");
    if warnings.len() < MOST_WARNINGS {
        warnings.push(warning);
    }
}

/// Every warning so far, once.
pub fn warnings() -> Vec<String> {
    WARNINGS.lock().expect("a panic ends the process").iter().unique().cloned().collect()
}

/// Prints results. A closed pipe is the reader's choice, not an error.
pub fn show(text: impl fmt::Display) {
    if !display().quiet {
        let _ = writeln!(io::stdout(), "{text}");
    }
}

pub fn display() -> Display {
    DISPLAY.get().copied().unwrap_or_default()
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
        let is_warning = *event.metadata().level() == Level::WARN;
        if is_warning {
            remember(line.clone());
        }
        match (display().events, is_warning) {
            (true, true) => writer.write_str(&events::Event::Warning { text: &line }.line()),
            (true, false) => writer.write_str(&events::Event::Info { text: &line }.line()),
            (false, true) => writeln!(writer, "warning: {line}"),
            (false, false) => writeln!(writer, "{line}"),
        }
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

/// It disappears when it is dropped.
pub fn bar(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    BARS.add(ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear))
}
