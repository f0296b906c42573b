//! `demo`: `simulate`, then `train --replicas 1`.

use polyome::{Error, Result, Simulation};

use super::{simulate, train};
use crate::{
    arguments::{Demo, Destination, Spread, Study, Train},
    console,
};

pub fn run(Demo { out, force, mut overrides }: Demo) -> Result<()> {
    // The cohort is easy, and its tuning takes a dozen fits.
    overrides.set.insert(0, ("train.steps".into(), "80".into()));
    let temporary = || tempfile::Builder::new().prefix("polyome-demo-").tempdir().map(tempfile::TempDir::keep);
    let folder = out.map_or_else(temporary, Ok).map_err(Error::storage(&std::env::temp_dir()))?;
    let cohort = folder.join("cohort");
    let run = folder.join("run");
    let simulation = Simulation { missing_cells: 0.01, ..Simulation::default() };
    simulate::write(&simulation, &Destination { out: cohort.clone(), force })?;
    tracing::info!("simulated {} patients in {}", simulation.samples, cohort.display());

    let study = Study { file: Some(cohort.join("study.toml")), overrides, ..Study::default() };
    train::run(Train {
        study,
        destination: Destination { out: run, force },
        spread: Spread { workers: None, replicas: Some(1) },
    })?;
    console::show(format!(
        "\nFor clusters and top features:\n  polyome explain {0}/run --out {0}/explained",
        folder.display()
    ));
    console::show("To train on your own files:");
    console::show(
        "  polyome train --view mrna=mrna.tsv --view mirna=mirna.csv --clinical clinical.tsv --target COLUMN --out run",
    );
    Ok(())
}
