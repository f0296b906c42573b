//! One page of findings and figures, which opens offline. It takes only plain values, and escapes all text.
//!
//! ```
//! use polyome_report::{Figure, Line, Report};
//!
//! let mut report = Report::new("A run");
//! report.findings.push("The loss of <b> fell.".into());
//! report.figure("Training", "The loss at each step.", Figure::lines(["step", "loss"], [Line::new("loss", [(1.0, 0.9), (2.0, 0.4)])]));
//! assert!(report.html(&[], "seed = 0").contains("The loss of &lt;b&gt; fell."));
//! ```

mod figures;
mod points;

use minijinja::{Environment, Value, context};
use serde::Serialize;

pub use figures::{Figure, Line, Panel};
pub use points::{Colouring, Points};

#[derive(Default, Serialize)]
pub struct Report {
    title: String,
    pub findings: Vec<String>,
    sections: Vec<Section>,
    /// A paragraph that could go in a paper.
    pub methods: String,
}

#[derive(Serialize)]
struct Section {
    title: String,
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    caption: String,
    figure: Option<Figure>,
    /// The first row is the header.
    table: Vec<Vec<String>>,
}

impl Report {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds to the section of this title, or starts it.
    pub fn figure(&mut self, section: &str, caption: impl Into<String>, figure: Figure) {
        self.add(section, Item { caption: caption.into(), figure: Some(figure), table: vec![] });
    }

    pub fn table(&mut self, section: &str, caption: impl Into<String>, table: Vec<Vec<String>>) {
        self.add(section, Item { caption: caption.into(), figure: None, table });
    }

    fn add(&mut self, title: &str, item: Item) {
        match self.sections.iter_mut().find(|section| section.title == title) {
            Some(section) => section.items.push(item),
            None => self.sections.push(Section { title: title.into(), items: vec![item] }),
        }
    }

    pub fn html(&self, warnings: &[String], settings: &str) -> String {
        // The second script typesets formulas, which no figure has.
        let scripts = plotly::Plot::offline_js_sources();
        let plotly = scripts.split_inclusive("</script>").next().unwrap_or_default();
        let [plotly, style, script] =
            [plotly, include_str!("../assets/report.css"), include_str!("../assets/report.js")]
                .map(|ours| Value::from_safe_string(ours.into()));
        let page = context!(report => self, warnings, settings, plotly, style, script);
        Environment::new()
            .render_named_str("report.html", include_str!("../assets/report.html"), page)
            .expect("the template is valid")
    }
}

/// At most `most` of the items, evenly spaced, with the first and the last.
pub fn thinned<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let count = items.len().min(most);
    (0..count).map(|index| items[index * (items.len() - 1) / (count - 1).max(1)].clone()).collect()
}

/// Four digits are all that a figure shows, and keep the page small. NaN becomes a gap.
fn rounded(values: impl IntoIterator<Item = f64>) -> Vec<Option<f64>> {
    let round = |value: f64| {
        let scale = 10_f64.powi((3.0 - value.abs().log10().floor()).clamp(0.0, 12.0) as i32);
        value.is_finite().then(|| (value * scale).round() / scale)
    };
    values.into_iter().map(round).collect()
}
