//! Paragraphs that say what was done.

use itertools::Itertools;
use polyome_cohort::{Form, Task};
use polyome_mae::Fusion;

use crate::settings::Settings;

pub const PROGRAM: &str = concat!("Polyome ", env!("CARGO_PKG_VERSION"));

/// How `train` makes its model.
pub fn model(settings: &Settings, task: &Task) -> String {
    let Settings { model, loss, train, .. } = settings;
    let fusion = if model.fusion == Fusion::Sum { "summed" } else { "concatenated" };
    let mut text = format!(
        "Features were standardised on the training samples and clipped at 6 standard deviations; counts and skewed \
         intensities were first log-transformed. A multi-view factorization autoencoder (Ma and Zhang, 2019) was trained \
         by AdamW in {PROGRAM}, with hidden layers {:?} and {} latent factors, {fusion} over the views. The weights of \
         the reconstruction, network, similarity and mutual-information terms were {}, {}, {} and {}.",
        model.hidden, model.latent, loss.reconstruction, loss.network, loss.similarity, loss.mutual_information
    );
    let loss_of = |form: &Form| match form {
        Form::Class { .. } => "cross-entropy",
        Form::Number { .. } => "squared error",
        Form::Survival { .. } => "Cox partial likelihood, with Efron's rule for ties",
    };
    if !task.targets.is_empty() {
        let targets = task.targets.iter().map(|target| format!("{} ({})", target.name, loss_of(&target.form)));
        text += &format!(" A linear head predicted {}.", targets.format(" and "));
    }
    if !task.covariates.is_empty() {
        text += &format!(
            " Its scores were added to those of a ridge model of {}.",
            task.covariates.iter().map(|column| &column.name).format(" and ")
        );
    }
    if train.tune && !task.targets.is_empty() {
        text += " Where the cohort's size allowed, the noise level, the stopping step, the calibration and a blend with a \
                 ridge model of the views were chosen on held-out parts of the training samples, or on the validation samples.";
    }
    text
}
