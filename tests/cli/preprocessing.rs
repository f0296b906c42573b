//! Every command gets at the signal in data as it really comes.

use itertools::Itertools;

use crate::support::{
    Lab,
    generate::{correlation, normal},
};

const TRAIN: &str =
    "train --view x=x.tsv --clinical clinical.tsv --target y --split split --set train.steps=60 --force --out run";

fn group(sample: usize) -> f64 {
    (sample % 2) as f64
}

fn follows_the_groups(lab: &Lab, component: &str) -> f64 {
    let scores = lab.numbers("run/scores.tsv", component);
    correlation(&scores, &(0..scores.len()).map(group).collect_vec()).abs()
}

#[test]
fn the_level_of_sparse_counts_is_kept() {
    let lab = Lab::empty();
    lab.write_two_classes(600);
    lab.write_view("x.tsv", [600, 300], |sample, feature| {
        let level = if sample % 2 == 1 { 9.0 } else { 2.0 };
        f64::from(normal(&[0, sample, feature]) > 2.0) * (level + normal(&[1, sample, feature])).round().max(1.0)
    });
    lab.run(TRAIN);
    assert!(lab.test_score("run", "y", "auc") > 0.72, "{}", lab.summary("run")["metrics"]);
}

#[test]
fn zeros_among_intensities_are_missing() {
    let lab = Lab::empty();
    lab.write_two_classes(90);
    let kinds: [fn(f64) -> f64; 2] = [|logarithm| logarithm.exp2().round(), |logarithm| logarithm];
    for kind in kinds {
        let predictions = [f64::NAN, 0.0].map(|gap| {
            lab.write_view("x.tsv", [90, 60], |sample, feature| {
                let signal = if feature < 15 { group(sample) } else { 0.0 };
                let value = kind(26.0 + 2.0 * normal(&[0, feature]) + 0.4 * (signal + normal(&[1, sample, feature])));
                if normal(&[2, sample, feature]) > 0.8 { gap } else { value }
            });
            lab.run(TRAIN);
            lab.text("run/predictions.tsv")
        });
        assert!(predictions[0] == predictions[1] && lab.test_score("run", "y", "auc") > 0.9);
    }
    lab.run(&format!("{TRAIN} --set views.x.zeros=measured"));
    assert!(lab.test_score("run", "y", "auc") < 0.8);
}

#[test]
fn decompositions_see_through_skew_and_outliers_on_any_scale() {
    let lab = Lab::empty();
    type Kind = (&'static str, fn(f64, usize) -> f64);
    let kinds: [Kind; 7] = [
        ("intensities", |z, _| (9.0 + 2.0 * z).exp()),
        ("abundances", |z, _| (2.0 * z - 14.0).exp()),
        ("less a background", |z, _| (2.0 * z).exp() - 1.0),
        ("a few negative cells", |z, cell| if cell % 997 == 0 { -1.0 } else { (9.0 + 2.0 * z).exp() }),
        ("a code for missing", |z, cell| if cell % 397 == 0 { 9999.0 } else { z }),
        ("a slip among counts", |z, cell| if cell == 100 { 1e9 } else { (5.0 + z).exp().round() }),
        ("a long left tail", |z, _| -(2.0 * z).exp()),
    ];
    for (name, kind) in kinds {
        for view in 0..2 {
            lab.write_view(&format!("v{view}.tsv"), [40, 80], |sample, feature| {
                let z = (group(sample) - 0.5) * normal(&[0, view, feature]) + 0.7 * normal(&[1, view, sample, feature]);
                kind(z, 80 * sample + feature)
            });
        }
        let views = "--view a=v0.tsv --view b=v1.tsv --force --out";
        lab.run(&format!("jive --rank joint=1 --rank a=0 --rank b=0 {views} run"));
        assert!(follows_the_groups(&lab, "joint_1") > 0.95, "{name}");
        lab.run("predict run --view a=v0.tsv --view b=v1.tsv --force --out again");
        lab.assert_close("run/scores.tsv", "again/scores.tsv", 1e-5);
    }
    lab.run("factor --method nmf --rank 2 --view a=v0.tsv --out nmf");
}

#[test]
fn estimated_counts_are_divided_by_their_depth() {
    let lab = Lab::empty();
    lab.write_view("x.tsv", [40, 100], |sample, feature| {
        let signal = 0.3 * group(sample) * normal(&[0, feature]) + 0.1 * normal(&[1, sample, feature]);
        let count = (6.0 + normal(&[2, feature]) + 0.7 * normal(&[3, sample]) + signal).exp();
        if feature % 5 == 0 { count } else { count.round() }
    });
    lab.run("factor --view x=x.tsv --rank 1 --out run");
    assert!(follows_the_groups(&lab, "factor_1") > 0.95);
}

#[test]
fn a_batch_effect_that_was_removed_stays_removed() {
    let (lab, samples) = (Lab::empty(), 200);
    // Half of the features are zero but for a few cells, so centring each batch leaves it a level of its own.
    let raw = |sample: usize, feature: usize| match normal(&[0, sample, feature]) {
        z if feature < 100 => z + normal(&[1, feature]) * (normal(&[2, sample]) + 3.0 * group(sample)),
        z => 2.0 * f64::from(z > 2.4),
    };
    let batch_mean =
        |batch: usize, feature| (batch..samples).step_by(2).map(|sample| raw(sample, feature)).sum::<f64>() / 100.0;
    let means = (0..2).map(|batch| (0..200).map(|feature| batch_mean(batch, feature)).collect_vec()).collect_vec();
    lab.write_view("x.tsv", [samples, 200], |sample, feature| raw(sample, feature) - means[sample % 2][feature]);
    lab.run("train --view x=x.tsv --set train.steps=60 --set model.latent=4 --out run");
    for factor in 1..=4 {
        let embedding = lab.numbers("run/embeddings.tsv", &format!("factor{factor}"));
        assert!(correlation(&embedding, &(0..samples).map(group).collect_vec()).abs() < 0.25);
    }
}

#[test]
fn ranks_and_one_scale_can_be_asked_for_and_are_the_same_over_replicas() {
    let lab = Lab::new();
    let train = "train study.toml --set views.view1.transform=rank --set views.view2.scale=view --set precision=f64";
    lab.run(&format!("{train} --out before"));
    let kept = lab.table("before/features.tsv").into_iter().filter(|row| row[1] == "view2");
    assert!(kept.map(|row| row[5].clone()).all_equal());
    lab.edit("view1.tsv", |rows| {
        let cells = rows[1..].iter_mut().flat_map(|row| &mut row[1..]).filter(|cell| *cell != "NA");
        cells.for_each(|cell| *cell = cell.parse::<f64>().unwrap().exp().to_string());
    });
    lab.run(&format!("{train} --replicas 2 --out after"));
    lab.assert_close("before/predictions.tsv", "after/predictions.tsv", 1e-9);
}
