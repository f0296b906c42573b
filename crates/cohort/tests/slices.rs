//! A view's slices, each on a thread of its own, know what a reader of the whole file does.

mod support;

use std::{
    io::Write,
    ops::Range,
    path::Path,
    sync::mpsc::{Receiver, Sender, channel},
};

use itertools::Itertools;
use polyome_cohort::{Error, Matrix, Peers, Result, SamplesIn, Selection, Values, View, ViewSource};

const SAMPLES: usize = 23;
const FEATURES: usize = 40;
const RANGES: [Range<usize>; 3] = [0..1, 1..26, 26..FEATURES];

struct Channels {
    slice: usize,
    to: Vec<Sender<Vec<f64>>>,
    from: Vec<Receiver<Vec<f64>>>,
}

impl Channels {
    fn exchange(&self, parts: impl Iterator<Item = Vec<f64>>) -> Result<Vec<Vec<f64>>> {
        self.to.iter().zip(parts).for_each(|(sender, part)| drop(sender.send(part)));
        self.from.iter().map(|receiver| receiver.recv().map_err(|error| Error::Lost(error.to_string()))).collect()
    }
}

impl Peers for Channels {
    fn sum_over_replicas(&mut self, own: Vec<f64>) -> Result<Vec<f64>> {
        Ok(own)
    }

    fn gather_slices(&mut self, own: Vec<f64>) -> Result<Vec<Vec<f64>>> {
        self.exchange(std::iter::repeat(own))
    }

    fn exchange_slices(&mut self, parts: Vec<Vec<f32>>) -> Result<Vec<Vec<f32>>> {
        let parts = self.exchange(parts.iter().map(|part| part.iter().map(|cell| cell.to_bits().into()).collect()))?;
        Ok(parts.iter().map(|part| part.iter().map(|&bits| f32::from_bits(bits as u32)).collect()).collect())
    }

    fn slice(&self) -> usize {
        self.slice
    }
}

fn on_each_slice<T: Send>(work: impl Fn(&mut Channels) -> T + Sync) -> Vec<T> {
    let mut slices = (0..RANGES.len()).map(|slice| Channels { slice, to: vec![], from: vec![] }).collect_vec();
    for (from, to) in (0..RANGES.len()).cartesian_product(0..RANGES.len()) {
        let (sender, receiver) = channel();
        slices[from].to.push(sender);
        slices[to].from.push(receiver);
    }
    std::thread::scope(|scope| {
        let threads = slices
            .into_iter()
            .map(|mut own| {
                scope.spawn({
                    let work = &work;
                    move || work(&mut own)
                })
            })
            .collect_vec();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// The features are out of order, and two share a name. One sample has no value, and one feature in `zeros` is not zero.
fn table(samples_in: SamplesIn, zeros: usize) -> String {
    let cell = |row: usize, column: usize| match (row, column) {
        (0, 0) => "id".into(),
        (0, _) => format!("g{}", column * 7 % (FEATURES - 1)),
        (_, 0) => format!("s{}", row * 5 % SAMPLES),
        _ if row == 4 || (row * column).is_multiple_of(31) => "NA".into(),
        _ if !(row + column).is_multiple_of(zeros) => "0".into(),
        _ => format!("{}.5", row * column % 13),
    };
    let mut lines = match samples_in {
        SamplesIn::Rows => {
            (0..=SAMPLES).map(|row| (0..=FEATURES).map(|column| cell(row, column)).join(",")).collect_vec()
        }
        SamplesIn::Columns => {
            (0..=FEATURES).map(|column| (0..=SAMPLES).map(|row| cell(row, column)).join(",")).collect()
        }
    };
    lines.insert(9, format!("\n\"a row\nof text\"{}", ",word".repeat(lines[0].matches(',').count())));
    format!("# a comment\n{}\r\n", lines.join("\r\n"))
}

fn source(path: &Path) -> ViewSource {
    ViewSource { exclude: vec!["g3".into(), "g30".into()], ..ViewSource::of(path) }
}

/// In reverse, and without every third, as a replica might.
fn places(ids: &[String]) -> Vec<Option<u32>> {
    (0..ids.len() as u32).rev().map(|place| (place % 3 > 0).then_some(place)).collect()
}

fn read_slice(path: &Path, selection: &Selection, peers: &mut Channels) -> Result<(View, Vec<String>)> {
    View::read_slice(&source(path), selection, places, RANGES[peers.slice].clone(), peers)
}

fn pack(text: &Path, selection: &Selection, store: &Path) {
    let matrix = Matrix::read(&source(text), Values::in_new_file(store).unwrap()).unwrap();
    matrix.tidy(selection).unwrap().seal(store).unwrap();
}

fn describe(view: &View, features: Range<usize>) -> String {
    let rows = (0..view.samples.len()).map(|row| view.row(row)[features.clone()].to_vec()).collect_vec();
    let View { samples, observed_cells, levels, checksums, excluded_features, digest, .. } = view;
    format!(
        "{:?}",
        (&view.features[features], rows, samples, observed_cells, levels, checksums, excluded_features, digest)
    )
}

#[test]
fn slices_of_text_and_of_stores_have_their_part_of_the_whole_view() {
    for (samples_in, zeros) in SamplesIn::BOTH.into_iter().cartesian_product([1, 9]) {
        let folder = tempfile::tempdir().unwrap();
        let [text, zipped, store] = ["text", "zipped", "store"].map(|name| folder.path().join(name));
        std::fs::write(&text, table(samples_in, zeros)).unwrap();
        let mut encoder = flate2::write::GzEncoder::new(std::fs::File::create(&zipped).unwrap(), Default::default());
        encoder.write_all(table(samples_in, zeros).as_bytes()).and_then(|()| encoder.try_finish()).unwrap();
        let mut selection = Selection::all(samples_in);
        selection.samples.skipped = vec![6];
        pack(&text, &selection, &store);
        let matrix = Matrix::read(&source(&text), Values::in_memory()).unwrap().tidy(&selection).unwrap();
        let places = places(matrix.axes.rows.names());
        let whole = View::new(matrix, &places, None, &source(&text)).unwrap();
        assert_eq!((whole.is_sparse(), whole.excluded_features), (zeros > 1, 2));

        for path in [text, zipped, store] {
            let first = on_each_slice(|peers| read_slice(&path, &selection, peers).unwrap());
            // The middle slice's worker is replaced.
            let mut again = on_each_slice(|peers| match peers.slice {
                1 => Some(read_slice(&path, &selection, peers).unwrap()),
                slice => first[slice].0.rejoin(peers).map(|()| None).unwrap(),
            });
            for ((view, names), slice) in first.iter().zip(0..).chain([(&again.swap_remove(1).unwrap(), 1)]) {
                assert_eq!(describe(view, 0..view.features.len()), describe(&whole, RANGES[slice].clone()));
                assert_eq!(*names, whole.features);
            }
        }
    }
}

#[test]
fn other_files_and_damage_are_refused_at_the_start_and_later() {
    let folder = tempfile::tempdir().unwrap();
    let [text, other, store, damaged] = ["text", "other", "store", "damaged"].map(|name| folder.path().join(name));
    let selection = Selection::all(SamplesIn::Rows);
    std::fs::write(&text, table(SamplesIn::Rows, 1)).unwrap();
    std::fs::write(&other, table(SamplesIn::Rows, 1).replacen("1.5", "1.6", 1)).unwrap();
    pack(&text, &selection, &store);
    let mut bytes = std::fs::read(&store).unwrap();
    bytes[4096 + 4 * (2 * FEATURES + RANGES[2].start)] ^= 1;
    std::fs::write(&damaged, bytes).unwrap();

    for (sound, odd, sign) in [(&text, &other, "different data"), (&store, &damaged, "damaged")] {
        let at_start = on_each_slice(|peers| read_slice([sound, sound, odd][peers.slice], &selection, peers).map(drop));
        let held = on_each_slice(|peers| read_slice(sound, &selection, peers).unwrap().0);
        let later = on_each_slice(|peers| match peers.slice {
            2 => read_slice(odd, &selection, peers).map(drop),
            slice => held[slice].rejoin(peers),
        });
        for refusal in at_start.into_iter().chain(later).map(|result| result.unwrap_err().to_string()) {
            assert!(refusal.contains(sign), "{refusal}");
        }
    }
}

#[test]
fn an_outline_has_the_axes_of_a_full_read() {
    // Long enough for the sketches to leave out the middle, and with a column of notes that starts empty.
    let line = |row: usize| {
        let note = if row == 700 { "checked" } else { "" };
        format!("p{row},{note},{}", (0..1100).map(|column| (row * column % 17) as f32 / 4.0).join(","))
    };
    let header = format!("id,note,{}", (0..1100).map(|column| format!("g{column}")).join(","));
    let large = [header].into_iter().chain((0..1200).map(line)).join("\n");
    for text in [large, table(SamplesIn::Columns, 1), "#1.2\n1\t2\nName\tDescription\ta\tb\nx\ty\t1\t2\n".into()] {
        support::with_file(text, |path| {
            let [outline, full] =
                [Matrix::outline(&source(path)), Matrix::read(&source(path), Values::in_memory()).map(|own| own.axes)];
            assert!(format!("{:?}", outline.unwrap()) == format!("{:?}", full.unwrap()));
        });
    }
}
