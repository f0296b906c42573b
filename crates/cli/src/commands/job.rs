//! What a coordinator can do with its workers.

use polyome::{FactorOptions, JiveOptions, Result, Runner, Study, cluster::Coordinator, files};
use serde::{Deserialize, Serialize};

use super::{decompose, train};
use crate::{
    arguments::Destination,
    output::{Claim, Command, Output},
    progress::Bars,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Job {
    Train,
    Jive(JiveOptions),
    Factor(FactorOptions),
}

impl Job {
    pub fn open_output(&self, destination: &Destination, study: &Study) -> Result<Output> {
        let claim = match self {
            Self::Train => return train::open_output(destination, study),
            Self::Jive(options) => Claim::new(Command::Jive, files::of_jive()).reading(options.links.clone()),
            Self::Factor(_) => Claim::new(Command::Factor, files::of_factor()),
        };
        Output::open(destination, claim.reading_study(study))
    }

    /// Does it, and saves and shows the result.
    pub fn run(&self, coordinator: &mut Coordinator, runner: Runner, output: &Output, force: bool) -> Result<()> {
        match self {
            Self::Train => {
                let runner = runner.with_checkpoints(&output.folder, force);
                let training = coordinator.train(runner.with_progress(&Bars::new()))?;
                output.save(&training).map(|()| train::show(&training.predictions, output))
            }
            Self::Jive(options) => {
                let decomposition = coordinator.jive(runner.with_progress(&Bars::new()), options)?;
                decompose::finish_jive(&decomposition, output)
            }
            Self::Factor(options) => decompose::finish_factor(&coordinator.factor(runner, options)?, output),
        }
    }
}
