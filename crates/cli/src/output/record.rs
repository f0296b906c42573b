//! The record of what Polyome wrote in a folder. Nothing else there is ever replaced or removed.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufReader, ErrorKind},
    path::Path,
};

use polyome::{Error, Result, process::write_atomically};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::{Command, private};

const FILE: &str = "written.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    format_version: u32,
    pub commands: BTreeMap<Command, Written>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    /// By its path within the folder, each file's digest. While a file is being replaced it has two.
    pub files: BTreeMap<String, Vec<String>>,
    pub stage: Stage,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Finished,
    /// The files may be a mixture of old and new ones.
    Publishing,
    /// They are complete, and the coordinator of this launch is letting its workers go.
    Dismissing(String),
}

pub fn digest(path: &Path) -> io::Result<String> {
    let mut hasher = Xxh3::new();
    io::copy(&mut BufReader::with_capacity(1 << 20, File::open(path)?), &mut hasher)?;
    Ok(format!("{:032x}", hasher.digest128()))
}

impl Record {
    pub fn exists(folder: &Path) -> bool {
        private(folder).join(FILE).exists()
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let path = private(folder).join(FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self { format_version: VERSION, commands: BTreeMap::new() });
            }
            read => read.map_err(Error::storage(&path))?,
        };
        let record = serde_json::from_slice(&bytes).ok().filter(|record: &Self| record.format_version == VERSION);
        record.ok_or_else(|| {
            Error::Input(format!("{} is damaged, or from a later Polyome. Choose another --out", path.display()))
        })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        Ok(write_atomically(&private(folder).join(FILE), &serde_json::to_vec_pretty(self).expect("it is plain data"))?)
    }

    /// The command that wrote the file as it now is. A link is never ours.
    pub fn author(&self, folder: &Path, name: &str) -> Option<Command> {
        let path = folder.join(name);
        let listed = self.commands.iter().filter_map(|(command, written)| Some((*command, written.files.get(name)?)));
        let mut listed = listed.filter(|_| fs::symlink_metadata(&path).is_ok_and(|found| found.is_file()));
        listed.find(|(_, digests)| digest(&path).is_ok_and(|now| digests.contains(&now))).map(|(command, _)| command)
    }
}
