//! A clinical column as a class to predict.

use itertools::Itertools;

use crate::{
    Clinical, Error, Result, examples,
    text::{Notation, number},
};

/// A column of numbers is a class if it has at most this many values, all whole.
const MOST_NUMBERED_CLASSES: usize = 10;
const MOST_CLASSES: usize = 1000;

#[derive(Clone, Debug)]
pub struct ClassTarget {
    pub name: String,
    /// The classes that the model can predict, in order.
    pub classes: Vec<String>,
    /// Each sample's label, if it has one. Outside the training rows it may be none of `classes`.
    pub labels: Vec<Option<String>>,
}

impl ClassTarget {
    /// The classes are those of the `training` samples, so that no other label can change the model.
    pub fn read(clinical: &Clinical, column: &str, samples: &[String], training: &[u32]) -> Result<Self> {
        let labels = Self::read_labels(clinical, column, samples)?;
        let refuse = |problem: String| Err(Error::in_file(&clinical.path, format!("column {column:?} {problem}")));
        let seen = training.iter().filter_map(|&sample| labels[sample as usize].clone());
        let mut classes = seen.unique().sorted_unstable().collect_vec();

        let numbers: Vec<_> = classes.iter().filter_map(|class| as_number(class)).collect();
        if numbers.len() == classes.len() {
            if classes.len() > MOST_NUMBERED_CLASSES || numbers.iter().any(|value| value.fract() != 0.0) {
                let limit = format!("text, or at most {MOST_NUMBERED_CLASSES} different whole numbers");
                return refuse(format!(
                    "holds quantities ({}), and a target must be a class: {limit}",
                    examples(classes)
                ));
            }
            classes.sort_by_key(|class| as_number(class).map(|value| value as i64));
        } else if numbers.len() > MOST_NUMBERED_CLASSES {
            let texts = examples(classes.iter().filter(|class| as_number(class).is_none()));
            return refuse(format!(
                "mixes {} different numbers with text ({texts}), so it is not a class",
                numbers.len()
            ));
        }
        match classes.len() {
            0 => refuse("has no label for any training sample".into()),
            1 => refuse(format!("has one class among the training samples, {}; two are needed", examples(classes))),
            2..=MOST_CLASSES => Ok(Self { name: column.into(), classes, labels }),
            count => refuse(format!("has {count} classes, and the limit is {MOST_CLASSES}")),
        }
    }

    /// Each sample's label, with `1` and `1.0` the same.
    pub fn read_labels(clinical: &Clinical, column: &str, samples: &[String]) -> Result<Vec<Option<String>>> {
        let values = clinical.column(column, samples)?;
        let spellings =
            values.iter().flatten().unique().sorted_unstable().into_group_map_by(|text| text.to_lowercase());
        // `Aa` and `aa` may be two genotypes, and `Male` and `male` one sex.
        if let Some(clash) = spellings.values().filter(|spellings| spellings.len() > 1).min() {
            let cure = "Spell one class one way, and give different classes different letters";
            let problem = format!("column {column:?} has labels that differ only in case: {}. {cure}", examples(clash));
            return Err(Error::in_file(&clinical.path, problem));
        }
        let canonical = |text: &str| match as_number(text) {
            Some(value) if value.fract() == 0.0 && text.contains(['.', ',']) => value.to_string(),
            _ => text.into(),
        };
        Ok(values.into_iter().map(|value| value.map(canonical)).collect())
    }

    /// The place in `classes` of a sample's label.
    pub fn class_of(&self, sample: u32) -> Option<usize> {
        let label = self.labels[sample as usize].as_ref()?;
        self.classes.iter().position(|class| class == label)
    }
}

fn as_number(text: &str) -> Option<f64> {
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    number(text.as_bytes(), &mut Notation::default()).filter(|value| has_digit && value.is_finite())
}
