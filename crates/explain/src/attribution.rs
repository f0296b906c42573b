//! Integrated gradients, from a sample at the training means to the real one.
//!
//! The first layer is linear, so the path is followed only through the layers after it. In each segment a ReLU's
//! slope is its secant, which makes the attributions add up exactly. One hidden layer needs just one segment.

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{ColumnKind, Task};
use polyome_mae::{FrozenView, LoadedView, Mixture, Model, Result, design};
use polyome_torch::Compute;
use tch::Tensor;

const SEGMENTS: usize = 32;
/// Attributions that are held at a time.
const BLOCK_CELLS: usize = 1 << 21;

/// A quantity whose changes are attributed: a class's log odds, a number, or a log relative hazard.
#[derive(Clone)]
pub struct Explained {
    pub target: String,
    /// Of two classes, only the second is explained. With more, each one's logit less the mean logit is.
    pub class: Option<String>,
}

pub struct Attributor<'a> {
    model: &'a Model,
    task: &'a Task,
    views: &'a [Arc<LoadedView>],
    /// For each member.
    frozen: Vec<Vec<FrozenView>>,
    pub explained: Vec<Explained>,
    /// From the model's logits to the explained quantities: outputs x explained, and a constant for each.
    contrasts: Tensor,
    constants: Tensor,
    /// The view and the feature of each input.
    pub inputs: Vec<(usize, usize)>,
}

/// For a block of samples. The reference, the covariates' part and the features' add up to the explained quantity.
pub struct Attributed {
    /// Samples x inputs: z-scores, with zeros for what is missing.
    pub inputs: Tensor,
    /// Explained x samples x inputs.
    pub features: Tensor,
    /// Explained x samples x views: the sums of those.
    pub views: Tensor,
    /// Explained x samples. The reference is the prediction at the training means, for the views that a sample has.
    pub reference: Tensor,
    pub covariates: Tensor,
}

/// Explained x inputs.
pub struct Importance {
    /// The mean absolute attribution.
    pub size: Tensor,
    /// The slope of the attribution against the feature's z-score.
    pub effect: Tensor,
}

impl Explained {
    pub fn name(&self) -> String {
        self.class.as_ref().map_or(self.target.clone(), |class| format!("{}:{class}", self.target))
    }
}

impl<'a> Attributor<'a> {
    /// The model has a target, and `task` has its covariates' values.
    pub fn new(model: &'a Model, task: &'a Task, views: &'a [Arc<LoadedView>]) -> Result<Self> {
        let (mut explained, mut contrasts, mut constants) = (Vec::new(), Vec::new(), Vec::new());
        for (target, span) in task.spans() {
            let mut add = |class: Option<&String>, constant: f64, weight: &dyn Fn(usize) -> f64| {
                explained.push(Explained { target: target.name.clone(), class: class.cloned() });
                constants.push(constant);
                contrasts.push(
                    (0..task.outputs())
                        .map(|output| if span.contains(&output) { weight(output - span.start) } else { 0.0 })
                        .collect_vec(),
                );
            };
            match &target.kind {
                ColumnKind::Class { classes, .. } if classes.len() == 2 => {
                    add(classes.last(), 0.0, &|class| [-1.0, 1.0][class])
                }
                ColumnKind::Class { classes, .. } => {
                    let share = (classes.len() as f64).recip();
                    classes
                        .iter()
                        .enumerate()
                        .for_each(|(own, name)| add(Some(name), 0.0, &|class| f64::from(class == own) - share));
                }
                ColumnKind::Number { centre, spread } => add(None, *centre, &|_| *spread),
                ColumnKind::Survival { .. } => add(None, 0.0, &|_| 1.0),
            }
        }
        let frozen: Vec<_> = (0..model.schema.members.len()).map(|member| model.freeze(member)).try_collect()?;
        let inputs = frozen[0]
            .iter()
            .enumerate()
            .flat_map(|(view, frozen)| frozen.preprocessing.inputs().map(move |feature| (view, feature)));
        let contrasts = Tensor::from_slice2(&contrasts).tr();
        let constants = Tensor::from_slice(&constants);
        Ok(Self { model, task, views, inputs: inputs.collect(), frozen, explained, contrasts, constants })
    }

    /// Gives `take` the attributions of each block of `samples`, and sums them up.
    pub fn run(&self, samples: &[u32], mut take: impl FnMut(&Attributed)) -> Result<Importance> {
        let zeros = || Compute::EXACT.zeros(&[self.explained.len() as i64, self.inputs.len() as i64]);
        let (mut size, mut products, mut squares) = (zeros(), zeros(), zeros());
        for block in samples.chunks((BLOCK_CELLS / (self.inputs.len() * self.explained.len())).max(8)) {
            let found = self.attribute(block)?;
            size += found.features.abs().sum_dim_intlist(1, false, None);
            products += (&found.features * &found.inputs).sum_dim_intlist(1, false, None);
            squares += found.inputs.square().sum_dim_intlist(0, false, None);
            take(&found);
        }
        Ok(Importance { size: size / samples.len() as f64, effect: products / squares.clamp_min(1e-12) })
    }

    fn attribute(&self, samples: &[u32]) -> Result<Attributed> {
        let has = |loaded: &Arc<LoadedView>| samples.iter().map(|sample| loaded.view.has_sample(*sample)).collect();
        let present = self.views.iter().map(has).collect_vec();
        let inputs = self.frozen[0].iter().zip(self.views).map(|(frozen, loaded)| frozen.inputs(&loaded.view, samples));
        let inputs = inputs.map(|mut inputs| inputs.nan_to_num_(0.0, None, None)).collect_vec();
        let shape = |inputs: &Tensor| [self.explained.len() as i64, samples.len() as i64, inputs.size()[1]];
        let slopes = inputs.iter().map(|inputs| Compute::EXACT.zeros(&shape(inputs))).collect_vec();

        let weights = self.model.covariate_weights()?.mm(&self.contrasts);
        let covariates = design(self.task, samples).mm(&weights) - weights.get(0);
        let mut reference = covariates.zeros_like() + weights.get(0) + &self.constants;
        for (index, (member, frozen)) in self.model.schema.members.iter().zip(&self.frozen).enumerate() {
            let mixture = Mixture::new(member.fusion, &present, &Compute::EXACT);
            let heads = self.model.head(index)?.mm(&self.contrasts).split(member.latent as i64, 0);
            for (view, (frozen, head)) in frozen.iter().zip(heads.iter().cycle()).enumerate() {
                let share = mixture.weights.get(view as i64);
                reference += frozen.embed(&inputs[view].narrow(0, 0, 1).zeros_like()).mm(head) * &share;
                let to_first = mean_gradient(frozen, &inputs[view], head) * share;
                let _ = slopes[view].flatten(0, 1).addmm_(&to_first.flatten(0, 1), &frozen.blocks[0].tr());
            }
        }
        let features = slopes.into_iter().zip(&inputs).map(|(mut slopes, inputs)| slopes.g_mul_(inputs)).collect_vec();
        let views = Tensor::stack(&features.iter().map(|view| view.sum_dim_intlist(2, false, None)).collect_vec(), 2);
        let inputs = Tensor::cat(&inputs, 1);
        let features = Tensor::cat(&features, 2);
        Ok(Attributed { inputs, features, views, reference: reference.tr(), covariates: covariates.tr() })
    }
}

/// Explained x samples x width: the gradient of `embedding * head` to the first layer's output, averaged over the path.
fn mean_gradient(frozen: &FrozenView, inputs: &Tensor, head: &Tensor) -> Tensor {
    let moved = inputs.mm(&frozen.blocks[0]);
    let layers = frozen.blocks[2..].chunks(2).collect_vec();
    let before_each_relu = |share: f64| {
        let next = |(output, layer): &(Tensor, usize)| {
            Some((layers.get(*layer)?[1].addmm(&output.relu(), &layers[*layer][0]), layer + 1))
        };
        std::iter::successors(Some((&moved * share + &frozen.blocks[1], 0)), next)
            .map(|(output, _)| output)
            .take(layers.len())
            .collect_vec()
    };
    let segments = if layers.len() > 1 { SEGMENTS } else { 1 };
    let points = (0..=segments).map(|point| before_each_relu(point as f64 / segments as f64)).collect_vec();
    let of_segment = |(from, to): (&Vec<Tensor>, &Vec<Tensor>)| {
        let through = |gradient: Tensor, (layer, (from, to)): (&&[Tensor], (&Tensor, &Tensor))| {
            let secant = ((to.relu() - from.relu()) / (to - from)).nan_to_num(0.0, None, None);
            gradient.matmul(&layer[0].tr()) * secant
        };
        layers.iter().zip(from.iter().zip(to)).rev().fold(head.tr().unsqueeze(1), through)
    };
    points.iter().tuple_windows().map(of_segment).sum::<Tensor>() / segments as f64
}

impl Importance {
    /// For each explained quantity, its inputs from the most important.
    pub fn ranking(&self) -> Vec<Vec<usize>> {
        let order = self.size.argsort_stable(true, 1, true).unbind(0);
        order
            .iter()
            .map(|order| polyome_torch::to_vec(order).into_iter().map(|input| input as usize).collect())
            .collect()
    }
}
