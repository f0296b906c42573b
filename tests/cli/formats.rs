//! Every file format, against the Python libraries that users read and write them with; `check` and `pack`.

use std::fs;

use polyome_cohort::{Clinical, Layout, Matrix, Network, Values, View, ViewSource, seed::Seed};
use rand::RngExt;
use serde_json::{Value, from_value};

use crate::support::{Lab, POLYOME, Process, repository, succeed};

const VIEWS: [&str; 20] = [
    "annotated.tsv",
    "long.csv",
    "long.parquet",
    "patients_first.xlsx",
    "sheets.xlsx",
    "samples",
    "10x.h5",
    "german.csv",
    "write_table.txt",
    "xena.tsv.gz",
    "cbioportal.txt",
    "view.gct",
    "series_matrix.txt",
    "view.xlsx",
    "view.parquet",
    "by_feature.parquet",
    "10x",
    "dense.h5ad",
    "csr.h5ad",
    "csc.h5ad",
];

fn in_every_format() -> Lab {
    let lab = Lab::new();
    succeed(lab.program("python3", "").arg(repository("tests/formats/write.py")));
    lab
}

/// Runs a command that may have 1.5 GB of heap. Returns its exit code and its log.
fn capped(lab: &Lab, line: &str) -> (Option<i32>, String) {
    let mut process =
        Process::start(lab.program("sh", "-c").arg(format!("ulimit -d 1500000 && exec {POLYOME} {line}")));
    (process.wait(), process.log())
}

#[test]
#[ignore = "needs ../shared, and Python with .ci/requirements.txt"]
fn the_sample_files_are_read_as_python_reads_them() {
    let folder = repository("../shared/data/formats");
    let printed =
        succeed(std::process::Command::new("python3").arg(repository("tests/formats/expect.py")).arg(&folder));
    let expected: Value = serde_json::from_str(&printed).unwrap();
    let each = |kind: &str| {
        expected[kind].as_array().unwrap().iter().map(|item| (folder.join(item["file"].as_str().unwrap()), item))
    };
    let covered: Vec<_> = ["views", "tables", "networks"].into_iter().flat_map(each).map(|(file, _)| file).collect();
    for entry in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        assert!(covered.iter().any(|file| file.starts_with(&entry)), "nothing is expected of {entry:?}");
    }
    for (file, item) in each("views") {
        let source = ViewSource { modality: from_value(item["modality"].clone()).unwrap(), ..ViewSource::of(&file) };
        let matrix = Matrix::read(&source, Values::in_memory()).unwrap();
        let layout = Layout::settle(std::slice::from_ref(&matrix.axes), None).unwrap();
        let matrix = matrix.tidy(&layout.selections[0]).unwrap();
        let ids = matrix.axes.rows.names().to_vec();
        let view =
            View::new(matrix, &(0..ids.len() as u32).map(Some).collect::<Vec<_>>(), None, &ViewSource::default())
                .unwrap();
        assert_eq!(serde_json::json!([ids.len(), view.features.len()]), item["shape"], "{file:?}");
        let cells = (0..view.samples.len()).flat_map(|row| view.row(row).into_owned()).filter(|cell| !cell.is_nan());
        let (sum, expected) = (cells.map(f64::from).sum::<f64>(), item["sum"].as_f64().unwrap());
        assert!((sum - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{file:?}: {sum} and {expected}");
        for [sample, feature, value] in from_value::<Vec<[String; 3]>>(item["cells"].clone()).unwrap() {
            let row = view.samples.iter().position(|&place| ids[place as usize] == sample);
            let found = row.map_or(f32::NAN, |row| view.row(row)[view.features.binary_search(&feature).unwrap()]);
            assert_eq!(
                found.to_string(),
                (value.parse::<f64>().unwrap() as f32).to_string(),
                "{file:?} {sample} {feature}"
            );
        }
    }
    for (file, item) in each("tables") {
        let table = Clinical::read(&file).unwrap();
        assert_eq!(serde_json::json!(table.samples()), item["samples"], "{file:?}");
        assert_eq!(
            serde_json::json!(table.column(item["column"].as_str().unwrap(), table.samples()).unwrap()),
            item["values"],
            "{file:?}"
        );
    }
    for (file, item) in each("networks") {
        let source = ViewSource { network: Some(file), min_score: item["min_score"].as_f64(), ..ViewSource::default() };
        let network = Network::read(&source, &from_value::<Vec<_>>(item["nodes"].clone()).unwrap()).unwrap().unwrap();
        assert_eq!(network.edge_count(), item["edges"]);
    }
}

#[test]
#[ignore = "needs Python with .ci/requirements.txt"]
fn one_cohort_gives_the_same_results_in_every_format() {
    let lab = in_every_format();
    lab.run("train study.toml --out plain");
    let views = VIEWS.map(|file| format!("study.toml --view view1={file}"));
    let tables = ["clinical.xlsx", "clinical.parquet", "clinical_cbioportal.txt", "cohort.h5mu"]
        .into_iter()
        .chain(["sheets.xlsx", "clinical_series.txt", "patients.csv --clinical specimens.csv"])
        .map(|file| format!("study.toml --clinical {file}"));
    let networks = "--network view1=view1_network.tsv --network view2=view2_network.tsv";
    let model =
        "--set threads=1 --set model.hidden=12 --set model.latent=5 --set train.batch_size=32 --set train.steps=20";
    for study in views
        .into_iter()
        .chain(tables)
        .chain([format!("cohort.h5mu {networks} --target class --split split {model} --set train.tune=false")])
    {
        println!("{study}");
        lab.run(&format!("train {study} --force --out other"));
        lab.assert_identical("plain", "other");
    }
}

#[test]
#[ignore = "needs Python with .ci/requirements.txt"]
fn a_cut_or_corrupt_file_is_an_error_and_never_a_crash() {
    let (lab, mut generator) = (in_every_format(), Seed(0).generator());
    lab.run("pack study.toml --out packed");
    let files = VIEWS.into_iter().filter(|file| !["10x", "samples", "long.csv"].contains(file)).chain([
        "10x/matrix.mtx",
        "cohort.h5mu",
        "packed/view1.polyome",
    ]);
    for file in files {
        let (bytes, check) = (fs::read(lab.path(file)).unwrap(), format!("check study.toml --view view1={file}"));
        lab.write(file, &bytes[..bytes.len() / 2]);
        let (code, log) = capped(&lab, &check);
        assert!(code == Some(2) && log.contains(file), "half of {file}: {log}");
        for _ in 0..3 {
            let mut damaged = bytes.clone();
            (0..20).for_each(|_| damaged[generator.random_range(0..bytes.len())] = generator.random());
            lab.write(file, damaged);
            let (code, log) = capped(&lab, &check);
            assert!(matches!(code, Some(0 | 2)) && !log.contains("panicked"), "{file}: {log}");
        }
    }
}

#[test]
fn sizes_past_the_limits_are_refused_within_a_memory_cap() {
    let lab = Lab::new();
    lab.write("barcodes.tsv", (0..40_000).map(|number| format!("c{number}\n")).collect::<String>());
    fs::copy(lab.path("barcodes.tsv"), lab.path("genes.tsv")).unwrap();
    let market = |sizes: &str| format!("%%MatrixMarket matrix coordinate real general\n{sizes} 1000000000\n1 1 1\n");
    let cases = [
        (market("9000000000 9000000000"), "the limits are"),
        (market("40000 40000"), "polyome pack"),
        ("#1.3\n999999999999\t5\t0\t0\n".into(), "the limits are"),
        ("x".repeat(65 << 20), "at most 64 MiB"),
        (lab.text("view1.tsv") + &"\n".repeat(3 << 20), "can be blank"),
        (["a\t".repeat(5_000_200), "1\t".repeat(9)].join("b\n"), "the limits are"),
    ];
    for (text, cause) in cases {
        lab.write("large", text);
        let (code, log) = capped(&lab, "check --view view=large");
        assert!(code == Some(2) && log.contains(cause), "{log}");
    }
}

#[test]
fn a_packed_study_gives_the_same_results_also_when_streamed() {
    let lab = Lab::new();
    lab.transpose("view2.tsv");
    let flags = "--set views.view1.top_variance=40 --set precision=f64";
    lab.run(&format!("train study.toml {flags} --out plain"));
    lab.run(&format!("pack study.toml {flags} --out packed"));
    assert!(lab.refusal("pack packed/study.toml --force --out packed").contains("an input"));
    ["view1.tsv", "view1_network.tsv", "clinical.tsv"].iter().for_each(|name| fs::remove_file(lab.path(name)).unwrap());
    lab.run("train packed/study.toml --out mapped");
    lab.assert_identical("plain", "mapped");
    for flags in ["--replicas 2", "--set data.streaming=always", "--set data.streaming=always --replicas 2"] {
        lab.run(&format!("train packed/study.toml {flags} --force --out other"));
        ["history.tsv", "predictions.tsv"]
            .iter()
            .for_each(|name| lab.assert_close(&format!("plain/{name}"), &format!("other/{name}"), 1e-9));
    }
    lab.run("predict plain --view view1=packed/view1.polyome --view view2=view2.tsv --out again");
    assert_eq!(lab.text("plain/predictions.tsv"), lab.text("again/predictions.tsv"));

    let mut bytes = fs::read(lab.path("packed/view1.polyome")).unwrap();
    bytes[5000] ^= 1;
    lab.write("packed/view1.polyome", &bytes);
    assert!(lab.refusal("check packed/study.toml").contains("is damaged"));
    bytes[8] = 3;
    lab.write("packed/view1.polyome", bytes);
    assert!(lab.refusal("check packed/study.toml").contains("format 3"));
}

#[test]
fn check_gives_an_account_or_every_problem() {
    let lab = Lab::new();
    lab.edit("view2.tsv", |rows| rows[1..].iter_mut().for_each(|row| row[1] = "3".into()));
    let account = lab.run("check study.toml --survival time,event --out checked");
    for part in
        ["25 features", "z-scores of 24 features, 1 dropped as constant", "events in 81 samples", "memory: about"]
    {
        assert!(account.contains(part), "{account}");
    }
    assert_eq!(lab.summary("checked")["views"]["view1"]["features"], 60);
    lab.run("train study.toml --set data.complete_samples=true --out run");
    assert!(account.contains(&format!("; {} have every view", lab.table("run/predictions.tsv").len() - 1)));
    assert!(lab.table("run/features.tsv").iter().any(|row| row[..4] == ["view2_f01", "view2", "none", "constant"]));

    lab.edit("view1.tsv", |rows| rows[2][2] = "high".into());
    let message =
        lab.refusal("check study.toml --network view2=view1_network.tsv --target clas --split age --view view3=absent");
    for cause in [
        "5 problems",
        "\"high\" is not a number",
        "no edge joins",
        "no column \"clas\"",
        "Use train, validation or test",
        "no such file",
    ] {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn barcodes_join_views_and_the_clinical_table() {
    let lab = Lab::new();
    lab.run("train study.toml --out plain");
    let spell = |name: &str, spelling: &str| {
        lab.edit(name, |rows| rows[1..].iter_mut().for_each(|row| row[0] = spelling.replace("XXXX", &row[0])));
    };
    spell("view1.tsv", "TCGA.A1.XXXX.01A.11R.A084.07");
    spell("view2.tsv", "TCGA-A1-XXXX-01B");
    spell("clinical.tsv", "TCGA-A1-XXXX");
    lab.transpose("view1.tsv");
    lab.run("train study.toml --replicas 2 --out barcodes");
    assert_eq!(lab.summary("plain")["views"], lab.summary("barcodes")["views"]);
    let splits = |run: &str| lab.table(&format!("{run}/predictions.tsv")).iter().filter(|row| row[1] == "test").count();
    assert_eq!((lab.table("barcodes/predictions.tsv").len(), splits("barcodes")), (102, splits("plain")));
}

/// As the Python package hands a view over.
fn write_array(lab: &Lab, name: &str, rows: &[Vec<String>], is_scratch: bool) {
    let cells = rows[1..].iter().flat_map(|row| &row[1..]).map(|cell| cell.parse().unwrap_or(f32::NEG_INFINITY));
    let cells: Vec<_> = cells.flat_map(f32::to_le_bytes).collect();
    let mut bytes = [*b"\x89POLYARR", 1_u64.to_le_bytes(), (4096 + cells.len() as u64).to_le_bytes()].concat();
    bytes.resize(4096, 0);
    let ids: Vec<_> = rows[1..].iter().map(|row| &row[0]).collect();
    let index = serde_json::json!({
        "rows": ids, "columns": rows[0][1..], "title": "sample", "is_frame": true, "is_scratch": is_scratch,
    });
    lab.write(name, [bytes, cells, index.to_string().into_bytes()].concat());
}

#[test]
fn an_array_that_is_handed_over_trains_as_its_table_does() {
    let lab = Lab::new();
    lab.run("train study.toml --out run");
    write_array(&lab, "kept", &lab.table("view1.tsv"), false);
    write_array(&lab, "scratch", &lab.table("view2.tsv"), true);
    lab.run("train study.toml --view view1=kept --view view2=scratch --out arrays");
    lab.assert_identical("run", "arrays");

    assert!(lab.refusal("check study.toml --view view2=scratch").contains("already used"));
    let whole = std::fs::read(lab.path("kept")).unwrap();
    for length in [8, 20, 5000, whole.len() - 1] {
        lab.write("cut", &whole[..length]);
        assert!(lab.refusal("check study.toml --view view1=cut").contains("this array is damaged"));
    }
}
