//! A run that was interrupted ends with exactly the weights of one that was not.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use itertools::Itertools;
use polyome::cluster::Workers;
use polyome_cohort::seed::Seed;
use rand::{RngExt, seq::SliceRandom};
use rustix::process::Signal;

use crate::support::{
    Lab,
    cluster::{Cluster, spread},
    until,
};

const EVERY: u64 = 10;
/// Of each of the tuning's fits.
const STEPS: u64 = 60;
const STUDY: &str =
    "study.toml --set train.tune=true --set train.steps=60 --set checkpoint.every=10 --set cluster.timeout=2";
/// Slices of both views with replicas, a worker for each view, a worker with a part of each view, and others.
const LAYOUTS: [(Option<usize>, usize); 6] =
    [(Some(6), 2), (None, 2), (Some(3), 1), (Some(2), 2), (Some(4), 1), (Some(1), 1)];

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillWorker,
    KillTwoWorkers,
    StopWorker,
    FreezeWorker,
    CutLink,
    KillCoordinator,
    StopCoordinator,
    FreezeCoordinator,
    KillDuringCheckpoint,
    FullDisk,
}

use Fault::*;

const FAULTS: [Fault; 10] = [
    KillWorker,
    KillTwoWorkers,
    StopWorker,
    FreezeWorker,
    CutLink,
    KillCoordinator,
    StopCoordinator,
    FreezeCoordinator,
    KillDuringCheckpoint,
    FullDisk,
];

fn await_recovery(cluster: &Cluster, before: u64) {
    until("the loss to be noticed", || (cluster.count("polyome_recoveries_total") > before).then_some(()));
}

/// Causes the fault and replaces what was lost. Returns the time from the replacement's start to the next step.
fn inject(fault: Fault, rank: usize, cluster: &mut Cluster, lab: &Lab) -> Duration {
    let recoveries = cluster.count("polyome_recoveries_total");
    let mut frozen = None;
    match fault {
        KillTwoWorkers => {
            let ranks = [rank, (rank + 1) % cluster.workers.len()].into_iter().dedup();
            ranks.clone().for_each(|rank| cluster.workers[rank].signal(Signal::KILL));
            await_recovery(cluster, recoveries);
            ranks.for_each(|rank| cluster.workers[rank] = cluster.worker(rank, ""));
        }
        KillWorker | StopWorker | FreezeWorker => {
            cluster.workers[rank].signal(match fault {
                StopWorker => Signal::TERM,
                FreezeWorker => Signal::STOP,
                _ => Signal::KILL,
            });
            await_recovery(cluster, recoveries);
            if let StopWorker = fault {
                assert_eq!(cluster.workers[rank].wait(), Some(143));
            }
            let replacement = cluster.worker(rank, "");
            frozen = Some(std::mem::replace(&mut cluster.workers[rank], replacement))
                .filter(|_| matches!(fault, FreezeWorker));
        }
        CutLink => {
            cluster.links[rank].cut();
            await_recovery(cluster, recoveries);
        }
        _ => {
            lose_coordinator(fault, cluster, lab);
            cluster.restart_coordinator();
        }
    }
    let replaced = Instant::now();
    cluster.await_steps(1);
    let delay = replaced.elapsed();
    // It wakes as a stale twin of its replacement.
    if let Some(frozen) = frozen {
        frozen.signal(Signal::CONT);
        until("the twin to come back", || frozen.log().contains("joining again").then_some(()));
    }
    delay
}

fn lose_coordinator(fault: Fault, cluster: &mut Cluster, lab: &Lab) {
    match fault {
        StopCoordinator => {
            cluster.coordinator.signal(Signal::TERM);
            assert_eq!(cluster.coordinator.wait(), Some(143));
        }
        FreezeCoordinator => {
            let notices = || cluster.workers[0].log().matches("joining again").count();
            let before = notices();
            cluster.coordinator.signal(Signal::STOP);
            until("a worker to notice", || (notices() > before).then_some(()));
            cluster.coordinator.signal(Signal::KILL);
        }
        // The next checkpoint's manifest becomes a pipe, which blocks its writer, or its weights a full device.
        KillDuringCheckpoint | FullDisk => {
            let next = kill_before_a_checkpoint(cluster, lab);
            let _ = fs::remove_dir_all(&next);
            fs::create_dir_all(&next).unwrap();
            if let FullDisk = fault {
                std::os::unix::fs::symlink("/dev/full", next.join("weights.partial")).unwrap();
                cluster.restart_coordinator();
                assert_eq!(cluster.coordinator.wait(), Some(1));
                assert!(cluster.coordinator.log().contains("No space left on device"));
            } else {
                crate::support::succeed(lab.program("mkfifo", "").arg(next.join("manifest.partial")));
                cluster.restart_coordinator();
                until("half a checkpoint", || next.join("weights.safetensors").exists().then_some(()));
                cluster.coordinator.signal(Signal::KILL);
                cluster.coordinator.wait();
                fs::remove_file(next.join("manifest.partial")).unwrap();
            }
        }
        _ => cluster.coordinator.signal(Signal::KILL),
    }
}

/// Kills the coordinator where its fit has another checkpoint to make, and returns the folder of that.
fn kill_before_a_checkpoint(cluster: &mut Cluster, lab: &Lab) -> PathBuf {
    loop {
        cluster.coordinator.signal(Signal::KILL);
        cluster.coordinator.wait();
        let is_unfinished = |fit: &std::path::Path| {
            fit.extension().is_none_or(|ending| ending != "finished")
                && !PathBuf::from(format!("{}.finished", fit.display())).exists()
        };
        let newest = lab.checkpoints("run").into_iter().rfind(|step| step.parent().is_some_and(is_unfinished));
        let step = newest.iter().flat_map(|folder| folder.file_name()?.to_str()?.parse::<u64>().ok()).next();
        // A run that was told to stop has saved between two of its regular checkpoints.
        let next = step.map(|step| (step / EVERY + 1) * EVERY).filter(|&next| next < STEPS);
        if let Some((folder, next)) = newest.zip(next) {
            return folder.with_file_name(format!("{next:010}"));
        }
        cluster.restart_coordinator();
        cluster.await_steps(2 * EVERY);
    }
}

/// Each round is a tuned run that meets every fault once, in a seeded order and at seeded steps. Returns each recovery's
/// time.
fn survive(layout: usize, rounds: u64) -> Vec<(Duration, String)> {
    let (lab, mut delays) = (Lab::new(), Vec::new());
    let (count, replicas) = LAYOUTS[layout];
    let workers = Workers { count, replicas };
    lab.run(&format!("train {STUDY} {} --out clean", spread(workers)));
    for round in 0..rounds {
        let (mut generator, mut faults) = (Seed(round).numbered(layout as u64).generator(), FAULTS);
        faults.shuffle(&mut generator);
        let mut cluster = Cluster::start(&lab, STUDY, workers, "run");
        for fault in faults {
            cluster.await_steps(generator.random_range(1..4 * EVERY));
            let rank = generator.random_range(0..cluster.workers.len());
            delays.push((inject(fault, rank, &mut cluster, &lab), format!("{fault:?}")));
        }
        cluster.finish();
        lab.assert_identical("clean", "run");
        fs::remove_dir_all(lab.path("run")).unwrap();
    }
    delays
}

#[test]
fn each_fault_once() {
    assert_eq!(survive(0, 1).len(), FAULTS.len());
}

/// One layout's share of a thousand faults.
fn soak(layout: usize) {
    let rounds = 1000_usize.div_ceil(FAULTS.len() * LAYOUTS.len()) as u64;
    let delays = survive(layout, rounds).into_iter().sorted().collect_vec();
    let (median, longest) = (delays[delays.len() / 2].0, &delays[delays.len() - 1]);
    println!("{} faults; from replacement to the next step: median {median:.2?}, longest {longest:.2?}", delays.len());
}

macro_rules! soak_tests {
    ($($name:ident: $layout:literal),+) => {$(
        #[test]
        #[ignore = "takes minutes"]
        fn $name() {
            soak($layout);
        }
    )+};
}

soak_tests!(
    soak_slices_in_replicas: 0,
    soak_views_in_replicas: 1,
    soak_three_workers: 2,
    soak_replicas_of_one_worker: 3,
    soak_four_workers: 4,
    soak_one_worker: 5
);
