//! How a view's slices make sure that they read one file, and tell a new worker what they know of it.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{View, summary::Summary};
use crate::{Error, Peers, Result, peers::gather, seed::Seed};

#[derive(Default)]
pub struct Agreement {
    pub path: PathBuf,
    /// Of the whole file, as far as one slice has read it.
    pub file: Seed,
    /// Of this slice's cells, if it could not check them by itself.
    pub own_cells: Seed,
    /// The same of each slice, when they were checked together.
    pub checked_cells: Vec<Seed>,
}

#[derive(Serialize, Deserialize)]
struct Greeting {
    file: Seed,
    cells: Seed,
    has_summary: bool,
}

impl Agreement {
    /// `known` is this slice, if it has its summary already. Returns each slice's [`Self::own_cells`], and the summary
    /// if some slices lacked it and another had it.
    pub fn meet(&self, known: Option<&View>, peers: &mut dyn Peers) -> Result<(Vec<Seed>, Option<Summary>)> {
        let own = Greeting { file: self.file, cells: self.own_cells, has_summary: known.is_some() };
        let greetings = gather(peers, &own)?;
        if greetings.iter().any(|other| other.file != own.file) {
            return Err(Error::different_files(&self.path));
        }
        let cells = greetings.iter().map(|greeting| greeting.cells).collect_vec();
        if greetings.iter().map(|greeting| greeting.has_summary).all_equal() {
            return Ok((cells, None));
        }
        let teller = greetings.iter().position(|greeting| greeting.has_summary);
        let told = known.filter(|_| teller == Some(peers.slice()));
        let told = gather(peers, &told.map(|view| (self.checked_cells.clone(), view.summary())))?;
        match told.into_iter().flatten().next() {
            Some((checked, summary)) if checked == cells => Ok((cells, Some(summary))),
            _ => {
                Err(Error::in_file(&self.path, "a worker's copy is damaged, or it has changed. Copy or pack it again"))
            }
        }
    }
}

impl View {
    /// For a slice that is still held, in place of [`Self::read_slice`], which the other slices may be calling.
    pub fn rejoin(&self, peers: &mut dyn Peers) -> Result<()> {
        self.agreement.meet(Some(self), peers).map(drop)
    }
}
