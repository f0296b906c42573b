//! What `--events` prints in place of text and bars: a line of JSON each, on stderr.

use std::io::{self, Write};

use serde::Serialize;

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Event<'a> {
    Info {
        text: &'a str,
    },
    Warning {
        text: &'a str,
    },
    Error {
        text: &'a str,
    },
    /// The work is over when `done` reaches `total`.
    Progress {
        name: &'a str,
        done: u64,
        total: u64,
    },
}

impl Event<'_> {
    pub fn line(&self) -> String {
        serde_json::to_string(self).expect("it is plain data") + "\n"
    }

    /// In one write, since the processes of a run share their stderr.
    pub fn send(&self) {
        let _ = io::stderr().write_all(self.line().as_bytes());
    }
}
