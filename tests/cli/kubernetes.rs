//! The Helm chart, under a real API server and Job controller. docs/kubernetes.md says what this leaves untested.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Lab, kubernetes::ControlPlane, repository, succeed, until};

/// Tends the pods until the Job has ended, and returns its last condition.
fn loss(plane: &mut ControlPlane, release: &str) -> Value {
    until("the Job to end", || {
        plane.tend_pods();
        let conditions = plane.get(&format!("job polyome-{release}"))["status"]["conditions"].take();
        conditions
            .as_array()?
            .iter()
            .find(|condition| condition["type"] == "Complete" || condition["type"] == "Failed")
            .cloned()
    })
}

#[test]
#[ignore = "needs helm, kubectl, etcd, kube-apiserver and kube-controller-manager"]
fn the_job_completes_with_pods_lost_and_fails_on_a_mistake() {
    let lab = Lab::empty();
    lab.run("simulate --samples 101 --features 60,25 --out data");
    fs::create_dir(lab.path("results")).unwrap();
    let study = json!({
        "views": {"a": {"file": "/data/view1.tsv", "network": "/data/view1_network.tsv"}, "b": {"file": "/data/view2.tsv"}},
        "clinical": "/data/clinical.tsv", "target": "class", "threads": 1,
        "model": {"hidden": [12], "latent": 5}, "train": {"steps": 2000, "tune": false}, "checkpoint": {"every": 50},
    });
    // With no retries allowed, the Job completes only if evictions are not counted.
    let values = json!({
        "image": "polyome", "study": study, "workers": 4, "replicas": 2, "gpus": 0, "backoffLimit": 0,
        "data": {"claim": "data"}, "results": {"claim": "results"},
    });
    lab.write("values.json", values.to_string());
    let mut plane = ControlPlane::start(&lab);
    let helm = |plane: &ControlPlane, line: &str| {
        succeed(plane.tool("helm", line).arg(repository("deploy/chart")).arg("--values=values.json"))
    };

    helm(&plane, "install good");
    assert_eq!(plane.get("job polyome-good")["spec"]["completions"], 4);
    for lost in ["polyome-good-3-", "polyome-good-0-"] {
        let before = lab.checkpointed_step("results/good");
        until("a checkpoint", || {
            plane.tend_pods();
            (lab.checkpointed_step("results/good") > before + 50).then_some(())
        });
        plane.pods.iter().find(|(name, _)| name.starts_with(lost)).unwrap().1.0.signal(Signal::KILL);
    }
    assert_eq!(loss(&mut plane, "good")["type"], "Complete");
    assert_eq!(plane.pods.len(), 6);
    lab.run("train results/good/settings.toml --set admin.listen= --workers 4 --replicas 2 --out local");
    lab.assert_identical("local", "results/good");

    helm(&plane, "install folds --set cvShards=2,study.train.steps=20,study.cv.folds=3");
    assert_eq!(loss(&mut plane, "folds")["type"], "Complete");
    assert_eq!(lab.summary("results/folds")["folds"], 3);

    helm(&plane, "install bad --set study.train.stepz=1,backoffLimit=6,workers=0,replicas=3");
    assert_eq!(plane.get("job polyome-bad")["spec"]["completions"], 6);
    assert_eq!(loss(&mut plane, "bad")["reason"], "PodFailurePolicy");

    helm(&plane, "install gpu --set gpus=1,queue=batch,credentialsSecret=ours,data.claim=results");
    let pod = until("a pod", || plane.get("pods -l app.kubernetes.io/instance=gpu")["items"].get(0).cloned());
    assert_eq!(pod["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"], "1");
    assert_eq!(plane.get("job polyome-gpu")["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], "batch");
    assert!(
        helm(&plane, "template watched --kube-version 1.31.0 --set podMonitor.enabled=true")
            .contains("kind: PodMonitor")
    );
}
