//! An output folder. Results are made in a staging folder and moved into place only when all are complete,
//! so a run that fails, even with `--force`, leaves the earlier ones as they were.

mod claim;
mod copy;
mod lock;
mod record;
mod staging;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use polyome::{
    Error, Result, Save,
    checkpoints::{self, Unfinished},
    files::SUMMARY,
};

use crate::{arguments::Destination, console};
pub use claim::{Claim, Command};
pub use copy::copy;
use lock::Lock;
pub use lock::turn;
use record::{Record, Stage, Written};
use staging::Staging;

pub struct Output {
    pub folder: PathBuf,
    claim: Claim,
    _lock: Lock,
}

/// Holds the record, the locks and the staging folder.
fn private(folder: &Path) -> PathBuf {
    folder.join(".polyome")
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
        let record = Record::read(folder)?;
        let unfinished = checkpoints::unfinished(folder).map(|run| match run {
            Unfinished::Training => Command::Train,
            Unfinished::CrossValidation => Command::Cv,
        });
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
            None => Ok(Self { folder: folder.clone(), claim, _lock: lock }),
        }
    }

    /// Publishes a result, with the warnings of this process beside its own.
    pub fn save(&self, result: &impl Save) -> Result<()> {
        let warnings = console::warnings().into_iter().chain(result.overview().warnings.clone()).unique().collect_vec();
        self.publish(|folder| result.save_with_warnings(folder, &warnings))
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
        if has_checkpoints { checkpoints::clear(&self.folder) } else { Ok(()) }
    }

    fn set_stage(&self, stage: Stage) -> Result<()> {
        let mut record = Record::read(&self.folder)?;
        record.commands.entry(self.claim.command).or_default().stage = stage;
        record.save(&self.folder)
    }
}
