//! One timeout, from which every other wait derives.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ClusterSettings {
    /// Seconds within which a silent peer is found.
    pub timeout: f64,
    /// Failures in a row, with no checkpoint between them, that a run survives.
    pub restarts: u32,
}

impl Default for ClusterSettings {
    fn default() -> Self {
        Self { timeout: 30.0, restarts: 10 }
    }
}

impl ClusterSettings {
    pub fn problems(&self) -> Option<String> {
        (!(0.1..=86400.0).contains(&self.timeout)).then(|| "cluster.timeout must be from 0.1 to 86400 seconds".into())
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout)
    }

    /// How long a process waits for an absent one before it gives up.
    pub(crate) fn patience(&self) -> Duration {
        self.timeout() * 20
    }

    /// The silence before a ping, and the wait for its answer. Together they stay under the timeout.
    pub(crate) fn ping(&self) -> (Duration, Duration) {
        (self.timeout() / 4, self.timeout() * 2 / 3)
    }
}
