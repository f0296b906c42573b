//! Each step's samples, as a function of the seed and the step.

use polyome_cohort::seed::Seed;
use rand::seq::SliceRandom;

/// An epoch shuffles the training rows and cuts them into full batches; the few left over wait for another epoch.
pub struct Batches<'a> {
    training: &'a [u32],
    size: usize,
    seed: Seed,
    epoch: Option<u64>,
    shuffled: Vec<u32>,
}

impl<'a> Batches<'a> {
    pub fn new(training: &'a [u32], size: usize, seed: Seed) -> Self {
        Self { training, size: size.min(training.len()), seed, epoch: None, shuffled: Vec::new() }
    }

    /// In ascending order. Steps count from 1.
    pub fn at(&mut self, step: u64) -> Vec<u32> {
        let per_epoch = (self.training.len() / self.size) as u64;
        let (epoch, index) = ((step - 1) / per_epoch, ((step - 1) % per_epoch) as usize);
        if self.epoch.replace(epoch) != Some(epoch) {
            self.shuffled = self.training.to_vec();
            self.shuffled.shuffle(&mut self.seed.numbered(epoch).generator());
        }
        let mut batch = self.shuffled[index * self.size..][..self.size].to_vec();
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
