//! A clinical column with a type: a class, a number, or a survival time with its event.

mod cells;
mod numbers;

use std::collections::HashMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Clinical, Note, Result, Survival, examples, seed::Seed, text::is_placeholder};
pub use cells::{as_number, read_greatest, read_labels, read_numbers, thousands_note};
use numbers::mean_and_deviation;

/// A column with more different numbers than this holds quantities.
const MOST_NUMBERED_CLASSES: usize = 10;
const MOST_CLASSES: usize = 1000;

/// What a model remembers of a column. Its statistics are those of the training samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ColumnKind {
    Class {
        classes: Vec<String>,
        shares: Vec<f64>,
    },
    Number {
        centre: f64,
        spread: f64,
    },
    /// The column itself is the event.
    Survival {
        time: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// Past the end of the classes, it is one that no training sample has.
    Class(usize),
    Number(f64),
    Survival(Survival),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(flatten)]
    pub kind: ColumnKind,
    /// For each sample of the cohort. They are never stored with a model.
    #[serde(skip)]
    pub values: Vec<Option<Value>>,
}

/// What to take a column of numbers for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Class,
    Number,
    /// A class if it has only a few values, all whole.
    Either,
    /// A number, unless there is text.
    NumberOrText,
}

impl ColumnKind {
    /// How many logits a model gives for it.
    pub fn outputs(&self) -> usize {
        if let Self::Class { classes, .. } = self { classes.len() } else { 1 }
    }
}

impl Value {
    /// A fingerprint of a cell and of `start`. Stored models hold these.
    pub fn digest(cell: Option<Self>, start: Seed) -> Seed {
        match cell {
            None => start.named("missing"),
            Some(Self::Class(class)) => start.numbered(class as u64),
            Some(Self::Number(number)) => start.numbered(number.to_bits()),
            Some(Self::Survival(known)) => start.numbered(known.time.to_bits()).numbered(known.event.into()),
        }
    }

    pub fn class(self) -> Option<usize> {
        if let Self::Class(class) = self { Some(class) } else { None }
    }

    pub fn number(self) -> Option<f64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn survival(self) -> Option<Survival> {
        if let Self::Survival(survival) = self { Some(survival) } else { None }
    }
}

impl Column {
    /// The type and the classes go by the `training` samples, so that no other sample can change a model.
    pub fn read(
        clinical: &Clinical,
        name: &str,
        reading: Reading,
        samples: &[String],
        training: &[u32],
    ) -> Result<Self> {
        let refuse = |problem: String| Err(clinical.bad_column(name, problem));
        let labels = read_labels(clinical, name, samples)?;
        let seen = training.iter().filter_map(|&sample| labels[sample as usize].clone());
        let labelled = seen.clone().count();
        let seen = seen.unique();
        let mut classes = seen.sorted_unstable().collect_vec();
        let numbers = classes.iter().filter_map(|class| as_number(class)).collect_vec();
        let are_many = numbers.len() > MOST_NUMBERED_CLASSES;
        let are_all = numbers.len() == classes.len();
        let is_number = match reading {
            Reading::Class => false,
            Reading::Number => true,
            Reading::Either => are_many || (are_all && numbers.iter().any(|value| value.fract() != 0.0)),
            Reading::NumberOrText => are_many || are_all,
        };
        if are_all {
            classes.sort_by(|a, b| as_number(a).partial_cmp(&as_number(b)).expect("they are finite"));
        }
        let kind = match classes.len() {
            0 => return refuse("has no value for any training sample".into()),
            _ if is_number => ColumnKind::Number { centre: 0.0, spread: 1.0 },
            // Such as ids, dates, or numbers with a unit.
            count if reading != Reading::Class && count > MOST_NUMBERED_CLASSES.max(labelled / 2) => {
                let cure = "Write plain numbers, or list the column in data.classes";
                return refuse(format!(
                    "has {count} different texts in {labelled} samples: {}. {cure}",
                    examples(classes)
                ));
            }
            1..=MOST_CLASSES => ColumnKind::Class { classes, shares: vec![] },
            count => return refuse(format!("has {count} classes, and the limit is {MOST_CLASSES}")),
        };
        Ok(Self { name: name.into(), kind, values: vec![] }.filled(clinical, samples)?.fitted_on(training))
    }

    pub fn read_survival(clinical: &Clinical, time: &str, event: &str, samples: &[String]) -> Result<Self> {
        Self { name: event.into(), kind: ColumnKind::Survival { time: time.into() }, values: vec![] }
            .filled(clinical, samples)
    }

    /// The same column, with the values of these samples.
    pub fn filled(&self, clinical: &Clinical, samples: &[String]) -> Result<Self> {
        let values = match &self.kind {
            ColumnKind::Class { classes, .. } => {
                let mut places: HashMap<_, _> = classes.iter().map(|class| class.to_lowercase()).zip(0..).collect();
                let mut place = |label: String| {
                    let next = places.len();
                    Value::Class(*places.entry(label.to_lowercase()).or_insert(next))
                };
                read_labels(clinical, &self.name, samples)?.into_iter().map(|label| label.map(&mut place)).collect()
            }
            ColumnKind::Number { .. } => {
                let cure = "Write numbers only, or list the column in data.classes";
                let numbers = read_numbers(clinical, &self.name, samples, f64::NEG_INFINITY, cure)?;
                numbers.into_iter().map(|number| number.map(Value::Number)).collect()
            }
            ColumnKind::Survival { time } => {
                let known = Survival::read(clinical, time, &self.name, samples)?;
                known.into_iter().map(|known| known.map(Value::Survival)).collect()
            }
        };
        Ok(Self { name: self.name.clone(), kind: self.kind.clone(), values })
    }

    /// What was assumed in reading these samples' values.
    pub fn notes(&self, clinical: &Clinical, samples: &[String]) -> Vec<Note> {
        let texts = clinical.texts(&self.name, samples).unwrap_or_default();
        let placeholders = texts.into_iter().flatten().filter(|text| is_placeholder(text)).collect_vec();
        let missing = (!placeholders.is_empty()).then(|| {
            let shown = examples(placeholders.iter().unique());
            Note::new(format!("values of {} that count as missing ({}): {shown}", self.name, placeholders.len()))
        });
        let more = match &self.kind {
            ColumnKind::Survival { time } => {
                Survival::read_with_notes(clinical, time, &self.name, samples).map(|read| read.1)
            }
            ColumnKind::Number { .. } => thousands_note(clinical, &self.name).map(Vec::from_iter),
            ColumnKind::Class { .. } => Ok(vec![]),
        };
        missing.into_iter().chain(more.unwrap_or_default()).collect()
    }

    /// With the statistics of these samples.
    pub fn fitted_on(mut self, training: &[u32]) -> Self {
        let known = self.among(training).collect_vec();
        let count = known.len().max(1) as f64;
        match &mut self.kind {
            ColumnKind::Class { classes, shares } => {
                let counts = known.iter().filter_map(|value| value.class()).counts();
                *shares =
                    (0..classes.len()).map(|class| counts.get(&class).map_or(0.0, |&n| n as f64 / count)).collect();
            }
            ColumnKind::Number { centre, spread } => {
                (*centre, *spread) = mean_and_deviation(&known.iter().filter_map(|value| value.number()).collect_vec());
            }
            ColumnKind::Survival { .. } => {}
        }
        self
    }

    /// The values that these samples have.
    pub fn among(&self, samples: &[u32]) -> impl Iterator<Item = Value> {
        samples.iter().filter_map(|&sample| self.values[sample as usize])
    }

    /// What these samples lack for the column to be learnt from them.
    pub fn lack(&self, samples: &[u32]) -> Option<&'static str> {
        let is_constant = self.among(samples).all_equal();
        match self.kind {
            ColumnKind::Class { .. } => is_constant.then_some("fewer than two classes"),
            ColumnKind::Number { .. } => is_constant.then_some("fewer than two different values"),
            ColumnKind::Survival { .. } => {
                (!self.among(samples).filter_map(Value::survival).any(|known| known.event)).then_some("no event")
            }
        }
    }
}
