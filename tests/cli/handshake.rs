//! Only a run's own workers are admitted, and the others do not disturb it.

use std::{
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    time::Duration,
};

use rustix::process::Signal;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Identity};

use crate::support::{Lab, cluster::Cluster, process::free_port, until};

const STUDY: &str = "study.toml --set train.steps=4000 --set checkpoint.every=500";

/// Whether the coordinator answers a client that trusts it, and shows the certificate in `folder`, if any.
fn is_answered(lab: &Lab, port: u16, folder: Option<&str>) -> bool {
    let mut tls =
        ClientTlsConfig::new().domain_name("polyome").ca_certificate(Certificate::from_pem(lab.text("keys/ca.crt")));
    if let Some(folder) = folder {
        tls = tls.identity(Identity::from_pem(
            lab.text(&format!("{folder}/tls.crt")),
            lab.text(&format!("{folder}/tls.key")),
        ));
    }
    let call = async {
        let endpoint = Endpoint::from_shared(format!("https://127.0.0.1:{port}")).unwrap().tls_config(tls).unwrap();
        let mut client = tonic::client::Grpc::new(endpoint.connect().await.ok()?);
        client.ready().await.ok()?;
        let (path, codec) = ("/polyome.v1.Link/Open".parse().unwrap(), tonic_prost::ProstCodec::<(), ()>::default());
        client.server_streaming(tonic::Request::new(()), path, codec).await.ok()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(call).is_some()
}

#[test]
fn strangers_are_refused_and_a_twin_stands_by() {
    let lab = Lab::new();
    lab.run(&format!("train {STUDY} --out clean"));
    lab.run("credentials --out other");
    assert_eq!(lab.path("other/tls.key").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let cluster = Cluster::start(&lab, STUDY, 1, "run");
    cluster.await_steps(1);
    // A paused worker holds the run where it is, however slow these checks are.
    cluster.workers[0].signal(Signal::STOP);

    assert_eq!(
        [Some("keys"), Some("other"), None].map(|folder| is_answered(&lab, cluster.port, folder)),
        [true, false, false]
    );
    let (mut plain, mut answer) = (TcpStream::connect(("127.0.0.1", cluster.port)).unwrap(), Vec::new());
    plain.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    plain.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").unwrap();
    let _ = plain.read_to_end(&mut answer);
    assert!(answer.first().is_none_or(|&kind| kind == 21), "nothing but a TLS alert");

    let worker = format!("worker {STUDY} --coordinator 127.0.0.1:{}", cluster.port);
    assert!(lab.refusal(&format!("{worker} --rank 0 --credentials other")).contains("other credentials"));
    assert!(lab.refusal(&format!("{worker} --rank 0 --credentials keys --set seed=5")).contains("seed is 5, not 0"));
    assert!(lab.refusal(&format!("{worker} --rank 2 --credentials keys")).contains("ranks 0 to 1"));
    let mut twin = cluster.worker(1, "");
    until("the twin to start", || twin.log().contains("worker 1").then_some(()));

    cluster.workers[0].signal(Signal::CONT);
    cluster.await_steps(100);
    assert_eq!(cluster.count("polyome_recoveries_total"), 0);
    cluster.finish();
    assert_eq!(twin.wait(), Some(0));
    lab.assert_identical("clean", "run");
}

#[test]
fn a_replica_with_other_data_is_refused() {
    let lab = Lab::new();
    let mut cluster = Cluster::start(&lab, STUDY, 2, "run");
    cluster.await_steps(1);
    cluster.workers[2].signal(Signal::KILL);
    lab.edit("view1.tsv", |rows| rows[3][3] = "0.4321".into());
    cluster.workers[2] = cluster.worker(2, "");
    assert_eq!(cluster.coordinator.wait(), Some(2));
    assert!(cluster.coordinator.log().contains("replicas 0 and 1 of view view1 read different data"));
    cluster.workers.iter_mut().for_each(|worker| assert_eq!(worker.wait(), Some(2)));
}

#[test]
fn a_run_that_diverges_ends_its_workers_too() {
    let lab = Lab::new();
    let mut cluster = Cluster::start(&lab, "study.toml --set train.learning_rate=30", 1, "run");
    for process in [&mut cluster.coordinator].into_iter().chain(&mut cluster.workers) {
        assert!(process.wait() == Some(2) && process.log().contains("training diverged"));
    }
}

#[test]
fn each_side_says_whom_it_lacks_and_gives_up_in_the_end() {
    let lab = Lab::new();
    lab.run("credentials --out keys");
    let flags = "study.toml --credentials keys --set cluster.timeout=0.1";
    let mut worker = lab.start(&format!("worker {flags} --rank 0 --coordinator 127.0.0.1:{}", free_port()));
    let mut coordinator = lab.start(&format!("coordinator {flags} --out run --listen 127.0.0.1:0"));
    assert_eq!((worker.wait(), coordinator.wait()), (Some(1), Some(1)));
    assert!(worker.log().contains("cannot reach the coordinator"));
    assert!(
        coordinator.log().contains("waiting for worker 0 (view view1, replica 0), worker 1 (view view2, replica 0)")
    );
}
