//! `check` and `pack`.

use polyome::{Result, files};

use super::start;
use crate::{
    arguments::{Check, Destination, Pack},
    console,
    output::{Claim, Command, Output},
};

pub fn check(Check { study, spread, out, force }: Check) -> Result<()> {
    let workers = spread.given()?;
    let study = study.resolve()?;
    let claim = Claim::new(Command::Check, files::of_check()).reading_study(&study);
    let output = out.map(|out| Output::open(&Destination { out, force }, claim)).transpose()?;
    let runner = start(&study, 0, false)?;
    let check = match workers {
        Some(workers) => runner.check_for(workers)?,
        None => runner.check()?,
    };
    if console::display().quiet {
        check.overview.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    }
    console::show(check.text());
    output.map_or(Ok(()), |output| output.save(&check).and_then(|()| output.close()))
}

pub fn pack(Pack { study, destination }: Pack) -> Result<()> {
    let study = study.resolve()?;
    let claim = Claim::new(Command::Pack, files::of_pack(study.settings())).reading_study(&study);
    let output = Output::open(&destination, claim)?;
    let runner = start(&study, 0, false)?;
    output.publish(|folder| runner.pack(folder))?;
    let packed = destination.out.join(files::STUDY);
    console::show(format!("Packed. Train on it with:\n  polyome train {} --out run", packed.display()));
    output.close()
}
