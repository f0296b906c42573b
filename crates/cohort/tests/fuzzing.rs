//! Our parsers on damaged files: an error is fine, a panic is not. `PROPTEST_CASES=200000` makes a long run.

mod support;

use std::path::Path;

use polyome_cohort::{Clinical, Matrix, Network, SamplesIn, Selection, Values, View, ViewSource};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use support::names;

const SEEDS: [&str; 12] = [
    "sample\ta\tb\nx\t1.5\tNA\n\"y\"\"\"\t-2\t4\n",
    "Title;;\n;a;b\nx;1,5;2\ny;3;4\n",
    "#1.3\n2\t2\t1\t1\nid\td\ta\tb\nkind\t\tu\tv\nx\tt\t1\t2\ny\tt\t3\t4\n",
    "!Series\n!series_matrix_table_begin\nID_REF\ta\tb\nx\t1\t2\n!series_matrix_table_end\n",
    "%%MatrixMarket matrix coordinate real general\n%\n2 2 2\n1 1 3\n2 2 4\n",
    "protein1 protein2 combined_score\nx y 900\ny a 450\n",
    "Hugo_Symbol,Entrez_Gene_Id,TCGA-A1-A0SH-01,TCGA.A1.A0SH.11A\n,7,1,2\nx,8,3,4\n",
    "sample,feature,view,value\nx,a,v,1\ny,b,v,2\n",
    "#sequenced_samples: z\nHugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\na\tSplice_Site\tx\nb\tSilent\ty\n",
    "Protein IDs\tLFQ intensity x\tLFQ intensity y\tReverse\na\t1\t2\nb\t3\t4\t+\n",
    "a\t1\nb\t2\n__no_feature\t3\n",
    "!Series_title\tt\n!Sample_geo_accession\tx\ty\n!Sample_characteristics_ch1\tage: 1\tage: 2\n",
];
const PIECES: [&[u8]; 18] = [
    b"\t",
    b"\n",
    b"\r",
    b",",
    b";",
    b"\"",
    b"#",
    b"!",
    b" ",
    b"-",
    b"e",
    b"0",
    b"99999999999999999999",
    b"\0",
    b"\xff",
    b"\xc3\xa9",
    b"",
    b"\t\t\n",
];

fn read_in_every_way(path: &Path) {
    for side in [SamplesIn::Rows, SamplesIn::Columns] {
        if let Ok(matrix) = Matrix::read(&ViewSource::of(path), Values::in_memory()) {
            let mut tables = Clinical::read_all(&[path.into(), path.into()], &[]).ok();
            let _ = polyome_cohort::Layout::settle(std::slice::from_ref(&matrix.axes), None);
            let _ = polyome_cohort::Layout::settle(&[matrix.axes.clone(), matrix.axes.clone()], tables.as_mut());
            let _ = matrix
                .tidy(&Selection::all(side))
                .and_then(|matrix| View::new(matrix, &[Some(1), Some(0)], None, &ViewSource::default()));
        }
    }
    let _ =
        Clinical::read(path).map(|table| table.column(&table.header[table.header.len() - 1], table.samples()).is_ok());
    for table in [None, Some(path.to_owned())] {
        let source =
            ViewSource { network: Some(path.into()), aliases: table.clone(), genes: table, ..ViewSource::default() };
        let _ =
            Network::read(&source, &names(&["a", "x", "y"])).map(|network| network.map(|network| network.laplacian()));
    }
}

fn store(folder: &Path, text: &str) -> Vec<u8> {
    std::fs::write(folder.join("text"), text).unwrap();
    let matrix =
        Matrix::read(&ViewSource::of(folder.join("text")), Values::in_new_file(&folder.join("store")).unwrap());
    matrix.unwrap().tidy(&Selection::all(SamplesIn::Rows)).unwrap().seal(&folder.join("store")).unwrap();
    std::fs::read(folder.join("store")).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_never_panics(
        seed in prop::sample::select(&SEEDS[..]),
        edits in prop::collection::vec((any::<Index>(), 0..6_usize, prop::sample::select(&PIECES[..])), 0..6),
    ) {
        let (folder, mut bytes) = (tempfile::tempdir().unwrap(), seed.as_bytes().to_vec());
        for (place, removed, piece) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..bytes.len().min(start + removed), piece.iter().copied());
        }
        for (name, text) in [("barcodes.tsv", &b"x\ny\n"[..]), ("genes.tsv", b"a\nb\n"), ("matrix.mtx", &bytes)] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        read_in_every_way(&folder.path().join("matrix.mtx"));
    }

    #[test]
    fn damage_to_a_store_is_always_found(
        text in prop::sample::select(vec![SEEDS[0], "id,a,b,c,d,e\nx,0,2,0,0,NA\ny,0,0,0,1,0\n"]),
        place in any::<Index>(),
        change in 1..=u8::MAX,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut bytes = store(folder.path(), text);
        // The rest of the first page is padding.
        let places: Vec<_> = (0..32).chain(4096..bytes.len()).collect();
        bytes[*place.get(&places)] ^= change;
        let read = support::matrix(bytes).and_then(|matrix| View::new(matrix, &[Some(0), Some(1)], None, &ViewSource::default()));
        prop_assert!(read.is_err());
    }
}
