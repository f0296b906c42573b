//! Each method, from a dataset and settings to its result.

use crate::{
    Check, CrossValidation, Dataset, Decomposition, ExplainOptions, Explanation, FactorOptions, Factorization,
    JiveOptions, Model, Prediction, Projected, Projection, Result, Runner, Settings, Study, Training,
};

/// Says what a run would read, match, transform and drop. Its error lists every problem that it can find.
pub fn check(dataset: &Dataset, settings: &Settings) -> Result<Check> {
    Runner::new(&Study::new(dataset, settings)?)?.check()
}

/// Tunes and trains a model, and embeds and predicts every sample. Without a target the model is unsupervised.
pub fn train(dataset: &Dataset, settings: &Settings) -> Result<Training> {
    Runner::new(&Study::new(dataset, settings)?)?.train()
}

/// Applies a model to new samples, which may lack some of its views. The clinical table gives their covariates, and
/// their targets if the predictions are to be scored. The model's own patients are never scored.
pub fn predict(model: &Model, dataset: &Dataset, settings: &Settings) -> Result<Prediction> {
    Runner::new(&Study::new(dataset, settings)?)?.predict(model)
}

/// Repeats the whole training within each fold, beside linear baselines, and gives paired intervals.
///
/// ```
/// # use polyome::{Dataset, Settings, Simulation};
/// # let folder = tempfile::tempdir()?;
/// # let path = |name| folder.path().join(name);
/// # Simulation { samples: 80, features: vec![30, 20], ..Simulation::default() }.write(folder.path())?;
/// let dataset = Dataset::new().view("mrna", path("view1.tsv")).view("mirna", path("view2.tsv"));
/// let dataset = dataset.clinical(path("clinical.tsv"));
/// let mut settings = Settings { target: vec!["class".into()], ..Settings::default() };
/// # settings.train.steps = 20;
/// settings.cv.folds = 3;
/// let validation = polyome::cross_validate(&dataset, &settings)?;
/// let auc = validation.comparisons[0].rows[0].metrics["auc"];
/// assert!(auc.low < auc.mean && auc.mean < auc.high);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cross_validate(dataset: &Dataset, settings: &Settings) -> Result<CrossValidation> {
    Runner::new(&Study::new(dataset, settings)?)?.cross_validate()
}

/// Finds a model's top features, patient networks, clusters and imputations. It needs the dataset and the settings
/// that the model was trained with.
///
/// ```
/// # use polyome::{Dataset, Settings, Simulation};
/// # let folder = tempfile::tempdir()?;
/// # let path = |name| folder.path().join(name);
/// # Simulation { samples: 80, features: vec![30, 20], ..Simulation::default() }.write(folder.path())?;
/// let dataset = Dataset::new().view("mrna", path("view1.tsv")).view("mirna", path("view2.tsv"));
/// let dataset = dataset.clinical(path("clinical.tsv"));
/// let mut settings = Settings { target: vec!["class".into()], ..Settings::default() };
/// # settings.train.steps = 20;
/// let model = polyome::train(&dataset, &settings)?.model;
/// let options = polyome::ExplainOptions { refits: 0, ..Default::default() };
/// let attributions = polyome::explain(&model, &dataset, &settings, &options)?.attributions.expect("there is a target");
/// let [feature, view] = attributions.names(attributions.targets[0].ranking[0].feature);
/// assert!(["mrna", "mirna"].contains(&view), "{feature} is in one of the views");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn explain(model: &Model, dataset: &Dataset, settings: &Settings, options: &ExplainOptions) -> Result<Explanation> {
    Runner::new(&Study::new(dataset, settings)?)?.explain(model, options)
}

/// Splits the views into joint, individual and residual variation.
///
/// ```
/// # use polyome::{Dataset, Settings, Simulation};
/// # let folder = tempfile::tempdir()?;
/// # let path = |name| folder.path().join(name);
/// # Simulation { samples: 80, features: vec![30, 20], ..Simulation::default() }.write(folder.path())?;
/// let dataset = Dataset::new().view("mrna", path("view1.tsv")).view("mirna", path("view2.tsv"));
/// let ranks = [("joint", 3), ("mrna", 2), ("mirna", 2)].map(|(part, rank)| (part.into(), rank));
/// let options = polyome::JiveOptions { ranks: ranks.into(), ..Default::default() };
/// let decomposition = polyome::jive(&dataset, &Settings::default(), &options)?;
/// assert_eq!(decomposition.factors.scores.shape(), (80, 7));
/// assert_eq!(decomposition.variation.columns, ["joint", "individual", "residual"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn jive(dataset: &Dataset, settings: &Settings, options: &JiveOptions) -> Result<Decomposition> {
    Runner::new(&Study::new(dataset, settings)?)?.jive(options)
}

/// Factorizes the views side by side, by PCA or NMF.
///
/// ```
/// # use polyome::{Dataset, Settings, Simulation};
/// # let folder = tempfile::tempdir()?;
/// # let path = |name| folder.path().join(name);
/// # Simulation { samples: 80, features: vec![30, 20], ..Simulation::default() }.write(folder.path())?;
/// let dataset = Dataset::new().view("mrna", path("view1.tsv")).view("mirna", path("view2.tsv"));
/// let options = polyome::FactorOptions::new(polyome::FactorMethod::Pca, 4);
/// let factors = polyome::factor(&dataset, &Settings::default(), &options)?.factors;
/// let projected = polyome::project(&factors.projection.expect("PCA has one"), &dataset, &Settings::default())?;
/// assert_eq!(projected.scores.shape(), factors.scores.shape());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn factor(dataset: &Dataset, settings: &Settings, options: &FactorOptions) -> Result<Factorization> {
    Runner::new(&Study::new(dataset, settings)?)?.factor(options)
}

/// Gives new samples their scores on the components of a JIVE or a PCA.
pub fn project(projection: &Projection, dataset: &Dataset, settings: &Settings) -> Result<Projected> {
    Runner::new(&Study::new(dataset, settings)?)?.project(projection)
}
