//! How alike the samples are, in tiles, so that no matrix of all pairs exists.
//!
//! The similarity of training is the mean absolute cosine over the views that two samples share and their fused
//! embedding. It makes opposite groups look alike, so neighbours are found on the same mean of signed cosines, between
//! centred embeddings.

mod kmeans;
mod spectral;

use itertools::Itertools;
use polyome_mae::{Fusion, Mixture};
use polyome_torch::{Compute, HostBuffer, to_vec, unit_rows};
use rayon::prelude::*;
use tch::{Kind, Tensor};

pub use spectral::Clustering;

/// Rows and columns of a tile, which stays in the processor's cache.
const TILE: (i64, i64) = (256, 2048);

pub struct Patients {
    /// Rows of length 1, or zeros where a sample lacks the view: each view's embedding, and last the fused one.
    signed: Vec<Tensor>,
    plain: Vec<Tensor>,
    /// Samples x (views + 1): 1 where that row is not missing.
    presence: Tensor,
}

/// Each sample's nearest others, nearest first, with their signed cosines.
pub type Neighbours = Vec<Vec<(u32, f32)>>;

impl Patients {
    /// `embeddings` is views x samples x latent, with zeros where a sample lacks a view.
    pub fn new(embeddings: &Tensor, present: &[Vec<bool>], fusion: Fusion) -> Self {
        let mixture = Mixture::new(fusion, present, &Compute::EXACT);
        let unit = |rows: Tensor| unit_rows(&rows).to_kind(Kind::Float);
        let units = |views: &Tensor| views.unbind(0).into_iter().chain([mixture.fuse(views)]).map(unit).collect();
        let centres =
            embeddings.sum_dim_intlist(1, true, None) / mixture.presence.sum_dim_intlist(1, true, None).clamp_min(1.0);
        let signed = units(&embeddings.addcmul(&-centres, &mixture.presence));
        let views = mixture.presence.squeeze_dim(2).tr().to_kind(Kind::Float);
        Self {
            signed,
            plain: units(embeddings),
            presence: Tensor::cat(&[&views, &views.narrow(1, 0, 1).ones_like()], 1),
        }
    }

    /// Of one view, or fused. A sample that lacks the view has none, and is no one's.
    pub fn neighbours(&self, view: Option<usize>, count: usize) -> Neighbours {
        let (rows, presence) = self.side_by_side(&self.signed, view);
        let members = presence.any_dim(1, false).nonzero().view(-1);
        let rows = rows.index_select(0, &members);
        let presence = presence.index_select(0, &members);
        let members = to_vec(&members);
        let is_complete = presence.all().int64_value(&[]) == 1;
        let mut tile = HostBuffer::zeros(&[TILE.0 * TILE.1], Kind::Float);
        let mut found = vec![Vec::new(); members.len()];
        let tiles =
            |size: i64| (0..).step_by(size as usize).zip(rows.split(size, 0).into_iter().zip(presence.split(size, 0)));
        for ((first, (ours, we_have)), lists) in tiles(TILE.0).zip(found.chunks_mut(TILE.0 as usize)) {
            let ours = if is_complete { ours / presence.size()[1] } else { ours };
            for (start, (theirs, they_have)) in tiles(TILE.1) {
                let width = theirs.size()[0];
                tile.lend(|cells| {
                    let mut cells =
                        ours.mm_out(&cells.narrow(0, 0, lists.len() as i64 * width).view([-1, width]), &theirs.tr());
                    if !is_complete {
                        cells /= we_have.mm(&they_have.tr());
                    }
                });
                let cells = bytemuck::cast_slice::<_, f32>(tile.as_ref()).par_chunks(width as usize);
                lists
                    .par_iter_mut()
                    .zip(cells)
                    .enumerate()
                    .for_each(|(row, (list, cells))| admit(list, count, cells, start, first + row as u32));
            }
        }
        let mut all = vec![Vec::new(); self.presence.size()[0] as usize];
        for (&member, list) in members.iter().zip(found) {
            all[member as usize] =
                list.into_iter().map(|(other, cosine)| (members[other as usize] as u32, cosine)).collect();
        }
        all
    }

    /// The similarity of training, for each pair. Both samples have the view.
    pub fn similarity(&self, view: Option<usize>, pairs: &[(u32, u32)]) -> Vec<f64> {
        let of_block = |pairs: &[(u32, u32)]| {
            let (a, b): (Vec<_>, Vec<_>) = pairs.iter().map(|&(a, b)| (i64::from(a), i64::from(b))).unzip();
            let [a, b] = [a, b].map(|places| Tensor::from_slice(&places));
            let inner =
                |rows: &Tensor| Tensor::linalg_vecdot(&rows.index_select(0, &a), &rows.index_select(0, &b), 1).abs();
            to_vec(&match view {
                Some(view) => inner(&self.plain[view]),
                None => self.plain.iter().map(inner).sum::<Tensor>() / inner(&self.presence),
            })
        };
        pairs.chunks(1 << 12).flat_map(of_block).collect()
    }

    /// The fused signed cosines among a few samples.
    pub fn matrix(&self, samples: &[i64]) -> Tensor {
        let (rows, presence) = self.side_by_side(&self.signed, None);
        let [rows, presence] = [rows, presence].map(|all| all.index_select(0, &Tensor::from_slice(samples)));
        rows.mm(&rows.tr()) / presence.mm(&presence.tr())
    }

    fn side_by_side(&self, units: &[Tensor], view: Option<usize>) -> (Tensor, Tensor) {
        match view {
            Some(view) => (units[view].shallow_clone(), self.presence.narrow(1, view as i64, 1)),
            None => (Tensor::cat(units, 1), self.presence.shallow_clone()),
        }
    }
}

/// Keeps the `count` nearest in `list`. `cells` are the cosines of the samples from `start` on.
fn admit(list: &mut Vec<(u32, f32)>, count: usize, cells: &[f32], start: u32, own: u32) {
    let least = |list: &[(u32, f32)]| list.get(count - 1).map_or(f32::NEG_INFINITY, |last| last.1);
    for (cells, start) in cells.chunks(64).zip((start..).step_by(64)) {
        // Almost no run has a candidate, and this test is vectorised.
        let bar = least(list);
        if cells.iter().fold(false, |any, &cell| any | (cell > bar)) {
            for (&cell, other) in cells.iter().zip(start..).filter(|&(&cell, other)| cell > bar && other != own) {
                list.insert(list.partition_point(|kept| kept.1 >= cell), (other, cell));
                list.truncate(count);
            }
        }
    }
}

/// Each pair of neighbours once, the lower sample first, with its signed cosine.
pub fn edges(neighbours: &Neighbours) -> Vec<((u32, u32), f32)> {
    let pairs = (0_u32..)
        .zip(neighbours)
        .flat_map(|(a, list)| list.iter().map(move |&(b, cosine)| ((a.min(b), a.max(b)), cosine)));
    pairs.sorted_by_key(|(pair, _)| *pair).dedup_by(|a, b| a.0 == b.0).collect()
}

#[test]
fn tiles_find_what_the_whole_matrix_shows() {
    let samples = 2300;
    let present = [1, 3].map(|gap| (0..samples).map(|sample| gap == 1 || sample % gap > 0).collect_vec());
    let mask = Mixture::new(Fusion::Sum, &present, &Compute::EXACT).presence;
    let embeddings = Tensor::arange(2 * samples * 6, tch::kind::DOUBLE_CPU).square().sin().view([2, samples, 6]) * mask;
    let patients = Patients::new(&embeddings, &present, Fusion::Sum);
    let expected = patients.matrix(&(0..samples).collect_vec()).fill_diagonal_(-2.0, false).topk(5, 1, true, true).0;
    let found = patients.neighbours(None, 5).concat();
    assert!(
        found.iter().zip_eq(to_vec(&expected)).all(|(found, expected)| (f64::from(found.1) - expected).abs() < 1e-5)
    );
    assert!(edges(&patients.neighbours(Some(1), 5)).iter().all(|((a, b), _)| a % 3 > 0 && b % 3 > 0));

    let cosine = |rows: Tensor| Tensor::cosine_similarity(&rows.get(1), &rows.get(2), 0, 1e-12).abs().double_value(&[]);
    let defined =
        (cosine(embeddings.get(0)) + cosine(embeddings.get(1)) + cosine(embeddings.get(0) + embeddings.get(1))) / 3.0;
    assert!((patients.similarity(None, &[(1, 2)])[0] - defined).abs() < 1e-6);
}
