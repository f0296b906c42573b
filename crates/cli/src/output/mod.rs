//! An output folder. Results are made in a staging folder and moved into place only when all are complete,
//! so a run that fails, even with `--force`, leaves the earlier ones as they were.

mod labels;
mod page;
pub mod predictions;
mod results;
mod table;

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use polyome_mae::{Error, Result, write_atomically};

use crate::arguments::Destination;
pub use labels::Labels;
pub use results::{EMBEDDINGS, PREDICTIONS, Results, SCORES, SETTINGS, SUMMARY, SURVIVAL, write_summary};
pub use table::{TableWriter, inert};

/// Holds all that belongs to an unfinished run.
const CHECKPOINTS: &str = "checkpoints";
const FITS: &str = "fits";
const STAGING: &str = "results";
/// In `CHECKPOINTS`: the staged results are complete, and only have to be moved. It holds their settings.
const STAGED: &str = "staged";
const LOCK: &str = ".lock";
pub const MODEL: &str = "model";

pub struct Output {
    pub folder: PathBuf,
    pub force: bool,
    /// A process with the same settings made all the results, and was lost before it could say so.
    pub is_complete: bool,
    /// The entries that the command may write.
    names: Vec<String>,
    /// Of a training run. Other commands have none, and leave its checkpoints alone.
    settings: Option<String>,
    _lock: File,
}

/// Where a run's fits keep their checkpoints.
pub fn fits(folder: &Path) -> PathBuf {
    checkpoints(folder).join(FITS)
}

fn checkpoints(folder: &Path) -> PathBuf {
    folder.join(CHECKPOINTS)
}

/// Even `--force` must not replace a run's own summary and settings.
pub fn refuse_a_run(out: &Path) -> Result<()> {
    if out.join(MODEL).exists() {
        Err(Error::Input(format!("{} holds a trained run. Choose another --out", out.display())))
    } else {
        Ok(())
    }
}

pub fn occupied(folder: &Path, name: &str) -> Error {
    Error::Input(format!("{} already holds {name}. Choose another --out, or replace it with --force", folder.display()))
}

/// The start of a file's name for the view or group of this number: its name, if any file system would take that.
pub fn file_stem(index: usize, name: &str) -> String {
    let is_plain = name.len() < 100 && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    if is_plain { name.into() } else { format!("view.{index}") }
}

impl Output {
    /// Takes the folder for a command that writes `names`.
    pub fn open(
        Destination { out: folder, force }: &Destination,
        names: &[impl ToString],
        settings: Option<String>,
    ) -> Result<Self> {
        let unusable = |error: io::Error| Error::Input(format!("--out {} cannot be used: {error}", folder.display()));
        fs::create_dir_all(folder).map_err(unusable)?;
        let lock = File::options().create(true).append(true).open(folder.join(LOCK)).map_err(unusable)?;
        // Some cluster file systems have no locks, and are used without.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Lost(format!("another run is writing to {}", folder.display())));
        }
        let names = names.iter().map(ToString::to_string).collect();
        let mut output =
            Self { folder: folder.clone(), force: *force, is_complete: false, names, settings, _lock: lock };
        if let Ok(staged_settings) = fs::read_to_string(checkpoints(folder).join(STAGED)) {
            output.move_results().map_err(Error::storage(folder))?;
            output.is_complete = Some(staged_settings) == output.settings;
            if output.is_complete {
                return Ok(output);
            }
            remove(&checkpoints(folder).join(STAGED)).map_err(Error::storage(folder))?;
        }
        match output.names.iter().find(|name| !force && folder.join(name).exists()) {
            Some(name) => Err(occupied(folder, name)),
            None => Ok(output),
        }
    }

    /// Has `write` fill an empty folder, and then makes its entries the results.
    pub fn publish<T>(&self, write: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let staging = checkpoints(&self.folder).join(STAGING);
        remove(&staging).and_then(|()| fs::create_dir_all(&staging)).map_err(Error::storage(&staging))?;
        let written = write(&staging).inspect_err(|_| drop(remove(&staging)))?;
        write_atomically(
            &checkpoints(&self.folder).join(STAGED),
            self.settings.as_deref().unwrap_or_default().as_bytes(),
        )?;
        let mut stale = self.names.iter().filter(|name| !staging.join(name).exists());
        stale.try_for_each(|name| remove(&self.folder.join(name))).map_err(Error::storage(&self.folder))?;
        self.move_results().map_err(Error::storage(&self.folder))?;
        Ok(written)
    }

    /// Removes what only an unfinished run needs, and nothing that is not ours.
    pub fn close(&self) -> Result<()> {
        let unfinished = checkpoints(&self.folder);
        let mut ours = self.settings.iter().map(|_| FITS).chain([STAGING, STAGED]);
        ours.try_for_each(|name| remove(&unfinished.join(name))).map_err(Error::storage(&unfinished))?;
        let _ = fs::remove_dir(unfinished);
        Ok(())
    }

    /// The summary goes last, so a folder that has one is complete.
    fn move_results(&self) -> io::Result<()> {
        let staging = checkpoints(&self.folder).join(STAGING);
        let entries = fs::read_dir(&staging).into_iter().flatten().map_ok(|entry| entry.file_name());
        let names =
            entries.collect::<io::Result<Vec<_>>>()?.into_iter().sorted_by_key(|name| name == SUMMARY).collect_vec();
        for name in names.iter().rev() {
            remove(&self.folder.join(name))?;
        }
        names.iter().try_for_each(|name| fs::rename(staging.join(name), self.folder.join(name)))?;
        File::open(&self.folder)?.sync_all()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(LOCK));
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
