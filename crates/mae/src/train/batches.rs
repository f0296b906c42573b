//! Each step's samples, as a function of the seed and the step.

use std::collections::BTreeMap;

use polyome_cohort::seed::Seed;
use rand::seq::SliceRandom;

/// An epoch shuffles the training rows and cuts them into full batches; the few left over wait for another epoch.
pub struct Batches<'a> {
    training: &'a [u32],
    size: usize,
    seed: Seed,
    /// The latest epochs, by number. A step looks two ahead.
    shuffled: BTreeMap<u64, Vec<u32>>,
}

impl<'a> Batches<'a> {
    pub fn new(training: &'a [u32], size: usize, seed: Seed) -> Self {
        Self { training, size: size.min(training.len()), seed, shuffled: BTreeMap::new() }
    }

    /// In ascending order. Steps count from 1.
    pub fn at(&mut self, step: u64) -> Vec<u32> {
        let per_epoch = (self.training.len() / self.size) as u64;
        let (epoch, index) = ((step - 1) / per_epoch, ((step - 1) % per_epoch) as usize);
        self.shuffled.retain(|&kept, _| kept + 2 >= epoch);
        let shuffled = self.shuffled.entry(epoch).or_insert_with(|| {
            let mut rows = self.training.to_vec();
            rows.shuffle(&mut self.seed.numbered(epoch).generator());
            rows
        });
        let mut batch = shuffled[index * self.size..][..self.size].to_vec();
        batch.sort_unstable();
        batch
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn an_epoch_repeats_no_row_and_a_step_needs_no_earlier_one() {
        let training = (0..11).collect_vec();
        let mut batches = Batches::new(&training, 3, Seed(1));
        let steps = (1..=6).map(|step| batches.at(step)).collect_vec();
        assert_eq!(steps[..3].concat().iter().unique().count(), 9);
        assert_ne!(steps[..3], steps[3..]);
        assert_eq!(Batches::new(&training, 3, Seed(1)).at(5), steps[4]);
    }
}
