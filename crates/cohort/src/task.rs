//! What a model predicts, and the covariates that it is given.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Clinical, Column, ColumnKind, Reading, Result, Value, preprocess::CLIP};

const MOST_LEVELS: usize = 100;

/// The clinical columns that a study names.
#[derive(Default)]
pub struct TaskColumns<'a> {
    pub targets: &'a [String],
    /// Each a time and its event.
    pub survivals: Vec<(&'a str, &'a str)>,
    pub covariates: &'a [String],
    /// Columns whose type is not to be guessed.
    pub classes: &'a [String],
    pub numbers: &'a [String],
}

/// Without targets, a model is unsupervised.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Task {
    pub targets: Vec<Column>,
    pub covariates: Vec<Column>,
}

impl TaskColumns<'_> {
    /// Every column that is predicted, survival times included.
    pub fn predicted(&self) -> impl Iterator<Item = &str> {
        self.targets.iter().map(String::as_str).chain(self.survivals.iter().flat_map(|&(time, event)| [time, event]))
    }

    /// The targets, then the covariates, each with what may be wrong with it.
    pub fn read_each(&self, clinical: &Clinical, samples: &[String], training: &[u32]) -> [Vec<Result<Column>>; 2] {
        let read = |name: &String, otherwise| {
            let is_in = |names: &[String]| names.iter().any(|other| other.to_lowercase() == name.to_lowercase());
            let stated =
                is_in(self.classes).then_some(Reading::Class).or(is_in(self.numbers).then_some(Reading::Number));
            Column::read(clinical, name, stated.unwrap_or(otherwise), samples, training)
        };
        let refuse = |column: &Column, problem: String| clinical.bad_column(&column.name, problem);
        let learnable = |column: Result<Column>| {
            let column = column?;
            let lack =
                column.lack(training).map(|lack| refuse(&column, format!("has {lack} among the training samples")));
            lack.map_or(Ok(column), Err)
        };
        let covariate = |name| match read(name, Reading::NumberOrText)? {
            column if column.kind.outputs() > MOST_LEVELS => Err(refuse(
                &column,
                format!("has {} levels, and a covariate can have {MOST_LEVELS}", column.kind.outputs()),
            )),
            column => Ok(column.robustly_fitted_on(training)),
        };
        let survivals =
            self.survivals.iter().map(|(time, event)| Column::read_survival(clinical, time, event, samples));
        let targets = self.targets.iter().map(|name| read(name, Reading::Either)).chain(survivals).map(learnable);
        [targets.collect(), self.covariates.iter().map(covariate).collect()]
    }

    pub fn read(&self, clinical: &Clinical, samples: &[String], training: &[u32]) -> Result<Task> {
        let [targets, covariates] =
            self.read_each(clinical, samples, training).map(|each| each.into_iter().try_collect());
        Ok(Task { targets: targets?, covariates: covariates? })
    }
}

impl Task {
    /// With the statistics of these samples.
    pub fn fitted_on(&self, training: &[u32]) -> Self {
        Self {
            targets: self.targets.iter().map(|column| column.clone().fitted_on(training)).collect(),
            covariates: self.covariates.iter().map(|column| column.clone().robustly_fitted_on(training)).collect(),
        }
    }

    /// A model gives a logit for each class of each class target, and one for any other target.
    pub fn outputs(&self) -> usize {
        self.targets.iter().map(|target| target.kind.outputs()).sum()
    }

    /// Each target, and the places of its logits.
    pub fn spans(&self) -> impl Iterator<Item = (&Column, Range<usize>)> {
        self.targets.iter().scan(0, |end, target| {
            let start = std::mem::replace(end, *end + target.kind.outputs());
            Some((target, start..*end))
        })
    }

    pub fn is_labelled(&self, sample: u32) -> bool {
        self.targets.iter().any(|target| target.values[sample as usize].is_some())
    }

    pub fn design_width(&self) -> usize {
        1 + self.covariates.iter().map(|covariate| covariate.kind.outputs()).sum::<usize>()
    }

    /// For each sample a one, then the covariates: numbers as z-scores, and classes as centred indicators.
    /// A missing or absurd value, or a level that training did not have, counts as average.
    pub fn design(&self, samples: &[u32]) -> Vec<f64> {
        let mut cells = Vec::with_capacity(samples.len() * self.design_width());
        for &sample in samples {
            cells.push(1.0);
            for column @ Column { kind, values, .. } in &self.covariates {
                match (kind, values[sample as usize]) {
                    (ColumnKind::Number { .. }, _) => {
                        cells.push(column.z_score(sample).unwrap_or(0.0).clamp(-CLIP, CLIP))
                    }
                    (ColumnKind::Class { shares, .. }, Some(Value::Class(own)))
                        if shares.get(own).is_some_and(|&share| share > 0.0) =>
                    {
                        cells.extend(shares.iter().enumerate().map(|(class, share)| f64::from(class == own) - share));
                    }
                    _ => cells.resize(cells.len() + kind.outputs(), 0.0),
                }
            }
        }
        cells
    }
}
