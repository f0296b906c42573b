//! From a study's files to the cohort that a fit sees.

use itertools::Itertools;
use polyome_cohort::{Axes, Clinical, Column, Groups, Layout, Notes, Split, Task, examples, nearest, seed::Seed};
use polyome_mae::{Error, Identity, Result, Shards, Views};

use crate::{
    account::{Account, absurd_covariate},
    settings::Settings,
};

/// Keys of a run's identity.
pub const CLINICAL_DATA: &str = "the clinical data";
pub const FOLDS: &str = "the folds";

pub struct Cohort<'a> {
    pub views: Views<'a>,
    /// For each sample.
    pub splits: Vec<Split>,
    pub task: Task,
    pub groups: Groups,
    pub notes: Notes,
}

pub fn read_clinical(settings: &Settings) -> Result<Option<Clinical>> {
    if settings.clinical.is_empty() {
        return Ok(None);
    }
    let mut clinical = Clinical::read_all(&settings.clinical, &settings.data.id_column)?;
    clinical.event_values.clone_from(&settings.data.event_values);
    Ok(Some(clinical))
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

/// The model's columns with the new samples' values. The covariates are needed, and the targets may be absent.
pub fn read_task(known: &Task, clinical: Option<&Clinical>, views: &Views) -> Result<Task> {
    let (samples, measured) = (&views.samples, views.measured_samples());
    let blank = |column: &Column| Column { values: vec![None; samples.len()], ..column.clone() };
    let Some(clinical) = clinical else {
        let needed = format!(
            "the model has the covariates {}. Give them with --clinical FILE",
            examples(known.covariates.iter().map(|column| &column.name))
        );
        let task = Task { targets: known.targets.iter().map(blank).collect(), covariates: vec![] };
        return if known.covariates.is_empty() { Ok(task) } else { Err(Error::Input(needed)) };
    };
    if !clinical.has(samples).contains(&true) {
        let ids = format!("It has {}; the views have {}", examples(clinical.samples()), examples(samples));
        return Err(Error::Input(format!(
            "{}: none of the samples is in it. {ids}",
            clinical.tables()[0].path.display()
        )));
    }
    let is_given = |column: &Column| clinical.find(&column.name).is_ok();
    // With no covariate and no target, the table would be of no use, so a name must be wrong.
    let has_use = !known.covariates.is_empty() || known.targets.iter().any(is_given);
    let target = |column: &Column| {
        if is_given(column) || !has_use { column.filled(clinical, samples) } else { Ok(blank(column)) }
    };
    let covariates: Vec<_> = known.covariates.iter().map(|column| column.filled(clinical, samples)).try_collect()?;
    for column in &covariates {
        let usable = column
            .among(&measured)
            .filter(|value| value.class().is_none_or(|class| class < column.form.outputs()))
            .count();
        if usable < measured.len() {
            tracing::warn!(
                "{} samples have no {} that training knew, and count as average in it",
                measured.len() - usable,
                column.name
            );
        }
    }
    covariates.iter().filter_map(|column| absurd_covariate(column, views)).for_each(|text| tracing::warn!("{text}"));
    let targets: Vec<_> = known.targets.iter().map(target).try_collect()?;
    let mut account = Account::default();
    targets.iter().chain(&covariates).for_each(|column| account.notes(&column.notes(clinical, samples), ""));
    account.log();
    Ok(Task { targets, covariates })
}

/// Has the shards take their places in the layout.
pub fn align<'a>(
    settings: &Settings,
    shards: &'a mut dyn Shards,
    mut layout: Layout,
    features: Vec<Option<Vec<String>>>,
) -> Result<(Views<'a>, Notes)> {
    let notes = std::mem::take(&mut layout.notes);
    let mut views = Views::align(shards, settings.views.keys().cloned().zip(features).collect(), layout)?;
    views.needs_all = settings.data.complete_samples;
    if views.measured_samples().is_empty() {
        let has_any = views.summaries.iter().any(|view| view.sample_count() > 0);
        return Err(Error::Input(if has_any {
            "no sample has every view. Check the ids, or unset data.complete_samples".into()
        } else {
            "no sample has a value for any feature that is used".into()
        }));
    }
    Ok((views, notes))
}

impl<'a> Cohort<'a> {
    /// This also joins the clinical tables to the views.
    pub fn assemble(settings: &Settings, clinical: Option<&mut Clinical>, shards: &'a mut dyn Shards) -> Result<Self> {
        Self::assemble_for(settings, clinical, shards, &[Split::Train])
    }

    /// The task's types and statistics are those of the samples in the `learning` splits.
    pub fn assemble_for(
        settings: &Settings,
        mut clinical: Option<&mut Clinical>,
        shards: &'a mut dyn Shards,
        learning: &[Split],
    ) -> Result<Self> {
        // A misspelt column is found before the views, which may take minutes to read.
        for (clinical, (_, column)) in settings.named_columns().filter_map(|named| clinical.as_deref().zip(Some(named)))
        {
            clinical.check_name(column)?;
        }
        let axes = Views::describe(shards, settings.views.len())?;
        check_keys(settings, &axes, clinical.as_deref())?;
        let (layout, features) = (Layout::settle(&axes, clinical.as_deref_mut())?, vec![None; axes.len()]);
        drop(axes);
        let ((views, notes), clinical) = (align(settings, shards, layout, features)?, clinical.as_deref());
        let splits = match clinical.zip(settings.split.as_ref()) {
            Some((clinical, column)) => Split::read(clinical, column, &views.samples)?,
            None => vec![Split::Train; views.samples.len()],
        };
        let predicted = settings.task_columns().predicted().map(String::from).collect_vec();
        let found = || clinical.filter(|_| !settings.ignores_patient_column)?.patient_column(&predicted);
        let patients = settings.group.as_deref().or_else(found);
        let groups = Groups::read(clinical.zip(patients), &views.samples)?;
        let sides = views.measured_samples().into_iter().map(|sample| (sample, splits[sample as usize]));
        groups.check_together(
            sides.filter(|(_, split)| *split != Split::Unassigned),
            settings.split.as_deref().unwrap_or_default(),
        )?;
        let mut cohort = Self { views, splits, task: Task::default(), groups, notes };
        let training = cohort.samples_in(learning);
        if training.len() < 2 {
            let which =
                settings.split.as_ref().map_or(String::new(), |column| format!(" marked train in column {column:?}"));
            let is_alone = cohort.views.samples.len() == 1;
            let cure = if is_alone { ". If each sample has its own file, give their folder as the view" } else { "" };
            return Err(Error::Input(format!(
                "training needs at least 2 samples, and the cohort has {}{which}{cure}",
                training.len()
            )));
        }
        if let Some(clinical) = clinical {
            cohort.task = settings.task_columns().read(clinical, &cohort.views.samples, &training)?;
        }
        Ok(cohort)
    }

    /// Those that have a view.
    pub fn samples_in(&self, splits: &[Split]) -> Vec<u32> {
        self.views
            .measured_samples()
            .into_iter()
            .filter(|&sample| splits.contains(&self.splits[sample as usize]))
            .collect()
    }

    /// Fingerprints of the data, to add to those of the settings.
    pub fn identity(&self) -> Identity {
        let clinical = Seed(0).named(&format!("{:?}", (&self.task, &self.splits, &self.groups.first)));
        let views =
            self.views.summaries.iter().map(|view| (format!("the data of view {}", view.name), view.aligned.digest));
        let digests = views.chain([(CLINICAL_DATA.into(), clinical.0)]);
        digests.map(|(name, digest)| (name, format!("fingerprint {digest:016x}"))).collect()
    }
}
