//! A run that meets a limit of the machine says so at once, or goes on.

use std::net::TcpStream;

use itertools::Itertools;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit, setrlimit};

use crate::support::{Lab, POLYOME, Process, cluster::Cluster, until};

const STUDY: &str = "study.toml --set train.steps=1500 --set checkpoint.every=50 --set cluster.timeout=2";

#[test]
fn running_out_of_memory_is_one_clear_error() {
    let (lab, layers) = (Lab::new(), ["8192"; 32].join(","));
    let commands = [
        format!("train study.toml --set model.hidden={layers} --out alone"),
        format!("train study.toml --set model.hidden={layers} --replicas 1 --out spread"),
        "simulate --samples 2 --features 10000000 --out huge".into(),
    ];
    for command in commands {
        let mut process = lab.shell(&format!("ulimit -v 1500000; exec polyome {command}"));
        assert_eq!(process.wait(), Some(2), "{command}");
        assert!(process.log().matches("error: ").count() == 1 && process.log().contains("out of memory"), "{command}");
    }
}

#[test]
fn the_memory_estimate_follows_the_classes_and_the_kept_features() {
    let estimate = |lab: &Lab, flags: &str| {
        lab.run(&format!("check study.toml --set train.tune=true {flags} --force --out checked"));
        lab.summary("checked")["memory_bytes"].as_f64().unwrap()
    };
    let tall = Lab::simulated("--samples 20000 --features 5");
    tall.edit("clinical.tsv", |rows| (1..rows.len()).for_each(|row| rows[row][2] = format!("c{}", row % 199)));
    assert!(estimate(&tall, "--target number") > 3.0 * estimate(&tall, ""));
    let wide = Lab::simulated("--samples 10 --features 60000 --network-density 0");
    let flags = "--set model.hidden=512";
    assert!(estimate(&wide, &format!("{flags} --set views.view1.top_variance=100")) < 0.3 * estimate(&wide, flags));
}

#[test]
fn a_full_disk_is_not_blamed_on_the_input() {
    let lab = Lab::new();
    let mut process = lab.shell("trap '' XFSZ; ulimit -f 8; exec polyome pack study.toml --out packed");
    assert_eq!(process.wait(), Some(1));
    assert!(process.log().contains("view1.polyome") && !process.log().contains("view1.tsv"));
}

#[test]
fn a_large_study_file_is_read_whole_and_reaches_the_workers() {
    let lab = Lab::simulated("--samples 20 --features 15100 --network-density 0 --missing-views 0");
    let excluded =
        lab.table("view1.tsv")[0][101..].iter().map(|name| format!("\n  {:80}", format!("{name:?},"))).join("");
    lab.write("study.toml", lab.text("study.toml") + &format!("exclude = [{excluded}]\n"));
    lab.run("train study.toml --replicas 1 --out run");
    assert_eq!(lab.column("run/features.tsv", "status").iter().filter(|status| *status == "kept").count(), 100);
    lab.write("huge.toml", "#".repeat(65 << 20));
    assert!(lab.refusal("check huge.toml").contains("at most 64 MiB"));
}

#[test]
fn idle_connections_do_not_end_a_run_or_keep_a_worker_out() {
    let own = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: own.maximum, ..own }).unwrap();
    let lab = Lab::new();
    let mut cluster = Cluster::start(&lab, STUDY, 1, "run");
    prlimit(Some(cluster.coordinator.id()), Resource::Nofile, Rlimit { current: Some(1024), ..own }).unwrap();
    cluster.await_steps(1);
    // The run waits for this worker's replacement, however long the connections take.
    cluster.workers[0].signal(Signal::KILL);
    let ports = [cluster.port, cluster.admin_ports[0]];
    let idle = ports.map(|port| (0..1100).map(|_| TcpStream::connect(("127.0.0.1", port)).unwrap()).collect_vec());
    cluster.workers[0] = cluster.worker(0, "");
    cluster.await_steps(1);
    assert!(cluster.coordinator.log().contains("refused a connection from 127.0.0.1"));
    cluster.finish();
    drop(idle);
}

#[test]
fn the_end_of_a_run_reaches_a_worker_that_was_cut_off() {
    for loses_coordinator in [false, true] {
        let lab = Lab::new();
        let mut cluster = Cluster::start(&lab, STUDY, 1, "run");
        cluster.coordinator.signal(Signal::KILL);
        cluster.coordinator.wait();
        let pipe;
        (cluster.coordinator, pipe) =
            Process::start_with_full_output(&mut lab.program(POLYOME, &cluster.coordinator_line));
        until("the results", || lab.path("run/summary.json").exists().then_some(()));
        cluster.links[1].cut();
        if loses_coordinator {
            cluster.workers[1].signal(Signal::STOP);
        }
        drop(pipe);
        if loses_coordinator {
            assert_eq!(cluster.workers[0].wait(), Some(0));
            cluster.coordinator.signal(Signal::KILL);
            cluster.restart_coordinator();
            cluster.workers[1].signal(Signal::CONT);
        }
        cluster.finish();
        assert!(!lab.path("run/checkpoints").exists());
    }
}
