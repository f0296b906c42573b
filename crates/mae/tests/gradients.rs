//! The written-out step against the objective as defined, through autograd, on shapes that take each fast path.

mod support;

use std::sync::Arc;

use polyome_cohort::{Column, ColumnKind, Network, Survival, Value, seed::Seed};
use polyome_mae::{Batch, FitSettings, Fusion, SharedTerms, TargetLoss, TrainingRows, ViewPlan};
use polyome_torch::{Compute, Precision, to_vec};
use rand::RngExt;
use support::WholeView;
use tch::{Device, Kind, Tensor};

polyome_torch::tune_process!();

const WEIGHTS: [f64; 3] = [0.7, 1.3, 0.4];
const CLASSES: usize = 3;
const OUTPUTS: usize = CLASSES + 2;

#[derive(Clone)]
struct Case {
    samples: i64,
    /// Each view's features, share of missing cells and network density.
    views: Vec<(i64, f64, f64)>,
    widths: Vec<u32>,
    fusion: Fusion,
    noise: f64,
    drops_views: bool,
}

struct ViewProblem {
    /// With NaN for missing cells, and whole rows of them.
    matrix: Tensor,
    graph: Tensor,
    feature_weights: Tensor,
    held: Vec<i64>,
    model: WholeView,
}

struct Problem {
    views: Vec<ViewProblem>,
    shared: SharedTerms,
    batch: Batch,
    case: Case,
}

fn uniform(seed: Seed, rows: i64, columns: i64) -> Tensor {
    Tensor::from_slice(&seed.generator().random_iter::<f64>().take((rows * columns) as usize).collect::<Vec<_>>())
        .view([rows, columns])
}

/// A class, a number and a survival time with many ties. Each lacks some labels.
fn targets(samples: i64) -> [Column; 3] {
    let column = |kind, gap: usize, value: &dyn Fn(usize) -> Value| {
        let values = (0..samples as usize).map(|sample| (sample % gap != 1).then(|| value(sample))).collect();
        Column { name: String::new(), kind, values }
    };
    let survival =
        |sample: usize| Value::Survival(Survival { time: (sample * 5 % 7) as f64, event: !sample.is_multiple_of(3) });
    [
        column(ColumnKind::Class { classes: vec![String::new(); CLASSES], shares: vec![] }, 4, &|sample| {
            Value::Class(sample % CLASSES)
        }),
        column(ColumnKind::Number { centre: 1.0, spread: 2.0 }, 5, &|sample| Value::Number((sample as f64).sin())),
        column(ColumnKind::Survival { time: String::new() }, 6, &survival),
    ]
}

/// The task term as docs/method.md defines it.
fn defined_task(scores: &Tensor) -> Tensor {
    let [class, number, survival] = targets(scores.size()[0]).map(|target| {
        (0_i64..).zip(target.values).filter_map(|(sample, value)| Some((sample, value?))).collect::<Vec<_>>()
    });
    let mean = |losses: Vec<Tensor>, count: usize| Tensor::stack(&losses, 0).sum(None) / count as f64;
    let surprise = |&(sample, value): &(i64, Value)| {
        -scores.get(sample).narrow(0, 0, 3).log_softmax(0, None).get(value.class().unwrap() as i64)
    };
    let error =
        |&(sample, value): &(i64, Value)| (scores.get(sample).get(3) - (value.number().unwrap() - 1.0) / 2.0).square();
    let mut efron = Vec::new();
    for time in (0..7).map(f64::from) {
        let risks = |keep: &dyn Fn(Survival) -> bool| {
            let kept = survival.iter().filter(|(_, value)| keep(value.survival().unwrap())).map(|(sample, _)| *sample);
            scores.select(1, 4).index_select(0, &Tensor::from_slice(&kept.collect::<Vec<_>>()))
        };
        let (at_risk, tied) = (risks(&|other| other.time >= time), risks(&|other| other.time == time && other.event));
        let remaining =
            |gone: usize| at_risk.exp().sum(None) - tied.exp().sum(None) * (gone as f64 / tied.numel() as f64);
        efron.extend((0..tied.numel()).map(|gone| remaining(gone).log() - tied.get(gone as i64)));
    }
    mean(class.iter().map(surprise).collect(), class.len())
        + mean(number.iter().map(error).collect(), number.len())
        + mean(efron, survival.len())
}

impl Problem {
    fn new(case: Case) -> Self {
        let compute = Compute::new(Device::Cpu, Precision::F64);
        let view = |(index, &(features, missing, density)): (usize, &(i64, f64, f64))| {
            let seed = Seed(index as u64);
            let lacks = uniform(seed.named("rows"), case.samples, 1).lt(0.2 * index as f64);
            let gaps = uniform(seed.named("cells"), case.samples, features).lt(missing).logical_or(&lacks);
            let matrix = (uniform(seed, case.samples, features) - 0.5).masked_fill(&gaps, f64::NAN);
            let held = Vec::<i64>::try_from(gaps.all_dim(1, false).logical_not().nonzero().view(-1)).unwrap();
            let upper = (density - uniform(seed.named("graph"), features, features)).relu().triu(1);
            let cells = to_vec(&upper)
                .into_iter()
                .zip(0..)
                .map(|(weight, cell)| ((cell / features) as u32, (cell % features) as u32, weight));
            let network = Network::new(features as usize, cells.collect());
            let rows: Vec<_> = held.iter().map(|&row| to_vec(&matrix.get(row))).collect();
            let read_row = Arc::new(move |row: usize, values: &mut Vec<f64>| values.clone_from(&rows[row]));
            let data = TrainingRows::new([held.len(), features as usize], read_row, None, false, compute);
            let (widths, [reconstruction, network_weight, _], noise) = (case.widths.clone(), WEIGHTS, case.noise);
            let plan = ViewPlan {
                seed,
                precision: Precision::F64,
                widths,
                reconstruction,
                network: network_weight,
                noise,
                ..ViewPlan::default()
            };
            let feature_weights = uniform(seed.named("weights"), features, 1);
            let model = WholeView::new(plan, data, Some(feature_weights.copy()), &network);
            ViewProblem { matrix, graph: &upper + upper.tr(), feature_weights, held, model }
        };
        let views: Vec<_> = case.views.iter().enumerate().map(view).collect();
        let present: Vec<Vec<bool>> =
            views.iter().map(|view| (0..case.samples).map(|sample| view.held.contains(&sample)).collect()).collect();
        let samples: Vec<_> = (0..case.samples as u32).collect();
        let losses = targets(case.samples).iter().map(|target| TargetLoss::new(target, &samples, &compute)).collect();
        let offsets = Some(uniform(Seed(8), case.samples, OUTPUTS as i64));
        let mut settings = FitSettings::default();
        (settings.model.latent, settings.model.fusion) = (*case.widths.last().unwrap() as usize, case.fusion);
        settings.loss.similarity = WEIGHTS[2];
        let shared = SharedTerms::new(&settings, views.len(), OUTPUTS, Seed(9), compute);
        // Every third sample loses its first view if it has the second, and others lose their second.
        let is_shown =
            |view: usize, sample: usize| present[view][sample] && !(sample % 3 == view && present[1 - view][sample]);
        let shown = case
            .drops_views
            .then(|| (0..2).map(|view| (0..samples.len()).map(|sample| is_shown(view, sample)).collect()).collect());
        Self { views, shared, batch: Batch { present, shown, losses, offsets }, case }
    }

    /// Our step, which sets the gradients and returns the loss.
    fn step(&mut self) -> f64 {
        let shape = [self.views.len() as i64, self.case.samples, (*self.case.widths.last().unwrap()).into()];
        let embeddings = Tensor::zeros(shape, tch::kind::DOUBLE_CPU);
        let embed = |(view, mut embedding): (&mut ViewProblem, Tensor)| {
            let pass = view.model.embed(view.held.len(), view.matrix.isfinite().sum(None).int64_value(&[]) as u64);
            let _ = embedding.index_copy_(0, &Tensor::from_slice(&view.held), pass.embedding());
            pass
        };
        let passes: Vec<_> = self.views.iter_mut().zip(embeddings.unbind(0)).map(embed).collect();
        let (gradient, terms) = self.shared.backward(&embeddings, &self.batch);
        let mut loss = terms.double_value(&[0]) + WEIGHTS[2] * terms.double_value(&[1]);
        for ((view, pass), gradient) in self.views.iter_mut().zip(passes).zip(gradient.unbind(0)) {
            let terms = view.model.backward(pass, &gradient.index_select(0, &Tensor::from_slice(&view.held)));
            loss += WEIGHTS[0] * terms.double_value(&[0]) + WEIGHTS[1] * terms.double_value(&[1]);
        }
        loss
    }

    /// Each view's blocks, then the head's: the values and our gradients.
    fn blocks(&self) -> Vec<(&Tensor, &Tensor)> {
        let head =
            self.shared.head.iter().flat_map(|head| head.parameters.values.iter().zip(&head.parameters.gradients));
        self.views.iter().flat_map(|view| view.model.blocks()).chain(head).collect()
    }

    /// The objective as docs/method.md defines it.
    fn defined_loss(&self, blocks: &[Tensor]) -> Tensor {
        let unit = |rows: &Tensor| rows * (rows.square().sum_dim_intlist(1, true, None) + 1e-12).rsqrt();
        let roughness = |rows: &Tensor, graph: &Tensor| {
            let laplacian = graph.sum_dim_intlist(1, false, None).diag(0) - graph;
            (unit(rows) * laplacian.mm(&unit(rows))).sum(None) / rows.size()[0]
        };
        let (first, mut loss, mut embeddings, mut has) =
            (self.case.widths[0].into(), Tensor::from(0.0), vec![], vec![]);
        for (view, blocks) in self.views.iter().zip(blocks.chunks(2 * self.case.widths.len())) {
            let (weight, decoder) =
                (blocks[0].narrow(1, 0, first) * &view.feature_weights, blocks[0].slice(1, first, None, 1));
            let gain = (256.0 / weight.size()[0] as f64).sqrt().min(1.0);
            let (observed, filled) = (view.matrix.isfinite(), view.matrix.nan_to_num(0.0, None, None));
            let embedding = blocks[2..]
                .chunks(2)
                .fold(filled.mm(&weight) * gain + &blocks[1], |input, layer| input.relu().mm(&layer[0]) + &layer[1]);
            loss += (embedding.mm(&decoder.tr()) - filled).masked_select(&observed).square().mean(None) * WEIGHTS[0];
            loss += roughness(&decoder, &(&view.graph / view.graph.norm())) * WEIGHTS[1];
            has.push(observed.any_dim(1, true).to_kind(Kind::Double));
            embeddings.push(embedding * &has[has.len() - 1]);
        }
        let sum = |tensors: Vec<Tensor>| Tensor::stack(&tensors, 0).sum_dim_intlist(0, false, None);
        let fuse = |has: &[Tensor]| {
            let seen: Vec<_> = embeddings.iter().zip(has).map(|(embedding, has)| embedding * has).collect();
            match self.case.fusion {
                Fusion::Sum => sum(seen) / Tensor::stack(has, 0).mean_dim(0, false, None),
                Fusion::Concat => Tensor::cat(&seen, 1),
            }
        };
        let fused = fuse(&has);
        let pairs = || has.iter().map(|has| has.mm(&has.tr()));
        let cosines = embeddings.iter().chain([&fused]).map(|rows| unit(rows).mm(&unit(rows).tr()).abs());
        let patients = sum(cosines.collect()) / (sum(pairs().collect()) + 1.0);
        let count = (self.case.samples + 1023) / 1024;
        for block in 0..count {
            let own = |matrix: &Tensor| matrix.slice(0, block, None, count);
            let among = |matrix: &Tensor| own(&own(matrix).tr());
            for (embedding, pairs) in embeddings.iter().zip(pairs()) {
                let graph = among(&patients) / among(&patients).norm() * among(&pairs);
                loss += roughness(&own(embedding), &graph) * (WEIGHTS[2] / count as f64);
            }
        }
        let shown = self.batch.shown.as_ref().unwrap_or(&self.batch.present).iter();
        let shown: Vec<_> = shown.map(|flags| Tensor::from_slice(flags).to_kind(Kind::Double).unsqueeze(1)).collect();
        let scores = fuse(&shown).mm(&blocks[blocks.len() - 2]) + &blocks[blocks.len() - 1];
        loss + defined_task(&(scores + self.batch.offsets.as_ref().unwrap()))
    }
}

fn small() -> Case {
    Case {
        samples: 30,
        views: vec![(12, 0.0, 0.6), (9, 0.3, 0.9)],
        widths: vec![6, 3],
        fusion: Fusion::Sum,
        noise: 0.0,
        drops_views: false,
    }
}

#[test]
fn the_step_matches_the_definition() {
    let cases = [
        ("dense networks and a mask of missing cells", small()),
        ("one view, no hidden layer", Case { views: vec![(12, 0.0, 0.6)], widths: vec![4], ..small() }),
        ("three hidden layers, concatenated", Case { widths: vec![7, 6, 5, 3], fusion: Fusion::Concat, ..small() }),
        ("a few missing cells, a sparse network", Case { views: vec![(80, 0.03, 0.05), (40, 0.01, 0.1)], ..small() }),
        ("view dropout", Case { drops_views: true, ..small() }),
        ("view dropout, concatenated", Case { drops_views: true, fusion: Fusion::Concat, ..small() }),
        ("strips of similarity", Case { samples: 775, ..small() }),
        ("blocks of similarity", Case { samples: 1031, ..small() }),
        ("strips without missing views", Case { samples: 515, views: vec![(12, 0.0, 0.6)], ..small() }),
        ("blocks of a network and of a mask", Case { samples: 1000, views: vec![(1100, 0.2, 0.15)], ..small() }),
    ];
    for (name, case) in cases {
        let mut problem = Problem::new(case);
        let found = problem.step();
        let leaves: Vec<_> = problem.blocks().iter().map(|(values, _)| values.copy().set_requires_grad(true)).collect();
        let expected = problem.defined_loss(&leaves);
        expected.backward();
        assert!((found - expected.double_value(&[])).abs() < 1e-9, "{name}: the loss is {found}, not {expected}");
        for (index, ((_, gradient), leaf)) in problem.blocks().into_iter().zip(&leaves).enumerate() {
            let error = (gradient - leaf.grad()).abs().max().double_value(&[]);
            assert!(error < 1e-9, "{name}: the gradient of block {index} is off by {error}");
        }
    }
}

#[test]
fn the_gradient_through_the_noise_matches_finite_differences() {
    let mut problem = Problem::new(Case { noise: 2.0, ..small() });
    assert!((problem.step() - Problem::new(small()).step()).abs() > 1e-3, "the noise changes the loss");
    let (mut values, gradient) = (problem.blocks()[0].0.shallow_clone(), problem.blocks()[0].1.copy());
    let nudge = (uniform(Seed(5), values.size()[0], values.size()[1]) - 0.5) * 1e-7;
    values += &nudge;
    let above = problem.step();
    values -= &nudge * 2.0;
    let expected = (above - problem.step()) / 2.0;
    assert!(((gradient * nudge).sum(None).double_value(&[]) / expected - 1.0).abs() < 1e-6);
}
