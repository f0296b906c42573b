use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use polyome_cohort::Topic;
use polyome_torch::StoreError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A mistake in the user's files or settings, which trying again will not cure.
    #[error("{0}")]
    Input(String),
    /// The same, for a mistake that may be met twice with other examples.
    #[error("{message}")]
    About { topic: Topic, message: String },
    #[error("training stopped at step {step}: {what} not finite. Lower train.learning_rate or the loss weights")]
    NotFinite { step: u64, what: String },
    #[error("training diverged: the loss grew from {first:.3} to {last:.3e}. Lower train.learning_rate")]
    Diverged { first: f64, last: f64 },
    #[error("{}: {problem}", path.display())]
    Storage { path: PathBuf, problem: String },
    /// Another process has gone or sent nonsense. The run can go on from its last checkpoint.
    #[error("{0}")]
    Lost(String),
    #[error("stopped on request. Run the same command to continue")]
    Interrupted,
}

impl Error {
    /// For `map_err` on an operation on `path`.
    pub fn storage<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |problem| Self::Storage { path: path.into(), problem: problem.to_string() }
    }

    /// Whether trying again would fail in the same way.
    pub fn is_mistake(&self) -> bool {
        matches!(self, Self::Input(_) | Self::About { .. } | Self::NotFinite { .. } | Self::Diverged { .. })
    }

    pub fn unexpected(what: impl Display) -> Self {
        Self::Lost(format!("a peer broke the protocol: {what}"))
    }
}

impl From<polyome_cohort::Error> for Error {
    fn from(error: polyome_cohort::Error) -> Self {
        match error {
            polyome_cohort::Error::Input(message) => Self::Input(message),
            polyome_cohort::Error::About { topic, message } => Self::About { topic, message },
            polyome_cohort::Error::Storage { path, problem } => Self::storage(&path)(problem),
            polyome_cohort::Error::Lost(reason) => Self::Lost(reason),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unusable(message) => Self::Input(message),
            StoreError::Storage { path, problem } => Self::Storage { path, problem },
        }
    }
}
