//! What a process started by `train --replicas` is told. It travels in the environment, which only the owner can
//! read, so no key is ever on disk or on a command line.

use std::{
    env, io,
    net::{SocketAddr, TcpListener},
    os::fd::{AsFd, OwnedFd},
    process::{Child, Command, Stdio},
};

use polyome_cluster::Credentials;
use polyome_mae::{Error, Result};
use rustix::process::{Pid, Signal, getppid, set_parent_process_death_signal};
use serde::{Deserialize, Serialize};

use crate::{arguments::Destination, commands, settings::Settings};

const VARIABLE: &str = "_POLYOME_ROLE";

#[derive(Clone, Serialize, Deserialize)]
pub struct Role {
    /// `None` for the coordinator.
    pub rank: Option<usize>,
    pub parent: u32,
    pub settings: Settings,
    pub destination: Destination,
    pub replicas: usize,
    pub coordinator: SocketAddr,
    pub credentials: Credentials,
}

impl Role {
    pub fn of_this_process() -> Option<Self> {
        serde_json::from_str(&env::var(VARIABLE).ok()?).ok()
    }

    pub fn is_worker(&self) -> bool {
        self.rank.is_some()
    }

    pub fn name(&self) -> String {
        self.rank.map_or("the coordinator".into(), |rank| format!("worker {rank}"))
    }

    /// The coordinator gets `listener` as its standard input, so the port is never free for another to take.
    pub fn start(&self, listener: &TcpListener) -> io::Result<Child> {
        let mut command = Command::new(env::current_exe()?);
        command.env(VARIABLE, serde_json::to_string(self)?);
        // The arguments are only for people who read the process list.
        match self.rank {
            Some(rank) => command.args(["worker", "--rank", &rank.to_string()]).stdin(Stdio::null()),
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
        let Self { rank, settings, destination, replicas, coordinator, credentials, .. } = self;
        let device = settings.start_process(rank.unwrap_or(0), rank.is_none());
        let Some(rank) = rank else {
            let listener = io::stdin().as_fd().try_clone_to_owned().map_err(|error| Error::Lost(error.to_string()))?;
            return commands::coordinate(&settings, &device?, &destination, replicas, listener.into(), credentials);
        };
        match device
            .and_then(|device| commands::work(&settings, &device, rank, coordinator.to_string(), None, credentials))
        {
            // The coordinator reports a mistake, once.
            Err(Error::Input(_)) => crate::exit(crate::MISTAKE),
            result => result,
        }
    }
}
