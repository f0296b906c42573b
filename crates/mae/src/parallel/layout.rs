//! Which worker holds which features: a pure function of the views' sizes and the number of workers.
//!
//! A step's work is in proportion to the features that it reads. So each worker gets an equal share of them: a view
//! stays whole where it fits into one share, and the others are cut into slices that fill what is left.

use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Place;

pub const MOST_WORKERS: usize = 64;
/// A view's deeper layers and messages cost about as much as this many features.
const VIEW_COST: f64 = 256.0;
/// A feature that `top_variance` drops is only read and preprocessed.
const DROPPED_COST: f64 = 1.0 / 16.0;
/// To even out less than this part of a share is not worth another slice and its messages.
const TOLERANCE: f64 = 0.04;
/// Under this many features a worker, messages take about as long as computing.
const WORTHWHILE_SHARE: f64 = 5000.0;

/// The worker processes of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workers {
    /// In all, laid out by cost; a multiple of `replicas`. Without it, each view has one for each replica.
    pub count: Option<usize>,
    pub replicas: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct ViewSize {
    pub features: usize,
    /// The view's `top_variance`.
    pub most_kept: Option<usize>,
}

/// Every replica is laid out alike. With `W` workers in each, worker `w` of replica `r` has the rank `r W + w`.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkerLayout {
    /// For each view, in order of features.
    pub slices: Vec<Vec<Slice>>,
    pub workers_per_replica: usize,
    pub replicas: usize,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub features: Range<usize>,
    pub worker: usize,
}

impl Workers {
    /// Every view in one process.
    pub const ALONE: Self = Self { count: Some(1), replicas: 1 };

    pub fn size(&self, views: usize) -> usize {
        self.count.unwrap_or(views * self.replicas)
    }

    pub fn problem(&self) -> Option<String> {
        let Self { count, replicas } = *self;
        match count {
            _ if replicas == 0 => Some("--replicas must be 1 or more".into()),
            Some(count) if !(1..=MOST_WORKERS).contains(&count) => {
                Some(format!("--workers must be from 1 to {MOST_WORKERS}"))
            }
            Some(count) if count % replicas != 0 => {
                Some(format!("--workers {count} counts all workers, so it must be a multiple of --replicas {replicas}"))
            }
            _ => None,
        }
    }
}

/// So many replicas of a worker for each view.
impl From<usize> for Workers {
    fn from(replicas: usize) -> Self {
        Self { count: None, replicas }
    }
}

impl ViewSize {
    fn cost(&self) -> f64 {
        let kept = self.features.min(self.most_kept.unwrap_or(usize::MAX));
        VIEW_COST + kept as f64 + DROPPED_COST * (self.features - kept) as f64
    }
}

impl WorkerLayout {
    pub fn new(views: &[ViewSize], workers: Workers) -> Self {
        let replicas = workers.replicas;
        let workers_per_replica = workers.size(views.len()) / replicas;
        let slices = match workers.count {
            Some(_) => by_cost(views, workers_per_replica),
            None => (0..).zip(views).map(|(worker, view)| vec![Slice { features: 0..view.features, worker }]).collect(),
        };
        let reason = match workers.count {
            Some(_) => reason(views, &slices, workers_per_replica),
            None => "each view has a worker of its own, so the widest sets the pace".into(),
        };
        Self { slices, workers_per_replica, replicas, reason }
    }

    pub fn size(&self) -> usize {
        self.workers_per_replica * self.replicas
    }

    /// Every shard: view after view, slice after slice, replica after replica.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let of_view = move |view: usize| {
            let all = (0..self.slices[view].len()).cartesian_product(0..self.replicas);
            all.map(move |(slice, replica)| Place::new(self, view, slice, replica))
        };
        (0..self.slices.len()).flat_map(of_view)
    }

    pub fn replica_of(&self, rank: usize) -> usize {
        rank / self.workers_per_replica
    }

    /// The views that a rank has a part of, each with that part.
    pub fn held_by(&self, rank: usize) -> impl Iterator<Item = (usize, &Range<usize>)> {
        let own = move |slice: &&Slice| slice.worker == rank % self.workers_per_replica;
        let views = self.slices.iter().enumerate();
        views.filter_map(move |(view, slices)| Some((view, &slices.iter().find(own)?.features)))
    }
}

fn by_cost(views: &[ViewSize], workers: usize) -> Vec<Vec<Slice>> {
    let share = views.iter().map(ViewSize::cost).sum::<f64>() / workers as f64;
    let slack = TOLERANCE * share;
    let mut rooms = vec![share; workers];
    let mut slices = vec![Vec::new(); views.len()];
    for (index, view) in views.iter().enumerate().sorted_by(|a, b| b.1.cost().total_cmp(&a.1.cost())) {
        let fits = |excess: f64| rooms.iter().position(|room| view.cost() <= room + excess);
        if let Some(worker) = fits(0.0).or_else(|| fits(slack)) {
            rooms[worker] -= view.cost();
            slices[index].push(Slice { features: 0..view.features, worker });
        }
    }

    // The other views stand in a row, which is cut in proportion to the room that each worker has left.
    let wide = slices.iter().positions(Vec::is_empty).collect_vec();
    let borders = running_sums(wide.iter().map(|&index| views[index].cost()));
    let least_room = slack.min(rooms.iter().copied().fold(0.0, f64::max));
    let open = rooms.iter().positions(|&room| room >= least_room).collect_vec();
    let cuts = running_sums(open.iter().map(|&worker| rooms[worker]));
    let stretch = borders[wide.len()] / cuts[open.len()];
    let snapped = |cut: f64| {
        let nearest = borders.iter().copied().min_by(|a, b| (a - cut).abs().total_cmp(&(b - cut).abs()));
        nearest.filter(|border| (border - cut).abs() <= slack).unwrap_or(cut)
    };
    for (&index, start) in wide.iter().zip(&borders) {
        let view = views[index];
        let feature_at = |cut: &f64| {
            let part = (snapped(cut * stretch) - start) / view.cost();
            (part.clamp(0.0, 1.0) * view.features as f64).round() as usize
        };
        let ranges = cuts.iter().map(feature_at).tuple_windows().map(|(start, end)| start..end);
        let all = ranges.zip(&open).map(|(features, &worker)| Slice { features, worker });
        slices[index] = all.filter(|slice| !slice.features.is_empty()).collect();
    }
    slices
}

/// From 0 to the total.
fn running_sums(terms: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sums = vec![0.0];
    terms.for_each(|term| sums.push(sums[sums.len() - 1] + term));
    sums
}

fn reason(views: &[ViewSize], slices: &[Vec<Slice>], workers: usize) -> String {
    if workers == 1 {
        return "one worker holds every view".into();
    }
    let share = views.iter().map(|view| view.cost() - VIEW_COST).sum::<f64>() / workers as f64;
    let split = slices.iter().filter(|slices| slices.len() > 1).count();
    let idle = workers - slices.iter().flatten().map(|slice| slice.worker).unique().count();
    let mut reason = format!("an equal share is the work of {share:.0} features, ");
    reason += &match split {
        0 => "and every view fits into one".into(),
        1 => "and the view that does not fit into one is split by features".into(),
        _ => format!("and the {split} views that do not fit into one are split by features"),
    };
    if idle > 0 {
        reason += &format!("; there is no work for {idle} of the {workers} workers");
    } else if share < WORTHWHILE_SHARE {
        reason += "; so small a share gains little, since the workers' messages take about as long";
    }
    reason
}
