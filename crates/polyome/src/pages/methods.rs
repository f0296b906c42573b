//! Paragraphs that say what was done.

use itertools::Itertools;
use polyome_cohort::{Choices, ColumnKind, Scale, Task, Transform, Zeros};
use polyome_mae::{Fusion, Model, Result};

use crate::Settings;

pub const PROGRAM: &str = concat!("Polyome ", env!("CARGO_PKG_VERSION"));

/// What was done to each view's values.
pub fn preprocessing<'a>(views: impl Iterator<Item = (&'a String, Choices)>) -> String {
    let sentence = |(name, choices): (_, Choices)| {
        let zeros = if choices.zeros == Zeros::Missing { "zeros were taken as missing, and " } else { "" };
        let transform = match choices.transform {
            Transform::None => "",
            Transform::Log => "log-transformed, ",
            Transform::Counts => "divided by each sample's depth, log-transformed, ",
            Transform::Rank => "replaced by the normal scores of their ranks, ",
        };
        let scale = if choices.scale == Scale::Feature { "feature by feature" } else { "by one factor for the view" };
        format!("In {name}, {zeros}values were {transform}clipped if outlying, and scaled {scale}. ")
    };
    views.map(sentence).collect()
}

/// How `train` made this model.
pub fn trained(settings: &Settings, trained: &Model) -> Result<String> {
    let choices = trained.preprocessing()?.into_iter().map(|done| done.choices());
    let preprocessing = preprocessing(trained.schema.views.iter().map(|view| &view.name).zip(choices));
    Ok(preprocessing + &model(settings, &trained.schema.task))
}

/// How `train` makes a model.
pub fn model(settings: &Settings, task: &Task) -> String {
    let Settings { model, loss, train, .. } = settings;
    let fusion = if model.fusion == Fusion::Sum { "summed" } else { "concatenated" };
    let mut text = format!(
        "Each view's preprocessing was chosen and fitted on the training samples. A multi-view factorization autoencoder (Ma and Zhang, 2019) was trained \
         by AdamW in {PROGRAM}, with hidden layers {:?} and {} latent factors, {fusion} over the views. The weights of \
         the reconstruction, network, similarity and mutual-information terms were {}, {}, {} and {}.",
        model.hidden, model.latent, loss.reconstruction, loss.network, loss.similarity, loss.mutual_information
    );
    let loss_of = |kind: &ColumnKind| match kind {
        ColumnKind::Class { .. } => "cross-entropy",
        ColumnKind::Number { .. } => "squared error",
        ColumnKind::Survival { .. } => "Cox partial likelihood, with Efron's rule for ties",
    };
    if !task.targets.is_empty() {
        let targets = task.targets.iter().map(|target| format!("{} ({})", target.name, loss_of(&target.kind)));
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
