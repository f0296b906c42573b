//! Independent fits side by side, where the shards are in this process.

use polyome_torch::{side_by_side, threads};

use crate::{CohortMetadata, Result, ShardClient, Shards};

/// Each fit keeps its own prepared rows and weights, so all of them together get at most this many numbers.
const MOST_NUMBERS: usize = 1 << 27;
/// A feature's weights and their optimizer's state, in a model of the default size.
const NUMBERS_PER_FEATURE: usize = 1500;

/// How many of so many jobs can run at once.
pub fn concurrent_fits(jobs: usize, cohort: &CohortMetadata) -> usize {
    let numbers_each = cohort.features() * (cohort.samples.len() + NUMBERS_PER_FEATURE);
    threads().min(jobs).min(MOST_NUMBERS / numbers_each).max(1)
}

/// Does `work` for each job, at once where that pays, and returns the results in order.
pub fn run_concurrently<Job: Sync, T: Send>(
    client: &mut ShardClient,
    jobs: &[Job],
    work: impl Fn(&mut ShardClient, &Job) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let forks: Option<Vec<_>> =
        (0..concurrent_fits(jobs.len(), &client.cohort)).map(|_| client.shards.fork()).collect();
    let Some(forks) = forks.filter(|forks| forks.len() > 1) else {
        return jobs.iter().map(|job| work(client, job)).collect();
    };
    let cohort = &client.cohort;
    side_by_side(forks, jobs.len(), |shards, job| {
        let shards: &mut dyn Shards = &mut **shards;
        work(&mut ShardClient { cohort: cohort.clone(), shards: Box::new(shards) }, &jobs[job])
    })
}
