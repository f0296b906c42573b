//! Harrell's C: of the pairs whose order of events is known, the share that the risks put in that order.

use itertools::Itertools;
use polyome_cohort::Survival;

/// From each sample's risk and follow-up. Tied risks count half. A sample censored at the time of an event has outlived
/// it, and two events at one time are not compared. NaN if no pair can be.
pub fn concordance(samples: impl IntoIterator<Item = (f64, Survival)>) -> f64 {
    let samples = samples
        .into_iter()
        .sorted_by(|(_, a), (_, b)| b.time.total_cmp(&a.time).then(a.event.cmp(&b.event)))
        .collect_vec();
    let risks = samples.iter().map(|(risk, _)| *risk).sorted_by(f64::total_cmp).collect_vec();
    let mut outliving = Counts(vec![0; risks.len() + 1]);
    let mut pairs = 0.0;
    let mut agreeing = 0.0;
    for tied in samples.chunk_by(|a, b| a.1 == b.1) {
        let places = tied.iter().map(|(risk, _)| risks.partition_point(|other| other < risk)).collect_vec();
        for &place in places.iter().filter(|_| tied[0].1.event) {
            pairs += outliving.below(risks.len());
            agreeing += (outliving.below(place) + outliving.below(place + 1)) / 2.0;
        }
        places.into_iter().for_each(|place| outliving.add(place));
    }
    agreeing / pairs
}

/// A Fenwick tree.
struct Counts(Vec<u32>);

impl Counts {
    fn add(&mut self, place: usize) {
        let mut node = place + 1;
        while node < self.0.len() {
            self.0[node] += 1;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, place: usize) -> f64 {
        std::iter::successors(Some(place), |&node| (node > 0).then(|| node & (node - 1)))
            .map(|node| f64::from(self.0[node]))
            .sum()
    }
}

#[test]
fn ties_in_time_and_in_risk_follow_the_definition() {
    let sample = |index: u32| {
        (f64::from(index * 7 % 11), Survival { time: f64::from(index * 5 % 13), event: !index.is_multiple_of(3) })
    };
    let samples = (0..200).map(sample).collect_vec();
    let is_first = |a: &Survival, b: &Survival| a.event && (a.time < b.time || (a.time == b.time && !b.event));
    let known = samples.iter().cartesian_product(&samples).filter(|(a, b)| is_first(&a.1, &b.1));
    let expected = crate::mean(known.map(|(a, b)| f64::from(a.0 > b.0) + 0.5 * f64::from(a.0 == b.0)));
    assert!((concordance(samples.clone()) - expected).abs() < 1e-12);
}
