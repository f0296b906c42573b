//! From risks to survival curves, by Breslow's estimate of the baseline's cumulative hazard.

use itertools::Itertools;
use polyome_cohort::Survival;

/// The default times number at most this many.
const MOST_TIMES: f64 = 20.0;

/// A step function, for a sample of risk 0.
pub struct Hazard {
    pub times: Vec<f64>,
    pub cumulative: Vec<f64>,
}

impl Hazard {
    /// From each sample's risk and follow-up. It ends at the longest follow-up.
    pub fn estimate(samples: impl IntoIterator<Item = (f64, Survival)>) -> Self {
        let samples = samples.into_iter().sorted_by(|a, b| b.1.time.total_cmp(&a.1.time)).collect_vec();
        let mut at_risk = 0.0;
        let mut steps = Vec::new();
        for tied in samples.chunk_by(|a, b| a.1.time == b.1.time) {
            at_risk += tied.iter().map(|(risk, _)| risk.exp()).sum::<f64>();
            let events = tied.iter().filter(|(_, known)| known.event).count();
            steps.extend((events > 0 || steps.is_empty()).then_some((tied[0].1.time, events as f64 / at_risk)));
        }
        let add = |sum: &mut f64, (time, step): (f64, f64)| {
            *sum += step;
            Some((time, *sum))
        };
        let (times, cumulative) = steps.into_iter().rev().scan(0.0, add).unzip();
        Self { times, cumulative }
    }

    /// NaN past the longest follow-up, of which the data says nothing.
    pub fn survival(&self, risk: f64, time: f64) -> f64 {
        match self.times.partition_point(|&step| step <= time) {
            _ if self.times.last().is_none_or(|&last| time > last) => f64::NAN,
            0 => 1.0,
            steps => (-self.cumulative[steps - 1] * risk.exp()).exp(),
        }
    }

    /// Round times that span the follow-up.
    pub fn round_times(&self) -> Vec<f64> {
        let last = self.times.last().copied().unwrap_or_default().max(1e-9);
        let scale = 10_f64.powf(-(last / MOST_TIMES).log10().floor());
        let gap = [1.0, 2.0, 5.0].into_iter().find(|gap| last * scale / gap <= MOST_TIMES).unwrap_or(10.0);
        let unscaled = |scaled: f64| if scale >= 1.0 { scaled / scale } else { scaled * scale.recip().round() };
        (1..).map(|index| unscaled(f64::from(index) * gap)).take_while(|&time| time <= last).collect()
    }
}

#[test]
fn equal_risks_give_the_nelson_aalen_estimate() {
    let follow_up = [(10.0, true), (10.0, true), (20.0, false), (30.0, true), (47.0, false)];
    let hazard = Hazard::estimate(follow_up.map(|(time, event)| (0.0, Survival { time, event })));
    assert_eq!([9.0, 10.0, 47.0].map(|time| hazard.survival(0.0, time)), [0.0, 0.4, 0.9].map(|sum: f64| (-sum).exp()));
    assert!(hazard.survival(0.0, 48.0).is_nan());
    assert_eq!(hazard.round_times(), (1..=9).map(|index| f64::from(index) * 5.0).collect_vec());
}
