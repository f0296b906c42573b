//! Simulated targets: a class, a number and a censored survival time, from the joint factors.

use std::{io, path::Path};

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::write_table;
use crate::seed::Seed;

const COLUMNS: [&str; 6] = ["class", "number", "time", "event", "age", "split"];
/// One for each joint factor: a sample's class is its greatest factor.
const CLASSES: [&str; super::JOINT_RANK] = ["A", "B", "C"];
const CLASS_NOISE: f64 = 0.2;
const MEAN_DAYS: f64 = 1000.0;
/// One sample in this many is a test sample.
const TEST_EVERY: usize = 5;

pub fn write(path: &Path, seed: Seed, ids: &[String], joint: &[Vec<f64>]) -> io::Result<()> {
    write_table(path, "sample", &COLUMNS.map(String::from), ids.len(), |sample| {
        let mut generator = seed.numbered(sample as u64).generator();
        let factors = &joint[sample];
        let mut normal = || generator.sample::<f64, _>(StandardNormal);
        let votes = factors.iter().map(|factor| factor + CLASS_NOISE * normal()).zip(CLASSES);
        let class = votes.max_by(|a, b| a.0.total_cmp(&b.0)).map_or("", |(_, class)| class);
        let number = factors[0] - factors[2] + 0.5 * normal();
        let age = normal();

        let hazard = (factors[1] - 0.5 * factors[2] + 0.5 * age).exp();
        let death = MEAN_DAYS * generator.sample::<f64, _>(Exp1) / hazard;
        let follow_up = generator.random_range(0.0..3.0 * MEAN_DAYS);
        let (time, event) = (death.min(follow_up).ceil(), u8::from(death <= follow_up));
        let split = if (sample + 1) % TEST_EVERY == 0 { "test" } else { "train" };
        format!("{}\t{class}\t{number:.3}\t{time}\t{event}\t{:.0}\t{split}", ids[sample], 60.0 + 10.0 * age)
    })
}
