//! A run that was interrupted ends with exactly the weights of one that was not.

use std::{
    fs,
    time::{Duration, Instant},
};

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use rand::{RngExt, seq::SliceRandom};
use rustix::process::Signal;

use crate::support::{
    Lab,
    cluster::{Cluster, VIEWS},
    until,
};

const REPLICAS: usize = 2;
const EVERY: u64 = 10;
const STUDY: &str = "study.toml --set train.steps=1200 --set checkpoint.every=10 --set cluster.timeout=2";

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillWorker,
    KillReplica,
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
    KillReplica,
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
        KillWorker | KillReplica | StopWorker | FreezeWorker => {
            let rank = match fault {
                KillWorker => rank % VIEWS,
                KillReplica => rank % VIEWS + VIEWS,
                _ => rank,
            };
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
    let fit = lab.path("run/checkpoints/fits/final");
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
            cluster.coordinator.signal(Signal::KILL);
            cluster.coordinator.wait();
            let next = fit.join(format!("{:010}", (lab.checkpointed_step("run") / EVERY + 1) * EVERY));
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

/// Each round is a run that meets every fault once, in a seeded order and at seeded steps.
fn survive(rounds: u64) {
    let (lab, mut delays) = (Lab::new(), Vec::new());
    lab.run(&format!("train {STUDY} --replicas {REPLICAS} --out clean"));
    for round in 0..rounds {
        let (mut generator, mut faults) = (Seed(round).generator(), FAULTS);
        faults.shuffle(&mut generator);
        let mut cluster = Cluster::start(&lab, STUDY, REPLICAS, "run");
        for fault in faults {
            cluster.await_steps(generator.random_range(1..3 * EVERY));
            delays.push((
                inject(fault, generator.random_range(0..VIEWS * REPLICAS), &mut cluster, &lab),
                format!("{fault:?}"),
            ));
        }
        cluster.finish();
        lab.assert_identical("clean", "run");
        fs::remove_dir_all(lab.path("run")).unwrap();
    }
    let delays = delays.into_iter().sorted().collect_vec();
    let (median, longest) = (delays[delays.len() / 2].0, &delays[delays.len() - 1]);
    println!("{} faults; from replacement to the next step: median {median:.2?}, longest {longest:.2?}", delays.len());
}

#[test]
fn each_fault_once() {
    survive(1);
}

#[test]
#[ignore = "takes minutes"]
fn soak() {
    survive(25);
}
