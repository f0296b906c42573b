//! `coordinator` and `worker`.

use std::{
    env,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    os::unix::fs::MetadataExt,
    thread,
};

use polyome::{
    Error, Result, Runner, Study,
    cluster::{Coordinator, Credentials, Workers},
};
use xxhash_rust::xxh3::Xxh3;

use super::{Job, start};
use crate::arguments::{self, Destination};

const RANK_VARIABLES: [&str; 2] = ["JOB_COMPLETION_INDEX", "SLURM_PROCID"];

pub fn coordinator(arguments: arguments::Coordinator) -> Result<()> {
    let workers = arguments.spread.or_one_for_each_view()?;
    let study = arguments.study.resolve()?;
    let credentials = Credentials::read(&arguments.credentials)?;
    let runner = start(&study, 0, true)?;
    coordinate(&study, runner, &Job::Train, &arguments.destination, workers, listen(arguments.listen)?, credentials)
}

pub fn worker(arguments: arguments::Worker) -> Result<()> {
    let workers = arguments.spread.or_one_for_each_view()?;
    let study = arguments.study.resolve()?;
    let credentials = Credentials::read(&arguments.credentials)?;
    let rank = arguments.rank.or_else(|| RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok()));
    let rank = rank.ok_or_else(|| {
        Error::Input(format!("the worker has no rank. Give --rank, or set {}", RANK_VARIABLES.join(" or ")))
    })?;
    let hosted = arguments.out.filter(|_| rank == 0);
    let (host, port) = arguments.coordinator;
    let address = format!("{host}:{port}");
    let runner = start(&study, rank, hosted.is_some())?;
    let Some(out) = hosted else {
        tracing::info!("worker {rank} on {}", runner.device());
        return runner.work(rank, address, arguments.listen, credentials);
    };

    let listener = listen(SocketAddr::new(hosting_interface(&host, arguments.listen), port))?;
    let own_study = study.clone();
    let own_credentials = credentials.clone();
    thread::spawn(move || {
        let ended = Runner::new(&own_study).and_then(|own| own.work(rank, address, arguments.listen, own_credentials));
        // What the coordinator ends, it reports itself.
        if let Err(error @ Error::Lost(_)) = ended {
            crate::fail(&error);
        }
    });
    coordinate(
        &study,
        runner,
        &Job::Train,
        &Destination { out, force: arguments.force },
        workers,
        listener,
        credentials,
    )
}

/// Where `--listen` says; else loopback, if that is where the workers look; else every interface.
fn hosting_interface(host: &str, listen: Option<SocketAddr>) -> IpAddr {
    let found = format!("{host}:0").to_socket_addrs().ok().and_then(|mut found| found.next());
    match (listen, found) {
        (Some(address), _) => address.ip(),
        (_, Some(address)) if address.ip().is_loopback() => address.ip(),
        (_, Some(SocketAddr::V6(_))) => Ipv6Addr::UNSPECIFIED.into(),
        _ => Ipv4Addr::UNSPECIFIED.into(),
    }
}

pub fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listener =
        TcpListener::bind(address).map_err(|error| Error::Lost(format!("cannot listen on {address}: {error}")))?;
    tracing::info!("the coordinator listens on {}", listener.local_addr().unwrap_or(address));
    Ok(listener)
}

pub fn coordinate(
    study: &Study,
    runner: Runner,
    job: &Job,
    destination: &Destination,
    workers: Workers,
    listener: TcpListener,
    credentials: Credentials,
) -> Result<()> {
    let output = job.open_output(destination, study)?;
    let launch = launch_fingerprint(study, job, &credentials);
    let mut coordinator = Coordinator::start(study, workers, listener, credentials)?;
    if !output.was_dismissing(&launch)? {
        if let Err(error) = job.run(&mut coordinator, runner, &output, destination.force) {
            // After any other failure the workers wait for a new coordinator.
            if error.is_mistake() {
                coordinator.dismiss(Some(&error));
            }
            return Err(error);
        }
        output.begin_dismissal(&launch)?;
    }
    coordinator.dismiss(None);
    output.close()
}

/// The same only for a coordinator that replaces this one: it has the same credentials, job, settings and paths,
/// and the files that it can see have not been touched. Without its workers it has no other way to know the data.
fn launch_fingerprint(study: &Study, job: &Job, credentials: &Credentials) -> String {
    let mut hasher = Xxh3::new();
    hasher.update(credentials.certificate().as_bytes());
    hasher.update(study.settings().to_toml().as_bytes());
    hasher.update(format!("{job:?}").as_bytes());
    for file in study.data_files().iter().filter_map(|path| path.metadata().ok()) {
        [file.size() as i64, file.ctime(), file.ctime_nsec()]
            .iter()
            .for_each(|stamp| hasher.update(&stamp.to_le_bytes()));
    }
    format!("{:016x}", hasher.digest())
}
