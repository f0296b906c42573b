//! What is known of each sample apart from any model: its views, their levels, and its clinical values.

use itertools::Itertools;
use polyome_cohort::{Clinical, Column, Form, Value, survey};
use polyome_evaluate::patients::{associate, rank_correlation};
use polyome_mae::Views;
use polyome_report::{Colouring, Figure, Points, Report, thinned};
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{account::counted, settings::Settings};

/// These bound the page's size.
const MOST_POINTS: usize = 5000;
const MOST_STRIPES: usize = 1000;
const MOST_COLOURINGS: usize = 40;
const MOST_AXES: usize = 12;
const PRINCIPAL_AXES: i64 = 6;
/// The share of a factor's variance, in ranks, from which it is said to track something.
const TRACKING: f64 = 0.5;
/// In a narrower view, a sample's level is signal.
const LEAST_LEVELLED_FEATURES: usize = 50;
const BATCH_WORDS: [&str; 9] = ["batch", "plate", "site", "centre", "center", "lane", "chip", "slide", "depth"];

/// A name, and a value for each sample.
pub type Axis = (String, Vec<f64>);

/// Everything has a value for each sample that has a view.
pub struct Backdrop {
    pub ids: Vec<String>,
    pub columns: Vec<Column>,
    views: Vec<String>,
    present: Vec<Vec<bool>>,
    levels: Vec<Axis>,
}

/// The first few columns of a matrix.
pub fn columns_as_axes(names: impl IntoIterator<Item = String>, matrix: &Tensor) -> Vec<Axis> {
    names.into_iter().zip(matrix.unbind(1)).take(MOST_AXES).map(|(name, values)| (name, to_vec(&values))).collect()
}

/// An embedding's leading principal components, named with their shares of its variance.
pub fn principal_axes(embeddings: &Tensor) -> Vec<Axis> {
    let centred = embeddings - embeddings.mean_dim(0, true, None);
    let (strengths, directions) = centred.tr().mm(&centred).linalg_eigh("L");
    let shares = to_vec(&(strengths.flip(0) / strengths.sum(None).clamp_min(1e-300)));
    let names = (1..).zip(shares).map(|(number, share)| format!("PC{number} ({:.0}%)", 100.0 * share.abs()));
    columns_as_axes(names, &centred.mm(&directions.flip(1).slice(1, 0, PRINCIPAL_AXES, 1)))
}

impl Backdrop {
    pub fn new(views: &Views, clinical: Option<&Clinical>, settings: &Settings) -> Self {
        let (measured, task) = (views.measured_samples(), settings.task_columns());
        let ids = measured.iter().map(|&sample| views.samples[sample as usize].clone()).collect_vec();
        let mut columns = clinical.map_or(vec![], |clinical| survey(clinical, &ids, &task.survivals));
        let is_target = |column: &Column| task.predicted().any(|name| name.eq_ignore_ascii_case(&column.name));
        columns.sort_by_key(|column| (!is_target(column), !matches!(column.form, Form::Class { .. })));
        let wide = views.summaries.iter().filter(|view| view.aligned.features.len() >= LEAST_LEVELLED_FEATURES);
        let levels = wide.map(|view| {
            (view.name.clone(), measured.iter().map(|&sample| view.levels[sample as usize].into()).collect())
        });
        let names = views.summaries.iter().map(|view| view.name.clone()).collect();
        Self { ids, columns, views: names, present: views.presence(&measured), levels: levels.collect() }
    }

    /// A finding, and where some samples lack a view, a figure.
    pub fn add_cohort(&self, report: &mut Report) {
        let pattern = |row: usize| self.present.iter().map(|has| !has[row]).collect_vec();
        let complete = (0..self.ids.len()).filter(|&row| !pattern(row).contains(&true)).count();
        let size =
            format!("The cohort has {} and {}", counted(self.ids.len(), "sample"), counted(self.views.len(), "view"));
        report.findings.push(format!("{size} ({}); {complete} samples have every view.", self.views.join(", ")));
        if complete == self.ids.len() {
            return;
        }
        let rows = thinned(&(0..self.ids.len()).sorted_by_cached_key(|&row| pattern(row)).collect_vec(), MOST_STRIPES);
        let present = self.present.iter().map(|has| pick(has, &rows)).collect_vec();
        let names = self
            .views
            .iter()
            .zip(&self.present)
            .map(|(name, has)| format!("{name} ({})", has.iter().filter(|&&has| has).count()));
        let caption = format!("Which sample has which view, in blue.{}", self.note_thinning(rows.len()));
        report.figure("Cohort", caption, Figure::presence(&names.collect_vec(), &pick(&self.ids, &rows), &present));
    }

    /// A scatter plot that any clinical column can colour, after those in `first`.
    pub fn add_points(&self, report: &mut Report, section: &str, caption: &str, axes: &[Axis], first: &[Column]) {
        let rows = thinned(&(0..self.ids.len()).collect_vec(), MOST_POINTS);
        let colouring = |column: &Column| {
            let values = pick(&column.values, &rows).into_iter();
            let colouring = match &column.form {
                Form::Class { classes, .. } => {
                    Colouring::Classes(classes.clone(), values.map(|value| value?.class()).collect())
                }
                Form::Number { .. } => {
                    Colouring::Numbers(values.map(|value| value.and_then(Value::number).unwrap_or(f64::NAN)).collect())
                }
                Form::Survival { .. } => {
                    let events = values.map(|value| Some(value?.survival()?.event.into()));
                    Colouring::Classes(vec!["censored".into(), "event".into()], events.collect())
                }
            };
            (column.name.clone(), colouring)
        };
        let clinical = first.iter().chain(&self.columns).take(MOST_COLOURINGS).map(colouring);
        let levels = self
            .levels
            .iter()
            .map(|(view, levels)| (format!("mean of {view}"), Colouring::Numbers(pick(levels, &rows))));
        let axes = axes.iter().map(|(name, values)| (name.clone(), pick(values, &rows))).collect();
        let points = Points { samples: pick(&self.ids, &rows), axes, colourings: clinical.chain(levels).collect() };
        report.figure(section, format!("{caption}{}", self.note_thinning(rows.len())), Figure::from(points).wide());
    }

    /// Warns of each factor that follows the samples' depth or a batch.
    pub fn warn_of_artefacts(&self, axes: &[Axis]) {
        let rows = thinned(&(0..self.ids.len()).collect_vec(), MOST_POINTS);
        let is_batch = |column: &&Column| BATCH_WORDS.iter().any(|word| column.name.to_lowercase().contains(word));
        for (name, values) in axes {
            let pairs =
                |others: &dyn Fn(usize) -> f64| rank_correlation(rows.iter().map(|&row| (values[row], others(row))));
            for (view, levels) in &self.levels {
                let correlation = pairs(&|row| levels[row]);
                if correlation.powi(2) > TRACKING {
                    tracing::warn!(
                        "{name} tracks each sample's mean in view {view} (rank correlation {correlation:.2}), which may be depth or loading and not biology"
                    );
                }
            }
            for Column { name: column, values: batches, .. } in self.columns.iter().filter(is_batch) {
                let known = rows.iter().filter(|&&row| !values[row].is_nan());
                let grouped =
                    known.filter_map(|&row| Some((batches[row]?.class()?, Value::Number(values[row])))).collect_vec();
                let by_class = associate(&grouped)
                    .filter(|found| found.p < 1e-3)
                    .map(|found| found.statistic / (found.samples - 1) as f64);
                let share = by_class
                    .unwrap_or_else(|| pairs(&|row| batches[row].and_then(Value::number).unwrap_or(f64::NAN)).powi(2));
                if share > TRACKING {
                    tracing::warn!(
                        "{name} tracks the column {column}, which explains {:.0}% of its ranks. It may be a batch effect",
                        100.0 * share
                    );
                }
            }
        }
    }

    fn note_thinning(&self, shown: usize) -> String {
        if shown < self.ids.len() {
            format!(" It shows {shown} of the {} samples.", self.ids.len())
        } else {
            String::new()
        }
    }
}

fn pick<T: Clone>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row].clone()).collect()
}
