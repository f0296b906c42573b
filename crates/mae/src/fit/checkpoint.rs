//! A run's checkpoints: `FIT/STEP/` folders, of which the newest two are kept.

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use itertools::Itertools;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::trainer::timed;
use crate::{
    Error, Result, Tensors,
    stored::{Format, MANIFEST},
};

const FORMAT: Format = Format { name: "polyome-checkpoint", version: 1 };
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
    /// Whether to discard the checkpoints of a different run, rather than refuse it.
    replace: bool,
    next_due: Cell<Instant>,
}

#[derive(Serialize, Deserialize)]
struct Content<T> {
    identity: Identity,
    progress: T,
}

impl Checkpoints {
    pub fn new(folder: PathBuf, identity: Identity, every: u64, replace: bool) -> Self {
        Self { folder, identity, every, replace, next_due: Cell::new(Instant::now() + LEAST_INTERVAL) }
    }

    pub(super) fn is_due(&self, step: u64) -> bool {
        if self.every == 0 { Instant::now() >= self.next_due.get() } else { step.is_multiple_of(self.every) }
    }

    pub(super) fn save(
        &self,
        fit: &str,
        step: u64,
        progress: &impl Serialize,
        state: impl FnOnce() -> Result<Tensors>,
    ) -> Result<()> {
        let (started, folder) = (Instant::now(), self.folder.join(fit).join(format!("{step:010}")));
        let content = Content { identity: self.identity.clone(), progress };
        timed("checkpoint", || FORMAT.save(&folder, &content, &state()?))?;
        // Anything later is damaged, or the run would have resumed from it.
        let (older, later): (Vec<_>, Vec<_>) =
            subfolders(&self.folder.join(fit)).into_iter().partition(|other| *other <= folder);
        let (complete, partial): (Vec<_>, Vec<_>) = older.into_iter().partition(|other| other.join(MANIFEST).exists());
        for stale in complete.iter().skip(KEPT).chain(&partial).chain(&later) {
            fs::remove_dir_all(stale).map_err(Error::storage(stale))?;
        }
        self.next_due.set(Instant::now() + LEAST_INTERVAL.max(started.elapsed() * WORK_PER_SAVE));
        Ok(())
    }

    /// The newest checkpoint of the fit that is whole.
    pub fn newest<T: DeserializeOwned>(&self, fit: &str) -> Result<Option<(T, Tensors)>> {
        for folder in subfolders(&self.folder.join(fit)).iter().filter(|folder| folder.join(MANIFEST).exists()) {
            match FORMAT.load::<Content<T>>(folder) {
                Ok((content, state)) => {
                    return match differences(&content.identity, &self.identity) {
                        None => Ok(Some((content.progress, state))),
                        Some(changes) => self.discard(fit, &changes).map(|()| None),
                    };
                }
                Err(error @ Error::Storage { .. }) => tracing::warn!("skipping a checkpoint: {error}"),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    fn discard(&self, fit: &str, changes: &str) -> Result<()> {
        if self.replace {
            return fs::remove_dir_all(self.folder.join(fit)).map_err(Error::storage(&self.folder));
        }
        let cure = "Undo that to continue it, choose another --out, or start over with --force";
        Err(Error::Input(format!("{} is from a different run: {changes}. {cure}", self.folder.display())))
    }

    /// A value that changes whenever a checkpoint is completed in `folder`.
    pub fn marker(folder: &Path) -> Vec<PathBuf> {
        let steps = subfolders(folder).into_iter().flat_map(|fit| subfolders(&fit));
        steps.filter(|step| step.join(MANIFEST).exists()).collect()
    }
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
