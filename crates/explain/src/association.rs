//! Whether groups of samples differ in a clinical column, by the test that suits its type.

use itertools::Itertools;
use polyome_cohort::Value;
use polyome_stats::{LogRank, chi_squared, chi_squared_p, kruskal_wallis};
use tch::Tensor;

pub struct Association {
    pub test: &'static str,
    pub samples: usize,
    pub statistic: f64,
    pub p: f64,
}

/// From each sample's group and value. `None` if the groups or the values do not vary.
pub fn associate(samples: &[(usize, Value)]) -> Option<Association> {
    fn typed<T>(samples: &[(usize, Value)], take: impl Fn(Value) -> Option<T>) -> Vec<(usize, T)> {
        samples.iter().filter_map(|&(group, value)| Some((group, take(value)?))).collect()
    }
    let groups = samples.iter().map(|sample| sample.0).unique().count();
    let (test, (statistic, freedom)) = match samples.first()?.1 {
        Value::Class(_) => ("chi-squared", chi_squared(&typed(samples, Value::class))),
        Value::Number(_) => ("Kruskal-Wallis", (kruskal_wallis(typed(samples, Value::number)), groups - 1)),
        Value::Survival(_) => ("log-rank", log_rank(LogRank::of(typed(samples, Value::survival)))),
    };
    let p = chi_squared_p(statistic, freedom)?;
    Some(Association { test, samples: samples.len(), statistic, p })
}

/// The statistic, and its degrees of freedom. The covariance is singular, and more so if a group is never at risk.
fn log_rank(LogRank { excess, covariance }: LogRank) -> (f64, usize) {
    let excess = Tensor::from_slice(&excess);
    let covariance = Tensor::from_slice2(&covariance);
    let inverse = covariance.pinverse(1e-10);
    let rank = inverse.mm(&covariance).trace().double_value(&[]).round();
    (excess.dot(&inverse.mv(&excess)).double_value(&[]), rank as usize)
}
