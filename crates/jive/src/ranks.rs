//! Ranks by permutation tests: test, refit and test again, until ranks recur.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use tch::{Kind, Tensor};

use crate::{
    Data, Fit, Jive, Part,
    algebra::{indices, inner, spectrum},
    factorial,
    permutations::{Permutations, small_gram},
};

const MOST_ROUNDS: usize = 10;
/// The tests cannot tell a fit this close from the optimum.
const TOLERANCE: f64 = 1e-3;
/// A view's null depends on its features' shares of the variance. It is drawn again if they have moved by this much.
const NULL_DRIFT: f64 = 0.03;
/// Shares of the variance under this are f32's rounding.
const ROUNDING: f64 = 1e-6;

pub struct RankSearch<'a> {
    /// The joint rank, then each view's own, where they are not to be chosen.
    pub given: Vec<Option<usize>>,
    /// Whether to split the joint rank among the subsets of the views that share its components.
    pub is_factorial: bool,
    pub permutations: usize,
    pub seed: u64,
    /// Called with the round and the part's views as each test starts.
    pub announce: &'a dyn Fn(usize, &[usize]),
    pub tick: &'a (dyn Fn() + Sync),
}

/// Singular values, greatest first.
pub struct RankTest {
    pub round: usize,
    pub views: Vec<usize>,
    pub observed: Vec<f64>,
    /// The 95% quantile of each under permutation.
    pub null: Vec<f64>,
    pub rank: usize,
}

/// A view's null shares, and the joint rank and the features' variances that they were drawn for.
struct Null {
    shares: Vec<f64>,
    joint_rank: usize,
    profile: Tensor,
}

impl RankTest {
    fn new(round: usize, views: Vec<usize>, observed: Vec<f64>, null: Vec<f64>) -> Self {
        let rank = observed.iter().zip(&null).take_while(|(observed, null)| **observed > **null + ROUNDING).count();
        let roots = |values: Vec<f64>| values.into_iter().map(|value| value.max(0.0).sqrt()).collect();
        Self { round, views, observed: roots(observed), null: roots(null), rank }
    }
}

impl RankSearch<'_> {
    /// Returns the parts, and every test that was made.
    pub fn run(&self, jive: &Jive, views: &mut [Data]) -> (Vec<Part>, Vec<RankTest>) {
        let quick = Jive { is_original: jive.is_original, tolerance: TOLERANCE, ..Jive::default() };
        let mut fit = quick.fit(views, &Part::standard(0, &vec![0; views.len()]));
        let mut seen = Vec::new();
        let mut tests = Vec::new();
        let mut nulls = views.iter().map(|_| None).collect_vec();
        for round in 1..=MOST_ROUNDS {
            let mut parts = fit.parts.clone();
            for (index, (part, given)) in parts.iter_mut().zip(&self.given).enumerate() {
                part.rank = given.unwrap_or_else(|| {
                    (self.announce)(round, &part.views);
                    let (observed, null) = match index.checked_sub(1) {
                        None => self.test_joint(views, &fit),
                        Some(view) => self.test_individual(&views[view], view, &fit, &mut nulls[view]),
                    };
                    tests.push(RankTest::new(round, part.views.clone(), observed, null));
                    tests[tests.len() - 1].rank
                });
            }
            self.make_room(&quick, views, &mut parts);
            if parts != fit.parts {
                fit = quick.fit(views, &parts);
            }
            if seen.contains(&parts) || self.given.iter().all(Option::is_some) {
                break;
            }
            seen.push(parts);
        }
        if self.is_factorial {
            (self.announce)(seen.len() + 1, &fit.parts[0].views);
            return (factorial::split_joint(views, &fit, &self.permutations("factorial")), tests);
        }
        (fit.parts, tests)
    }

    /// Every round has the same permutations, so that chance does not keep the ranks from recurring.
    fn permutations(&self, name: &str) -> Permutations<'_> {
        Permutations { count: self.permutations, seed: Seed(self.seed).named(name), tick: self.tick }
    }

    fn test_joint(&self, views: &[Data], fit: &Fit) -> (Vec<f64>, Vec<f64>) {
        let rest = |(index, view)| remainder(view, index, fit, |part| part.views.len() == 1);
        self.permutations("joint").joint(&views.iter().enumerate().map(rest).collect_vec())
    }

    fn test_individual(&self, view: &Data, index: usize, fit: &Fit, null: &mut Option<Null>) -> (Vec<f64>, Vec<f64>) {
        let rows = view.present.view(-1).nonzero().view(-1);
        let joint_rank = fit.parts[0].rank;
        let rest = remainder(view, index, fit, |part| part.views.len() > 1).index_select(0, &rows);
        let total = inner(&rest, &rest);
        let profile = rest.square().sum_dim_intlist(0, false, Kind::Double) / total.max(f64::MIN_POSITIVE);
        let drift = |null: &Null| ((&profile - &null.profile).norm() / profile.norm()).double_value(&[]);
        null.take_if(|null| null.joint_rank != joint_rank || drift(null) > NULL_DRIFT);
        let null = null.get_or_insert_with(|| {
            let joint = fit.scores.index_select(1, &indices(0..joint_rank, rows.device())).index_select(0, &rows);
            Null {
                shares: self.permutations("individual").individual(&rest, &joint, view.is_transposed),
                joint_rank,
                profile,
            }
        });
        (spectrum(&small_gram(&rest)), null.shares.iter().map(|share| share * total).collect())
    }

    /// The tests are made one by one, and can together ask for more components than there is room for.
    fn make_room(&self, jive: &Jive, views: &[Data], parts: &mut [Part]) {
        while let (room, needed) = jive.room(views, parts)
            && needed > room
            && let Some((largest, _)) = parts
                .iter_mut()
                .zip(&self.given)
                .filter(|(part, given)| given.is_none() && part.rank > 0)
                .max_by_key(|(part, _)| part.rank)
        {
            largest.rank -= 1;
        }
    }
}

/// The view less the parts that `taken` accepts, in f32, with zeros for missing cells.
fn remainder(view: &Data, index: usize, fit: &Fit, taken: impl Fn(&Part) -> bool) -> Tensor {
    view.masked(0, (&view.matrix - fit.matrix(index, taken)).to_kind(Kind::Float), 0.0)
}
