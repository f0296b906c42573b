//! What decides a run's result: its settings, and fingerprints of its data.

use std::sync::Arc;

use polyome_cohort::{Column, ColumnKind, Network, Value, ViewSource, seed::Seed};
use polyome_mae::{CohortMetadata, Identity};

use super::{Cohort, former_identity};

/// Keys of an identity.
pub const CLINICAL_DATA: &str = "the clinical data";
pub const FOLDS: &str = "the folds";

#[derive(Clone)]
pub struct RunIdentity {
    pub values: Identity,
    /// How earlier versions wrote some of them.
    pub former_values: Identity,
    cohort: Arc<CohortMetadata>,
}

impl RunIdentity {
    pub fn new(settings: Identity, cohort: &Cohort) -> Self {
        let mut identity = Self { values: settings, former_values: Identity::new(), cohort: cohort.metadata.clone() };
        for view in &cohort.metadata.views {
            identity.values.insert(view_key(&view.name), written(Seed(view.aligned.digest)));
        }
        let Cohort { task, splits, groups, .. } = cohort;
        let columns = task.targets.iter().chain(&task.covariates);
        let digest = columns.fold(Seed(task.targets.len() as u64), column_digest);
        let digest = splits.iter().fold(digest, |seed, split| seed.named(split.name()));
        let digest = groups.first.iter().fold(digest, |seed, &first| seed.numbered(first.into()));
        identity.add(CLINICAL_DATA, digest, &former_identity::clinical(task, splits, &groups.first));
        identity
    }

    /// `assignments` has each sample's fold in each repeat.
    pub fn with_folds(mut self, assignments: &[Vec<usize>]) -> Self {
        let folds = assignments.iter().flatten();
        let digest = folds.fold(Seed(assignments.len() as u64), |seed, &fold| seed.numbered(fold as u64));
        self.add(FOLDS, digest, &former_identity::folds(assignments));
        self
    }

    /// Adds how earlier versions wrote a view whose network goes through genes. That is slow, so it is done only where
    /// the `saved` identity differs, and only if this process can read the network.
    pub fn add_former_networks(&mut self, saved: &Identity, sources: &[ViewSource]) {
        for (view, source) in self.cohort.views.iter().zip(sources).filter(|(_, source)| source.genes.is_some()) {
            let key = view_key(&view.name);
            if saved.get(&key) != self.values.get(&key) && !self.former_values.contains_key(&key) {
                let network = Network::read(source, &view.aligned.features).ok().flatten();
                let digest = network.and_then(|network| network.former_digest(Seed(view.aligned.values_digest)));
                self.former_values.extend(digest.map(|digest| (key, written(digest))));
            }
        }
    }

    fn add(&mut self, key: &str, digest: Seed, former_text: &str) {
        self.values.insert(key.into(), written(digest));
        self.former_values.insert(key.into(), written(Seed(0).named(former_text)));
    }

    /// Of all of it.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", self.values.iter().fold(Seed(0), |seed, (key, value)| seed.named(key).named(value)).0)
    }
}

fn view_key(name: &str) -> String {
    format!("the data of view {name}")
}

fn written(Seed(digest): Seed) -> String {
    format!("fingerprint {digest:016x}")
}

/// Its statistics follow from the values and the splits.
fn column_digest(start: Seed, Column { name, kind, values }: &Column) -> Seed {
    let start = start.named(name);
    let start = match kind {
        ColumnKind::Class { classes, .. } => classes.iter().fold(start.named("class"), |seed, class| seed.named(class)),
        ColumnKind::Number { .. } => start.named("number"),
        ColumnKind::Survival { time } => start.named("survival").named(time),
    };
    values.iter().fold(start, |seed, &value| Value::digest(value, seed))
}
