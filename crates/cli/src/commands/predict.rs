//! `predict`.

use polyome::{Layers, Loaded, Result, Study, files};

use super::{start, train};
use crate::{
    arguments::Predict,
    console,
    output::{Claim, Command, Output},
};

pub fn run(Predict { run, view, clinical, overrides, destination }: Predict) -> Result<()> {
    let study = Study::resolve(&Layers { view, clinical, ..overrides.layers() })?;
    let loaded = polyome::load(run)?;
    let output = Output::open(&destination, Claim::new(Command::Predict, files::of_predict()).reading_study(&study))?;
    let runner = start(&study, 0, false)?;
    match loaded {
        Loaded::Model(model) => {
            let prediction = runner.predict(&model)?;
            output.save(&prediction)?;
            train::show(&prediction.predictions, &output);
        }
        Loaded::Projection(projection) => {
            let projected = runner.project(&projection)?;
            output.save(&projected)?;
            let (samples, _) = projected.scores.shape();
            console::show(format!("\nScores of {samples} samples are in {}", output.folder.display()));
        }
    }
    output.close()
}
