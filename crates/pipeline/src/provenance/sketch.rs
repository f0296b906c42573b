//! A sample's values in one view, as the signs of random projections. The share of signs in which two samples agree
//! follows the angle between their scaled values.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_mae::{Model, Result, ShardClient};
use polyome_torch::to_vec;

pub const WORDS: usize = 3;
/// A stored number is an f64, which holds this many bits exactly.
pub const WORD_BITS: usize = 48;
const BITS: usize = WORDS * WORD_BITS;
/// Samples that are projected at a time.
const BLOCK: usize = 4096;
/// Pairs of samples that show how far different patients agree, and the share of them that count as chance.
const PAIRS: u64 = 4000;
const CHANCE: f64 = 0.98;

#[derive(Clone, Copy)]
pub struct Sketch(pub [u64; WORDS]);

impl Sketch {
    /// For each of the client's views, the sketch of each of `samples` that has it.
    pub fn all(model: &Model, client: &mut ShardClient, samples: &[u32]) -> Result<Vec<Vec<Option<Self>>>> {
        let mut sketches = vec![Vec::new(); client.cohort.views.len()];
        for block in samples.chunks(BLOCK) {
            let projections = model.random_projections(client, block, BITS)?;
            for (view, (sketches, present)) in sketches.iter_mut().zip(client.cohort.presence(block)).enumerate() {
                let rows = to_vec(&projections.get(view as i64));
                sketches.extend(rows.chunks(BITS).zip(present).map(|(row, has)| has.then(|| Self::of(row))));
            }
        }
        Ok(sketches)
    }

    fn of(projections: &[f64]) -> Self {
        let word = |signs: &[f64]| signs.iter().fold(0, |word, &value| word << 1 | u64::from(value > 0.0));
        Self(std::array::from_fn(|index| word(&projections[index * WORD_BITS..][..WORD_BITS])))
    }

    /// Hides the sketch from whoever lacks the mask, or shows it again.
    pub fn masked(self, mask: [u64; WORDS]) -> Self {
        Self(std::array::from_fn(|index| self.0[index] ^ mask[index]))
    }

    pub fn agreement(self, other: Self) -> f64 {
        let differing: u32 = self.0.iter().zip(other.0).map(|(ours, theirs)| (ours ^ theirs).count_ones()).sum();
        1.0 - f64::from(differing) / BITS as f64
    }

    /// The agreement that different patients seldom exceed. Each sketch comes with its patient's number.
    pub fn chance_agreement(sketches: &[(u32, Self)]) -> f64 {
        let pick =
            |pair: u64, side: u64| sketches.get((Seed(side).numbered(pair).0 % sketches.len().max(1) as u64) as usize);
        let pairs = (0..PAIRS).filter_map(|pair| pick(pair, 0).zip(pick(pair, 1))).filter(|(a, b)| a.0 != b.0);
        let agreements = pairs.map(|(a, b)| a.1.agreement(b.1)).sorted_by(f64::total_cmp).collect_vec();
        agreements.get((CHANCE * agreements.len() as f64) as usize).copied().unwrap_or(1.0)
    }
}
