//! `coordinator` and `worker`.

use std::{
    env,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs},
    os::unix::fs::MetadataExt,
    thread,
};

use polyome_cluster::{Coordinator, Credentials, Retries, Roster, Worker};
use polyome_cohort::seed::Seed;
use polyome_mae::{Checkpoints, Error, Result};
use polyome_torch::ChosenDevice;

use super::train::{Run, open_output};
use crate::{
    arguments::{self, Destination},
    output,
    settings::Settings,
};

const RANK_VARIABLES: [&str; 2] = ["JOB_COMPLETION_INDEX", "SLURM_PROCID"];

pub fn coordinator(arguments: &arguments::Coordinator) -> Result<()> {
    let (settings, credentials) =
        (Settings::resolve_study(&arguments.study)?, Credentials::read(&arguments.credentials)?);
    let device = settings.start_process(0, true)?;
    coordinate(&settings, &device, &arguments.destination, arguments.replicas, listen(arguments.listen)?, credentials)
}

pub fn worker(arguments: arguments::Worker) -> Result<()> {
    let (settings, credentials) =
        (Settings::resolve_study(&arguments.study)?, Credentials::read(&arguments.credentials)?);
    let rank = arguments.rank.or_else(|| RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok()));
    let rank = rank.ok_or_else(|| {
        Error::Input(format!("the worker has no rank. Give --rank, or set {}", RANK_VARIABLES.join(" or ")))
    })?;
    let (hosted, (host, port)) = (arguments.out.filter(|_| rank == 0), arguments.coordinator);
    let (device, threads) = (settings.start_process(rank, hosted.is_some())?, tch::get_num_threads() as usize);
    let Some(out) = hosted else {
        tracing::info!("worker {rank} on {device}");
        return work(&settings, &device, rank, format!("{host}:{port}"), arguments.listen, credentials);
    };

    let listener = listen(SocketAddr::new(hosting_interface(&host, arguments.listen), port))?;
    let beside = (settings.clone(), device.clone(), credentials.clone());
    thread::spawn(move || {
        let (settings, device, credentials) = beside;
        polyome_torch::use_threads(threads);
        // What the coordinator ends, it reports itself.
        if let Err(error @ Error::Lost(_)) =
            work(&settings, &device, rank, format!("{host}:{port}"), arguments.listen, credentials)
        {
            crate::fail(&error);
        }
    });
    coordinate(
        &settings,
        &device,
        &Destination { out, force: arguments.force },
        arguments.replicas,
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

fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listener =
        TcpListener::bind(address).map_err(|error| Error::Lost(format!("cannot listen on {address}: {error}")))?;
    tracing::info!("the coordinator listens on {}", listener.local_addr().unwrap_or(address));
    Ok(listener)
}

pub fn coordinate(
    settings: &Settings,
    device: &ChosenDevice,
    destination: &Destination,
    replicas: usize,
    listener: TcpListener,
    credentials: Credentials,
) -> Result<()> {
    let output = open_output(destination, settings)?;
    let launch = launch_fingerprint(settings, &credentials);
    let roster = Roster { views: settings.views.keys().cloned().collect(), replicas, settings: settings.identity() };
    let mut coordinator = Coordinator::start(listener, roster, settings.cluster, credentials)?;
    if !output.was_dismissing(&launch)? {
        let (mut run, mut retries) = (Run::new(settings, device, &output)?, Retries::new(settings.cluster.restarts));
        let retry = || retries.allow(Checkpoints::marker(&output::fits(&output.folder)));
        match coordinator.run(|workers| run.attempt(workers), retry) {
            Err(error) if error.is_mistake() => {
                coordinator.dismiss(Some(&error));
                return Err(error);
            }
            // After any other failure the workers wait for a new coordinator.
            result => result?,
        }
        output.begin_dismissal(&launch)?;
    }
    coordinator.dismiss(None);
    output.close()
}

/// The same only for a coordinator that replaces this one: it has the same credentials, settings and paths, and the
/// files that it can see have not been touched. Without its workers it has no other way to know the data.
fn launch_fingerprint(settings: &Settings, credentials: &Credentials) -> String {
    let start = Seed(0).named(credentials.certificate()).named(&settings.to_toml());
    let files = settings.inputs().into_iter().filter(|path| Some(path) != settings.study_file.as_ref());
    let stamps = files
        .filter_map(|path| path.metadata().ok())
        .flat_map(|file| [file.size() as i64, file.ctime(), file.ctime_nsec()]);
    format!("{:016x}", stamps.fold(start, |seed, stamp| seed.numbered(stamp as u64)).0)
}

pub fn work(
    settings: &Settings,
    device: &ChosenDevice,
    rank: usize,
    coordinator: String,
    listen: Option<SocketAddr>,
    credentials: Credentials,
) -> Result<()> {
    let worker = Worker {
        coordinator,
        listen,
        rank,
        views: settings.sources(),
        settings: settings.identity(),
        device: device.device,
        streaming: settings.data.streaming,
    };
    worker.run(settings.cluster, credentials)
}
