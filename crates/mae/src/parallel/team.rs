//! The workers that hold parts of one view, and the sums among them.
//!
//! A large sum is cut into a part for each member, who adds that part up in the members' order and sends it to the
//! others. All then hold the same bits, and each sends less than twice the tensor however many they are. A sum is
//! started and finished by separate calls, so that it travels while the worker computes.

use std::ops::Range;

use itertools::Itertools;
use polyome_torch::{has_shape, to_vec};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use super::{Slice, WorkerLayout};
use crate::{Error, Result};

/// Up to this many numbers in all messages, each member sends its whole tensor, which saves a round.
const DIRECT_NUMBERS: usize = 1 << 16;

/// A worker's links to the others. Messages with one tag arrive in order, and sending never waits.
pub trait Links {
    fn send(&mut self, rank: usize, tag: u32, tensor: &Tensor);

    /// In main memory.
    fn receive(&mut self, rank: usize, tag: u32) -> Result<Tensor>;
}

/// For a process that holds every view whole.
pub struct NoLinks;

/// Which part of a view a shard is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub view: usize,
    pub slice: usize,
    pub replica: usize,
    pub slices: Vec<Slice>,
    pub replicas: usize,
    workers_per_replica: usize,
}

pub struct Team<'a> {
    pub place: &'a Place,
    pub links: &'a mut dyn Links,
}

/// Who takes part in an exchange.
#[derive(Clone, Copy)]
pub enum Among {
    /// Those with the same samples.
    Slices,
    /// Those with the same features.
    Replicas,
    /// Slice after slice, and within each its replicas.
    All,
}

/// Keeps apart the exchanges that are under way at the same time.
#[derive(Clone, Copy)]
pub enum Subject {
    /// Any that ends before the next begins.
    Immediate,
    Hidden,
    Residual,
    Network,
    Layers,
    Features,
}

#[must_use]
pub struct PendingSum {
    own: Tensor,
    device: Device,
    among: Among,
    subject: Subject,
}

impl Links for NoLinks {
    fn send(&mut self, _: usize, _: u32, _: &Tensor) {}

    fn receive(&mut self, _: usize, _: u32) -> Result<Tensor> {
        Err(Error::unexpected("a layout with other workers, in one process"))
    }
}

impl Place {
    pub fn new(layout: &WorkerLayout, view: usize, slice: usize, replica: usize) -> Self {
        let WorkerLayout { replicas, workers_per_replica, .. } = *layout;
        Self { view, slice, replica, slices: layout.slices[view].clone(), replicas, workers_per_replica }
    }

    /// A whole view of so many features.
    pub fn alone(features: usize) -> Self {
        let slices = vec![Slice { features: 0..features, worker: 0 }];
        Self { view: 0, slice: 0, replica: 0, slices, replicas: 1, workers_per_replica: 1 }
    }

    pub fn replica_of(sample: u32, replicas: usize) -> usize {
        sample as usize % replicas
    }

    pub fn features(&self) -> Range<usize> {
        self.slices[self.slice].features.clone()
    }

    pub fn rank(&self) -> usize {
        self.rank_of(self.slice, self.replica)
    }

    /// Its place among the members, and their number.
    pub fn among(&self, among: Among) -> (usize, usize) {
        match among {
            Among::Slices => (self.slice, self.slices.len()),
            Among::Replicas => (self.replica, self.replicas),
            Among::All => (self.slice * self.replicas + self.replica, self.slices.len() * self.replicas),
        }
    }

    fn rank_of(&self, slice: usize, replica: usize) -> usize {
        replica * self.workers_per_replica + self.slices[slice].worker
    }

    fn member_rank(&self, among: Among, member: usize) -> usize {
        match among {
            Among::Slices => self.rank_of(member, self.replica),
            Among::Replicas => self.rank_of(self.slice, member),
            Among::All => self.rank_of(member / self.replicas, member % self.replicas),
        }
    }
}

impl Team<'_> {
    /// The other members, starting after this one, so that all do not send to the same one first.
    pub fn others(&self, among: Among) -> impl Iterator<Item = usize> + use<> {
        let (own, count) = self.place.among(among);
        (own + 1..count).chain(0..own)
    }

    pub fn send(&mut self, among: Among, subject: Subject, member: usize, tensor: &Tensor) {
        self.links.send(self.place.member_rank(among, member), self.tag(subject), tensor);
    }

    /// A tensor of the type and on the device of `like`. In `shape`, -1 stands for any size.
    pub fn receive(
        &mut self,
        among: Among,
        subject: Subject,
        member: usize,
        like: &Tensor,
        shape: &[i64],
    ) -> Result<Tensor> {
        let tensor = self.links.receive(self.place.member_rank(among, member), self.tag(subject))?;
        if !has_shape(&tensor, shape) || tensor.kind() != like.kind() {
            return Err(Error::unexpected(format!("a part of shape {:?} instead of {shape:?}", tensor.size())));
        }
        Ok(tensor.to_device(like.device()))
    }

    /// What each member has sent, with `own` in this one's place. `shape` is given the member.
    pub fn collect(
        &mut self,
        among: Among,
        subject: Subject,
        own: &Tensor,
        shape: impl Fn(usize) -> Vec<i64>,
    ) -> Result<Vec<Tensor>> {
        let (own_member, count) = self.place.among(among);
        let part = |member| match member == own_member {
            true => Ok(own.shallow_clone()),
            false => self.receive(among, subject, member, own, &shape(member)),
        };
        (0..count).map(part).collect()
    }

    /// Every member's tensor. They may differ in their number of rows.
    pub fn all_gather(&mut self, among: Among, own: &Tensor) -> Result<Vec<Tensor>> {
        self.others(among).for_each(|member| self.send(among, Subject::Immediate, member, own));
        self.collect(among, Subject::Immediate, own, |_| [&[-1], &own.size()[1..]].concat())
    }

    /// Sets `tensor` to the first member's.
    pub fn broadcast(&mut self, among: Among, tensor: &mut Tensor) -> Result<()> {
        match self.place.among(among) {
            (0, _) => self.others(among).for_each(|member| self.send(among, Subject::Immediate, member, tensor)),
            _ => tensor.copy_(&self.receive(among, Subject::Immediate, 0, tensor, &tensor.size())?),
        }
        Ok(())
    }

    /// The sum over the members, the same to the bit on each.
    pub fn all_reduce(&mut self, among: Among, own: Tensor) -> Result<Tensor> {
        let pending = self.start_sum(among, Subject::Immediate, own);
        self.finish_sum(pending)
    }

    pub fn start_sum(&mut self, among: Among, subject: Subject, own: Tensor) -> PendingSum {
        let (_, count) = self.place.among(among);
        let device = own.device();
        // One copy from a GPU, rather than one for each part.
        let own = if count > 1 { own.to_device(Device::Cpu).contiguous() } else { own };
        let parts = parts(&own, count);
        for member in self.others(among) {
            self.send(among, subject, member, parts.as_ref().map_or(&own, |parts| &parts[member]));
        }
        PendingSum { own, device, among, subject }
    }

    pub fn finish_sum(&mut self, PendingSum { own, device, among, subject }: PendingSum) -> Result<Tensor> {
        let (own_member, count) = self.place.among(among);
        if count == 1 {
            return Ok(own);
        }
        let parts = parts(&own, count);
        let ours = parts.as_ref().map_or(&own, |parts| &parts[own_member]);
        let terms = self.collect(among, subject, ours, |_| ours.size())?;
        let total = terms[2..].iter().fold(&terms[0] + &terms[1], |mut total, term| total.g_add_(term));
        let Some(parts) = parts else { return Ok(total.to_device(device)) };
        self.others(among).for_each(|member| self.send(among, subject, member, &total));
        let totals = self.collect(among, subject, &total, |member| parts[member].size())?;
        Ok(Tensor::cat(&totals, 0).view_as(&own).to_device(device))
    }

    fn tag(&self, subject: Subject) -> u32 {
        (self.place.view as u32) << 8 | subject as u32
    }
}

/// The part of a sum that each member adds up, unless each adds up the whole.
fn parts(tensor: &Tensor, members: usize) -> Option<Vec<Tensor>> {
    let is_direct = members <= 2 || tensor.numel() * members <= DIRECT_NUMBERS;
    (!is_direct).then(|| tensor.view(-1).tensor_split(members as i64, 0))
}

impl polyome_cohort::Peers for Team<'_> {
    fn sum_over_replicas(&mut self, own: Vec<f64>) -> polyome_cohort::Result<Vec<f64>> {
        if self.place.replicas == 1 {
            return Ok(own);
        }
        Ok(to_vec(&self.all_reduce(Among::Replicas, Tensor::from_slice(&own)).map_err(lost)?))
    }

    fn gather_slices(&mut self, own: Vec<f64>) -> polyome_cohort::Result<Vec<Vec<f64>>> {
        Ok(self.all_gather(Among::Slices, &Tensor::from_slice(&own)).map_err(lost)?.iter().map(to_vec).collect_vec())
    }

    fn exchange_slices(&mut self, parts: Vec<Vec<f32>>) -> polyome_cohort::Result<Vec<Vec<f32>>> {
        let parts = parts.into_iter().map(|part| Tensor::from_slice(&part)).collect_vec();
        self.others(Among::Slices).for_each(|slice| self.send(Among::Slices, Subject::Immediate, slice, &parts[slice]));
        let parts = self.collect(Among::Slices, Subject::Immediate, &parts[self.place.slice], |_| vec![-1]);
        let cells =
            |part: &Tensor| Vec::<f32>::try_from(part).map_err(|error| lost(Error::unexpected(error.to_string())));
        parts.map_err(lost)?.iter().map(|part| if part.numel() == 0 { Ok(Vec::new()) } else { cells(part) }).collect()
    }

    fn slice(&self) -> usize {
        self.place.slice
    }
}

fn lost(error: Error) -> polyome_cohort::Error {
    polyome_cohort::Error::Lost(error.to_string())
}
