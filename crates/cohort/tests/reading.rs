//! Files as people save them give the clean result, or a message that names the cause.

use std::{io::Write, path::Path};

use flate2::{Compression, write::GzEncoder};
use polyome_cohort::{ClassTarget, Clinical, Layout, Matrix, Network, Result, SamplesIn, Scaling, Split, View};
use proptest::{prelude::*, test_runner::RngSeed};

const CLEAN: &str = "sample\tEGFR\tTP53\n007\t1.5\tNA\n1e5\t-2.25\t4\nZoë\t0\t0.125\n";

fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path())
}

fn view(bytes: impl AsRef<[u8]>) -> Result<(Vec<String>, View)> {
    let matrix = with_file(bytes, Matrix::read)?;
    let clinical = with_file("id,age\n007,1\n1e5,2\nZoë,3\n", Clinical::read)?;
    let layout = Layout::settle(std::slice::from_ref(&matrix.axes), &[None], Some(&clinical))?;
    let view = matrix.arrange(layout.samples_in[0], &layout.samples, |_| true, None)?;
    Ok((layout.samples, view))
}

/// The view as text, or the error.
fn read(bytes: impl AsRef<[u8]>) -> String {
    let rows = |view: &View| (0..view.samples.len()).map(|row| format!("{:?}", view.row(row))).collect::<String>();
    view(bytes)
        .map_or_else(|error| error.0, |(samples, view)| format!("{samples:?} {:?} {}", view.features, rows(&view)))
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

#[test]
fn every_spelling_gives_the_clean_result() {
    let expected = r#"["007", "1e5", "Zoë"] ["EGFR", "TP53"] [1.5, NaN][-2.25, 4.0][0.0, 0.125]"#;
    let texts = [
        CLEAN.into(),
        CLEAN.replace('\t', ","),
        CLEAN.replace('\t', " "),
        CLEAN.replace('\t', " , "),
        CLEAN.replace('\t', ";").replace('.', ","),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\t\n\n\t\t\n"),
        CLEAN.trim_end().into(),
        CLEAN.replace('-', "\u{2212}"),
        CLEAN.replace("sample\t", ""),
        CLEAN.replace("sample", ""),
        format!("\u{feff}{CLEAN}"),
        format!("#{CLEAN}"),
        format!("Expression, batch 2\t\t\n\n# made by a script\n{CLEAN}# end\n"),
        format!("\"{}\"", CLEAN.trim_end().replace('\t', "\",\"").replace('\n', "\"\n\"")),
        "gene\tDescription\tZoë\t1e5\t007\nTP53\ttumour protein\t0.125\t4\t\nEGFR\ta receptor\t0\t-2.25\t1.5\n".into(),
        ",sample,TP53,EGFR\n1,Zoë,0.125,0\n2,007,NA,1.5\n3,1e5,4,-2.25\n".into(),
    ];
    let missing = ["", "NaN", "null", "[Not Available]", "-Inf", "#N/A"].map(|word| CLEAN.replace("NA", word));
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.into_iter().chain(missing).map(String::into_bytes).chain([utf16, gzip(CLEAN)]) {
        assert_eq!(read(&bytes), expected, "{:?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_bad_file_gets_its_cause_and_place() {
    let cases: [(Vec<u8>, &str); 13] = [
        (CLEAN.replace("-2.25", "high").replace('\n', "\r\r").into(), "line 5, column 2"),
        (CLEAN.replace("1e5", "\"1e5").into(), "line 3: a quote opens here and is never closed"),
        (CLEAN.replace("-2.25", "high").into(), r#"line 3, column 2 ("EGFR"): "high" is not a number"#),
        (CLEAN.replace("-2.25", "high").replace('\n', "\r\n").into(), "line 3, column 2"),
        (CLEAN.replace("-2.25", "1e300").into(), "too large"),
        (CLEAN.replace("-2.25", "2,250").into(), "decimals or thousands"),
        (CLEAN.replace("\t4\n", "\n").into(), "line 3: this line has 2 cells and the header has 3"),
        (CLEAN.replace("1e5", "007").into(), r#"sample "007" appears twice"#),
        ("sample\tg\na\t1\nb\t2\n".into(), r#"Its rows are "a", "b" and its columns "g"; the other files have "007""#),
        (CLEAN.split_once('\n').unwrap().1.into(), "Add a header line"),
        (b"sample\tg\nZo\xeb\t1\n".into(), "Save the file as UTF-8"),
        (gzip(CLEAN)[..40].into(), "cut short or damaged"),
        (vec![], "no table"),
    ];
    for (bytes, cause) in cases {
        assert!(read(&bytes).contains(cause), "{} does not say {cause}", read(&bytes));
    }
}

#[test]
fn repeated_features_are_kept_apart_and_an_empty_sample_has_no_row() {
    let (_, view) = view("sample\tA\tA#2\tA\n007\t1\t2\t3\n1e5\tNA\tNA\tNA\n").unwrap();
    assert_eq!((view.features.clone(), view.row(0)), (names(&["A", "A#2", "A#3"]), &[1.0, 2.0, 3.0][..]));
    assert_eq!((view.samples, view.repeated_features), (vec![0], 1));
}

#[test]
fn without_a_clinical_table_the_views_orient_one_another() {
    let settle = |files: &[&str], stated| {
        let axes: Vec<_> = files.iter().map(|text| with_file(text, Matrix::read).unwrap().axes).collect();
        Layout::settle(&axes, &vec![stated; files.len()], None).map(|layout| layout.samples_in).map_err(|error| error.0)
    };
    let (by_row, by_column) = (",f,g\na,1,2\nb,3,4\n", ",b,a\nh,1,2\ni,3,4\n");
    assert_eq!(settle(&[by_row, by_column], None), Ok(vec![SamplesIn::Rows, SamplesIn::Columns]));
    assert!(settle(&[by_row], None).unwrap_err().contains("views.NAME.samples"));
    assert_eq!(settle(&[by_row], Some(SamplesIn::Columns)), Ok(vec![SamplesIn::Columns]));
    assert_eq!(settle(&["sample,TCGA-A1,TCGA-A2\nTP53,1,2\n"], None), Ok(vec![SamplesIn::Columns]));
}

#[test]
fn a_network_is_the_same_however_its_edges_are_listed() {
    let features = names(&["A", "B", "C", "D"]);
    let laplacian =
        |text: &str| with_file(text, |path| Network::read(path, &features)).map(|network| network.laplacian());
    let clean = laplacian("a\tb\tweight\nA\tB\t3\nB\tC\t4\n").unwrap();
    let scaled = [3.0, -3.0, 7.0, -3.0, -4.0, 4.0, -4.0, 0.0].map(|value| value / 50_f64.sqrt());
    assert_eq!((&clean.starts[..], &clean.columns[..]), (&[0, 2, 5, 7, 8][..], &[0, 1, 1, 0, 2, 2, 1, 3][..]));
    assert!(clean.values.iter().zip(scaled).all(|(found, expected)| (found - expected).abs() < 1e-15));
    assert_eq!(laplacian("C,b,4\nB,A,3\nA,B,1\nD,D,9\nA,Z,2\n").unwrap().values, clean.values);
    assert!(laplacian("A\tB\t1\nB\tC\t-1\n").err().unwrap().0.contains("line 2"));
    assert!(laplacian("ENSG1\tENSG2\n").err().unwrap().0.contains("no edge joins"));
}

#[test]
fn classes_come_from_training_rows_and_splits_from_any_case() {
    let text = "sample,Grade,kind,age,split\na,10,Male,1.5,Train\nb,2.0,male,2,TRAINING\nc,NA,x,3,\nd,7,x,4,test\n";
    let (clinical, samples) = (with_file(text, Clinical::read).unwrap(), names(&["a", "b", "c", "d", "e"]));
    let target = |column| ClassTarget::read(&clinical, column, &samples, &[0, 1, 2]);
    let grade = target("grade").unwrap();
    assert_eq!(grade.classes, ["2", "10"]);
    assert_eq!([0, 1, 2, 3, 4].map(|sample| grade.class_of(sample)), [Some(1), Some(0), None, None, None]);
    assert!(target("kind").unwrap_err().0.contains("differ only in case"));
    assert!(target("age").unwrap_err().0.contains("quantities"));
    assert!(target("grde").unwrap_err().0.contains(r#"The nearest is "Grade""#));
    let expected = [Split::Train, Split::Train, Split::Unassigned, Split::Test, Split::Unassigned];
    assert_eq!(Split::read(&clinical, "split", &samples).unwrap(), expected);
}

#[test]
fn quoted_cells_keep_their_separators_quotes_and_lines() {
    let clinical = with_file("sample,note\na,\"x, \"\"y\"\"\r\nz\"\nb,5\" UTR\n", Clinical::read).unwrap();
    assert_eq!(clinical.column("note", &names(&["a", "b"])).unwrap(), [Some("x, \"y\"\nz"), Some("5\" UTR")]);
}

#[test]
fn scaling_uses_training_rows_only_and_survives_constants() {
    let (_, view) = view("sample,a,constant,unseen\n007,1,0.1,NA\n1e5,3,0.1,NA\nZoë,1000,5,7\n").unwrap();
    let (scaling, mut scaled) = (Scaling::fit(&view, &[0, 1], Ok::<_, ()>).unwrap(), Vec::new());
    (0..3).for_each(|row| scaling.apply(view.row(row), &mut scaled));
    assert_eq!(format!("{scaled:?}"), "[-1.0, 0.0, NaN, 1.0, 0.0, NaN, 6.0, 0.0, 0.0]");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_never_panics(edits in prop::collection::vec((0..CLEAN.len(), prop::sample::select(&b"\t\n\r,;\"# -e9\0\xff"[..])), 1..8)) {
        let mut bytes = CLEAN.as_bytes().to_vec();
        edits.into_iter().for_each(|(place, byte)| bytes[place] = byte);
        prop_assert!(!read(&bytes).is_empty());
        with_file(&bytes, |path| (Clinical::read(path).is_ok(), Network::read(path, &names(&["007", "1.5"])).is_ok()));
    }
}
