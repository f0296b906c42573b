//! A study's views as a decomposition sees them, in this process or on workers.

use itertools::Itertools;
use polyome_cohort::{Alone, Clinical, examples};
use polyome_jive::{DenseView, SlicedViews, Slices, lone_samples};
use polyome_mae::{Error, Result, ShardClient, Shards};
use serde_json::Value;
use tch::Tensor;

use super::{
    opening::{Opening, PreparedView},
    workers::RemoteSlices,
};
use crate::{
    Coverage, RowNames, Runner,
    cohort::{Cohort, Purpose, counted, view_summaries},
    layout,
    log::Log,
    pages::{SampleAnnotations, methods},
};

/// Workers that hold the views.
pub(crate) struct Remote<'a> {
    pub shards: Box<dyn Shards + 'a>,
    /// Whether they share this machine's memory.
    pub is_local: bool,
}

/// A study's views with a row for every sample. Its target and split play no part.
pub(crate) struct DenseCohort {
    pub views: Vec<DenseView>,
    /// The `views` entry of the summary.
    pub sizes: Value,
    /// Its `layout` entry.
    pub layout: Value,
    pub annotations: SampleAnnotations,
    pub coverage: Coverage,
    pub clinical: Option<Clinical>,
}

impl DenseCohort {
    /// Also returns the views' cells.
    pub fn read<'a>(runner: &Runner, remote: Option<Remote<'a>>) -> Result<(Self, SlicedViews<'a>)> {
        let Runner { study, settings, device, log, .. } = runner;
        let mut clinical = study.read_clinical()?;
        let (is_here, is_local) = (remote.is_none(), remote.as_ref().is_none_or(|remote| remote.is_local));
        let shards = remote.map_or_else(|| runner.shards() as Box<dyn Shards>, |remote| remote.shards);
        if shards.workers().replicas > 1 {
            return Err(Error::Input("a decomposition splits features, so it has no use for replicas".into()));
        }
        let Cohort { client, metadata, notes, .. } =
            Cohort::assemble(&settings.without_columns(), clinical.as_mut(), shards, Purpose::Training)?;
        log.views(&metadata, &notes);
        let measured = metadata.measured_samples();
        let (rows, workers) = (measured.len(), metadata.layout.size());
        let opening =
            Opening::new(measured, metadata.features(), settings.precision, if is_local { 1 } else { workers });
        let (slices, prepared): (Box<dyn Slices>, _) = if is_here {
            runner.open_here(client, &opening)?
        } else {
            log.say(format!("layout of {}: {}", counted(workers, "worker"), metadata.layout.reason));
            RemoteSlices::open(client, &opening).map(|(slices, prepared)| (Box::new(slices) as _, prepared))?
        };

        let (mut views, mut places) = (Vec::new(), Vec::new());
        for (view, PreparedView { preprocessing, widths, is_streamed }) in metadata.views.iter().zip(prepared) {
            let name = view.name.clone();
            log.choices(&name, &preprocessing.choices(), if is_streamed { "; streamed" } else { "" });
            if preprocessing.choices().kept() == 0 {
                return Err(Error::Input(format!("view {name} has no feature that varies. Leave it out")));
            }
            let ranges = widths.iter().scan(0, |end, width| Some(std::mem::replace(end, *end + width)..*end));
            places.extend(ranges.map(|features| (views.len(), features)));
            views.push(DenseView { name, features: view.aligned.features.clone(), preprocessing });
        }
        let dense = Self {
            views,
            sizes: view_summaries(&metadata),
            layout: layout::summary(&metadata.layout, &metadata),
            annotations: SampleAnnotations::new(&metadata, clinical.as_ref(), settings),
            coverage: Coverage::new(&metadata),
            clinical,
        };
        Ok((dense, SlicedViews { slices, places, rows, options: opening.options(device.device) }))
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

impl Runner<'_> {
    /// Each view as one slice in this process.
    fn open_here(&self, client: ShardClient, opening: &Opening) -> Result<(Box<dyn Slices>, Vec<PreparedView>)> {
        let device = self.device.device;
        let placement = (device, opening.streaming_on(device, self.settings.data.streaming));
        let views = client.loaded()?.iter().map(|loaded| loaded.view.clone()).collect_vec();
        // Each view can then be let go as soon as it is held as a dense matrix.
        drop(client);
        let open = |(view, source)| opening.open(view, &source, placement, &mut Alone);
        let (slices, prepared): (Vec<_>, _) = views.into_iter().zip(self.settings.sources()).map(open).try_collect()?;
        Ok((Box::new(slices), prepared))
    }
}
