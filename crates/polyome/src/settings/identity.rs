//! The settings that decide a result, by which checkpoints and workers are told to belong to a run.

use polyome_mae::Identity;

use super::{Settings, keys};

/// Keys, or their first parts, that change where and how fast a run goes, but not its result, or whose effect the data's
/// fingerprints show.
const PLACEMENT: [&str; 11] = [
    "clinical",
    "data.id_column",
    "data.event_values",
    "data.streaming",
    "data.survival_times",
    "data.min_coverage",
    "device",
    "threads",
    "checkpoint",
    "admin",
    "cluster",
];
/// A view's keys that change the result in a way that its data's fingerprint does not show.
const PREPROCESSING: [&str; 6] = ["transform", "scale", "zeros", "max_missing", "top_variance", "exclude"];

impl Settings {
    /// The settings that decide the result. Paths do not: files are known by their content.
    pub(crate) fn identity(&self) -> Identity {
        self.identity_with_folds().into_iter().filter(|(key, _)| !key.starts_with("cv.")).collect()
    }

    pub(crate) fn identity_with_folds(&self) -> Identity {
        let entries = keys::entries(self).into_iter().filter(|(key, _)| match &key[..] {
            [views, _, field] if views == "views" => PREPROCESSING.contains(&field.as_str()),
            _ => !PLACEMENT.iter().any(|start| key.join(".").starts_with(start)),
        });
        let mut identity: Identity = entries.map(|(key, value)| (key.join("."), value.to_string())).collect();
        for (name, view) in &self.views {
            identity.insert(
                format!("view {name}"),
                if view.has_network() { "given with a network" } else { "given" }.into(),
            );
        }
        identity
    }
}
