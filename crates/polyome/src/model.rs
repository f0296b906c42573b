//! What new samples can be given to: a trained model, or the projection of a JIVE or a PCA.

use std::{
    fs,
    path::{Path, PathBuf},
};

use polyome_cohort::{Input, Table};
use polyome_jive::Projector;
use polyome_mae::{Error, Result, Schema};
use polyome_pipeline::Recipe;
use serde_json::Value;

use crate::files::{MODEL, PREDICTIONS, SUMMARY};

/// It is complete: it has its preprocessing, its survival curves, and what it needs to know its own training patients.
pub struct Model {
    pub(crate) weights: polyome_mae::Model,
    /// The run's folder, if it was loaded from one.
    pub(crate) folder: Option<PathBuf>,
    /// The run's samples, with their splits.
    pub(crate) samples: Input<Table>,
}

/// It gives new samples their scores.
pub struct Projection {
    pub(crate) projector: Projector,
    pub(crate) folder: Option<PathBuf>,
}

/// What [`load`] finds.
pub enum Loaded {
    Model(Model),
    Projection(Projection),
}

/// Opens the folder of a finished `train`, `jive` or PCA, whether the command or [`Save`](crate::Save) wrote it.
pub fn load(folder: impl AsRef<Path>) -> Result<Loaded> {
    let folder = folder.as_ref();
    let stored = folder.join(MODEL);
    if !stored.is_dir() {
        return Err(Error::Input(format!(
            "{} has no model. Give the --out folder of a finished `train`, `jive` or `factor --method pca`",
            folder.display()
        )));
    }
    if !Projector::is_in(&stored) {
        return Model::load(folder).map(Loaded::Model);
    }
    let projector = Projector::load(&stored).map_err(|error| Error::Input(error.to_string()))?;
    Ok(Loaded::Projection(Projection { projector, folder: Some(folder.into()) }))
}

impl Model {
    /// The same as [`load`], where only a trained model will do.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        let stored = folder.join(MODEL);
        if !stored.is_dir() || Projector::is_in(&stored) {
            return Err(not_trained(folder));
        }
        let weights = polyome_mae::Model::load(&stored)?;
        Ok(Self { weights, folder: Some(folder.into()), samples: folder.join(PREDICTIONS).into() })
    }

    /// Its views with their features, and its targets and covariates.
    pub fn schema(&self) -> &Schema {
        &self.weights.schema
    }

    /// What tuning chose.
    pub fn recipe(&self) -> Result<Recipe> {
        // Format 1 has it only in the summary.
        let from_summary = || {
            let summary = fs::read(self.folder.as_ref()?.join(SUMMARY)).ok()?;
            serde_json::from_slice::<Value>(&summary).ok()?.get("recipe").cloned()
        };
        let recipe =
            self.schema().provenance.as_ref().map(|provenance| provenance.recipe.clone()).or_else(from_summary);
        let recipe = recipe.and_then(|recipe| serde_json::from_value(recipe).ok());
        recipe.ok_or_else(|| not_trained(&self.folder.clone().unwrap_or_default()))
    }
}

fn not_trained(folder: &Path) -> Error {
    Error::Input(format!("{} is not the --out folder of a finished `train`", folder.display()))
}
