//! Independent fits side by side. A small fit's operators are too short to share among threads, so whole fits do.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use itertools::Itertools;

use super::Views;
use crate::Result;

/// Each lane keeps its own prepared rows and weights, so all of them together get at most this many numbers.
const MOST_NUMBERS: usize = 1 << 27;
/// A feature's weights and their optimizer's state, in a model of the default size.
const NUMBERS_PER_FEATURE: usize = 1500;

/// How many of these jobs can run at once.
pub fn lanes(jobs: usize, features: usize, samples: usize) -> usize {
    (tch::get_num_threads() as usize).min(jobs).min(MOST_NUMBERS / (features * (samples + NUMBERS_PER_FEATURE)))
}

impl Views<'_> {
    /// Does `work` for each job, at once where that pays, and returns the results in order.
    pub fn each<Job: Sync, T: Send>(
        &mut self,
        jobs: &[Job],
        work: impl Fn(&mut Views, &Job) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (threads, lanes) =
            (tch::get_num_threads() as usize, lanes(jobs.len(), self.features(), self.samples.len()));
        let forks: Option<Vec<_>> = (0..lanes).map(|_| self.shards.fork()).collect();
        let Some(forks) = forks.filter(|_| lanes > 1) else { return jobs.iter().map(|job| work(self, job)).collect() };

        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let Self { samples, summaries, needs_all, .. } = &*self;
        let lane = |mut shards: crate::LocalShards| {
            polyome_torch::use_threads(threads / lanes);
            let (samples, summaries) = (samples.clone(), summaries.clone());
            let mut views =
                Views { samples, summaries, needs_all: *needs_all, shards: &mut shards, training_cells: vec![] };
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            let taken = indices.take_while(|&index| index < jobs.len() && !has_failed.load(Relaxed));
            taken
                .map(|index| (index, work(&mut views, &jobs[index]).inspect_err(|_| has_failed.store(true, Relaxed))))
                .collect_vec()
        };
        let done = thread::scope(|scope| {
            let running = forks.into_iter().map(|shards| scope.spawn(|| lane(shards))).collect_vec();
            running.into_iter().flat_map(|lane| lane.join().expect("a panic ends the process")).collect_vec()
        });
        polyome_torch::use_threads(threads);
        done.into_iter().sorted_by_key(|(index, _)| *index).map(|(_, result)| result).collect()
    }
}
