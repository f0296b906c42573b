//! New views, aligned to the features that a model knows.

use itertools::{Itertools, izip};
use polyome_cohort::{
    Axes, Clinical, FeatureMatcher, FeatureStatus, Layout, Preprocessing, Selection, ViewSchema, ViewSource, examples,
};
use polyome_mae::{Error, LocalShards, Result, ShardClient, describe_views};

use crate::{
    Runner,
    cohort::{align, check_keys},
};

/// What a model knows of one of its views.
pub struct KnownView<'a> {
    pub schema: &'a ViewSchema,
    pub preprocessing: Preprocessing,
    /// How much each input matters.
    pub reliance: Vec<f64>,
}

/// The study's views, with the features of the model's `known` ones.
pub fn read(runner: &Runner, known: &[KnownView], clinical: Option<&mut Clinical>) -> Result<ShardClient<'static>> {
    let settings = runner.settings;
    let given: Vec<_> = settings.views.keys().map(|name| find(known, name)).try_collect()?;
    // What training excluded must not enter the depth here either.
    let sources =
        izip!(settings.sources(), &given).map(|(source, view)| ViewSource { targets: view.excluded(), ..source });
    let sources = sources.collect_vec();
    let mut shards = Box::new(LocalShards::new(sources.clone(), runner.device.device, settings.data.streaming));
    let axes = describe_views(&mut *shards, given.len())?;
    check_keys(settings, &axes, clinical.as_deref())?;
    let found = izip!(&axes, &sources, &given).map(|(axes, source, view)| orient(axes, source, &view.schema.features));
    let layout = Layout::with_features(&axes, &found.try_collect::<_, Vec<_>, _>()?, clinical)?;
    let features = given.iter().map(|view| Some(view.schema.features.clone())).collect();
    let (client, notes) = align(settings, shards, axes, layout, features)?;
    runner.log.views(&client.cohort, &notes);
    Ok(client)
}

impl KnownView<'_> {
    fn excluded(&self) -> Vec<String> {
        let features = self.schema.features.iter().zip(&self.preprocessing.status);
        features.filter(|(_, status)| **status == FeatureStatus::Excluded).map(|(name, _)| name.clone()).collect()
    }
}

pub fn all(schemas: &[ViewSchema], each: impl IntoIterator<Item = (Preprocessing, Vec<f64>)>) -> Vec<KnownView<'_>> {
    let known = |(schema, (preprocessing, reliance))| KnownView { schema, preprocessing, reliance };
    schemas.iter().zip(each).map(known).collect()
}

pub fn find<'a>(known: &'a [KnownView<'a>], name: &str) -> Result<&'a KnownView<'a>> {
    known.iter().find(|view| view.schema.name == name).ok_or_else(|| {
        let names = known.iter().map(|view| &view.schema.name).join(", ");
        Error::Input(format!("the model has no view {name}. Its views are {names}"))
    })
}

fn orient(axes: &Axes, source: &ViewSource, features: &[String]) -> Result<Selection> {
    FeatureMatcher::new(features, source)?.orient(axes).ok_or_else(|| {
        let found =
            format!("its rows are {} and its columns {}", examples(axes.rows.names()), examples(axes.columns.names()));
        Error::Input(format!(
            "{}: the model's features ({}) are on neither axis, or on both: {found}. If it names them in another way, \
             add --set views.{}.aliases=FILE",
            axes.path.display(),
            examples(features),
            source.name
        ))
    })
}
