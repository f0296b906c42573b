//! Views that are mostly zeros stay sparse, and give what their dense form does.

use std::fs;

use itertools::{Itertools, iproduct};
use polyome_cohort::{Matrix, SamplesIn, Selection, Values, View, ViewSource, seed::Seed};
use serde_json::json;

use crate::support::{Lab, generate::normal};

const SHAPE: [usize; 2] = [90, 400];
const OPTIONS: &str = "--clinical clinical.tsv --target y --set threads=1 --set train.steps=8 --set train.batch_size=32 \
                       --set model.hidden=[12] --set model.latent=5 --set data.streaming=always";

/// About one in twenty is not zero, and a few are missing.
fn count(sample: usize, feature: usize) -> f64 {
    let level = normal(&[sample, feature]) + 0.3 * normal(&[sample % 2, feature, 0]) + 0.2 * normal(&[sample]);
    match () {
        () if (sample * 401 + feature).is_multiple_of(997) => f64::NAN,
        () if level > 1.7 => (8.0 * (level - 1.7)).exp().ceil().min(500.0),
        () => 0.0,
    }
}

/// The same counts as a table, as a 10x folder, and as `dense.polyome`, a store of format 1 that has every zero.
fn lab() -> Lab {
    let lab = Lab::empty();
    lab.write_two_classes(SHAPE[0]);
    lab.write_view("counts.tsv", SHAPE, count);
    let samples = (0..SHAPE[0]).map(|sample| format!("s{sample:03}")).collect_vec();
    let features = (0..SHAPE[1]).map(|feature| format!("G{feature:03}")).collect_vec();

    let entries =
        iproduct!((0..SHAPE[1]).rev(), 0..SHAPE[0]).filter(|&(feature, sample)| count(sample, feature) != 0.0);
    let lines = entries.map(|(feature, sample)| format!("{} {} {}\n", feature + 1, sample + 1, count(sample, feature)));
    let lines = lines.collect_vec();
    let banner = format!("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", SHAPE[1], SHAPE[0], lines.len());
    lab.write("tenx/matrix.mtx", banner + &lines.concat());
    lab.write("tenx/barcodes.tsv", samples.join("\n"));
    lab.write("tenx/features.tsv", features.join("\n"));

    let row = |sample| (0..SHAPE[1]).flat_map(|feature| (count(sample, feature) as f32).to_le_bytes()).collect_vec();
    let rows = (0..SHAPE[0]).map(row).collect_vec();
    let checksums = rows.iter().map(|row| Seed(0).mixed(row).0).collect_vec();
    let index = json!({"samples": samples, "features": features, "checksums": checksums}).to_string().into_bytes();
    let numbers = [1, 4096 + rows.concat().len() as u64, Seed(0).mixed(&index).0].map(u64::to_le_bytes);
    let mut header = [b"\x89POLYOME", numbers.as_flattened()].concat();
    header.resize(4096, 0);
    lab.write("dense.polyome", [header, rows.concat(), index].concat());
    lab
}

fn view(lab: &Lab, file: &str, samples_in: SamplesIn) -> View {
    let source = ViewSource::of(lab.path(file));
    let matrix = Matrix::read(&source, Values::in_memory()).unwrap().tidy(&Selection::all(samples_in)).unwrap();
    let places = (0..matrix.axes.rows.names().len() as u32).map(Some).collect_vec();
    View::new(matrix, &places, None, &source).unwrap()
}

#[test]
fn sparse_forms_are_small_and_have_the_dense_form_s_checksums() {
    let lab = lab();
    lab.run("pack --view rna=tenx --out packed");
    let store = fs::read_dir(lab.path("packed")).unwrap().map(|entry| entry.unwrap().path());
    let store = store.filter(|path| path.extension().is_some_and(|ending| ending == "polyome")).exactly_one().unwrap();
    assert!(4 * store.metadata().unwrap().len() < lab.path("dense.polyome").metadata().unwrap().len());

    let dense = view(&lab, "dense.polyome", SamplesIn::Rows);
    for file in ["tenx", "counts.tsv", store.to_str().unwrap()] {
        let own = view(&lab, file, SamplesIn::Rows);
        assert!(own.is_sparse() && !dense.is_sparse());
        assert_eq!((own.digest, &own.checksums, &own.levels), (dense.digest, &dense.checksums, &dense.levels));
    }
}

#[test]
fn a_large_table_is_read_whether_or_not_it_goes_on_as_sparse_as_it_began() {
    let lab = Lab::empty();
    for full_from in [2150, 1100] {
        let cell = |row: usize, column: usize| u8::from(row >= full_from || (row * 7 + column).is_multiple_of(50));
        let header = (0..4096).map(|column| format!("c{column:04}")).join("\t");
        lab.write_table("table.tsv", &header, 2200, |row| {
            (0..4096).map(|column| ["0", "1"][usize::from(cell(row, column))]).collect_vec().join("\t")
        });
        let view = view(&lab, "table.tsv", SamplesIn::Columns);
        assert_eq!(view.is_sparse(), full_from == 2150);
        let rows = view.features.iter().map(|name| name[1..].parse().unwrap()).collect_vec();
        assert!(
            (0..4096).all(|column| rows.iter().map(|&row| f32::from(cell(row, column))).eq(view.row(column).to_vec()))
        );
    }
}

#[test]
fn sparse_products_give_the_dense_model() {
    let lab = lab();
    let cases = [
        "--set train.tune=true --set views.rna.transform=counts",
        "--set views.rna.transform=none --set views.rna.scale=feature --set train.feature_weighting=true",
        "--set views.rna.transform=rank --set views.rna.top_variance=150 --set views.rna.exclude=G007",
        "--set views.rna.zeros=missing --set views.rna.max_missing=0.99",
    ];
    for case in cases {
        for (run, file) in [("sparse", "tenx"), ("dense", "dense.polyome")] {
            let settings = format!("{OPTIONS} --set precision=f64 --set train.tune=false {case}");
            lab.run(&format!("train --view rna={file} {settings} --force --out {run}"));
        }
        for table in ["embeddings.tsv", "predictions.tsv", "history.tsv"] {
            lab.assert_close(&format!("sparse/{table}"), &format!("dense/{table}"), 1e-9);
        }
    }
}

#[test]
fn slices_and_replicas_of_a_sparse_view_give_the_dense_model() {
    let lab = lab();
    let settings = format!("{OPTIONS} --set precision=f64 --set train.tune=false --set views.rna.transform=counts");
    lab.run(&format!("train --view rna=dense.polyome {settings} --out dense"));
    for file in ["tenx", "counts.tsv"] {
        lab.run(&format!("train --view rna={file} {settings} --workers 4 --replicas 2 --force --out sparse"));
        lab.assert_close("sparse/embeddings.tsv", "dense/embeddings.tsv", 1e-9);
    }
}

#[test]
fn narrow_numbers_give_nearly_the_dense_model() {
    let lab = lab();
    for precision in ["f32", "bf16"] {
        for (run, file) in [("sparse", "counts.tsv"), ("dense", "dense.polyome")] {
            let settings = format!("{OPTIONS} --set precision={precision} --set train.tune=false");
            lab.run(&format!("train --view rna={file} {settings} --force --out {run}"));
        }
        lab.assert_close("sparse/history.tsv", "dense/history.tsv", 1e-3);
    }
}
