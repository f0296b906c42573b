//! The report of `jive`.

use itertools::Itertools;
use polyome_jive::{RankTest, Views};
use polyome_mae::Result;
use polyome_report::{Figure, Line, Panel, Report, thinned};
use polyome_torch::to_vec;
use tch::{Kind, Tensor};

use super::{FittedBlocks, JiveOptions, SHOWN_BEYOND};
use crate::{
    NamedMatrix,
    decomposition::DenseCohort,
    log::Log,
    pages::{SampleAnnotations, columns_as_axes, methods::PROGRAM},
};

/// Rows and columns of a heatmap, and the most blocks that get one.
const HEATMAP: (usize, i64) = (120, 60);
const MOST_HEATMAPS: usize = 8;
/// Components of each part that the score plot offers.
const SHOWN_COMPONENTS: usize = 3;

pub struct Page<'a> {
    pub fitted: &'a FittedBlocks,
    pub dense: &'a DenseCohort,
    pub log: &'a Log,
}

impl Page<'_> {
    pub fn report(
        &self,
        views: &mut Views,
        options: &JiveOptions,
        variation: &NamedMatrix,
        tests: &[RankTest],
    ) -> Result<Report> {
        let blocks = &self.fitted.blocks;
        let mut report = Report::new(format!("JIVE of {}", blocks.names.join(", ")));
        let ranks = self.fitted.ranks().into_iter().map(|(part, rank)| format!("{part} {rank}"));
        report.findings.push(format!("The ranks are: {}.", ranks.format(", ")));
        let percentages = &variation.values * 100.0;
        for (name, row) in blocks.names.iter().zip(percentages.unbind(0)) {
            let shares = variation.columns.iter().zip(to_vec(&row)).map(|(kind, share)| format!("{share:.0}% {kind}"));
            report.findings.push(format!("The variation of {name} is {}.", shares.format(", ")));
        }
        let series = variation.columns.iter().cloned().zip(percentages.unbind(1).into_iter().map(|all| to_vec(&all)));
        report.figure(
            "Variation",
            "How the variation divides.",
            Figure::stacked_bars("% of the variation", &blocks.names, series).wide(),
        );
        self.add_scores(&mut report, &self.dense.annotations);
        (0..blocks.names.len().min(MOST_HEATMAPS))
            .filter(|_| !self.fitted.components.is_empty())
            .try_for_each(|index| self.add_heatmaps(&mut report, views, index))?;
        // Each part's last test decided its rank.
        for test in tests.iter().rev().unique_by(|test| &test.views).collect_vec().into_iter().rev() {
            let line = |name, values: &[f64]| {
                Line::new(name, (1..).map(f64::from).zip(values.iter().copied()).take(test.rank + SHOWN_BEYOND))
            };
            let lines = [line("observed", &test.observed).marked(), line("95% of permutations", &test.null).guide()];
            let caption = format!(
                "{}: the first {} singular values exceed those of permuted data.",
                blocks.part_name(&test.views),
                test.rank
            );
            report.figure("Rank tests", caption, Figure::lines(["component", "singular value"], lines));
        }
        self.dense.annotations.add_cohort(&mut report);
        report.methods = self.dense.preprocessing_methods() + &methods(options, !tests.is_empty());
        Ok(report)
    }

    fn add_scores(&self, report: &mut Report, annotations: &SampleAnnotations) {
        let numbers = self
            .fitted
            .fit
            .parts
            .iter()
            .flat_map(|part| 0..part.rank)
            .positions(|number| number < SHOWN_COMPONENTS)
            .collect_vec();
        if numbers.is_empty() {
            return;
        }
        let scores = self
            .fitted
            .blocks
            .scores_by_sample(&self.fitted.fit, self.dense.samples().len())
            .to_device(tch::Device::Cpu);
        let chosen =
            scores.index_select(1, &Tensor::from_slice(&numbers.iter().map(|&number| number as i64).collect_vec()));
        let axes = columns_as_axes(numbers.iter().map(|&number| self.fitted.components[number].clone()), &chosen);
        annotations.add_points(
            report,
            "Scores",
            "The samples' scores on the leading components of each part.",
            &axes,
            &[],
        );
        annotations.warn_of_artefacts(&axes, self.log);
    }

    fn add_heatmaps(&self, report: &mut Report, views: &mut Views, index: usize) -> Result<()> {
        let FittedBlocks { blocks, fit, axes, .. } = self.fitted;
        let loadings = &fit.loadings[index];
        let places = |order: &Tensor| to_vec(order).into_iter().map(|place| place as usize).collect_vec();
        let leading =
            loadings.abs().sum_dim_intlist(0, false, None).gt(0.0).to_kind(Kind::Int).argmax(0, false).int64_value(&[]);
        let rows = thinned(&places(&fit.scores.select(1, leading).argsort(0, false)), HEATMAP.0);
        let strongest = loadings.square().sum_dim_intlist(1, false, None).argsort(0, true).slice(0, 0, HEATMAP.1, 1);
        let columns =
            strongest.index_select(0, &loadings.select(1, leading).index_select(0, &strongest).argsort(0, false));
        let row_places =
            Tensor::from_slice(&rows.iter().map(|&row| row as i64).collect_vec()).to_device(loadings.device());

        let scores = fit.scores.index_select(0, &row_places);
        let loadings = loadings.index_select(0, &columns);
        let observed = views.observed(index, &rows, &places(&columns))?;
        let parts = blocks
            .kinds(fit)
            .into_iter()
            .map(|wanted| (wanted.name(), (&scores * fit.mask(|part| blocks.kind(part) == wanted)).mm(&loadings.tr())));
        let residual = &observed - scores.mm(&loadings.tr());
        let scale = observed.square().nanmean(0, true, None).sqrt().clamp_min(1e-300);
        let panel = |(number, (title, cells)): (usize, (&str, Tensor))| Panel {
            title: format!("{}{title}", ["", "= ", "+ "][number.min(2)]),
            cells: (cells / &scale).unbind(0).iter().map(to_vec).collect(),
        };
        let panels = [("data", observed.shallow_clone())]
            .into_iter()
            .chain(parts)
            .chain([("residual", residual)])
            .enumerate()
            .map(panel)
            .collect_vec();
        let [samples, features] = &axes[index];
        let mut names = [(samples, "samples"), (features, "features")];
        if blocks.groups.is_some() {
            names.reverse();
        }
        let [row_names, column_names] = [(&names[0].0, rows), (&names[1].0, places(&columns))]
            .map(|(names, places)| places.iter().map(|&place| names[place].clone()).collect_vec());
        let caption = format!(
            "{}: {} {} and the {} {} with the most fitted variance, ordered by the first component. Each column is in units of its standard deviation.",
            blocks.names[index],
            row_names.len(),
            names[0].1,
            column_names.len(),
            names[1].1
        );
        report.figure(
            "Decomposition",
            caption,
            Figure::heatmaps(&panels, [&row_names, &column_names], ["", names[0].1], 2.5).wide(),
        );
        Ok(())
    }
}

fn methods(options: &JiveOptions, has_tests: bool) -> String {
    let sentences = [
        (
            true,
            format!(
                "Joint and individual variation (JIVE; Lock et al., 2013) was fitted in {PROGRAM}. Features were centred, each block was scaled to norm 1, and missing values were filled from the model."
            ),
        ),
        (!options.original, "All components' scores were mutually orthogonal.".into()),
        (
            options.horizontal.is_some(),
            format!("The blocks were the groups of {}.", options.horizontal.as_deref().unwrap_or_default()),
        ),
        (
            has_tests,
            format!(
                "Ranks were chosen by tests of {} permutations at the 5% level, repeated until they recurred.",
                options.permutations
            ),
        ),
        (options.factorial, "Components could be shared by any subset of the blocks.".into()),
        (options.sparse, "Loadings had an L1 penalty, chosen by BIC.".into()),
    ];
    sentences.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence).join(" ")
}
