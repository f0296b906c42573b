//! `[W | Y']`, which has a row for each input, and its update.
//!
//! A slice's replicas all hold its rows, but each sums the gradient of only its own part of them, keeps the optimizer's
//! state for that part, and sends the others the new weights.

use std::ops::Range;

use itertools::Itertools;
use polyome_torch::{AdamW, Compute, Tensors};
use tch::Tensor;

use super::parameters::{MOMENTS, VALUES};
use crate::{Among, Place, Result, Subject, Team};

/// How a view's inputs are divided, as places among all of them.
#[derive(Clone)]
pub struct Spans {
    pub total: usize,
    /// Those that this shard holds.
    pub slice: Range<usize>,
    /// Those that each shard updates, in the order of [`Among::All`].
    pub updated: Vec<Range<usize>>,
    /// This shard's place in that order.
    pub member: usize,
    replicas: usize,
}

pub struct FeatureRows {
    pub values: Tensor,
    pub gradient: Tensor,
    /// The rows that each replica updates.
    parts: Vec<Range<usize>>,
    replica: usize,
    optimizer: AdamW,
    awaits_weights: bool,
}

impl Spans {
    /// From each slice's number of inputs.
    pub fn new(counts: &[usize], place: &Place) -> Self {
        let start = |slice: usize| counts[..slice].iter().sum::<usize>();
        let replicas = place.replicas;
        let part = |(slice, replica): (usize, usize)| {
            let border = |replica: usize| start(slice) + counts[slice] * replica / replicas;
            border(replica)..border(replica + 1)
        };
        Self {
            total: start(counts.len()),
            slice: start(place.slice)..start(place.slice + 1),
            updated: (0..counts.len()).cartesian_product(0..replicas).map(part).collect(),
            member: place.among(Among::All).0,
            replicas,
        }
    }

    pub fn own(&self) -> &Range<usize> {
        &self.updated[self.member]
    }
}

pub(super) fn rows(matrix: &Tensor, range: &Range<usize>) -> Tensor {
    matrix.narrow(0, range.start as i64, range.len() as i64)
}

impl FeatureRows {
    /// All zero.
    pub fn new(spans: &Spans, width: i64, compute: &Compute) -> Self {
        let [values, gradient] = [(); 2].map(|()| compute.zeros(&[spans.slice.len() as i64, width]));
        let replica = spans.member % spans.replicas;
        let in_slice = |part: &Range<usize>| part.start - spans.slice.start..part.end - spans.slice.start;
        let parts = spans.updated[spans.member - replica..][..spans.replicas].iter().map(in_slice).collect_vec();
        let optimizer = AdamW::new(&rows(&values, &parts[replica]).view(-1));
        Self { values, gradient, parts, replica, optimizer, awaits_weights: false }
    }

    /// Of a matrix with a row for each of the slice's inputs, the rows that this replica updates.
    pub fn own(&self, matrix: &Tensor) -> Tensor {
        rows(matrix, &self.parts[self.replica])
    }

    /// Has `add` complete the gradient part by part. The others' parts come first, and travel while the rest is done.
    pub(super) fn complete_gradient(&mut self, team: &mut Team, add: impl Fn(Range<usize>, &mut Tensor)) {
        for replica in team.others(Among::Replicas).chain([self.replica]) {
            let mut part = rows(&self.gradient, &self.parts[replica]);
            add(self.parts[replica].clone(), &mut part);
            if replica != self.replica {
                team.send(Among::Replicas, Subject::Features, replica, &part);
            }
        }
    }

    pub(super) fn sum_gradient(&mut self, team: &mut Team) -> Result<()> {
        let mut own = self.own(&self.gradient);
        for replica in team.others(Among::Replicas) {
            own += team.receive(Among::Replicas, Subject::Features, replica, &own, &own.size())?;
        }
        Ok(())
    }

    pub(super) fn update(&mut self, step: u64, learning_rate: f64, weight_decay: f64, team: &mut Team) {
        let (own, gradient) = (self.own(&self.values), self.own(&self.gradient));
        self.optimizer.update(&mut own.view(-1), &gradient.view(-1), step, learning_rate, weight_decay);
        team.others(Among::Replicas).for_each(|replica| team.send(Among::Replicas, Subject::Features, replica, &own));
        self.awaits_weights = true;
    }

    pub(super) fn receive_weights(&mut self, team: &mut Team) -> Result<()> {
        if std::mem::take(&mut self.awaits_weights) {
            for replica in team.others(Among::Replicas) {
                let mut part = rows(&self.values, &self.parts[replica]);
                part.copy_(&team.receive(Among::Replicas, Subject::Features, replica, &part, &part.size())?);
            }
        }
        Ok(())
    }

    /// Of this replica's part, flat.
    pub(super) fn state(&self) -> Tensors {
        let mut state = Tensors::default();
        state.keep(VALUES, &self.own(&self.values).view(-1));
        state.keep(MOMENTS, &self.optimizer.moments);
        state
    }

    /// From the whole slice's values, and this replica's moments.
    pub(super) fn restore(&mut self, state: &Tensors) -> Result<()> {
        for (name, mut tensor) in [(VALUES, self.values.view(-1)), (MOMENTS, self.optimizer.moments.shallow_clone())] {
            tensor.copy_(state.get(name, &tensor.size())?);
        }
        Ok(())
    }
}
