//! Every method's model of one fold, and its logits for the fold's test samples.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{Context, FitSettings, LossSettings, Model, Result, ShardClient};
use polyome_torch::Tensors;
use tch::Tensor;

use super::{Baseline, Control, CrossValidator, CvSettings, Entries, Fold, Method, jive};
use crate::{
    Problem,
    inner_folds::InnerFolds,
    learn::{fit_autoencoder, learn, learn_on_top_of},
    linear::LinearModels,
};

pub(super) fn predict_with_each(
    validator: &CrossValidator,
    fold: &Fold,
    client: &mut ShardClient,
    context: Context,
) -> Result<(Entries, Tensors)> {
    let CrossValidator { groups, cv: CvSettings { baselines, controls, .. }, .. } = *validator;
    let Fold { training, test, .. } = fold;
    let name = fold.name();
    let task = validator.task.fitted_on(training);
    let settings = FitSettings { seed: Seed(validator.settings.seed).named(&name).0, ..validator.settings.clone() };
    let problem = Problem { name: &name, settings: &settings, task: &task, groups, training, validation: &[], context };

    // The baselines are tuned even if the default model is not.
    let linear_models = LinearModels::new(problem, InnerFolds::choose(&problem, &client.cohort), &client.cohort)?;
    let learned = if settings.train.tune { learn_on_top_of(&linear_models, client) } else { learn(problem, client) }?;
    let mut converged = learned.converged && linear_models.covariates.converged;
    let mut ridge = |only, client: &mut ShardClient| {
        linear_models.of_views(only, client).inspect(|ridge| converged &= ridge.converged).map(|ridge| ridge.model)
    };
    let linear = learned.linear.map_or_else(|| ridge(None, client), Ok)?;
    let preprocessing = linear.preprocessing()?;

    let mut models =
        vec![(Method::Default, learned.model), (Method::Autoencoder, learned.autoencoder), (Method::Linear, linear)];
    models.extend((!task.covariates.is_empty()).then(|| (Method::Covariates, linear_models.covariates.model.clone())));
    for view in (0..client.cohort.views.len()).filter(|_| baselines.contains(&Baseline::Views)) {
        models.push((Method::View(client.cohort.views[view].name.clone()), ridge(Some(view), client)?));
    }
    // The controls keep the tuning and the seeds, so that they differ from the autoencoder in one thing only.
    for (method, settings) in variants(&settings, controls, client.cohort.has_network()) {
        let variant = Problem { name: &problem.name_of(&method.to_string()), settings: &settings, ..problem };
        models.push((method, fit_autoencoder(&variant, &learned.recipe.members, &learned.covariates, client)?.0));
    }

    let mut methods = Vec::new();
    let mut all_logits = Tensors::default();
    let mut add = |method, reconstruction, logits: Tensor| {
        all_logits.keep(methods.len().to_string(), &logits);
        methods.push((method, reconstruction));
    };
    let has_variants = controls.iter().any(|control| *control != Control::Shuffled);
    for (method, model) in models {
        let is_autoencoder = method == Method::Autoencoder || method.reference() == Some(Method::Autoencoder);
        let error = (is_autoencoder && has_variants).then(|| reconstruction_error(&model, client, test)).transpose()?;
        add(method, error, model.predict(client, &task, test)?.logits);
    }
    if baselines.contains(&Baseline::Jive) {
        let [known, new] = jive::scores(&client.loaded()?, &preprocessing, [training, test], settings.seed)?;
        add(Method::Jive, None, linear_models.of_features(&known, &new, test)?);
    }
    if controls.contains(&Control::Shuffled) {
        let task = validator.task_of(&Method::Shuffled).fitted_on(training);
        let model = learn(Problem { name: &problem.name_of("shuffled"), task: &task, ..problem }, client)?.model;
        add(Method::Shuffled, None, model.predict(client, &task, test)?.logits);
    }
    Ok((Entries { methods, converged }, all_logits))
}

/// The autoencoders that these controls ask for.
fn variants(settings: &FitSettings, controls: &[Control], has_network: bool) -> Vec<(Method, FitSettings)> {
    type Term = (&'static str, bool, fn(&mut LossSettings) -> &mut f64);
    let terms: [Term; 4] = [
        ("reconstruction", true, |loss| &mut loss.reconstruction),
        ("network", has_network, |loss| &mut loss.network),
        ("similarity", true, |loss| &mut loss.similarity),
        ("mutual_information", has_network, |loss| &mut loss.mutual_information),
    ];
    let without = |(name, applies, weight): Term| {
        let mut settings = settings.clone();
        (std::mem::take(weight(&mut settings.loss)) > 0.0 && applies).then(|| (Method::Without(name.into()), settings))
    };
    let rewired = (Method::Rewired, FitSettings { is_rewired: true, ..settings.clone() });
    let terms = terms.into_iter().filter(|_| controls.contains(&Control::Terms));
    terms.filter_map(without).chain(controls.contains(&Control::Network).then_some(rewired)).collect()
}

fn reconstruction_error(model: &Model, client: &ShardClient, samples: &[u32]) -> Result<f64> {
    let (mut sum, mut cells) = (0.0, 0.0);
    for (frozen, loaded) in model.freeze(0)?.iter().zip(client.loaded()?) {
        for (block, decoder) in frozen.blocks_of(samples).cartesian_product(&frozen.decoder) {
            let inputs = frozen.inputs(&loaded.view, block);
            let errors: Tensor = frozen.embed(&inputs).mm(&decoder.tr()) - inputs;
            sum += errors.square().nansum(None::<i64>, false, None).double_value(&[]);
            cells += errors.isfinite().sum(None).double_value(&[]);
        }
    }
    Ok(sum / cells)
}
