//! `simulate`.

use polyome::{Error, Result, Settings, Simulation};

use crate::{
    arguments::{Destination, Simulate},
    console,
    output::{Claim, Command, Output},
};

pub fn run(arguments: Simulate) -> Result<()> {
    let settings = Settings::resolve(&arguments.overrides.layers())?;
    let simulation = Simulation {
        seed: arguments.seed.unwrap_or(settings.seed),
        samples: arguments.samples as usize,
        features: arguments.features.iter().map(|&features| features as usize).collect(),
        network_density: arguments.network_density,
        missing_views: arguments.missing_views,
        missing_cells: arguments.missing_cells,
        noise: arguments.noise,
    };
    if simulation.network_density.as_ref().is_some_and(|densities| densities.len() != simulation.features.len()) {
        return Err(Error::Input("--network-density needs one value for each of --features".into()));
    }
    if !(0.0..=1e6).contains(&simulation.noise) {
        return Err(Error::Input("--noise must be from 0 to a million".into()));
    }
    write(&simulation, &arguments.destination)?;
    let study = arguments.destination.out.join("study.toml");
    console::show(format!(
        "Simulated {} samples. Train on them with:\n  polyome train {} --out run",
        simulation.samples,
        study.display()
    ));
    Ok(())
}

pub fn write(simulation: &Simulation, destination: &Destination) -> Result<()> {
    let output = Output::open(destination, Claim::new(Command::Simulate, simulation.entries()))?;
    output.publish(|folder| simulation.write(folder).map_err(Error::storage(folder)))?;
    output.close()
}
