//! What is wrong with a user's input, and where.

use std::{
    fmt::Display,
    io,
    path::{Path, PathBuf},
};

use itertools::Itertools;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A message that names the file, the place and the cure.
    #[error("{0}")]
    Input(String),
    /// The same, for a mistake that may be met twice with other examples.
    #[error("{message}")]
    About { topic: Topic, message: String },
    /// A store could not be written, which is no fault of the input.
    #[error("{}: {problem}", path.display())]
    Storage { path: PathBuf, problem: io::Error },
    /// Another of the view's workers has gone.
    #[error("{0}")]
    Lost(String),
}

/// What a mistake is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    /// Which axis of this view has the samples.
    Orientation(PathBuf),
    /// This file's ids, which match no other file's.
    Ids(PathBuf),
    /// The values of this clinical column.
    Column(String),
}

impl Error {
    pub(crate) fn about(self, topic: Topic) -> Self {
        Self::About { topic, message: self.to_string() }
    }

    pub fn in_file(path: &Path, problem: impl Display) -> Self {
        Self::Input(format!("{}: {problem}", path.display()))
    }

    pub fn unreadable(path: &Path, error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::in_file(path, "there is no such file. Check the path"),
            io::ErrorKind::PermissionDenied | io::ErrorKind::IsADirectory => Self::in_file(path, error),
            _ => Self::damaged(path, error),
        }
    }

    pub(crate) fn damaged(path: &Path, sign: impl Display) -> Self {
        Self::in_file(path, format!("it is cut short or damaged ({sign}). Download or export it again"))
    }

    pub(crate) fn all_missing(path: &Path) -> Self {
        Self::in_file(path, "every value is missing")
    }

    pub(crate) fn different_files(path: &Path) -> Self {
        Self::in_file(path, "its workers read different data. Give every worker the same files")
    }

    /// Names the file, in a message that was made without knowing it.
    pub(crate) fn reading(self, path: &Path) -> Self {
        if let Self::Input(problem) = self { Self::in_file(path, problem) } else { self }
    }

    pub fn at_line(path: &Path, line: u64, problem: impl Display) -> Self {
        Self::Input(format!("{}, line {line}: {problem}", path.display()))
    }
}

/// The first few names, quoted, for a message.
pub fn examples(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(4).map(|name| quoted(name.as_ref())).join(", ");
    if names.next().is_some() { shown + ", ..." } else { shown }
}

/// User text for a message: quoted, short, and free of control characters.
pub(crate) fn quoted(text: &str) -> String {
    let shown: String = text.chars().take(60).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::normalized_damerau_levenshtein(&name, &candidate) + strsim::sorensen_dice(&name, &candidate)
    };
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}
