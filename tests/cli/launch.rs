//! `train --workers` and `--replicas` look after its processes.

use itertools::Itertools;
use rustix::process::Signal;

use crate::support::{
    Lab, Process,
    process::{hold_main_thread, is_running, signal},
    until,
};

const TRAIN: &str = "train study.toml --set train.steps=1500 --set checkpoint.every=20 --set cluster.timeout=2";

fn await_checkpoint(lab: &Lab) {
    let before = lab.checkpointed_step("run");
    until("a new checkpoint", || (lab.checkpointed_step("run") > before + 20).then_some(()));
}

fn child(parent: &Process, role: &str) -> u32 {
    until(role, || parent.children().into_iter().find(|(_, line)| line.contains(role))).0
}

#[test]
fn no_process_outlives_the_command_and_other_replicas_can_go_on() {
    let (lab, train) = (Lab::new(), format!("{TRAIN} --set precision=f64"));
    for (replicas, ending, code) in [(2, Signal::KILL, None), (1, Signal::TERM, Some(143)), (3, Signal::INT, Some(130))]
    {
        let mut parent = lab.start(&format!("{train} --replicas {replicas} --out run"));
        await_checkpoint(&lab);
        let children = parent.children();
        assert_eq!(children.len(), 2 * replicas + 1);
        parent.signal(ending);
        assert_eq!(parent.wait(), code);
        until("the children to end", || children.iter().all(|(pid, _)| !is_running(*pid)).then_some(()));
    }
    lab.run(&format!("{train} --out run"));
    lab.run(&format!("{train} --out clean"));
    lab.assert_close("run/predictions.tsv", "clean/predictions.tsv", 1e-6);
}

#[test]
fn lost_and_frozen_children_are_replaced() {
    let lab = Lab::new();
    lab.run(&format!("{TRAIN} --replicas 2 --out clean"));
    let mut parent = lab.start(&format!("{TRAIN} --replicas 2 --out run"));
    for (role, fault) in
        ["worker --rank 3", "coordinator"].into_iter().cartesian_product([Signal::KILL, Signal::STOP, Signal::TERM])
    {
        await_checkpoint(&lab);
        let pid = child(&parent, role);
        signal(pid, fault);
        until("it to end", || (!is_running(pid)).then_some(()));
    }
    assert_eq!(parent.wait(), Some(0));
    lab.assert_identical("clean", "run");
}

#[test]
fn a_worker_that_answers_pings_but_never_finishes_its_step_is_replaced() {
    let lab = Lab::new();
    lab.run(&format!("{TRAIN} --workers 3 --out clean"));
    let mut parent = lab.start(&format!("{TRAIN} --workers 3 --out run"));
    await_checkpoint(&lab);
    hold_main_thread(child(&parent, "worker --rank 1"));
    assert_eq!(parent.wait(), Some(0));
    let log = parent.log();
    assert!(
        log.contains("worker 1 has been stuck in a step") && log.matches("starting it again").count() == 1,
        "{log}"
    );
    lab.assert_identical("clean", "run");
}

#[test]
fn restarts_are_bounded() {
    let lab = Lab::new();
    let mut parent = lab.start("train study.toml --set train.steps=10000000 --set checkpoint.every=10000000 --set cluster.restarts=2 --replicas 1 --out run");
    for _ in 0..3 {
        let pid = child(&parent, "worker --rank 1");
        signal(pid, Signal::KILL);
        until("it to end", || (!is_running(pid)).then_some(()));
    }
    assert_eq!(parent.wait(), Some(1));
    assert!(parent.log().contains("cluster.restarts"));
}
