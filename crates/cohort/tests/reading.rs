//! Files as people save them give the clean result, or a message that names the cause.

mod support;

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use polyome_cohort::{Clinical, Result, View};
use support::{names, with_file};

const CLEAN: &str = "sample\tEGFR\tTP53\n007\t1.5\tNA\n1e5\t-2.25\t4\nZoë\t0\t0.125\n";

fn view(bytes: impl AsRef<[u8]>) -> Result<(Vec<String>, View)> {
    support::view(bytes, Some(&mut with_file("id,age\n007,1\n1e5,2\nZoë,3\n", Clinical::read)?))
}

/// The view as text, or the error.
fn read(bytes: impl AsRef<[u8]>) -> String {
    let rows = |view: &View| (0..view.samples.len()).map(|row| format!("{:?}", view.row(row))).collect::<String>();
    view(bytes).map_or_else(
        |error| error.to_string(),
        |(samples, view)| format!("{samples:?} {:?} {}", view.features, rows(&view)),
    )
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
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
        format!("{CLEAN}Total\t-0.75\t4.125\n"),
        CLEAN.replace('\n', "\tchecked\n"),
        "Hugo_Symbol\tEntrez_Gene_Id\t007\t1e5\tZoë\nEGFR\t1956\t1.5\t-2.25\t0\nTP53\t7157\tNA\t4\t0.125\n".into(),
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
    let cases: [(Vec<u8>, &str); 15] = [
        ("#1.2\n2\t1\nName\tDescription\t007\ng\tx\t1\n".into(), "cut short"),
        ("!series_matrix_table_begin\nID_REF\t007\ng\t1\n".into(), "cut short"),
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
    assert_eq!((view.features.clone(), &*view.row(0)), (names(&["A", "A#2", "A#3"]), &[1.0, 2.0, 3.0][..]));
    assert_eq!((polyome_cohort::repeated_features(&view.features), view.samples), (2, vec![0]));
}

#[test]
fn quoted_cells_keep_their_separators_quotes_and_lines() {
    let clinical = with_file("sample,note\na,\"x, \"\"y\"\"\r\nz\"\nb,5\" UTR\n", Clinical::read).unwrap();
    assert_eq!(clinical.column("note", &names(&["a", "b"])).unwrap(), [Some("x, \"y\"\nz"), Some("5\" UTR")]);
}
