//! A run's checkpoints: `FIT/STEP/` folders, of which the newest two are kept, and its journal of finished work,
//! `NAME.finished/`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use itertools::Itertools;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::trainer::timed;
use crate::{
    Error, Result, Tensors,
    stored::{Format, MANIFEST},
};

const FORMAT: Format = Format { name: "polyome-checkpoint", version: 1 };
const FINISHED: &str = ".finished";
const KEPT: usize = 2;
/// Without a number of steps, checkpoints are at least this far apart, and take at most a fiftieth of the time.
const LEAST_INTERVAL: Duration = Duration::from_secs(10);
const WORK_PER_SAVE: u32 = 50;

/// Every setting and input that decides a run's result, by name.
pub type Identity = BTreeMap<String, String>;

pub struct Checkpoints {
    folder: PathBuf,
    identity: Identity,
    /// In steps, or 0 to go by the clock.
    every: u64,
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
    pub fn open(folder: PathBuf, identity: Identity, every: u64, replace: bool) -> Result<Self> {
        let earlier = Self::marker(&folder).iter().find_map(|saved| FORMAT.peek::<Content<IgnoredAny>>(saved));
        let checkpoints = Self { folder, identity, every };
        match earlier.map(|earlier| checkpoints.check(&earlier.identity)) {
            Some(Err(_)) if replace => remove(&checkpoints.folder)?,
            Some(Err(error)) => return Err(error),
            _ => {}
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
        subfolders(&self.folder).into_iter().filter(is_part).try_for_each(|folder| remove(&folder))
    }

    pub(super) fn save(&self, fit: &str, step: u64, progress: &impl Serialize, state: &Tensors) -> Result<()> {
        let folder = self.folder.join(fit).join(format!("{step:010}"));
        FORMAT.save(&folder, &Content { identity: self.identity.clone(), progress }, state)?;
        // Anything later is damaged, or the run would have resumed from it.
        let (older, later): (Vec<_>, Vec<_>) =
            subfolders(&self.folder.join(fit)).into_iter().partition(|other| *other <= folder);
        let (complete, partial): (Vec<_>, Vec<_>) = older.into_iter().partition(|other| other.join(MANIFEST).exists());
        complete.iter().skip(KEPT).chain(&partial).chain(&later).try_for_each(|stale| remove(stale))
    }

    /// The newest checkpoint of the fit that is whole.
    pub(super) fn newest<T: DeserializeOwned>(&self, fit: &str) -> Result<Option<(T, Tensors)>> {
        for folder in subfolders(&self.folder.join(fit)).iter().filter(|folder| folder.join(MANIFEST).exists()) {
            match FORMAT.load::<Content<T>>(folder) {
                Ok((content, state)) => return self.check(&content.identity).map(|()| Some((content.progress, state))),
                Err(error @ Error::Storage { .. }) => tracing::warn!("skipping a checkpoint: {error}"),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn check(&self, earlier: &Identity) -> Result<()> {
        let Some(changes) = differences(earlier, &self.identity) else { return Ok(()) };
        let cure = "Undo that to continue it, choose another --out, or start over with --force";
        Err(Error::Input(format!("{} is from a different run: {changes}. {cure}", self.folder.display())))
    }

    /// A value that changes whenever a checkpoint is completed in `folder`.
    pub fn marker(folder: &Path) -> Vec<PathBuf> {
        let steps = subfolders(folder).into_iter().flat_map(|fit| subfolders(&fit));
        steps.filter(|step| step.join(MANIFEST).exists()).collect()
    }
}

/// Another shard of the run may have been faster.
fn remove(folder: &Path) -> Result<()> {
    fs::remove_dir_all(folder)
        .or_else(|error| if folder.exists() { Err(Error::storage(folder)(error)) } else { Ok(()) })
}

/// In descending order of name.
fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).sorted().rev().collect()
}

/// What differs between two identities, in words.
pub fn differences(before: &Identity, now: &Identity) -> Option<String> {
    let value = |identity: &Identity, key| identity.get(key).cloned().unwrap_or_else(|| "unset".into());
    let changed = before.keys().merge(now.keys()).dedup().filter(|key| before.get(*key) != now.get(*key));
    let changes = changed.map(|key| format!("{key} is {}, not {}", value(now, key), value(before, key))).join("; ");
    Some(changes).filter(|changes| !changes.is_empty())
}
