//! Ranks by permutation tests: test, refit and test again, until ranks recur.

use itertools::{Itertools, izip};
use polyome_cohort::{Result, seed::Seed};
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{
    Fit, Jive, Part, Views, factorial,
    permutations::{Permutations, spectra},
    remainders::Remainder,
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
    /// Called with the round and each part's views, as the tests of those parts start together.
    pub announce: &'a dyn Fn(usize, &[Vec<usize>]),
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
    pub fn run(&self, jive: &Jive, views: &mut Views) -> Result<(Vec<Part>, Vec<RankTest>)> {
        let quick = Jive { is_original: jive.is_original, tolerance: TOLERANCE, ..Jive::default() };
        let mut fit = quick.fit(views, &Part::standard(0, &vec![0; views.count()]))?;
        let mut seen = Vec::new();
        let mut tests = Vec::new();
        let mut nulls = (0..views.count()).map(|_| None).collect_vec();
        for round in 1..=MOST_ROUNDS {
            let earlier = tests.len();
            if self.given[0].is_none() {
                tests.push(self.test_joint(round, views, &fit)?);
            }
            tests.extend(self.test_individual(round, views, &fit, &mut nulls)?);
            let mut found = tests[earlier..].iter().map(|test| test.rank);
            let ranks = self.given.iter().filter_map(|given| given.or_else(|| found.next())).collect_vec();
            let mut parts = Part::standard(ranks[0], &ranks[1..]);
            self.make_room(&quick, views, &mut parts);
            if parts != fit.parts {
                fit = quick.fit(views, &parts)?;
            }
            if seen.contains(&parts) || self.given.iter().all(Option::is_some) {
                break;
            }
            seen.push(parts);
        }
        if self.is_factorial {
            (self.announce)(seen.len() + 1, &(0..views.count()).map(|view| vec![view]).collect_vec());
            return Ok((factorial::split_joint(views, &fit, &self.permutations("factorial"))?, tests));
        }
        Ok((fit.parts, tests))
    }

    /// Every round has the same permutations, so that chance does not keep the ranks from recurring.
    fn permutations(&self, name: &str) -> Permutations<'_> {
        Permutations { count: self.permutations, seed: Seed(self.seed).named(name), tick: self.tick }
    }

    fn test_joint(&self, round: usize, views: &mut Views, fit: &Fit) -> Result<RankTest> {
        let all = &fit.parts[0].views;
        (self.announce)(round, std::slice::from_ref(all));
        let rest = |&view: &usize| Remainder::new(view, (0..views.rows()).collect(), fit, |part| part.views.len() == 1);
        let remainders = all.iter().map(rest).collect_vec();
        let (observed, null) = self.permutations("joint").joint(views, &remainders.iter().collect_vec())?;
        Ok(RankTest::new(round, all.clone(), observed, null))
    }

    /// Tests the views whose ranks are not given. `nulls` are for every view.
    fn test_individual(
        &self,
        round: usize,
        views: &mut Views,
        fit: &Fit,
        nulls: &mut [Option<Null>],
    ) -> Result<Vec<RankTest>> {
        let rest = |view: usize| {
            let rows = to_vec(&views.summaries[view].present).into_iter().positions(|present| present > 0.0);
            Remainder::new(view, rows.collect(), fit, |part| part.views.len() > 1)
        };
        let remainders = self.given[1..].iter().positions(Option::is_none).map(rest).collect_vec();
        let remainders = remainders.iter().collect_vec();
        let joint_rank = fit.parts[0].rank;
        let (mut totals, mut stale, mut profiles) = (Vec::new(), Vec::new(), Vec::new());
        for (&own, squares) in remainders.iter().zip(views.profiles(&remainders)?) {
            let total = squares.sum(None).double_value(&[]);
            let profile = squares / total.max(f64::MIN_POSITIVE);
            let drift = |null: &Null| ((&profile - &null.profile).norm() / profile.norm()).double_value(&[]);
            if nulls[own.view].as_ref().is_none_or(|null| null.joint_rank != joint_rank || drift(null) > NULL_DRIFT) {
                stale.push(own);
                profiles.push(profile);
            }
            totals.push(total);
        }
        if !stale.is_empty() {
            (self.announce)(round, &stale.iter().map(|own| vec![own.view]).collect_vec());
        }
        let joint = fit.scores.narrow(1, 0, joint_rank as i64);
        let drawn = self.permutations("individual").individual(views, &stale, &joint)?;
        for (own, shares, profile) in izip!(stale, drawn, profiles) {
            nulls[own.view] = Some(Null { shares, joint_rank, profile });
        }
        let test = |(own, observed, total): (&&Remainder, _, f64)| {
            let shares = nulls[own.view].iter().flat_map(|null| &null.shares);
            RankTest::new(round, vec![own.view], observed, shares.map(|share| share * total).collect())
        };
        Ok(izip!(&remainders, spectra(views, &remainders)?, totals).map(test).collect())
    }

    /// The tests are made one by one, and can together ask for more components than there is room for.
    fn make_room(&self, jive: &Jive, views: &Views, parts: &mut [Part]) {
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
