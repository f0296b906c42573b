//! A finished folder's results, published in another.

use std::{fs, path::Path};

use itertools::Itertools;
use polyome::{Error, Result};

use super::{Claim, Output, SUMMARY, record::Record};
use crate::arguments::Destination;

pub fn copy(source: &Path, destination: &Destination) -> Result<()> {
    let record = Record::read(source)?;
    let found = record.commands.iter().find(|(_, written)| written.files.contains_key(SUMMARY));
    let (&command, written) = found.ok_or_else(|| {
        Error::Input(format!("{} has no results that this version of Polyome wrote. Copy the folder", source.display()))
    })?;
    let names = written.files.keys().collect_vec();
    let claim = Claim::new(command, &names).reading(names.iter().map(|name| source.join(name)));
    let output = Output::open(destination, claim)?;
    output.publish(|folder| {
        names.iter().try_for_each(|name| {
            let (from, to) = (source.join(name), folder.join(name));
            to.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::storage(&to))?;
            fs::copy(&from, &to).and_then(|_| fs::File::open(&to)?.sync_all()).map_err(Error::storage(&from))
        })
    })?;
    output.close()
}
