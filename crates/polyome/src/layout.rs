//! Which worker holds what, for people and for the summary.

use itertools::Itertools;
use polyome_cohort::limits::size_in_words;
use polyome_mae::{CohortMetadata, WorkerLayout};
use polyome_pipeline::MemoryEstimate;
use serde_json::{Value, json};

use crate::{cohort::counted, log::Log};

impl Log {
    pub fn layout(&self, layout: &WorkerLayout, cohort: &CohortMetadata, estimate: &MemoryEstimate) {
        let replicas = if layout.replicas > 1 { format!(", in {} replicas", layout.replicas) } else { String::new() };
        self.say(format!("layout of {}{replicas}: {}", counted(layout.size(), "worker"), layout.reason));
        for worker in 0..layout.workers_per_replica {
            let parts = layout.held_by(worker).map(|(view, features)| match &cohort.views[view] {
                view if features.len() == view.aligned.features.len() => format!("all of {}", view.name),
                view => format!("features {} to {} of {}", features.start + 1, features.end, view.name),
            });
            let parts = Some(parts.format(", ").to_string()).filter(|parts| !parts.is_empty());
            let ranks = (worker..layout.size()).step_by(layout.workers_per_replica).join(", ");
            let memory = size_in_words(estimate.of_worker(layout, worker));
            let who = if layout.replicas > 1 { "workers" } else { "worker" };
            self.say(format!("  {who} {ranks}: {}; about {memory}", parts.as_deref().unwrap_or("nothing")));
        }
        self.say(format!("  the coordinator: about {} while it saves", size_in_words(estimate.coordinator)));
    }
}

/// The `layout` entry of a summary. Features are counted from 1, in order of name.
pub fn summary(layout: &WorkerLayout, cohort: &CohortMetadata) -> Value {
    let worker = |rank: usize| {
        let parts = layout.held_by(rank).map(|(view, features)| {
            (cohort.views[view].name.clone(), json!({"first": features.start + 1, "last": features.end}))
        });
        json!({"rank": rank, "replica": layout.replica_of(rank), "features": parts.collect::<Value>()})
    };
    json!({"reason": layout.reason, "workers": (0..layout.size()).map(worker).collect_vec()})
}
