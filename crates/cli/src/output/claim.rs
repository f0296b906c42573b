//! Which files of a folder a command may replace: its own earlier results, unchanged, and never an input.

use std::{
    fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use polyome::{Error, Result, Study};
use serde::{Deserialize, Serialize};

use super::record::Record;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Command {
    Check,
    Cv,
    Explain,
    Factor,
    Jive,
    Pack,
    Predict,
    Simulate,
    Train,
}

/// What a command is going to write and read.
pub struct Claim {
    pub command: Command,
    /// Paths within the folder, as far as they are known beforehand, so that a clash is found before the work.
    names: Vec<String>,
    inputs: Vec<PathBuf>,
}

impl Command {
    /// What its results are called in a message.
    pub fn results(self) -> String {
        let name = serde_json::to_value(self).expect("it is a plain name");
        match self {
            Self::Train => "a trained run".into(),
            _ => format!("the results of `{}`", name.as_str().unwrap_or_default()),
        }
    }
}

impl Claim {
    pub fn new(command: Command, names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { command, names: names.into_iter().map(|name| name.to_string()).collect(), inputs: vec![] }
    }

    pub fn reading_study(self, study: &Study) -> Self {
        self.reading(study.inputs())
    }

    pub fn reading(mut self, inputs: impl IntoIterator<Item = PathBuf>) -> Self {
        self.inputs
            .extend(inputs.into_iter().flat_map(|input| [input.canonicalize().ok(), place_of(&input)]).flatten());
        self
    }

    pub(super) fn writes(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    /// The files that writing ours, and `more`, would replace or make stale. It fails if any may not be touched.
    pub(super) fn displaced(&self, folder: &Path, record: &Record, more: &[String]) -> Result<Vec<String>> {
        let refuse = |problem: String| Err(Error::Input(format!("{problem}. Choose another --out")));
        let wanted = self.names.iter().chain(more).collect_vec();
        let is_displaced = |command: Command| {
            // An account of `check` takes seconds to make again, so it may give way to the run that it was for.
            command == self.command || (command == Command::Check && self.writes(super::SUMMARY))
        };
        let earlier = record.commands.iter().filter(|(command, _)| is_displaced(**command));
        let mut displaced = Vec::new();
        for name in wanted.iter().copied().chain(earlier.flat_map(|(_, written)| written.files.keys())).unique() {
            let path = folder.join(name);
            let author = record.author(folder, name);
            if author.is_none() && !wanted.contains(&name) {
                continue;
            }
            if place_of(&path).is_some_and(|place| self.inputs.contains(&place)) {
                return refuse(format!("the results would replace or hide an input, {}", path.display()));
            }
            match (author, obstacle(folder, name)) {
                (_, None) => {}
                (Some(author), _) if is_displaced(author) => displaced.push(name.clone()),
                (Some(author), _) => {
                    return refuse(format!(
                        "{} holds {}, which only that command replaces",
                        folder.display(),
                        author.results()
                    ));
                }
                (None, Some(obstacle)) => {
                    return Err(Error::Input(format!(
                        "{} is in the way, and even --force replaces only what this version of Polyome wrote and \
                         nobody has changed. Move it, or choose another --out",
                        obstacle.display()
                    )));
                }
            }
        }
        Ok(displaced)
    }
}

/// Where a path's own entry is, whether or not it exists or is a link.
fn place_of(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// The file itself if it exists, or a file or link where a folder on the way to it should be.
fn obstacle(folder: &Path, name: &str) -> Option<PathBuf> {
    let on_the_way = Path::new(name).ancestors().skip(1).filter(|part| !part.as_os_str().is_empty());
    let blocks = |path: &PathBuf| fs::symlink_metadata(path).is_ok_and(|found| !found.is_dir());
    let own = Some(folder.join(name)).filter(|path| fs::symlink_metadata(path).is_ok());
    own.or_else(|| on_the_way.map(|part| folder.join(part)).find(blocks))
}
