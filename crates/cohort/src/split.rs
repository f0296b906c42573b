//! The part that each sample plays in a run.

use crate::{Clinical, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Split {
    Train,
    Validation,
    Test,
    /// The split column does not place it. It might be a test patient, so it is only predicted.
    Unassigned,
    /// Another sample of a patient that a model was trained or tuned on. It is predicted, but never scored.
    Related,
}

impl Split {
    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
            Self::Unassigned => "unassigned",
            Self::Related => "related",
        }
    }

    pub fn read(clinical: &Clinical, column: &str, samples: &[String]) -> Result<Vec<Self>> {
        let splits = clinical.decode(column, samples, Self::parse, "Use train, validation or test")?;
        Ok(splits.into_iter().map(|split| split.unwrap_or(Self::Unassigned)).collect())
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
