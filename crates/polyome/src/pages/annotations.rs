//! What is known of each sample apart from any model: its views, their levels, and its clinical values.

use itertools::Itertools;
use polyome_cohort::{Clinical, Column, ColumnKind, Value, survey};
use polyome_explain::{batch_tracked, level_tracked, principal_components};
use polyome_mae::CohortMetadata;
use polyome_report::{Colouring, Figure, Points, Report, thinned};
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{Settings, cohort::counted, log::Log};

/// These bound the page's size.
const MOST_POINTS: usize = 5000;
const MOST_STRIPES: usize = 1000;
const MOST_COLOURINGS: usize = 40;
const MOST_AXES: usize = 12;
const PRINCIPAL_AXES: usize = 6;
/// In a narrower view, a sample's level is signal.
const LEAST_LEVELLED_FEATURES: usize = 50;
const BATCH_WORDS: [&str; 9] = ["batch", "plate", "site", "centre", "center", "lane", "chip", "slide", "depth"];

/// A name, and a value for each sample.
pub type Axis = (String, Vec<f64>);

/// Everything has a value for each sample that has a view.
pub struct SampleAnnotations {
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
    let (components, shares) = principal_components(embeddings, PRINCIPAL_AXES);
    let names = (1..).zip(shares).map(|(number, share)| format!("PC{number} ({:.0}%)", 100.0 * share));
    columns_as_axes(names, &components)
}

impl SampleAnnotations {
    pub fn new(cohort: &CohortMetadata, clinical: Option<&Clinical>, settings: &Settings) -> Self {
        let measured = cohort.measured_samples();
        let task = settings.task_columns();
        let ids = cohort.ids(&measured);
        let mut columns = clinical.map_or(vec![], |clinical| survey(clinical, &ids, &task.survivals));
        let is_target = |column: &Column| task.predicted().any(|name| name.eq_ignore_ascii_case(&column.name));
        columns.sort_by_key(|column| (!is_target(column), !matches!(column.kind, ColumnKind::Class { .. })));
        let wide = cohort.views.iter().filter(|view| view.aligned.features.len() >= LEAST_LEVELLED_FEATURES);
        let levels = wide.map(|view| {
            (view.name.clone(), measured.iter().map(|&sample| view.levels[sample as usize].into()).collect())
        });
        let names = cohort.views.iter().map(|view| view.name.clone()).collect();
        Self { ids, columns, views: names, present: cohort.presence(&measured), levels: levels.collect() }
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
            let colouring = match &column.kind {
                ColumnKind::Class { classes, .. } => {
                    Colouring::Classes(classes.clone(), values.map(|value| value?.class()).collect())
                }
                ColumnKind::Number { .. } => {
                    Colouring::Numbers(values.map(|value| value.and_then(Value::number).unwrap_or(f64::NAN)).collect())
                }
                ColumnKind::Survival { .. } => {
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
    pub fn warn_of_artefacts(&self, axes: &[Axis], log: &Log) {
        let rows = thinned(&(0..self.ids.len()).collect_vec(), MOST_POINTS);
        let is_batch = |column: &&Column| BATCH_WORDS.iter().any(|word| column.name.to_lowercase().contains(word));
        for (name, values) in axes {
            let factor = pick(values, &rows);
            for (view, levels) in &self.levels {
                if let Some(correlation) = level_tracked(&factor, &pick(levels, &rows)) {
                    log.warn(format!(
                        "{name} tracks each sample's mean in view {view} (rank correlation {correlation:.2}), which \
                         may be depth or loading and not biology"
                    ));
                }
            }
            for Column { name: column, values: batches, .. } in self.columns.iter().filter(is_batch) {
                if let Some(share) = batch_tracked(&factor, &pick(batches, &rows)) {
                    log.warn(format!(
                        "{name} tracks the column {column}, which explains {:.0}% of its ranks. It may be a batch effect",
                        100.0 * share
                    ));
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
