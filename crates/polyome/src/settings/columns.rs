//! The clinical columns that the settings name.

use itertools::Itertools;
use polyome_cohort::TaskColumns;

use super::Settings;

impl Settings {
    pub(crate) fn task_columns(&self) -> TaskColumns<'_> {
        let targets = &self.target;
        let covariates = &self.covariate;
        let survivals = self.survival_names().tuples().collect();
        TaskColumns { targets, survivals, covariates, classes: &self.data.classes, numbers: &self.data.numbers }
    }

    /// `["TIME,EVENT"]` and `["TIME", "EVENT"]` say the same.
    fn survival_names(&self) -> impl Iterator<Item = &str> {
        self.survival.iter().flat_map(|pair| pair.split(',')).map(str::trim)
    }

    /// Each with the key that names it.
    pub(crate) fn named_columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let lists = [
            ("target", &self.target[..]),
            ("covariate", &self.covariate),
            ("split", self.split.as_slice()),
            ("group", self.group.as_slice()),
            ("cv.fold_column", self.cv.fold_column.as_slice()),
            ("data.classes", &self.data.classes),
            ("data.numbers", &self.data.numbers),
        ];
        let listed = lists.into_iter().flat_map(|(key, names)| names.iter().map(move |name| (key, name.as_str())));
        let coded = self
            .data
            .event_values
            .iter()
            .filter_map(|entry| Some(("data.event_values", entry.rsplit_once('=')?.0.trim())));
        listed.chain(self.survival_names().map(|name| ("survival", name))).chain(coded)
    }

    /// For a method that learns from the views alone, and from every sample.
    pub(crate) fn without_columns(&self) -> Self {
        let mut settings =
            Self { target: vec![], survival: vec![], covariate: vec![], split: None, group: None, ..self.clone() };
        (settings.cv.fold_column, settings.data.classes, settings.data.numbers) = (None, vec![], vec![]);
        settings.data.event_values.clear();
        settings
    }

    pub(super) fn column_problems(&self, has_clinical: bool) -> Vec<String> {
        let columns = self.task_columns();
        let mut problems = Vec::new();
        let keys = self.named_columns().map(|(key, _)| key).unique().filter(|_| !has_clinical);
        problems.extend(keys.map(|key| format!("{key} names a column, so --clinical FILE is needed")));
        problems
            .extend((self.survival_names().count() % 2 == 1).then(|| "survival needs two columns, TIME,EVENT".into()));

        let unpaired = self.data.event_values.iter().filter(|entry| !entry.contains('='));
        problems.extend(
            unpaired.map(|entry| format!("data.event_values has {entry:?}. Write COLUMN=VALUE, such as status=2")),
        );
        let events = columns.survivals.iter().map(|(_, event)| *event);
        let used = self.target.iter().chain(&self.covariate).map(String::as_str).chain(events);
        let repeated = used.duplicates_by(|name| name.to_lowercase());
        problems.extend(repeated.map(|name| format!("{name} is given twice among the targets and covariates")));
        let is_time =
            |name: &&String| columns.survivals.iter().any(|(time, _)| time.to_lowercase() == name.to_lowercase());
        problems.extend(
            self.covariate
                .iter()
                .filter(is_time)
                .map(|name| format!("{name} is a survival time, so it cannot be a covariate")),
        );
        if !self.covariate.is_empty() && columns.predicted().next().is_none() {
            problems.push("covariates help to predict something, so --target or --survival is needed".into());
        }
        problems
    }
}
