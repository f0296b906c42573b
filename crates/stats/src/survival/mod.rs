//! Estimators for censored times.

mod concordance;
mod hazard;

use itertools::Itertools;
use polyome_cohort::Survival;

pub use concordance::concordance;
pub use hazard::Hazard;

/// The share without an event, from time 0 and after each time that has one, to the end of follow-up.
pub fn kaplan_meier(samples: impl IntoIterator<Item = Survival>) -> Vec<(f64, f64)> {
    let samples = samples.into_iter().sorted_by(|a, b| a.time.total_cmp(&b.time)).collect_vec();
    let mut at_risk = samples.len();
    let mut share = 1.0;
    let mut curve = vec![(0.0, 1.0)];
    for tied in samples.chunk_by(|a, b| a.time == b.time) {
        let events = tied.iter().filter(|known| known.event).count();
        share *= 1.0 - events as f64 / at_risk as f64;
        at_risk -= tied.len();
        curve.extend((events > 0 || at_risk == 0).then_some((tied[0].time, share)));
    }
    curve
}
