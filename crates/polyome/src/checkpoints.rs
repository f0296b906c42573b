//! The checkpoints of an unfinished run, in the folder that [`Runner::with_checkpoints`] was given.

use std::path::{Path, PathBuf};

use polyome_mae::{Checkpoints, Identity, Result, Saved, modernised};

use crate::{
    Runner,
    cohort::{CLINICAL_DATA, FOLDS, RunIdentity},
};

const CHECKPOINTS: &str = "checkpoints";

pub(crate) struct CheckpointFolder {
    pub folder: PathBuf,
    pub replace: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unfinished {
    Training,
    CrossValidation,
}

fn fits(folder: &Path) -> PathBuf {
    folder.join(CHECKPOINTS).join("fits")
}

/// The run that has checkpoints there, if any has.
pub fn unfinished(folder: &Path) -> Option<Unfinished> {
    let saved = Checkpoints::saved(&fits(folder)).pop()?;
    Some(if saved.identity.contains_key(FOLDS) { Unfinished::CrossValidation } else { Unfinished::Training })
}

/// A value that changes whenever a checkpoint is completed.
pub fn marker(folder: &Path) -> Vec<PathBuf> {
    Checkpoints::marker(&fits(folder))
}

/// Removes the checkpoints, and nothing else.
pub fn clear(folder: &Path) -> Result<()> {
    Checkpoints::clear(&fits(folder))?;
    let _ = std::fs::remove_dir(folder.join(CHECKPOINTS));
    Ok(())
}

impl Runner<'_> {
    /// `can_continue_format_1` says whether the fits that such a run made are those that this version would make.
    pub(crate) fn open_checkpoints(
        &self,
        mut identity: RunIdentity,
        can_continue_format_1: impl FnOnce() -> Result<bool>,
    ) -> Result<Option<Checkpoints>> {
        let Some(CheckpointFolder { folder, replace }) = &self.checkpoints else { return Ok(None) };
        let mut old = Checkpoints::saved(&fits(folder));
        old.first().inspect(|saved| identity.add_former_networks(&saved.identity, &self.settings.sources()));
        let RunIdentity { values, former_values, .. } = identity;
        // These follow from the groups and the covariates' statistics, which format 1 may have found differently.
        let given = |identity: &Identity| {
            let mut given = identity.clone();
            given.retain(|key, _| key != CLINICAL_DATA && key != FOLDS);
            given
        };
        let is_given = |saved: &Saved| given(&modernised(&saved.identity, &values, &former_values)) == given(&values);
        old.retain(|saved| saved.version == 1 && is_given(saved));
        let is_same = old.iter().all(|saved| modernised(&saved.identity, &values, &former_values) == values);
        if !old.is_empty() && (!is_same || !can_continue_format_1()?) {
            self.log.warn(format!(
                "the checkpoints in {} are from a version whose preprocessing or tuning has since been corrected, so \
                 their fits are made again",
                folder.display()
            ));
            old.iter().try_for_each(Saved::discard)?;
        }
        Checkpoints::open(fits(folder), values, former_values, self.settings.checkpoint.every, *replace).map(Some)
    }
}
