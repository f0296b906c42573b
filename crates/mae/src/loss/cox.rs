//! Cox's partial likelihood, with Efron's rule for ties.
//!
//! Of `d` events at one time, number `l` has the denominator `R - (l / d) T`, where `R` sums the hazards of all at risk
//! and `T` those of the `d`. Samples are sorted from the longest time to the shortest, so those at risk are a prefix,
//! and every sum is a difference of running sums.

use itertools::Itertools;
use polyome_cohort::{Survival, Value};
use polyome_torch::Compute;
use tch::{Kind, Tensor};

/// It sorts last, and is masked.
const UNLABELLED: Survival = Survival { time: -1.0, event: false };

pub struct RiskSets {
    /// The samples, from the longest time to the shortest. The other fields are in this order.
    order: Tensor,
    events: Tensor,
    /// The span of the samples that share each one's time.
    tie_starts: Tensor,
    tie_ends: Tensor,
}

/// For each sample, a running sum where its ties start and where they end.
struct AtTies {
    start: Tensor,
    end: Tensor,
}

impl RiskSets {
    pub fn new(labels: &[Option<Value>], compute: &Compute) -> Self {
        let follow_ups = labels.iter().map(|label| label.and_then(Value::survival).unwrap_or(UNLABELLED));
        let (order, sorted): (Vec<i64>, Vec<Survival>) =
            (0..).zip(follow_ups).sorted_by(|(_, a), (_, b)| b.time.total_cmp(&a.time)).unzip();
        let (mut tie_starts, mut tie_ends) = (Vec::new(), Vec::new());
        for tied in sorted.chunk_by(|a, b| a.time == b.time) {
            let start = tie_starts.len();
            let end = start + tied.len();
            tie_starts.resize(end, start as i64);
            tie_ends.resize(end, end as i64);
        }
        Self {
            order: compute.indices(&order),
            events: compute.indices(&sorted.iter().map(|follow_up| f64::from(follow_up.event)).collect_vec()),
            tie_starts: compute.indices(&tie_starts),
            tie_ends: compute.indices(&tie_ends),
        }
    }

    /// Each sample's loss, in some order, and the gradient. It works in f64, for the differences of running sums.
    pub fn evaluate(&self, log_hazards: &Tensor, mask: &Tensor) -> (Tensor, Tensor) {
        let sorted = |values: &Tensor| values.to_kind(Kind::Double).index_select(-1, &self.order);
        let mask = sorted(mask);
        let shifted = sorted(&(log_hazards - log_hazards.amax(-1, true)));
        let events = &mask * &self.events;
        let hazards = shifted.exp() * &mask;

        let event_counts = self.sums_before(&events);
        let number_among_ties = events.cumsum(-1, None) - &events - &event_counts.start;
        let efron_share = number_among_ties / (&event_counts.end - &event_counts.start).clamp_min(1.0);
        let at_risk = self.sums_before(&hazards).end;
        let tied = self.sums_before(&(&hazards * &events));
        let denominators = (at_risk - &efron_share * (tied.end - tied.start)).clamp_min(1e-200);

        // A sample is in the denominator of every event up to its time, but only partly in those of its own ties.
        let inverses = &events / &denominators;
        let exposure = self.sums_after(&inverses).start;
        let relief = self.sums_after(&(&inverses * efron_share));
        let gradient = hazards * (exposure - &events * (relief.start - relief.end)) - &events;
        let unsorted = gradient.empty_like().index_copy(-1, &self.order, &gradient);
        (events * (denominators.log() - shifted), unsorted.to_kind(log_hazards.kind()))
    }

    fn sums_before(&self, values: &Tensor) -> AtTies {
        self.at_ties(&values.cumsum(-1, None).constant_pad_nd([1, 0]))
    }

    fn sums_after(&self, values: &Tensor) -> AtTies {
        self.at_ties(&values.flip(-1).cumsum(-1, None).flip(-1).constant_pad_nd([0, 1]))
    }

    fn at_ties(&self, sums: &Tensor) -> AtTies {
        AtTies { start: sums.index_select(-1, &self.tie_starts), end: sums.index_select(-1, &self.tie_ends) }
    }
}
