//! From a study's data to the cohort that a fit sees.

mod description;
mod doubts;
mod former_identity;
mod identity;
mod task;

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Axes, Clinical, Groups, Layout, Notes, Split, Task, nearest};
use polyome_mae::{CohortMetadata, Error, Result, ShardClient, Shards, WantedView, describe_views};

use crate::Settings;
pub use description::{counted, view_summaries};
pub use identity::{CLINICAL_DATA, FOLDS, RunIdentity};
pub use task::read_task;

pub struct Cohort<'a> {
    pub client: ShardClient<'a>,
    pub metadata: Arc<CohortMetadata>,
    /// For each sample.
    pub splits: Vec<Split>,
    pub task: Task,
    pub groups: Groups,
    pub notes: Notes,
}

/// What a cohort is assembled for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Training,
    /// The validation samples are learnt from too.
    CrossValidation,
    /// To be as it was for a run of format 1, which looked for no patient column.
    RunOfFormat1,
}

impl Purpose {
    /// The splits whose samples decide the task's types and statistics.
    pub fn learning(self) -> &'static [Split] {
        if self == Self::CrossValidation { &[Split::Train, Split::Validation] } else { &[Split::Train] }
    }
}

/// A misspelt key would leave the choice to matching.
pub fn check_keys(settings: &Settings, axes: &[Axes], clinical: Option<&Clinical>) -> Result<()> {
    let in_views = axes.iter().flat_map(|view| &view.rows.namings).map(|naming| &naming.title);
    let names = in_views.chain(clinical.iter().flat_map(|clinical| &clinical.header)).map(String::as_str).collect_vec();
    let is_known = |key: &&String| names.iter().any(|name| name.to_lowercase() == key.to_lowercase());
    let Some(key) = settings.data.id_column.iter().find(|key| !is_known(key)) else { return Ok(()) };
    let nearest = nearest(key, names).unwrap_or_default();
    Err(Error::Input(format!("data.id_column is {key:?}, and no table has such a column. The nearest is {nearest:?}")))
}

/// Has the shards take their places in the layout. `features` are a trained model's, for each view.
pub fn align<'a>(
    settings: &Settings,
    shards: Box<dyn Shards + 'a>,
    axes: Vec<Axes>,
    mut layout: Layout,
    features: Vec<Option<Vec<String>>>,
) -> Result<(ShardClient<'a>, Notes)> {
    let notes = std::mem::take(&mut layout.notes);
    let wanted = settings.views.iter().zip(features);
    let wanted = wanted.map(|((name, view), features)| WantedView {
        name: name.clone(),
        features,
        most_kept: view.top_variance,
    });
    let client = ShardClient::align(shards, wanted.collect(), axes, layout, settings.data.complete_samples)?;
    if client.cohort.measured_samples().is_empty() {
        let has_any = client.cohort.views.iter().any(|view| view.sample_count() > 0);
        return Err(Error::Input(if has_any {
            "no sample has every view. Check the ids, or unset data.complete_samples".into()
        } else {
            "no sample has a value for any feature that is used".into()
        }));
    }
    Ok((client, notes))
}

/// By the `stated` column, or else by one whose name says that it holds patients and that is not `predicted`.
pub fn read_groups<'a>(
    stated: Option<&str>,
    clinical: Option<&Clinical>,
    predicted: impl Iterator<Item = &'a str>,
    samples: &[String],
) -> Result<Groups> {
    let column = stated.or_else(|| clinical?.patient_column(&predicted.map(String::from).collect_vec()));
    Ok(Groups::read(clinical.zip(column), samples)?)
}

impl<'a> Cohort<'a> {
    /// This also joins the clinical tables to the views.
    pub fn assemble(
        settings: &Settings,
        mut clinical: Option<&mut Clinical>,
        mut shards: Box<dyn Shards + 'a>,
        purpose: Purpose,
    ) -> Result<Self> {
        settings.refuse_idle_aliases()?;
        // A misspelt column is found before the views, which may take minutes to read.
        if let Some(clinical) = &clinical {
            settings.named_columns().try_for_each(|(_, column)| clinical.check_name(column))?;
        }
        let axes = describe_views(&mut *shards, settings.views.len())?;
        check_keys(settings, &axes, clinical.as_deref())?;
        let layout = Layout::settle(&axes, clinical.as_deref_mut())?;
        let (client, notes) = align(settings, shards, axes, layout, vec![None; settings.views.len()])?;
        let metadata = client.cohort.clone();
        let clinical = clinical.as_deref();

        let splits = match clinical.zip(settings.split.as_ref()) {
            Some((clinical, column)) => Split::read(clinical, column, &metadata.samples)?,
            None => vec![Split::Train; metadata.samples.len()],
        };
        let with_patients = clinical.filter(|_| settings.group.is_some() || purpose != Purpose::RunOfFormat1);
        let columns = settings.task_columns();
        let groups = read_groups(settings.group.as_deref(), with_patients, columns.predicted(), &metadata.samples)?;
        let sides = metadata.measured_samples().into_iter().map(|sample| (sample, splits[sample as usize]));
        groups.check_together(
            sides.filter(|(_, split)| *split != Split::Unassigned),
            settings.split.as_deref().unwrap_or_default(),
        )?;

        let mut cohort = Self { client, metadata, splits, task: Task::default(), groups, notes };
        let training = cohort.samples_in(purpose.learning());
        if training.len() < 2 {
            return Err(cohort.too_few_samples(training.len(), settings));
        }
        if let Some(clinical) = clinical {
            cohort.task = columns.read(clinical, &cohort.metadata.samples, &training)?;
        }
        Ok(cohort)
    }

    fn too_few_samples(&self, count: usize, Settings { split, .. }: &Settings) -> Error {
        let which = split.as_ref().map_or(String::new(), |column| format!(" marked train in column {column:?}"));
        let is_alone = self.metadata.samples.len() == 1;
        let cure = if is_alone { ". If each sample has its own file, give their folder as the view" } else { "" };
        Error::Input(format!("training needs at least 2 samples, and the cohort has {count}{which}{cure}"))
    }

    /// Those that have a view.
    pub fn samples_in(&self, splits: &[Split]) -> Vec<u32> {
        let mut samples = self.metadata.measured_samples();
        samples.retain(|&sample| splits.contains(&self.splits[sample as usize]));
        samples
    }
}
