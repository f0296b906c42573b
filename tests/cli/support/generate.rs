//! Small tables from formulas.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::Lab;

/// A standard normal number that depends on the key alone.
pub fn normal(key: &[usize]) -> f64 {
    Seed(0).named(&format!("{key:?}")).generator().sample(StandardNormal)
}

pub fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let centred = |values: &[f64]| {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter().map(|value| value - mean).collect_vec()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip_eq(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred(a), centred(b));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

impl Lab {
    /// Samples `s000`, ... and features `G000`, ...
    pub fn write_view(&self, name: &str, [samples, features]: [usize; 2], cell: impl Fn(usize, usize) -> f64) {
        let header = (0..features).map(|feature| format!("G{feature:03}")).join("\t");
        self.write_table(name, &header, samples, |sample| {
            (0..features).map(|feature| cell(sample, feature) as f32).join("\t")
        });
    }

    /// `header` and `row` give the cells after the sample's id.
    pub fn write_table(&self, name: &str, header: &str, samples: usize, row: impl Fn(usize) -> String) {
        let rows = (0..samples).map(|sample| format!("s{sample:03}\t{}\n", row(sample))).join("");
        self.write(name, format!("sample\t{header}\n{rows}"));
    }

    /// `y` alternates between A and B, and `split` holds out the last third.
    pub fn write_two_classes(&self, samples: usize) {
        let split = |sample| if 3 * sample < 2 * samples { "train" } else { "test" };
        self.write_table("clinical.tsv", "y\tsplit", samples, |sample| {
            format!("{}\t{}", ["A", "B"][sample % 2], split(sample))
        });
    }
}
