//! The report of `jive`.

use itertools::Itertools;
use polyome_jive::{Fit, RankTest};
use polyome_report::{Figure, Line, Panel, Report, thinned};
use polyome_torch::to_vec;
use serde_json::Value;
use tch::{Kind, Tensor};

use super::{SHOWN_BEYOND, blocks::Blocks, kind, kinds};
use crate::{
    arguments,
    decomposition::Dense,
    report::{Backdrop, columns_as_axes, methods::PROGRAM},
};

/// Rows and columns of a heatmap, and the most blocks that get one.
const HEATMAP: (usize, i64) = (120, 60);
const MOST_HEATMAPS: usize = 8;
/// Components of each part that the score plot offers.
const SHOWN_COMPONENTS: usize = 3;

pub struct Page<'a> {
    pub blocks: &'a Blocks,
    pub dense: &'a Dense,
    pub fit: &'a Fit,
    pub components: &'a [String],
}

impl Page<'_> {
    pub fn report(&self, arguments: &arguments::Jive, summary: &Value, tests: &[RankTest]) -> Report {
        let (Self { blocks, fit, .. }, mut report) =
            (self, Report::new(format!("JIVE of {}", self.blocks.names.join(", "))));
        let share = |name: &String, kind: &str| 100.0 * summary["variance"][name][kind].as_f64().unwrap_or(0.0);
        let ranks = fit.parts.iter().map(|part| format!("{} {}", blocks.part_name(&part.views), part.rank));
        report.findings.push(format!("The ranks are: {}.", ranks.format(", ")));
        let kinds = kinds(blocks, fit).into_iter().chain(["residual"]).collect_vec();
        for name in &blocks.names {
            let shares = kinds.iter().map(|kind| format!("{:.0}% {kind}", share(name, kind)));
            report.findings.push(format!("The variation of {name} is {}.", shares.format(", ")));
        }
        let series =
            kinds.iter().map(|kind| (kind.to_string(), blocks.names.iter().map(|name| share(name, kind)).collect()));
        report.figure(
            "Variation",
            "How the variation divides.",
            Figure::stacked_bars("% of the variation", &blocks.names, series).wide(),
        );
        self.add_scores(&mut report, &self.dense.backdrop);
        (0..blocks.names.len().min(MOST_HEATMAPS))
            .filter(|_| !self.components.is_empty())
            .for_each(|index| self.add_heatmaps(&mut report, index));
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
        self.dense.backdrop.add_cohort(&mut report);
        report.methods = methods(arguments, !tests.is_empty());
        report
    }

    fn add_scores(&self, report: &mut Report, backdrop: &Backdrop) {
        let numbers = self
            .fit
            .parts
            .iter()
            .flat_map(|part| 0..part.rank)
            .positions(|number| number < SHOWN_COMPONENTS)
            .collect_vec();
        if numbers.is_empty() {
            return;
        }
        let scores = self.blocks.scores_by_sample(self.fit, self.dense.samples.len()).to_device(tch::Device::Cpu);
        let chosen =
            scores.index_select(1, &Tensor::from_slice(&numbers.iter().map(|&number| number as i64).collect_vec()));
        let axes = columns_as_axes(numbers.iter().map(|&number| self.components[number].clone()), &chosen);
        backdrop.add_points(
            report,
            "Scores",
            "The samples' scores on the leading components of each part.",
            &axes,
            &[],
        );
        backdrop.warn_of_artefacts(&axes);
    }

    fn add_heatmaps(&self, report: &mut Report, index: usize) {
        let (Self { blocks, fit, .. }, data) = (self, &self.blocks.data[index]);
        let (loadings, places) =
            (&fit.loadings[index], |order: &Tensor| to_vec(order).into_iter().map(|place| place as i64).collect_vec());
        let leading =
            loadings.abs().sum_dim_intlist(0, false, None).gt(0.0).to_kind(Kind::Int).argmax(0, false).int64_value(&[]);
        let rows = thinned(&places(&fit.scores.select(1, leading).argsort(0, false)), HEATMAP.0);
        let strongest = loadings.square().sum_dim_intlist(1, false, None).argsort(0, true).slice(0, 0, HEATMAP.1, 1);
        let columns =
            strongest.index_select(0, &loadings.select(1, leading).index_select(0, &strongest).argsort(0, false));
        let row_places = Tensor::from_slice(&rows).to_device(loadings.device());

        let (scores, loadings) = (fit.scores.index_select(0, &row_places), loadings.index_select(0, &columns));
        let observed = data.observed(&row_places, &columns);
        let parts = kinds(blocks, fit)
            .into_iter()
            .map(|wanted| (wanted, (&scores * fit.mask(|part| kind(part, blocks) == wanted)).mm(&loadings.tr())));
        let (residual, scale) =
            (&observed - scores.mm(&loadings.tr()), observed.square().nanmean(0, true, None).sqrt().clamp_min(1e-300));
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
        let (samples, features) = blocks.axes(index, self.dense);
        let mut names = [(samples.rows.concat(), "samples"), (features, "features")];
        if blocks.is_horizontal() {
            names.reverse();
        }
        let [row_names, column_names] = [(&names[0].0, rows), (&names[1].0, places(&columns))]
            .map(|(names, places)| places.iter().map(|&place| names[place as usize].clone()).collect_vec());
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
    }
}

fn methods(arguments: &arguments::Jive, has_tests: bool) -> String {
    let sentences = [
        (
            true,
            format!(
                "Joint and individual variation (JIVE; Lock et al., 2013) was fitted in {PROGRAM}. Features were centred, each block was scaled to norm 1, and missing values were filled from the model."
            ),
        ),
        (!arguments.original, "All components' scores were mutually orthogonal.".into()),
        (
            arguments.horizontal.is_some(),
            format!("The blocks were the groups of {}.", arguments.horizontal.as_deref().unwrap_or_default()),
        ),
        (
            has_tests,
            format!(
                "Ranks were chosen by tests of {} permutations at the 5% level, repeated until they recurred.",
                arguments.permutations
            ),
        ),
        (arguments.factorial, "Components could be shared by any subset of the blocks.".into()),
        (arguments.sparse, "Loadings had an L1 penalty, chosen by BIC.".into()),
    ];
    sentences.into_iter().filter(|(applies, _)| *applies).map(|(_, sentence)| sentence).join(" ")
}
