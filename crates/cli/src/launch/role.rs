//! What a process started by `train --workers` is told. It travels in a nameless file in memory, so no key is ever
//! on disk or on a command line, and a study of any size fits.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    net::{SocketAddr, TcpListener},
    os::fd::{AsFd, AsRawFd, OwnedFd},
    process::{Child, Command, Stdio},
};

use polyome::cluster::{Credentials, Workers};
use polyome::{Dataset, Error, Result, Settings, Study};
use rustix::{
    fs::{MemfdFlags, memfd_create},
    process::{Pid, Signal, getppid, set_parent_process_death_signal},
};
use serde::{Deserialize, Serialize};

use crate::{
    arguments::{Destination, Display},
    commands::{self, Job},
};

/// Holds the number of that file's descriptor.
const VARIABLE: &str = "_POLYOME_ROLE";

#[derive(Clone, Serialize, Deserialize)]
pub struct Role {
    /// `None` for the coordinator.
    pub rank: Option<usize>,
    pub parent: u32,
    pub display: Display,
    pub settings: Settings,
    pub job: Job,
    pub destination: Destination,
    pub workers: Workers,
    pub coordinator: SocketAddr,
    pub credentials: Credentials,
}

impl Role {
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_slice(&fs::read(format!("/proc/self/fd/{}", env::var(VARIABLE).ok()?)).ok()?).ok()
    }

    pub fn is_worker(&self) -> bool {
        self.rank.is_some()
    }

    pub fn name(&self) -> String {
        self.rank.map_or("the coordinator".into(), |rank| format!("worker {rank}"))
    }

    /// The coordinator gets `listener` as its standard input, so the port is never free for another to take.
    /// A worker writes the `mistake` that ends it.
    pub fn start(&self, listener: &TcpListener, mistake: &File) -> io::Result<Child> {
        let mut command = Command::new(env::current_exe()?);
        let mut inherited = File::from(memfd_create("role", MemfdFlags::empty())?);
        inherited.write_all(&serde_json::to_vec(self)?)?;
        command.env(VARIABLE, inherited.as_raw_fd().to_string());
        // The arguments are only for people who read the process list.
        match self.rank {
            Some(rank) => {
                command.args(["worker", "--rank", &rank.to_string()]).stdin(Stdio::null()).stdout(mistake.try_clone()?)
            }
            None => command.arg("coordinator").stdin(OwnedFd::from(listener.try_clone()?)),
        };
        command.spawn()
    }

    pub fn play(self) -> Result<()> {
        // The kernel ends this process with its parent, even if that is killed outright.
        let tied = set_parent_process_death_signal(Some(Signal::KILL));
        if tied.is_err() || Pid::as_raw(getppid()) as u32 != self.parent {
            crate::exit(crate::FAILURE);
        }
        let Self { rank, settings, job, destination, workers, coordinator, credentials, .. } = self;
        rank.inspect(|_| crate::memory::report_to_supervisor());
        let study = Study::new(&Dataset::new(), &settings)?;
        let runner = commands::start(&study, rank.unwrap_or(0), rank.is_none());
        let Some(rank) = rank else {
            let listener = io::stdin().as_fd().try_clone_to_owned().map_err(|error| Error::Lost(error.to_string()))?;
            return commands::coordinate(&study, runner?, &job, &destination, workers, listener.into(), credentials);
        };
        match runner.and_then(|runner| runner.work(rank, coordinator.to_string(), None, credentials)) {
            // Either the coordinator or the supervisor reports it, once.
            Err(Error::Input(mistake)) => {
                let _ = writeln!(io::stdout(), "{mistake}");
                crate::exit(crate::MISTAKE)
            }
            result => result,
        }
    }
}
