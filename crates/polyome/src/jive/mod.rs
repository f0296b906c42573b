//! JIVE: each view as the sum of joint, individual and residual variation.

mod fitted;
mod links;
mod options;
mod page;
mod ranks;

use std::{fs, path::Path};

use itertools::Itertools;
use polyome_cohort::read_labels;
use polyome_jive::{Blocks, Jive, PartKind, Projector, RankTest, Slice, SlicedViews, Views};
use polyome_mae::{Error, Result};
use polyome_torch::{Precision, to_vec};
use serde_json::{Value, json};

use crate::{
    Factors, NamedMatrix, Overview, Projection, RowNames, Runner, Save,
    decomposition::{DenseCohort, Remote, variance},
    files::{self, LINKS, RANK_TESTS},
    results::TableWriter,
};
use fitted::FittedBlocks;
pub use links::{LinkedPair, Links};
pub use options::JiveOptions;

const MATRICES: &str = "matrices";
/// A test's table goes this far past the rank that it found.
const SHOWN_BEYOND: usize = 10;

/// The result of [`jive`](crate::jive()). Its blocks are the views, or in horizontal JIVE the groups of samples.
pub struct Decomposition {
    /// Of `joint`, of each block, and of any subsets.
    pub ranks: Vec<(String, usize)>,
    /// Each block's shares of `joint`, `partial`, `individual` and `residual` variation.
    pub variation: NamedMatrix,
    pub factors: Factors,
    /// Every test that was made.
    pub rank_tests: Vec<RankTest>,
    pub links: Option<Links>,
    pub overview: Overview,
    fitted: FittedBlocks,
    /// Each block's data, if it is in this process.
    data: Option<Vec<Slice>>,
    writes_matrices: bool,
}

impl Runner<'_> {
    /// See [`jive`](crate::jive()).
    pub fn jive(self, options: &JiveOptions) -> Result<Decomposition> {
        options.check()?;
        self.jive_on(None, options)
    }

    pub(crate) fn jive_on(&self, remote: Option<Remote>, options: &JiveOptions) -> Result<Decomposition> {
        let (dense, sliced) = DenseCohort::read(self, remote)?;
        let (blocks, mut views) = self.blocks(&dense, sliced, options)?;
        let mut links = options.links.as_ref().map(|path| Links::read(path, &dense)).transpose()?;
        let jive = Jive { is_original: options.original, is_sparse: options.sparse, ..Jive::default() };
        let (parts, rank_tests) = ranks::choose(options, &jive, &blocks, &mut views, self)?;
        let fit = jive.fit(&mut views, &parts)?;

        let fitted = FittedBlocks::new(blocks, fit, &dense);
        let FittedBlocks { blocks, fit, components, .. } = &fitted;
        let shares = fit.shares(&mut views)?;
        let variation = fitted.variation(&shares);
        dense.warn_of_doubts(
            fit.converged,
            components,
            &blocks.scores_by_sample(fit, dense.samples().len()),
            &self.log,
        );
        let mut report = page::Page { fitted: &fitted, dense: &dense, log: &self.log }.report(
            &mut views,
            options,
            &variation,
            &rank_tests,
        )?;
        links.iter_mut().for_each(|links| links.find_loadings(fit, components, &mut report));
        let mut summary = summarise(&fitted, &variation, options);
        summary["views"] = dense.sizes.clone();
        summary["layout"] = dense.layout.clone();

        let is_projectable = options.horizontal.is_none() && !components.is_empty();
        let projection = is_projectable.then(|| polyome_jive::Projection::of(fit, &mut views)).transpose()?;
        let projector =
            projection.map(|own| Projector::new(components, &dense.views, &blocks.scalings, &own, &fit.mask(|_| true)));
        let [scores, loadings] = fitted.factors(&dense);
        Ok(Decomposition {
            ranks: fitted.ranks(),
            factors: Factors {
                scores,
                loadings,
                variance: variance(blocks.names.clone(), components, &shares),
                projection: projector.map(|projector| Projection { projector, folder: None }),
                converged: fit.converged,
                coverage: dense.coverage,
                precision: self.settings.precision,
            },
            overview: self.overview(summary, Some(report)),
            writes_matrices: options.matrices,
            variation,
            rank_tests,
            links,
            fitted,
            data: views.into_local(),
        })
    }

    fn blocks<'v>(
        &self,
        dense: &DenseCohort,
        sliced: SlicedViews<'v>,
        options: &JiveOptions,
    ) -> Result<(Blocks, Views<'v>)> {
        let Some(column) = &options.horizontal else { return Ok(Blocks::of_views(dense.view_names(), sliced)?) };
        let no_table = || Error::Input("--horizontal names a column, so --clinical FILE is needed".into());
        let labels = read_labels(dense.clinical.as_ref().ok_or_else(no_table)?, column, dense.samples())?;
        let slices =
            sliced.slices.into_local().ok_or_else(|| Error::unexpected("views that are not in this process"))?;
        let blocks = Blocks::of_groups(column, &labels, slices.into_iter().map(|slice| slice.observed()).collect())?;
        let unlabelled = labels.iter().filter(|label| label.is_none()).count();
        if unlabelled > 0 {
            self.log.warn(format!("left out the samples without a value in {column:?} ({unlabelled})"));
        }
        Ok(blocks)
    }
}

fn summarise(FittedBlocks { blocks, fit, .. }: &FittedBlocks, variation: &NamedMatrix, options: &JiveOptions) -> Value {
    let JiveOptions { original, sparse, horizontal, permutations, .. } = options;
    let mut summary = json!({
        "converged": fit.converged,
        "ranks": {"joint": fit.parts[0].rank},
        "options": {"original": original, "sparse": sparse, "horizontal": horizontal, "permutations": permutations},
    });
    for part in &fit.parts[1..] {
        summary["ranks"][blocks.kind(part).name()][blocks.part_name(&part.views)] = part.rank.into();
    }
    for (index, name) in blocks.names.iter().enumerate() {
        summary["variance"][name] = variation.columns.iter().zip(to_vec(&variation.values.get(index as i64))).collect();
        summary["scales"][name] = blocks.scalings[index].scale.into();
        fit.l1.get(index).into_iter().for_each(|&l1| summary["l1"][name] = l1.into());
    }
    summary
}

impl Decomposition {
    /// One kind of variation in the block of this name, or with `None` its residual: samples x features, in the data's
    /// units and without the means. After a run on workers there is no residual, since they held the data.
    pub fn matrix(&self, block: &str, kind: Option<PartKind>) -> Option<NamedMatrix> {
        let FittedBlocks { blocks, fit, axes, .. } = &self.fitted;
        let index = blocks.names.iter().position(|name| name == block)?;
        let values = match kind {
            Some(kind) => blocks.matrix(fit, index, kind),
            None => blocks.residual(fit, index, &self.data.as_ref()?[index]),
        };
        let [samples, features] = &axes[index];
        Some(NamedMatrix::new(RowNames::of("sample", samples), features.clone(), values))
    }

    fn write_rank_tests(&self, path: &Path) -> Result<()> {
        let header = ["round", "part", "rank", "component", "observed", "null"];
        let mut table = TableWriter::create(path, &header, Precision::F32)?;
        for RankTest { round, views, observed, null, rank } in &self.rank_tests {
            let part = self.fitted.blocks.part_name(views);
            for (component, (observed, null)) in (1_usize..).zip(observed.iter().zip(null)).take(rank + SHOWN_BEYOND) {
                table.row(
                    &[round.to_string(), part.clone(), rank.to_string(), component.to_string()],
                    [*observed, *null],
                )?;
            }
        }
        table.finish()
    }

    fn write_matrices(&self, folder: &Path) -> Result<()> {
        fs::create_dir(folder).map_err(Error::storage(folder))?;
        let FittedBlocks { blocks, fit, .. } = &self.fitted;
        let kinds = blocks.kinds(fit).into_iter().map(Some).chain([None]);
        for ((index, name), kind) in blocks.names.iter().enumerate().cartesian_product(kinds) {
            let file = format!("{}_{}.tsv", files::stem(index, name), kind.map_or("residual", PartKind::name));
            self.matrix(name, kind)
                .iter()
                .try_for_each(|own| own.write(&folder.join(&file), self.factors.precision))?;
        }
        Ok(())
    }
}

impl Save for Decomposition {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        self.factors.write(folder)?;
        self.links.iter().try_for_each(|links| links.write(&folder.join(LINKS)))?;
        if !self.rank_tests.is_empty() {
            self.write_rank_tests(&folder.join(RANK_TESTS))?;
        }
        if self.writes_matrices { self.write_matrices(&folder.join(MATRICES)) } else { Ok(()) }
    }
}
