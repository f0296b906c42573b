//! An unfinished run in an output folder: whose it is, and whether its checkpoints can be continued.

use std::path::{Path, PathBuf};

use polyome_mae::{Checkpoints, Identity, Result, Saved};

use super::{Command, Output};
use crate::study::{CLINICAL_DATA, FOLDS};

const CHECKPOINTS: &str = "checkpoints";

/// Where a run's fits keep their checkpoints.
pub fn fits(folder: &Path) -> PathBuf {
    folder.join(CHECKPOINTS).join("fits")
}

/// The command that has checkpoints in the folder.
pub(super) fn command_in(folder: &Path) -> Option<Command> {
    let saved = Checkpoints::saved(&fits(folder)).pop()?;
    Some(if saved.identity.contains_key(FOLDS) { Command::Cv } else { Command::Train })
}

pub(super) fn clear(folder: &Path) -> Result<()> {
    Checkpoints::clear(&fits(folder))?;
    let _ = std::fs::remove_dir(folder.join(CHECKPOINTS));
    Ok(())
}

impl Output {
    /// `can_continue_format_1` says whether the fits that such a run made are those that this version would make.
    pub fn checkpoints(
        &self,
        identity: Identity,
        every: u64,
        can_continue_format_1: impl FnOnce() -> Result<bool>,
    ) -> Result<Checkpoints> {
        // These follow from the groups and the covariates' statistics, which format 1 may have found differently.
        let given = |identity: &Identity| {
            let mut given = identity.clone();
            given.retain(|key, _| key != CLINICAL_DATA && key != FOLDS);
            given
        };
        let mut old = Checkpoints::saved(&fits(&self.folder));
        old.retain(|saved| saved.version == 1 && given(&saved.identity) == given(&identity));
        let is_same = old.iter().all(|saved| saved.identity == identity);
        if !old.is_empty() && (!is_same || !can_continue_format_1()?) {
            tracing::warn!(
                "the checkpoints in {} are from a version whose preprocessing or tuning has since been corrected, so \
                 their fits are made again",
                self.folder.display()
            );
            old.iter().try_for_each(Saved::discard)?;
        }
        Checkpoints::open(fits(&self.folder), identity, every, self.force)
    }
}
