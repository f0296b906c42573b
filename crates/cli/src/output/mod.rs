//! An output folder. Results are made in a staging folder and moved into place only when all are complete,
//! so a run that fails, even with `--force`, leaves the earlier ones as they were.

mod claim;
mod copy;
mod coverage;
mod labels;
mod lock;
mod page;
pub mod predictions;
mod record;
mod results;
mod staging;
mod table;
mod unfinished;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use polyome_mae::{Error, FOLDER_FILES, Result};

use crate::arguments::Destination;
pub use claim::{Claim, Command};
pub use copy::copy;
pub use coverage::{COVERAGE, Coverage};
pub use labels::Labels;
use lock::Lock;
pub use lock::turn;
use record::{Record, Stage, Written};
pub use results::{EMBEDDINGS, PREDICTIONS, Results, SCORES, SETTINGS, SUMMARY, SURVIVAL, summary_text, write_summary};
use staging::Staging;
pub use table::{TableWriter, inert};
pub use unfinished::fits;

pub const MODEL: &str = "model";

pub struct Output {
    pub folder: PathBuf,
    force: bool,
    claim: Claim,
    _lock: Lock,
}

/// Holds the record, the locks and the staging folder.
fn private(folder: &Path) -> PathBuf {
    folder.join(".polyome")
}

/// The files of a saved model, within a run's folder.
pub fn model_files() -> [String; 2] {
    FOLDER_FILES.map(|name| format!("{MODEL}/{name}"))
}

/// The start of a file's name for the view or group of this number: its name, if any file system would take that.
pub fn file_stem(index: usize, name: &str) -> String {
    let is_plain = name.len() < 100 && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    if is_plain { name.into() } else { format!("view.{index}") }
}

impl Output {
    /// Takes the folder, and makes sure that the command may write there.
    pub fn open(destination: &Destination, claim: Claim) -> Result<Self> {
        Self::locked(destination, claim, Lock::sole(&destination.out)?)
    }

    /// The same, together with the other shards that have this fingerprint. It needs the [`turn`].
    pub fn share(destination: &Destination, claim: Claim, fingerprint: &str) -> Result<Self> {
        Self::locked(destination, claim, Lock::shared(&destination.out, fingerprint)?)
    }

    fn locked(Destination { out: folder, force }: &Destination, claim: Claim, lock: Lock) -> Result<Self> {
        let (record, unfinished) = (Record::read(folder)?, unfinished::command_in(folder));
        let displaced = claim.displaced(folder, &record, &[])?;
        if unfinished.is_some_and(|other| other != claim.command && claim.command != Command::Check)
            && claim.writes(SUMMARY)
        {
            let cure = "Finish it, delete its checkpoints folder, or choose another --out";
            return Err(Error::Input(format!(
                "{} holds an unfinished run of another command. {cure}",
                folder.display()
            )));
        }
        // Results that were cut off are made again. Their checkpoints see to it that only the same run does that.
        let was_cut_off = record.commands.get(&claim.command).is_some_and(|written| written.stage != Stage::Finished)
            && (unfinished.is_some() || !folder.join(SUMMARY).exists());
        match displaced.first().filter(|_| !force && !was_cut_off) {
            Some(name) => Err(Error::Input(format!(
                "{} already holds {name}. Choose another --out, or replace it with --force",
                folder.display()
            ))),
            None => Ok(Self { folder: folder.clone(), force: *force, claim, _lock: lock }),
        }
    }

    /// Has `write` fill an empty folder, and then makes its files the results.
    pub fn publish<T>(&self, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let folder = &self.folder;
        let staging = Staging::new(folder).map_err(Error::storage(folder))?;
        let written = write(&staging.0)?;
        let files = staging.files().map_err(Error::storage(&staging.0))?;
        let digests = files.iter().map(|name| record::digest(&staging.0.join(name)));
        let digests: Vec<_> = digests.try_collect().map_err(Error::storage(&staging.0))?;

        // The folder may have changed during a long run.
        let mut record = Record::read(folder)?;
        let displaced = self.claim.displaced(folder, &record, &files)?;
        let own = record.commands.entry(self.claim.command).or_default();
        own.stage = Stage::Publishing;
        for (name, digest) in files.iter().zip(&digests) {
            own.files.entry(name.clone()).or_default().push(digest.clone());
        }
        record.save(folder)?;
        staging.move_into(folder, &files, &displaced).map_err(Error::storage(folder))?;

        record.commands.values_mut().for_each(|other| other.files.retain(|name, _| !displaced.contains(name)));
        let files = files.into_iter().zip(digests).map(|(name, digest)| (name, vec![digest])).collect();
        record.commands.insert(self.claim.command, Written { files, stage: Stage::Publishing });
        record.save(folder).map(|()| written)
    }

    /// Notes that the coordinator of this `launch` has only to let its workers go.
    pub fn begin_dismissal(&self, launch: &str) -> Result<()> {
        self.set_stage(Stage::Dismissing(launch.into()))
    }

    /// Whether a coordinator of this `launch` was lost after that, when its workers may have gone for good.
    pub fn was_dismissing(&self, launch: &str) -> Result<bool> {
        let written = Record::read(&self.folder)?.commands.remove(&self.claim.command);
        Ok(written.is_some_and(|written| written.stage == Stage::Dismissing(launch.into())))
    }

    /// Marks the results as finished, and removes the checkpoints that led to them.
    pub fn close(&self) -> Result<()> {
        self.set_stage(Stage::Finished)?;
        let has_checkpoints = matches!(self.claim.command, Command::Train | Command::Cv);
        if has_checkpoints { unfinished::clear(&self.folder) } else { Ok(()) }
    }

    fn set_stage(&self, stage: Stage) -> Result<()> {
        let mut record = Record::read(&self.folder)?;
        record.commands.entry(self.claim.command).or_default().stage = stage;
        record.save(&self.folder)
    }
}
