//! `predict`: a saved model on new files.

mod splits;
mod vetting;

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{
    Axes, Clinical, FeatureMatcher, FeatureStatus, Layout, Preprocessing, Selection, Split, ViewSource, examples,
};
use polyome_mae::{Error, LocalShards, Model, Result, ViewSchema, Views};
use polyome_torch::ChosenDevice;
use serde_json::json;

use crate::{
    account::{Account, view_summaries},
    arguments::{Predict, Study},
    console,
    decomposition::model::{self, Projector},
    output::{
        COVERAGE, Claim, Command, Coverage, EMBEDDINGS, Labels, MODEL, Output, PREDICTIONS, Results, SCORES, SETTINGS,
        SUMMARY, write_summary,
    },
    report::{self, Backdrop, REPORT, methods::PROGRAM},
    settings::Settings,
    study::{align, check_keys, read_clinical, read_task},
};

/// What a model knows of one of its views.
struct KnownView<'a> {
    schema: &'a ViewSchema,
    preprocessing: Preprocessing,
    /// How much each input matters.
    reliance: Vec<f64>,
}

struct Job<'a> {
    run: &'a Path,
    settings: Settings,
    device: ChosenDevice,
    output: Output,
}

pub fn run(Predict { run, view, clinical, overrides, destination }: Predict) -> Result<()> {
    let settings = Settings::resolve(&Study { view, clinical, overrides, ..Study::default() })?;
    if !run.join(MODEL).is_dir() {
        return Err(Error::Input(format!(
            "{} has no model. Give the --out folder of a finished `train`, `jive` or `factor --method pca`",
            run.display()
        )));
    }
    let claim = Claim::new(Command::Predict, [SUMMARY, PREDICTIONS, EMBEDDINGS, COVERAGE, SCORES, SETTINGS, REPORT]);
    let output = Output::open(&destination, claim.reading_study(&settings))?;
    let job = Job { run: &run, device: settings.start_process(0, false)?, settings, output };
    if model::FORMAT.is_in(&run.join(MODEL)) { job.project() } else { job.apply_model() }?;
    job.output.close()
}

impl Job<'_> {
    /// With the model of `jive` or of PCA.
    fn project(&self) -> Result<()> {
        let (settings, projector) = (&self.settings, Projector::load(&self.run.join(MODEL))?);
        let known = known_views(&projector.schema.views, projector.reliance()?);
        let mut shards = self.shards(&known)?;
        let views = self.align(&known, &mut shards, None)?;
        vetting::vet(&known, &views, settings, |_| true)?.log();

        let (measured, given) = (views.measured_samples(), views.loaded()?);
        let samples = Labels::samples(measured.iter().map(|&sample| &views.samples[sample as usize]));
        let scores = projector
            .scores(|name| Some(&given[settings.views.keys().position(|given| given == name)?].view), &measured)?;
        let summary = json!({"device": self.device.name(), "run": self.run, "views": view_summaries(&views)});
        self.output.publish(|folder| {
            samples.write(&folder.join(SCORES), &projector.schema.components, &scores, settings.precision)?;
            Coverage::of_model(&views, known.iter().map(|view| &view.schema.name)).write(folder)?;
            write_summary(folder, settings, summary)
        })?;
        console::show(format!("\nScores of {} samples are in {}", measured.len(), self.output.folder.display()));
        Ok(())
    }

    /// With the model of `train`.
    fn apply_model(&self) -> Result<()> {
        let (settings, model) = (&self.settings, Model::load(&self.run.join(MODEL))?);
        let known = known_views(&model.schema.views, model.preprocessing()?.into_iter().zip(model.reliance()?));
        let (mut clinical, mut shards) = (read_clinical(settings)?, self.shards(&known)?);
        if let Some((clinical, trained)) = clinical.as_mut().zip(model.schema.provenance.as_ref()) {
            clinical
                .event_values
                .extend(trained.event_values.iter().filter(|_| settings.data.event_values.is_empty()).cloned());
        }
        let mut views = self.align(&known, &mut shards, clinical.as_mut())?;
        let task = read_task(&model.schema.task, clinical.as_ref(), &views)?;
        let (splits, recognition) = splits::find(self.run, &model, &mut views, clinical.as_ref(), settings)?;
        vetting::vet(&known, &views, settings, |sample| splits[sample as usize] != Split::Train)?.log();
        recognition.log();

        let measured = views.measured_samples();
        let results = Results::new(&model, model.predict(&mut views, &task, &measured)?, &views, &task, &splits)?;
        let mut report =
            results.report("Predictions for new samples", &Backdrop::new(&views, clinical.as_ref(), settings));
        report.methods = format!(
            "The model in {} was applied in {PROGRAM}, with the preprocessing of its training samples.",
            self.run.display()
        );
        let summary = json!({"device": self.device.name(), "run": self.run});
        self.output.publish(|folder| {
            report::write(folder, report, settings).and_then(|()| results.write(folder, settings, summary))
        })?;
        results.show(&self.output.folder);
        Ok(())
    }

    /// The given views, without the features that training excluded.
    fn shards(&self, known: &[KnownView]) -> Result<LocalShards> {
        let source = |(name, source): (&String, ViewSource)| {
            let KnownView { schema, preprocessing, .. } = find(known, name)?;
            let excluded = schema.features.iter().zip(&preprocessing.status);
            let excluded = excluded.filter(|(_, status)| **status == FeatureStatus::Excluded);
            Ok::<_, Error>(ViewSource { targets: excluded.map(|(name, _)| name.clone()).collect(), ..source })
        };
        let sources: Vec<_> = self.settings.views.keys().zip(self.settings.sources()).map(source).try_collect()?;
        Ok(LocalShards::new(sources, self.device.device, self.settings.data.streaming))
    }

    /// The given views, with the features of the model's `known` ones.
    fn align<'a>(
        &self,
        known: &[KnownView],
        shards: &'a mut LocalShards,
        clinical: Option<&mut Clinical>,
    ) -> Result<Views<'a>> {
        let given = &self.settings.views;
        let features: Vec<_> =
            given.keys().map(|name| find(known, name).map(|view| &view.schema.features)).try_collect()?;
        let axes = Views::describe(shards, features.len())?;
        check_keys(&self.settings, &axes, clinical.as_deref())?;
        let found =
            itertools::izip!(&axes, given, &features).map(|(axes, view, features)| orient(axes, view, features));
        let layout = Layout::with_features(&axes, &found.try_collect::<_, Vec<_>, _>()?, clinical)?;
        let (views, notes) = align(&self.settings, shards, layout, features.into_iter().cloned().map(Some).collect())?;
        let mut account = Account::default();
        account.views(&views, &notes);
        account.log();
        Ok(views)
    }
}

fn known_views(
    schemas: &[ViewSchema],
    each: impl IntoIterator<Item = (Preprocessing, Vec<f64>)>,
) -> Vec<KnownView<'_>> {
    let known = |(schema, (preprocessing, reliance))| KnownView { schema, preprocessing, reliance };
    schemas.iter().zip(each).map(known).collect()
}

fn find<'a>(known: &'a [KnownView<'a>], name: &str) -> Result<&'a KnownView<'a>> {
    known.iter().find(|view| view.schema.name == name).ok_or_else(|| {
        let names = known.iter().map(|view| &view.schema.name).join(", ");
        Error::Input(format!("the model has no view {name}. Its views are {names}"))
    })
}

fn orient(axes: &Axes, (name, source): (&String, &ViewSource), features: &[String]) -> Result<Selection> {
    FeatureMatcher::new(features, source)?.orient(axes).ok_or_else(|| {
        let found =
            format!("its rows are {} and its columns {}", examples(axes.rows.names()), examples(axes.columns.names()));
        Error::Input(format!(
            "{}: the model's features ({}) are on neither axis, or on both: {found}. If it names them in another way, \
             add --set views.{name}.aliases=FILE",
            axes.path.display(),
            examples(features)
        ))
    })
}
