//! The admin port, and a real Prometheus on it.

use std::fs::{self, File};

use itertools::Itertools;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    Lab, Process,
    cluster::Cluster,
    process::{free_port, get},
    repository, succeed, until,
};

const ENDLESS: &str = "study.toml --set train.steps=30000 --set checkpoint.every=50";

#[test]
fn probes_follow_the_run_and_metrics_name_no_sample() {
    let lab = Lab::new();
    let cluster = Cluster::start(&lab, ENDLESS, 1, "run");
    cluster.await_steps(5);
    for &port in &cluster.admin_ports {
        let metrics = get(port, "/metrics").unwrap().1;
        assert!(metrics.contains("polyome_sent_bytes_total") && !metrics.contains("S0"));
        assert_eq!(get(port, "/ready").unwrap().0, 200);
    }
    cluster.workers[1].signal(Signal::KILL);
    for &port in &cluster.admin_ports[..2] {
        until("it to wait", || get(port, "/ready").filter(|(status, _)| *status == 503));
        assert_eq!(get(port, "/live").unwrap().0, 200);
    }
    until("a missing worker", || (cluster.count("polyome_missing_workers") == 1).then_some(()));
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn prometheus_answers_every_query_of_the_dashboard_and_the_alerts() {
    let (lab, folder) = (Lab::new(), repository("deploy/prometheus"));
    succeed(lab.program("promtool", "test rules rules_test.yml").current_dir(&folder));
    succeed(lab.program("promtool", "check config prometheus.yml").current_dir(&folder));
    // Tuning gives a validation score after its first four fits, and has a dozen more to go.
    let cluster = Cluster::start(&lab, &format!("{ENDLESS} --set train.tune=true --set train.steps=1500"), 2, "run");

    let targets = json!(cluster.admin_ports.iter().map(|port| format!("127.0.0.1:{port}")).collect_vec());
    let settings = fs::read_to_string(folder.join("prometheus.yml")).unwrap();
    lab.write("prometheus.yml", settings.replace(r#"["127.0.0.1:9464"]"#, &targets.to_string()).replace("15s", "1s"));
    fs::copy(folder.join("rules.yml"), lab.path("rules.yml")).unwrap();
    let port = free_port();
    let flags = format!("--config.file=prometheus.yml --storage.tsdb.path=tsdb --web.listen-address=127.0.0.1:{port}");
    let _prometheus = Process::start(&mut lab.program("prometheus", &flags));

    let dashboard: Value =
        serde_json::from_slice(&fs::read(repository("deploy/grafana/dashboard.json")).unwrap()).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let panels = panels
        .map(|target| target["expr"].as_str().unwrap().replace("$run", "local").replace("$__rate_interval", "1m"));
    // A healthy run fails each alert's comparison, so what is compared must have data.
    let rules = lab.text("rules.yml");
    let alerts = rules
        .split("- alert:")
        .skip(1)
        .map(|alert| alert.split("expr: ").nth(1).unwrap().split(' ').next().unwrap().to_owned());
    for query in panels.chain(alerts) {
        let encoded = query.bytes().map(|byte| format!("%{byte:02x}")).join("");
        until(&query, || {
            let answer: Value = serde_json::from_str(&get(port, &format!("/api/v1/query?query={encoded}"))?.1).ok()?;
            answer["data"]["result"][0]["value"][1].as_str()?.parse::<f64>().ok().filter(|value| value.is_finite())
        });
    }
    for &port in &cluster.admin_ports {
        lab.write("metrics.txt", get(port, "/metrics").unwrap().1);
        succeed(lab.program("promtool", "check metrics").stdin(File::open(lab.path("metrics.txt")).unwrap()));
    }
}
