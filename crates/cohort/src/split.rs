//! The part that each sample plays in a run.

use itertools::Itertools;

use crate::{Clinical, Error, Result, examples};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    Train,
    Validation,
    Test,
    /// The split column does not place it. It might be a test patient, so it is only predicted.
    Unassigned,
}

impl Split {
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
            Self::Unassigned => "unassigned",
        }
    }

    pub fn read(clinical: &Clinical, column: &str, samples: &[String]) -> Result<Vec<Self>> {
        let values = clinical.column(column, samples)?;
        let unknown = values.iter().flatten().filter(|value| Self::parse(value).is_none()).unique().collect_vec();
        if !unknown.is_empty() {
            let problem = format!("column {column:?} has {}. Use train, validation or test", examples(unknown));
            return Err(Error::in_file(&clinical.path, problem));
        }
        Ok(values.into_iter().map(|value| value.and_then(Self::parse).unwrap_or(Self::Unassigned)).collect())
    }

    fn parse(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "validation" | "valid" | "val" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            "unassigned" => Some(Self::Unassigned),
            _ => None,
        }
    }
}
