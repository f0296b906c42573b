//! A run's checkpoints: `FIT/STEP/` folders, of which the newest two are kept, and its journal of finished work,
//! `NAME.finished/`. Only the files of such folders are ever removed, so whatever else is put there stays.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use itertools::Itertools;
use polyome_torch::{
    Format, StoreError, Tensors,
    stored::{FOLDER_FILES, MANIFEST, PARTIAL},
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::{Identity, differences, modernised, trainer::timed};
use crate::{Error, Result};

const FORMAT: Format = Format { name: "polyome-checkpoint", version: 2 };
const FINISHED: &str = ".finished";
const KEPT: usize = 2;
const STEP_DIGITS: usize = 10;
/// Without a number of steps, checkpoints are at least this far apart, and take at most a fiftieth of the time.
const LEAST_INTERVAL: Duration = Duration::from_secs(10);
const WORK_PER_SAVE: u32 = 50;

pub struct Checkpoints {
    folder: PathBuf,
    identity: Identity,
    /// How earlier versions wrote some of its values.
    former_values: Identity,
    /// In steps, or 0 to go by the clock.
    every: u64,
}

/// A checkpoint that is on disk.
pub struct Saved {
    pub version: u32,
    pub identity: Identity,
    folder: PathBuf,
}

/// When one fit's next checkpoint is due by the clock.
pub struct Schedule(Instant);

#[derive(Serialize, Deserialize)]
struct Content<T> {
    identity: Identity,
    progress: T,
}

impl Schedule {
    pub fn new() -> Self {
        Self(Instant::now() + LEAST_INTERVAL)
    }

    pub fn is_due(&self, checkpoints: &Checkpoints, step: u64) -> bool {
        if checkpoints.every == 0 { Instant::now() >= self.0 } else { step.is_multiple_of(checkpoints.every) }
    }

    pub fn saving(&mut self, save: impl FnOnce() -> Result<()>) -> Result<()> {
        let started = Instant::now();
        timed("checkpoint", save)?;
        self.0 = Instant::now() + LEAST_INTERVAL.max(started.elapsed() * WORK_PER_SAVE);
        Ok(())
    }
}

impl Checkpoints {
    /// What a different run left in `folder` is refused, or with `replace` discarded.
    /// `former_values` are how earlier versions wrote some of the identity's.
    pub fn open(
        folder: PathBuf,
        identity: Identity,
        former_values: Identity,
        every: u64,
        replace: bool,
    ) -> Result<Self> {
        let checkpoints = Self { folder, identity, former_values, every };
        for saved in Self::saved(&checkpoints.folder) {
            match checkpoints.check(&saved.identity) {
                Err(_) if replace => saved.discard()?,
                checked => checked?,
            }
        }
        Ok(checkpoints)
    }

    /// What [`Self::finish`] recorded under this name.
    pub fn finished<T: DeserializeOwned>(&self, name: &str) -> Result<Option<(T, Tensors)>> {
        self.newest(&format!("{name}{FINISHED}"))
    }

    /// Records a result, and removes what led to it: the fit of this name, and everything called `NAME.*`.
    pub(super) fn finish(&self, name: &str, content: &impl Serialize, tensors: &Tensors) -> Result<()> {
        self.save(&format!("{name}{FINISHED}"), 0, content, tensors)?;
        let is_part = |folder: &PathBuf| {
            let rest = folder.file_name().and_then(|other| other.to_str()?.strip_prefix(name));
            rest.is_some_and(|rest| rest.is_empty() || (rest.starts_with('.') && rest != FINISHED))
        };
        subfolders(&self.folder)
            .into_iter()
            .filter(is_part)
            .flat_map(|fit| steps(&fit))
            .try_for_each(|step| remove(&step))
    }

    pub(super) fn save(&self, fit: &str, step: u64, progress: &impl Serialize, state: &Tensors) -> Result<()> {
        let folder = self.folder.join(fit).join(format!("{step:0STEP_DIGITS$}"));
        FORMAT.save(&folder, &Content { identity: self.identity.clone(), progress }, state)?;
        // Anything later is damaged, or the run would have resumed from it.
        let (older, later): (Vec<_>, Vec<_>) =
            steps(&self.folder.join(fit)).into_iter().partition(|other| *other <= folder);
        let (complete, partial): (Vec<_>, Vec<_>) = older.into_iter().partition(|other| other.join(MANIFEST).exists());
        complete.iter().skip(KEPT).chain(&partial).chain(&later).try_for_each(|stale| remove(stale))
    }

    /// The newest checkpoint of the fit that is whole.
    pub(super) fn newest<T: DeserializeOwned>(&self, fit: &str) -> Result<Option<(T, Tensors)>> {
        for folder in steps(&self.folder.join(fit)).iter().filter(|folder| folder.join(MANIFEST).exists()) {
            match FORMAT.load::<Content<T>>(folder) {
                Ok((content, state)) => return self.check(&content.identity).map(|()| Some((content.progress, state))),
                Err(error @ StoreError::Storage { .. }) => tracing::warn!("skipping a checkpoint: {error}"),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }

    fn check(&self, earlier: &Identity) -> Result<()> {
        let Some(changes) = differences(&modernised(earlier, &self.identity, &self.former_values), &self.identity)
        else {
            return Ok(());
        };
        let cure = "Undo that to continue it, choose another --out, or start over with --force";
        Err(Error::Input(format!("{} is from a different run: {changes}. {cure}", self.folder.display())))
    }

    /// A value that changes whenever a checkpoint is completed in `folder`.
    pub fn marker(folder: &Path) -> Vec<PathBuf> {
        let steps = subfolders(folder).into_iter().flat_map(|fit| steps(&fit));
        steps.filter(|step| step.join(MANIFEST).exists()).collect()
    }

    pub fn saved(folder: &Path) -> Vec<Saved> {
        let peek = |folder: PathBuf| {
            let (version, Content::<IgnoredAny> { identity, .. }) = FORMAT.peek(&folder)?;
            Some(Saved { version, identity, folder })
        };
        Self::marker(folder).into_iter().filter_map(peek).collect()
    }

    /// Removes every checkpoint, whole or not, and `folder` if nothing else is in it.
    pub fn clear(folder: &Path) -> Result<()> {
        subfolders(folder).iter().flat_map(|fit| steps(fit)).try_for_each(|step| remove(&step))?;
        let _ = fs::remove_dir(folder);
        Ok(())
    }
}

impl Saved {
    pub fn discard(&self) -> Result<()> {
        remove(&self.folder)
    }
}

/// Removes a checkpoint's files, then its folder and its fit's if they are empty.
fn remove(step: &Path) -> Result<()> {
    for file in FOLDER_FILES.iter().flat_map(|name| [step.join(name), step.join(name).with_extension(PARTIAL)]) {
        match fs::remove_file(&file) {
            // It was never written, or another shard of the run was faster.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => removed.map_err(Error::storage(&file))?,
        }
    }
    step.ancestors().take(2).for_each(|folder| drop(fs::remove_dir(folder)));
    Ok(())
}

/// A fit's checkpoints, the latest first. A folder with a manifest of something else is not one.
fn steps(fit: &Path) -> Vec<PathBuf> {
    let is_numbered = |name: &[u8]| name.len() == STEP_DIGITS && name.iter().all(u8::is_ascii_digit);
    let is_step = |folder: &PathBuf| folder.file_name().is_some_and(|name| is_numbered(name.as_encoded_bytes()));
    subfolders(fit).into_iter().filter(|folder| is_step(folder) && !FORMAT.is_ruled_out(folder)).collect()
}

/// In descending order of name.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).sorted().rev().collect()
}
