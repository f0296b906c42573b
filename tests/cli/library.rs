//! The Rust library gives what the command gives, from files or from arrays.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use polyome::{
    Array, Dataset, Error, ExplainOptions, FactorMethod, FactorOptions, JiveOptions, Layers, Model, PartKind, Progress,
    Runner, Save, Settings, Split, Study, Table,
};

use crate::support::{ALL_TARGETS, Lab};

/// The lab's study, without its files.
fn settings(lab: &Lab) -> Settings {
    let layers = Layers {
        file: Some(lab.path("study.toml")),
        target: vec!["class".into(), "number".into()],
        survival: vec!["time,event".into()],
        covariate: vec!["age".into()],
        ..Layers::default()
    };
    Settings { views: Default::default(), clinical: vec![], ..Settings::resolve(&layers).unwrap() }
}

fn table(lab: &Lab, name: &str) -> Table {
    lab.table(name)[0].iter().fold(Table::new(), |table, column| table.column(column, lab.column(name, column)))
}

/// With its rows in the opposite order.
fn array(lab: &Lab, name: &str) -> Array {
    let rows = lab.table(name);
    let samples = || rows[1..].iter().rev();
    let values = samples().flat_map(|row| &row[1..]).map(|cell| cell.parse().unwrap_or(f32::NAN));
    Array::new(samples().map(|row| &row[0]), &rows[0][1..], values.collect()).unwrap()
}

fn in_memory(lab: &Lab) -> Dataset {
    ["view1", "view2"].into_iter().fold(Dataset::new().clinical(table(lab, "clinical.tsv")), |dataset, view| {
        dataset.view(view, array(lab, &format!("{view}.tsv"))).network(view, table(lab, &format!("{view}_network.tsv")))
    })
}

fn assert_same_tables(lab: &Lab, ours: &str, theirs: &str) {
    let tables = |folder| {
        let names = lab.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.ends_with(".tsv")).sorted().collect_vec()
    };
    assert_eq!(tables(ours), tables(theirs));
    for name in tables(ours) {
        assert!(
            lab.text(&format!("{ours}/{name}")) == lab.text(&format!("{theirs}/{name}")),
            "{theirs}/{name} differs"
        );
    }
}

#[test]
fn a_model_from_arrays_is_the_command_s_and_is_complete() {
    let lab = Lab::new();
    let dataset = in_memory(&lab);
    let mut settings = settings(&lab);
    settings.train.tune = true;
    let training = polyome::train(&dataset, &settings).unwrap();
    training.save(lab.path("ours")).unwrap();
    lab.run(&format!("train study.toml {ALL_TARGETS} --set train.tune=true --out run"));
    lab.assert_identical("ours", "run");
    assert_same_tables(&lab, "ours", "run");

    let predictions = &training.predictions;
    assert_eq!(predictions.classes("class").unwrap(), lab.column("run/predictions.tsv", "class"));
    assert_eq!(predictions.metrics("class", Split::Test).unwrap()["auc"], lab.test_score("run", "class", "auc"));
    let numbers = predictions.values("number").unwrap().column("number").unwrap();
    assert!(numbers.iter().zip_eq(lab.numbers("run/predictions.tsv", "number")).all(|(a, b)| (a - b).abs() < 1e-5));

    // It knows its own patients before it is ever saved, and the command can use it afterwards.
    let new = "--view view1=view1.tsv --view view2=view2.tsv --clinical clinical.tsv --set threads=1";
    lab.run(&format!("predict ours {new} --out new"));
    let plain = Settings { threads: 1, ..Settings::default() };
    for (folder, model) in [("unsaved", &training.model), ("loaded", &Model::load(lab.path("run")).unwrap())] {
        let prediction = polyome::predict(model, &dataset, &plain).unwrap();
        assert_eq!(prediction.predictions.splits, predictions.splits);
        prediction.save(lab.path(folder)).unwrap();
        assert_same_tables(&lab, folder, "new");
    }

    let options = ExplainOptions { refits: 1, ..ExplainOptions::default() };
    polyome::explain(&training.model, &dataset, &settings, &options).unwrap().save(lab.path("explained")).unwrap();
    lab.run("explain run --refits 1 --set threads=1 --out theirs");
    assert_same_tables(&lab, "explained", "theirs");
    assert_same_tables(&lab, "explained/imputed", "theirs/imputed");
    let one_view = "explain ours --view view1=view1.tsv --clinical clinical.tsv --refits 0 --out again";
    assert!(lab.refusal(one_view).contains("Give it too, with --view view2=FILE"));
    lab.run(&format!("{one_view} --view view2=view2.tsv"));
}

#[test]
fn the_other_methods_give_the_command_s_tables() {
    let lab = Lab::new();
    let dataset = in_memory(&lab);
    let mut settings = settings(&lab);
    settings.cv.folds = 2;
    polyome::cross_validate(&dataset, &settings).unwrap().save(lab.path("our-cv")).unwrap();
    lab.run(&format!("cv study.toml {ALL_TARGETS} --folds 2 --out cv"));

    let decomposition =
        polyome::jive(&dataset, &settings, &JiveOptions { permutations: 20, ..Default::default() }).unwrap();
    decomposition.save(lab.path("our-jive")).unwrap();
    lab.run("jive study.toml --permutations 20 --matrices --out jive");
    let joint = decomposition.matrix("view2", Some(PartKind::Joint)).unwrap();
    let written = lab.numbers("jive/matrices/view2_joint.tsv", &joint.columns[3]);
    assert!(joint.column(&joint.columns[3]).unwrap().iter().zip_eq(written).all(|(a, b)| (a - b).abs() < 1e-5));

    let options = FactorOptions { smoothing: 0.5, ..FactorOptions::new(FactorMethod::Pca, 3) };
    polyome::factor(&dataset, &settings, &options).unwrap().save(lab.path("our-pca")).unwrap();
    lab.run("factor study.toml --rank 3 --smoothing 0.5 --out pca");
    for folder in ["cv", "jive", "pca"] {
        assert_same_tables(&lab, &format!("our-{folder}"), folder);
    }
}

#[test]
fn mistakes_are_errors_and_warnings_stay_with_their_own_result() {
    let lab = Lab::new();
    let plain = Settings { threads: 1, ..Settings::default() };
    let refusal = |dataset: Dataset, settings: &Settings| polyome::check(&dataset, settings).err().unwrap().to_string();
    let one_view = || Dataset::new().view("rna", array(&lab, "view1.tsv"));
    assert!(Array::new(["a", "b"], ["x"], vec![1.0]).unwrap_err().to_string().contains("needs 2 values, and has 1"));
    assert!(refusal(Dataset::new(), &plain).contains("there is no view"));
    assert!(refusal(one_view(), &settings(&lab)).contains("target names a column"));
    assert!(refusal(one_view().network("dna", Table::new()), &plain).contains("view dna has no file"));
    let ragged = Table::new().column("sample", ["a", "b"]).column("age", [50]);
    assert!(
        refusal(one_view().clinical(ragged), &plain).starts_with("clinical table 1: it needs columns of one length")
    );
    let twice = Array::new(["a", "a"], ["x"], vec![1.0, 2.0]).unwrap();
    assert!(refusal(Dataset::new().view("rna", twice), &plain).starts_with("view rna: sample \"a\" appears twice"));
    let mut wrong = plain.clone();
    (wrong.model.latent, wrong.cv.folds) = (0, 1);
    assert!(refusal(one_view(), &wrong).starts_with("2 problems"));

    let pca = |dataset| polyome::factor(&dataset, &plain, &FactorOptions::new(FactorMethod::Pca, 1)).unwrap();
    let gappy = Array::new(["a", "b", "c", "d"], ["x"], vec![1.0, f32::INFINITY, 4.0, 2.5]).unwrap();
    let warned = pca(Dataset::new().view("rna", gappy));
    assert!(warned.overview.warnings[0].contains("left out 1 sample"));
    assert!(!pca(one_view()).overview.warnings.concat().contains("left out"));
    assert!(warned.save(lab.path(".")).unwrap_err().to_string().contains("is not empty"));
    assert!(!lab.path("scores.tsv").exists());
}

#[test]
fn an_interrupted_training_continues_from_its_checkpoint() {
    struct StopAtSeven(AtomicU64);

    impl Progress for StopAtSeven {
        fn is_interrupted(&self) -> bool {
            self.0.fetch_add(1, Relaxed) == 6
        }
    }

    let lab = Lab::new();
    let study = Study::new(
        &in_memory(&lab),
        &Settings { target: vec![], survival: vec![], covariate: vec![], ..settings(&lab) },
    );
    let study = study.unwrap();
    let runner = || Runner::new(&study).unwrap().with_checkpoints(lab.path("work"), false);
    assert!(matches!(runner().with_progress(&StopAtSeven(0.into())).train(), Err(Error::Interrupted)));
    let continued = runner().train().unwrap();
    assert_eq!(continued.overview.summary["resumed_from_step"], 7);
    let whole = Runner::new(&study).unwrap().train().unwrap();
    assert_eq!(continued.predictions.embeddings.to_vec(), whole.predictions.embeddings.to_vec());
}
