//! What JIVE, PCA and NMF share: the cohort as dense matrices, and the factors that they find.

mod opening;

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Alone, Clinical, examples};
use polyome_jive::{DenseView, Shares, SlicedViews, lone_samples};
use polyome_mae::{Error, Result};
use polyome_torch::Precision;
use serde_json::Value;
use tch::Tensor;

use crate::{
    Coverage, NamedMatrix, Projection, RowNames, Runner,
    cohort::{Cohort, Purpose, view_summaries},
    files::{LOADINGS, MODEL, SCORES, VARIANCE},
    log::Log,
    pages::{SampleAnnotations, methods},
};
use opening::Opening;

pub struct Factors {
    /// Samples x components.
    pub scores: NamedMatrix,
    /// Features x components.
    pub loadings: NamedMatrix,
    /// Each component's share of each view's variation, and last the residual's.
    pub variance: NamedMatrix,
    /// For new samples. NMF, horizontal JIVE and a fit without components have none.
    pub projection: Option<Projection>,
    pub converged: bool,
    pub coverage: Coverage,
    pub(crate) precision: Precision,
}

/// A study's views with a row for every sample. Its target and split play no part.
pub(crate) struct DenseCohort {
    pub views: Vec<DenseView>,
    /// The `views` entry of the summary.
    pub sizes: Value,
    pub annotations: SampleAnnotations,
    pub coverage: Coverage,
    pub clinical: Option<Clinical>,
}

impl DenseCohort {
    /// Also returns the views' cells.
    pub fn read(Runner { study, settings, device, log, .. }: &Runner) -> Result<(Self, SlicedViews<'static>)> {
        let unlabelled = settings.without_columns();
        let mut clinical = study.read_clinical()?;
        let shards = unlabelled.local_shards(device.device, settings.data.streaming);
        let Cohort { client, metadata, notes, .. } =
            Cohort::assemble(&unlabelled, clinical.as_mut(), shards, Purpose::Training)?;
        log.views(&metadata, &notes);
        let measured = metadata.measured_samples();
        let rows = measured.len();
        let opening = Opening::new(measured, metadata.features(), settings.precision, settings.data.streaming);
        let placement = (device.device, opening.streaming_on(device.device));
        let all_loaded = client.loaded()?;
        // A view that is held as a dense matrix can then be let go.
        drop(client);

        let (mut views, mut slices) = (Vec::new(), Vec::new());
        for (source, loaded) in unlabelled.sources().into_iter().zip(all_loaded) {
            let opened = opening.open(loaded.view.clone(), &source, placement, &mut Alone)?;
            let (name, preprocessing) = (source.name, opened.preprocessing);
            log.choices(&name, &preprocessing.choices(), if opened.is_streamed { "; streamed" } else { "" });
            if preprocessing.choices().kept() == 0 {
                return Err(Error::Input(format!("view {name} has no feature that varies. Leave it out")));
            }
            views.push(DenseView { name, features: loaded.view.features.clone(), preprocessing });
            slices.push(opened.slice);
        }
        let places = views.iter().map(|view| 0..view.preprocessing.choices().kept()).enumerate().collect();
        let sliced = SlicedViews { slices: Box::new(slices), places, rows, options: opening.options(device.device) };
        let annotations = SampleAnnotations::new(&metadata, clinical.as_ref(), settings);
        let dense =
            Self { views, sizes: view_summaries(&metadata), annotations, coverage: Coverage::new(&metadata), clinical };
        Ok((dense, sliced))
    }

    pub fn samples(&self) -> &[String] {
        &self.annotations.ids
    }

    pub fn view_names(&self) -> Vec<String> {
        self.views.iter().map(|view| view.name.clone()).collect()
    }

    /// The kept ones, view after view.
    pub fn features(&self) -> RowNames {
        RowNames::of_features(self.views.iter().flat_map(|view| view.kept_features().map(|name| (name, &view.name))))
    }

    /// The start of a methods paragraph.
    pub fn preprocessing_methods(&self) -> String {
        methods::preprocessing(self.views.iter().map(|view| (&view.name, view.preprocessing.choices())))
    }

    /// `scores` has a row for each sample.
    pub fn warn_of_doubts(&self, converged: bool, components: &[String], scores: &Tensor, log: &Log) {
        if !converged {
            log.warn("the fit has not converged, so its last components are approximate. Lower ranks converge faster");
        }
        let lone = lone_samples(scores).into_iter().map(|found| {
            format!("{} is {:.0}% of {}", self.samples()[found.row], 100.0 * found.share, components[found.component])
        });
        let lone = lone.collect_vec();
        if !lone.is_empty() {
            let listed = format!("({}): {}", lone.len(), examples(&lone));
            log.warn(format!("some components are mostly one sample {listed}. Check those samples"));
        }
    }
}

/// `shares` are for each of `names`.
pub(crate) fn variance(names: Vec<String>, components: &[String], shares: &[Shares]) -> NamedMatrix {
    let rows = RowNames::of("component", &[components, &["residual".into()]].concat());
    let columns = shares.iter().map(|shares| [&shares.components[..], &[shares.residual]].concat());
    NamedMatrix::new(rows, names, Tensor::from_slice2(&columns.collect_vec()).tr())
}

impl Factors {
    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        for (name, matrix) in [(SCORES, &self.scores), (LOADINGS, &self.loadings), (VARIANCE, &self.variance)] {
            matrix.write(&folder.join(name), self.precision)?;
        }
        self.projection.iter().try_for_each(|projection| projection.projector.save(&folder.join(MODEL)))?;
        self.coverage.write(folder)
    }
}
