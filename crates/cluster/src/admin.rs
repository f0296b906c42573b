//! The admin port: `/metrics` for Prometheus, `/live` and `/ready` for probes. It is plain HTTP, because probes
//! cannot present a certificate, and it says nothing about any sample.

use std::{
    net::{SocketAddr, TcpListener},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use axum::{Router, http::StatusCode, routing::get};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use polyome_mae::{Error, Result};

use crate::door::Door;

const BUCKET_SECONDS: [f64; 11] = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0];
const UPKEEP: Duration = Duration::from_secs(5);

static READY: AtomicBool = AtomicBool::new(false);

/// A process is ready while it takes part in training.
pub fn set_ready(ready: bool) {
    READY.store(ready, Relaxed);
}

/// Serves in the background, and returns the address that it took.
pub fn serve_admin(address: &str, device: &str, runs_the_loop: bool) -> Result<SocketAddr> {
    let serve = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        let listener = TcpListener::bind(address)?;
        let bound = listener.local_addr()?;
        let handle = PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS)?.install_recorder()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { Door::new(listener, false) })?;
        let upkeep = handle.clone();
        runtime.spawn(async move {
            loop {
                tokio::time::sleep(UPKEEP).await;
                upkeep.run_upkeep();
            }
        });
        let metrics = async move || {
            let resident = metrics_process::collector::collect().resident_memory_bytes;
            resident.inspect(|&bytes| gauge!("polyome_resident_memory_bytes").set(bytes as f64));
            ([("content-type", "text/plain; version=0.0.4")], handle.render())
        };
        let ready = async || {
            if READY.load(Relaxed) {
                (StatusCode::OK, "ready\n")
            } else {
                (StatusCode::SERVICE_UNAVAILABLE, "waiting\n")
            }
        };
        let routes =
            Router::new().route("/metrics", get(metrics)).route("/live", get("live\n")).route("/ready", get(ready));
        std::thread::spawn(move || runtime.block_on(axum::serve(listener, routes).into_future()));
        Ok(bound)
    };
    let bound = serve().map_err(|error| {
        Error::Input(format!("admin.listen={address} cannot be used: {error}. Give a free HOST:PORT"))
    })?;
    describe();
    gauge!("polyome_device_info", "device" => device.to_owned()).set(1);
    // An alert sees a counter's first increase only if it was exported at zero.
    for name in ["polyome_steps_total", "polyome_samples_total", "polyome_recoveries_total"]
        .into_iter()
        .filter(|_| runs_the_loop)
    {
        counter!(name).increment(0);
    }
    Ok(bound)
}

fn describe() {
    describe_counter!("polyome_steps_total", "Training steps run by this process, repeated ones included.");
    describe_counter!("polyome_samples_total", "Samples in those steps' batches.");
    describe_counter!("polyome_recoveries_total", "Times that the run went back to a checkpoint for a lost worker.");
    describe_counter!("polyome_sent_bytes_total", "Bytes sent over gRPC, before TLS.");
    describe_counter!("polyome_received_bytes_total", "Bytes received over gRPC, after TLS.");
    describe_gauge!("polyome_loss", "Each unweighted loss term at the last step.");
    describe_gauge!("polyome_mean_similarity", "Mean patient similarity at the last step; near 1 means collapse.");
    describe_gauge!("polyome_validation_score", "The least held-out loss among tuning's candidates so far.");
    describe_gauge!("polyome_missing_workers", "Ranks that the coordinator is waiting for.");
    describe_gauge!("polyome_resident_memory_bytes", "Main memory in use by this process.");
    describe_gauge!("polyome_device_info", "The device that this process computes on.");
    describe_histogram!("polyome_phase_seconds", "The training loop's time in each phase, checkpoints included.");
    describe_histogram!("polyome_view_wait_seconds", "The coordinator's wait for a view in each step.");
    describe_histogram!("polyome_busy_seconds", "Each worker's time in a step, without its waits for the others.");
    describe_histogram!("polyome_worker_seconds", "A worker's time in a step, and ahead of the step's gradient.");
    describe_histogram!("polyome_product_seconds", "Time in each of a view's two large products, on a CPU.");
    describe_histogram!("polyome_replica_sum_seconds", "A worker's waits for its replicas' gradients and weights.");
}
