//! `train --workers` and `--replicas`: starts a coordinator and its workers on this machine, replaces those that are lost, and
//! leaves none behind.

mod role;

use std::{
    fs::File,
    io::{self, Seek},
    net::{Ipv4Addr, TcpListener},
    os::unix::process::ExitStatusExt,
    process::{Child, ExitStatus},
    thread::sleep,
    time::{Duration, Instant},
};

use polyome::cluster::{Credentials, Retries, Workers, shutdown};
use polyome::{Error, Result, Settings, Study, checkpoints};
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid},
};

use crate::{arguments::Destination, commands::Job, console};
pub use role::Role;

const POLL: Duration = Duration::from_millis(20);
/// When a worker ends with a mistake, a coordinator that knows of it gets this long to say so itself.
const LAST_WORD: Duration = Duration::from_secs(2);

struct Process {
    role: Role,
    child: Child,
    /// Where a worker says what ended it.
    mistake: File,
    /// Counted in polls, so that time spent suspended together with this process does not count.
    frozen_for: Duration,
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn supervise(study: &Study, job: Job, destination: &Destination, workers: Workers) -> Result<()> {
    let size = workers.size(study.settings().views.len());
    let settings = Settings { threads: study.threads_each(size), ..study.settings().clone() };
    let each = if workers.count.is_none() { format!(", {} for each view", workers.replicas) } else { String::new() };
    tracing::info!("starting a coordinator and {size} worker{}{each}", if size == 1 { "" } else { "s" });
    let run = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let parent = std::process::id();
        let coordinator = listener.local_addr()?;
        let credentials = Credentials::generate();
        let role = Role {
            rank: None,
            parent,
            display: console::display(),
            settings,
            job,
            destination: destination.clone(),
            workers,
            coordinator,
            credentials,
        };
        let mut roles = vec![role; size + 1];
        for (rank, role) in roles[1..].iter_mut().enumerate() {
            role.rank = Some(rank);
            // The address is the coordinator's, and each worker takes a free port beside it.
            let admin = &mut role.settings.admin.listen;
            *admin = admin.rsplit_once(':').map_or(String::new(), |(host, _)| format!("{host}:0"));
        }
        watch(roles, &listener)
    };
    match run().map_err(|error| Error::Lost(error.to_string()))? {
        Ending::Coordinator(0) => Ok(()),
        // It has said why.
        Ending::Coordinator(code) => crate::exit(code),
        Ending::Mistake(message) => Err(Error::Input(message)),
    }
}

enum Ending {
    /// With this exit code.
    Coordinator(u8),
    /// A worker's, such as running out of memory, which the coordinator could only wait out.
    Mistake(String),
}

/// The coordinator is the first of `roles`.
fn watch(roles: Vec<Role>, listener: &TcpListener) -> io::Result<Ending> {
    let mut retries = Retries::new(roles[0].settings.cluster.restarts);
    let mut processes = roles.into_iter().map(|role| Process::start(role, listener)).collect::<io::Result<Vec<_>>>()?;
    let mut mistake: Option<(Instant, String)> = None;
    shutdown::hold(true);
    while !shutdown::is_requested() {
        sleep(POLL);
        if let Some((_, message)) = mistake.take_if(|(since, _)| since.elapsed() >= LAST_WORD) {
            return Ok(Ending::Mistake(message));
        }
        for process in &mut processes {
            let Some(status) = process.poll()? else { continue };
            let is_preempted = status.code().is_some_and(|code| code > 128);
            match (process.role.is_worker(), status.code()) {
                _ if shutdown::is_requested() => continue,
                (false, Some(code)) if !is_preempted => return Ok(Ending::Coordinator(code as u8)),
                (true, Some(0)) => continue,
                (true, Some(code)) if code == i32::from(crate::MISTAKE) => {
                    mistake.get_or_insert((Instant::now(), process.mistake()?));
                    continue;
                }
                _ => {}
            }
            let name = process.role.name();
            if !is_preempted && !retries.allow(checkpoints::marker(&process.role.destination.out)) {
                let limit = "That is more failures in a row than cluster.restarts allows";
                return Err(io::Error::other(format!("{name} ended with {status}{}. {limit}", likely_cause(status))));
            }
            tracing::warn!("{name} ended with {status}; starting it again");
            *process = Process::start(process.role.clone(), listener)?;
        }
    }
    let coordinator = &mut processes[0].child;
    if coordinator.try_wait()?.is_none() {
        kill_process(Pid::from_child(coordinator), Signal::TERM)?;
    }
    Ok(Ending::Coordinator(if coordinator.wait()?.success() { 0 } else { shutdown::exit_code() }))
}

fn likely_cause(status: ExitStatus) -> &'static str {
    if status.signal() == Some(Signal::KILL.as_raw()) { ", perhaps for lack of memory" } else { "" }
}

impl Process {
    fn start(role: Role, listener: &TcpListener) -> io::Result<Self> {
        let mistake = File::from(memfd_create("mistake", MemfdFlags::CLOEXEC)?);
        Ok(Self { child: role.start(listener, &mistake)?, mistake, role, frozen_for: Duration::ZERO })
    }

    fn mistake(&mut self) -> io::Result<String> {
        self.mistake.rewind()?;
        Ok(format!("{}: {}", self.role.name(), io::read_to_string(&self.mistake)?.trim_end()))
    }

    /// The exit status, if it has ended. One that stays stopped for the timeout is killed.
    fn poll(&mut self) -> io::Result<Option<ExitStatus>> {
        let id = WaitId::Pid(Pid::from_child(&self.child));
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        self.frozen_for = if let Ok(Some(_)) = waitid(id, options) { self.frozen_for + POLL } else { Duration::ZERO };
        if self.frozen_for >= self.role.settings.cluster.timeout() {
            self.child.kill()?;
        }
        self.child.try_wait()
    }
}
