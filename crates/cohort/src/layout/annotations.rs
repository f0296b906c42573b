//! Rows and columns of numbers that are no measurements: coordinates, p-values, detection limits, row numbers.

use std::collections::HashSet;

use itertools::{Itertools, izip};

use crate::{
    Axis, Sketch,
    ids::is_barcode,
    sketch::Usual,
    words::{has_digit, has_word, letters},
};

/// Words for the results of a test, which no sample is called.
const TEST_WORDS: [&str; 8] = ["pval", "pvalue", "padj", "fdr", "qval", "qvalue", "logfc", "foldchange"];
const CONTROL_WORDS: [&str; 9] =
    ["lod", "loq", "lloq", "uloq", "qc", "blank", "detectionlimit", "missingdata", "unnamed"];
/// Words that describe a feature. With a digit, they may be part of a sample's name.
#[rustfmt::skip]
const DESCRIPTIVE_WORDS: [&str; 24] = [
    "start", "end", "stop", "pos", "position", "coordinate", "mapinfo", "length", "width", "entrez",
    "peptides", "sequences", "psms", "coverage", "mass", "mz", "rt", "retention", "charge", "score",
    "mean", "median", "average", "aveexpr",
];
/// Whole names that describe how a sample was run.
const RUN_NAMES: [&str; 8] = ["batch", "plate", "runorder", "injectionorder", "index", "level0", "date", "timestamp"];
/// Whole names of a numbered class, which MetaboAnalyst keeps among the features. It would give the answer away.
const CLASS_NAMES: [&str; 6] = ["label", "class", "group", "condition", "outcome", "phenotype"];
const TIME_WORDS: [&str; 4] = ["date", "time", "timestamp", "datetime"];

/// The first letters, then the pattern of words, numbers and signs. `S001` and `S17` have one shape.
fn shape(id: &str) -> String {
    let rest = id.trim_start_matches(char::is_alphabetic);
    let parts = rest.split_inclusive(|letter: char| !letter.is_alphanumeric());
    let pattern = parts.flat_map(|part| [if has_digit(part) { '0' } else { 'a' }, '-']);
    id[..id.len() - rest.len()].to_lowercase().chars().chain([' ']).chain(pattern).collect()
}

/// What `P7` and `P7 relapse` have in common.
fn stem(shape: &str) -> &str {
    shape.split('-').next().unwrap_or_default()
}

/// Whether each id's name says that it is no sample.
fn are_named_as_annotations(ids: &[String]) -> Vec<bool> {
    let is_short = |id: &str| id.len() <= 2 && !has_digit(id);
    // Among initials, `RT` is a patient.
    let are_initials = 2 * ids.iter().filter(|id| is_short(id)).count() > ids.len();
    let may_be_sample = |id: &str| has_digit(id) || (are_initials && is_short(id));
    let describes = |id: &str| !may_be_sample(id) && has_word(id, &DESCRIPTIVE_WORDS);
    ids.iter().map(|id| !is_barcode(id) && (has_word(id, &CONTROL_WORDS) || describes(id))).collect()
}

/// Those that no other file has, whose name is unlike the samples', and whose name or values say what they are.
/// `is_listed` tells the ids of the clinical table, and `is_shared` those of the other views.
pub fn among_samples(axis: &Axis, ids: &[String], is_listed: &[bool], is_shared: &[bool]) -> Vec<u32> {
    if axis.sketches.is_empty() || !is_listed.contains(&false) {
        return Vec::new();
    }
    // Two views may have the same annotations, so only the clinical table speaks against a name.
    let is_test = izip!(ids, is_listed).map(|(id, listed)| !listed && has_word(id, &TEST_WORDS)).collect_vec();
    let is_named = izip!(are_named_as_annotations(ids), is_listed, &is_test);
    let is_named = is_named.map(|(named, listed, &test)| test || (named && !listed)).collect_vec();
    let others = is_named.iter().positions(|named| !named).collect_vec();
    let mut sure = others.iter().copied().filter(|&place| is_listed[place] || is_shared[place]).collect_vec();
    let shapes = ids.iter().map(|id| shape(id)).collect_vec();
    let mut can_compare = true;
    if sure.is_empty() {
        // A file by itself: its samples are those that are named alike, or all if most are not.
        let counts = others.iter().map(|&place| &shapes[place]).counts();
        sure = others.iter().copied().filter(|&place| counts[&shapes[place]] > 1).collect();
        can_compare = 2 * sure.len() > others.len();
        sure = if can_compare { sure } else { others };
    }
    let sure_shapes: HashSet<_> = sure.iter().map(|&place| &shapes[place]).collect();
    let sure_stems: HashSet<_> = sure_shapes.iter().map(|shape| stem(shape)).collect();
    let is_sure = |sketch: &&Sketch| sure.binary_search(&(sketch.place as usize)).is_ok();
    let usual = Usual::among(&axis.sketches.iter().filter(is_sure).collect_vec()).filter(|_| can_compare);
    let is_unlike =
        |sketch: &&Sketch| sketch.numbers_the_rows || usual.as_ref().is_some_and(|usual| usual.excludes(sketch));
    let unlike: HashSet<_> = axis.sketches.iter().filter(is_unlike).map(|sketch| sketch.place as usize).collect();
    // Beside p-values stand other statistics, such as `logCPM` or `t`, whose values may look like a sample's.
    let has_tests = is_test.contains(&true);
    let is_suspect = |place: usize| unlike.contains(&place) || (has_tests && !has_digit(&ids[place]));
    let is_odd = |place: usize| !sure.is_empty() && !sure_shapes.contains(&shapes[place]) && !is_barcode(&ids[place]);
    let is_annotation = |&place: &usize| {
        let is_foreign = || !sure_stems.contains(stem(&shapes[place]));
        is_test[place] || (is_odd(place) && (is_named[place] || (is_foreign() && is_suspect(place))))
    };
    (0..ids.len()).filter(is_annotation).map(|place| place as u32).collect()
}

/// No other file can vouch for a feature, and features differ in every way, so the evidence must be plain.
/// `key` is the column that names the samples.
pub fn among_features(axis: &Axis, key: &str) -> Vec<u32> {
    let names = axis.names();
    let usual = Usual::among(&axis.sketches.iter().collect_vec());
    let is_annotation = |sketch: &&Sketch| {
        let name = &names[sketch.place as usize];
        let is_time = has_word(name, &TIME_WORDS) && usual.as_ref().is_some_and(|usual| usual.excludes(sketch));
        sketch.numbers_the_rows
            || (sketch.place == 0 && name == key)
            || name.starts_with("Unnamed: ")
            || RUN_NAMES.contains(&letters(name).as_str())
            || (sketch.is_whole && CLASS_NAMES.contains(&letters(name).as_str()))
            || (!has_digit(name) && (is_time || has_word(name, &TEST_WORDS) || has_word(name, &CONTROL_WORDS)))
    };
    let skipped = axis.sketches.iter().filter(is_annotation).map(|sketch| sketch.place).collect_vec();
    if skipped.len() < names.len() { skipped } else { Vec::new() }
}
