//! Keeps two runs out of one folder. The shards of one cross-validation share it.
//!
//! Some cluster file systems have no locks, and are used without.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use polyome::{Error, Result};

use super::{private, record::Record};

/// Held for as long as a run lives. If shards hold it, it contains their run's fingerprint.
const RUN: &str = "run.lock";
/// Held by a shard while it joins the others, and while it merges them.
const TURN: &str = "turn.lock";

pub struct Lock {
    folder: PathBuf,
    run: File,
}

fn open(folder: &Path, name: &str) -> Result<File> {
    let unusable = |error: io::Error| Error::Input(format!("--out {} cannot be used: {error}", folder.display()));
    fs::create_dir_all(private(folder)).map_err(unusable)?;
    File::options().read(true).create(true).append(true).open(private(folder).join(name)).map_err(unusable)
}

fn is_taken(tried: std::result::Result<(), TryLockError>) -> bool {
    matches!(tried, Err(TryLockError::WouldBlock))
}

fn in_use(folder: &Path) -> Error {
    Error::Lost(format!("another run is writing to {}", folder.display()))
}

impl Lock {
    pub fn sole(folder: &Path) -> Result<Self> {
        let run = open(folder, RUN)?;
        if is_taken(run.try_lock()) { Err(in_use(folder)) } else { Ok(Self { folder: folder.into(), run }) }
    }

    /// With the other processes that have this fingerprint. It needs the [`turn`].
    pub fn shared(folder: &Path, fingerprint: &str) -> Result<Self> {
        let run = open(folder, RUN)?;
        let path = private(folder).join(RUN);
        if !is_taken(run.try_lock()) {
            fs::write(&path, fingerprint).map_err(Error::storage(&path))?;
        }
        if is_taken(run.try_lock_shared()) || fs::read(&path).map_err(Error::storage(&path))? != fingerprint.as_bytes()
        {
            return Err(in_use(folder));
        }
        Ok(Self { folder: folder.into(), run })
    }
}

/// Waits until no other shard has the turn, and keeps it until the file is dropped.
pub fn turn(folder: &Path) -> Result<File> {
    open(folder, TURN).inspect(|file| drop(file.lock()))
}

impl Drop for Lock {
    /// A run that never came to anything leaves no trace.
    fn drop(&mut self) {
        let private = private(&self.folder);
        if !Record::exists(&self.folder) && !private.join(TURN).exists() && !is_taken(self.run.try_lock()) {
            let _ = fs::remove_file(private.join(RUN)).and_then(|()| fs::remove_dir(private));
        }
    }
}
