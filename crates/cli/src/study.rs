//! From a study's files to the cohort that a fit sees, with an account of what was read.

use itertools::Itertools;
use polyome_cohort::{ClassTarget, Clinical, Layout, Split, examples, seed::Seed};
use polyome_mae::{Error, Identity, Result, Shards, ViewSummary, Views};
use tracing::{info, warn};

use crate::settings::Settings;

pub struct Cohort<'a> {
    pub views: Views<'a>,
    /// For each sample.
    pub splits: Vec<Split>,
    pub target: Option<ClassTarget>,
    /// What is worth telling the user once.
    notes: Vec<String>,
}

pub fn read_clinical(settings: &Settings) -> Result<Option<Clinical>> {
    Ok(settings.clinical.as_deref().map(Clinical::read).transpose()?)
}

impl<'a> Cohort<'a> {
    pub fn assemble(settings: &Settings, clinical: Option<&Clinical>, shards: &'a mut dyn Shards) -> Result<Self> {
        // A misspelt column is found before the views, which may take minutes to read.
        for (clinical, column) in clinical.into_iter().cartesian_product(settings.target.iter().chain(&settings.split))
        {
            clinical.find(column)?;
        }
        let axes = Views::describe(shards, settings.views.len())?;
        let layout = Layout::settle(&axes, &settings.views.values().map(|view| view.samples).collect_vec(), clinical)?;
        let views = Views::align(shards, settings.views.keys().map(|name| (name.clone(), None)).collect(), layout)?;
        let splits = match clinical.zip(settings.split.as_ref()) {
            Some((clinical, column)) => Split::read(clinical, column, &views.samples)?,
            None => vec![Split::Train; views.samples.len()],
        };
        let mut cohort = Self {
            notes: clinical.map(|clinical| unmatched(clinical, &views)).unwrap_or_default(),
            views,
            splits,
            target: None,
        };
        let training = cohort.samples_in(Split::Train);
        if training.len() < 2 {
            return Err(Error::Input(format!("training needs at least 2 samples, and there are {}", training.len())));
        }
        if let Some((clinical, column)) = clinical.zip(settings.target.as_ref()) {
            cohort.target = Some(ClassTarget::read(clinical, column, &cohort.views.samples, &training)?);
        }
        Ok(cohort)
    }

    /// Those that have a view.
    pub fn samples_in(&self, split: Split) -> Vec<u32> {
        self.views.measured_samples().into_iter().filter(|&sample| self.splits[sample as usize] == split).collect()
    }

    /// Fingerprints of the data, to add to those of the settings.
    pub fn identity(&self) -> Identity {
        let labels =
            self.target.iter().flat_map(|target| &target.labels).map(|label| label.as_deref().unwrap_or_default());
        let clinical = labels.chain(self.splits.iter().map(|split| split.name())).fold(Seed(0), Seed::named);
        let views =
            self.views.summaries.iter().map(|view| (format!("the data of view {}", view.name), view.aligned.digest));
        let digests = views.chain([("the clinical data".into(), clinical.0)]);
        digests.map(|(name, digest)| (name, format!("fingerprint {digest:016x}"))).collect()
    }

    pub fn log(&self) {
        log_views(&self.views);
        self.notes.iter().for_each(|note| info!("{note}"));
        let counts = [Split::Train, Split::Validation, Split::Test, Split::Unassigned]
            .map(|split| (self.samples_in(split).len(), split.name()));
        info!(
            "samples: {}",
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).join(", ")
        );
        let Some(target) = &self.target else { return info!("no target: the model is unsupervised") };
        let counts = self.samples_in(Split::Train).into_iter().map(|sample| target.class_of(sample)).counts();
        let classes =
            target.classes.iter().enumerate().map(|(index, class)| format!("{class} {}", counts[&Some(index)]));
        let unlabelled = counts.get(&None).map(|count| format!("unlabelled {count}"));
        info!("target {} is a class; in training: {}", target.name, classes.chain(unlabelled).join(", "));
        for view in self
            .views
            .summaries
            .iter()
            .filter(|view| view.aligned.features.iter().any(|name| name.eq_ignore_ascii_case(&target.name)))
        {
            warn!("view {} has a feature called {}. If that is the target itself, remove it", view.name, target.name);
        }
    }
}

fn unmatched(clinical: &Clinical, views: &Views) -> Vec<String> {
    let no_view = clinical.samples.iter().filter(|id| views.samples.binary_search(id).is_err()).collect_vec();
    let no_row = views.samples.iter().filter(|id| !clinical.has_sample(id)).collect_vec();
    let notes = [(no_view, "clinical rows are in no view and are left out"), (no_row, "samples have no clinical row")];
    notes
        .into_iter()
        .filter(|(ids, _)| !ids.is_empty())
        .map(|(ids, note)| format!("{} {note}: {}", ids.len(), examples(&ids)))
        .collect()
}

pub fn log_views(views: &Views) {
    views.summaries.iter().for_each(|view| info!("view {}: {}", view.name, account(view)));
    let empty = (0..).zip(&views.samples).filter(|(sample, _)| !views.summaries.iter().any(|view| view.has(*sample)));
    let empty = empty.map(|(_, id)| id).collect_vec();
    if !empty.is_empty() {
        warn!("{} samples have no value in any view and are left out: {}", empty.len(), examples(&empty));
    }
}

fn account(view: &ViewSummary) -> String {
    let (aligned, samples, features) = (&view.aligned, view.sample_count(), view.aligned.features.len());
    let observed: usize = view.observed_cells.iter().map(|&cells| cells as usize).sum();
    let missing = samples * aligned.found_features as usize - observed;
    let parts = [
        (true, format!("{samples} samples, {features} features")),
        ((aligned.found_features as usize) < features, format!("of which the file has {}", aligned.found_features)),
        (missing > 0, format!("{missing} missing cells")),
        (aligned.repeated_features > 0, format!("{} repeated names kept apart", aligned.repeated_features)),
        (
            aligned.network_edges > 0,
            format!("{} network edges linking {} features", aligned.network_edges, aligned.linked_features),
        ),
    ];
    parts.into_iter().filter(|(applies, _)| *applies).map(|(_, part)| part).join(", ")
}
