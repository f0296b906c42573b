//! `explain` finds what was planted.

use std::collections::HashSet;

use itertools::Itertools;
use polyome_stats::adjusted_rand;

use crate::support::{ALL_TARGETS, Lab, generate::normal};

const SAMPLES: usize = 240;

/// Two views of unit noise, plus `signal` of the view, the sample and the feature.
fn planted(features: usize, signal: impl Fn(u64, usize, usize) -> f64, label: impl Fn(usize) -> f64) -> Lab {
    let lab = Lab::empty();
    for view in 0..2 {
        let row = |sample| {
            let cells =
                (0..features).map(|feature| signal(view, sample, feature) + normal(&[view as usize, sample, feature]));
            format!("s{sample:03}\t{:.3}\n", cells.format("\t"))
        };
        let header = format!("sample\t{}\n", (0..features).map(|feature| format!("f{feature}")).format("\t"));
        lab.write(&format!("v{view}.tsv"), header + &(0..SAMPLES).map(row).join(""));
    }
    lab.write(
        "clinical.tsv",
        format!(
            "sample\tlabel\n{}",
            (0..SAMPLES).map(|sample| format!("s{sample:03}\t{}\n", label(sample))).format("")
        ),
    );
    lab.write("study.toml", "clinical = 'clinical.tsv'\nviews.v0.file = 'v0.tsv'\nviews.v1.file = 'v1.tsv'\n");
    lab
}

fn agreement(lab: &Lab, settings: &str) -> f64 {
    lab.run(&format!("train study.toml {settings} --force --out run"));
    lab.run("explain run --force --out explained");
    let [found, truth] = [("explained/clusters.tsv", "cluster"), ("clinical.tsv", "label")]
        .map(|(table, column)| lab.numbers(table, column));
    adjusted_rand(&found.iter().zip(truth).map(|(&found, truth)| (found as usize, truth as usize)).collect_vec())
}

#[test]
fn clusters_recover_groups_that_an_untrained_encoder_misses() {
    let lab = planted(
        800,
        |view, sample, feature| 0.2 * normal(&[9, view as usize, sample % 4, feature]),
        |sample| (sample % 4) as f64,
    );
    let [trained, untrained] =
        ["", "--set train.steps=1 --set train.learning_rate=1e-12"].map(|settings| agreement(&lab, settings));
    assert!(trained >= 0.9 && untrained < 0.5, "{trained} and {untrained}");
}

#[test]
fn opposite_groups_are_told_apart() {
    let lab = planted(
        200,
        |_, sample, feature| [0.4, -0.4][sample % 2] * normal(&[9, 9, 9, feature]),
        |sample| (sample % 2) as f64,
    );
    assert!(agreement(&lab, "") >= 0.9);
    let edges = lab.table("explained/networks/fused.tsv");
    let group = |id: &String| id[1..].parse::<usize>().unwrap() % 2;
    assert_eq!(edges[0], ["source", "target", "similarity", "cosine"]);
    assert!(
        edges.len() > SAMPLES * 15 / 2
            && edges[1..].iter().all(|edge| edge[0] < edge[1] && group(&edge[0]) == group(&edge[1]))
    );
}

#[test]
fn planted_features_come_first_with_their_signs() {
    let lab = planted(
        100,
        |_, _, _| 0.0,
        |sample| normal(&[0, sample, 3]) - normal(&[0, sample, 7]) + normal(&[1, sample, 11]),
    );
    lab.run("train study.toml --target label --set train.steps=60 --out run");
    lab.run("explain run --top 3 --out explained");
    let top = lab.table("explained/attributions.tsv")[1..4]
        .iter()
        .map(|row| format!("{} {} {} {}", row[1], row[0], row[5].starts_with('-'), row[6]))
        .sorted()
        .join(", ");
    assert_eq!(top, "v0 f3 false 1.0, v0 f7 true 1.0, v1 f11 false 1.0");
}

#[test]
fn attributions_add_up_to_each_prediction() {
    let lab = Lab::new();
    for shape in ["train.tune=true", "model.hidden=[]", "model.hidden=9,8,7 --set model.fusion=concat"] {
        lab.run(&format!("train study.toml {ALL_TARGETS} --set precision=f64 --set {shape} --force --out run"));
        lab.run("explain run --top 4 --refits 0 --force --out explained");
        let number = |cell: &String| cell.parse::<f64>().unwrap();
        let sums = lab.table("explained/sample_attributions.tsv")[1..]
            .chunks(5)
            .map(|rows| rows.iter().map(|row| number(&row[5])).sum::<f64>())
            .collect_vec();
        let totals = lab.table("explained/view_contributions.tsv");
        assert_eq!(totals[0][2..], ["prediction", "reference", "view:view1", "view:view2", "covariates"]);
        assert!(
            totals[1..].iter().zip_eq(sums).all(|(row, sum)| (number(&row[2])
                - number(&row[3])
                - number(&row[6])
                - sum)
                .abs()
                < 1e-9)
        );
        for (rows, predicted) in totals[1..].chunks(5).zip_eq(&lab.table("run/predictions.tsv")[1..]) {
            let logits = predicted[3..6].iter().map(|chance| number(chance).ln()).collect_vec();
            let expected = logits
                .iter()
                .map(|logit| logit - logits.iter().sum::<f64>() / 3.0)
                .chain(predicted[6..].iter().map(number));
            assert!(
                rows.iter().zip(expected).all(|(row, expected)| (number(&row[2]) - expected).abs() < 1e-8),
                "{shape}: {rows:?}"
            );
        }
    }
}

#[test]
fn imputation_beats_the_means_in_the_original_units_and_knows_its_error() {
    let lab = Lab::simulated("--samples 300 --features 200,300 --missing-views 0 --noise 1");
    let rescale = |cell: &mut String| *cell = format!("{:.2}", cell.parse::<f64>().unwrap() * 10.0 - 50.0);
    lab.edit("view1.tsv", |rows| rows[1..].iter_mut().flat_map(|row| &mut row[1..]).for_each(rescale));
    let (truth, is_hidden) = (lab.table("view1.tsv"), |row: usize, column: usize| {
        row.is_multiple_of(7) || (row + column).is_multiple_of(10)
    });
    let cells = || (1..=300).cartesian_product(1..=200);
    lab.edit("view1.tsv", |rows| {
        cells()
            .filter(|&(row, column)| is_hidden(row, column))
            .for_each(|(row, column)| rows[row][column] = "NA".into())
    });
    lab.run(
        "train study.toml --set target= --set train.steps=300 --set model.hidden=64 --set model.latent=16 --out run",
    );
    lab.run("explain run --out explained");

    let imputed = lab.table("explained/imputed/view1.tsv");
    assert!(!lab.path("explained/imputed/view2.tsv").exists());
    let number = |table: &[Vec<String>], (row, column): (usize, usize)| table[row][column].parse::<f64>().unwrap();
    assert!(cells().all(|cell| is_hidden(cell.0, cell.1) || number(&imputed, cell) == number(&truth, cell)));
    for (hidden, is_whole, gain) in [("cells", false, 0.8), ("view", true, 0.92)] {
        let chosen =
            cells().filter(|&(row, column)| is_hidden(row, column) && row.is_multiple_of(7) == is_whole).collect_vec();
        let error = |guess: &dyn Fn((usize, usize)) -> f64| {
            (chosen.iter().map(|&cell| (guess(cell) - number(&truth, cell)).powi(2)).sum::<f64>() / chosen.len() as f64)
                .sqrt()
        };
        let (ours, stated) = (
            error(&|cell| number(&imputed, cell)),
            lab.summary("explained")["imputation"]["view1"][hidden]["rmse"].as_f64().unwrap(),
        );
        assert!(
            ours < gain * error(&|_| -50.0) && (stated / ours - 1.0).abs() < 0.1,
            "{hidden}: {ours}, {stated}, {}",
            error(&|_| -50.0)
        );
    }
}

#[test]
fn true_edges_are_supported_without_the_network_term() {
    let lab = Lab::simulated("--samples 300 --features 400 --noise 1");
    lab.run("train study.toml --set target= --set train.steps=600 --set loss.network=0 --out run");
    lab.run("explain run --out explained");
    let support = lab.numbers("explained/feature_edges.tsv", "support");
    assert!(support.iter().sum::<f64>() / support.len() as f64 > 0.85);
    assert_eq!(
        lab.table("explained/feature_embeddings.tsv").iter().map(Vec::len).collect::<HashSet<_>>(),
        [2 + 5].into()
    );
}

#[test]
#[ignore = "needs SciPy and lifelines"]
fn associations_match_their_peers() {
    let lab = Lab::new();
    lab.edit("clinical.tsv", |rows| {
        rows[1..].iter_mut().for_each(|row| row[3] = (row[3].parse::<u32>().unwrap() / 200).to_string())
    });
    lab.run("train study.toml --set target= --out run");
    lab.run("explain run --clusters 3 --out explained");
    lab.python("tests/reference/associations.py", "clinical.tsv explained");
}

#[test]
fn a_tiny_cohort_is_explained_and_mistakes_are_named() {
    let lab = Lab::simulated("--samples 4 --features 1,3 --missing-views 0");
    lab.run("train study.toml --target number --set train.tune=true --out run");
    lab.run("explain run --out explained");
    assert_eq!(lab.table("explained/clusters.tsv").len(), 5);
    lab.run("factor study.toml --rank 1 --out pca");
    let cases = [
        ("explain pca --out other", "finished `train`"),
        ("explain run --force --out run", "holds a trained run"),
        ("explain run --clusters 5 --out other", "at most 4"),
        ("explain run --view view1=view2.tsv --out other", "the features of view1"),
    ];
    cases.iter().for_each(|(line, cause)| assert!(lab.refusal(line).contains(cause), "{line}"));
}
