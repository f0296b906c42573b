//! Ids that a tool has respelt: without leading zeros, by R's `make.names`, in another case, or as a file's path.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use super::is_barcode;

/// What instruments and pipelines put after a sample's name to name its file.
#[rustfmt::skip]
const FILE_ENDINGS: [&str; 49] = [
    ".gz", ".tsv", ".txt", ".csv", ".tab", ".out", ".sf", ".results",
    ".raw", ".RAW", ".d", ".mzML", ".mzml", ".mzXML", ".wiff", ".dia", ".htrms", ".CEL", ".cel",
    ".bam", ".sam", ".cram", ".sorted", "_sorted", ".markdup", ".sortedByCoord", "Aligned", "ReadsPerGene",
    ".counts", "_counts", ".count", "_count", ".htseq", "_htseq", ".featureCounts", ".genes", ".isoforms",
    ".quant", "_quant", "/quant", "/abundance", ".rna_seq", ".augmented_star_gene_counts",
    ".mirbase21", ".mirnas", ".quantification", ".methylation_array", ".sesame", ".level3betas",
];

/// The sample's name in the path of its file, such as `S1` in `D:\runs\S1.raw` or `salmon/S1/quant.sf`.
/// An id with no known ending is not taken for a path.
pub fn file_stem(id: &str) -> &str {
    let mut rest = id;
    while let Some(shorter) =
        FILE_ENDINGS.iter().filter_map(|ending| rest.strip_suffix(ending)).min_by_key(|rest| rest.len())
    {
        rest = shorter;
    }
    let name = || rest.trim_end_matches(['/', '\\', '.', '_']).rsplit(['/', '\\']).next().unwrap_or_default();
    if rest.len() < id.len() && !name().is_empty() { name() } else { id }
}

/// What is the same in every spelling of an id.
pub fn plain(id: &str) -> String {
    let stem = file_stem(id);
    // R puts an X before a name that does not start with a letter.
    let stem =
        stem.strip_prefix(['X', 'x']).filter(|rest| rest.starts_with(|c: char| !c.is_alphabetic())).unwrap_or(stem);
    let number = stem.strip_suffix(".0").unwrap_or(stem);
    if number.bytes().all(|byte| byte.is_ascii_digit()) {
        return format!("0{}", number.trim_start_matches('0'));
    }
    // macOS writes an accent in a file's name as a character of its own.
    let stem = if stem.is_ascii() { Cow::from(stem) } else { stem.nfc().collect() };
    stem.chars()
        .map(|letter| if letter.is_alphanumeric() { letter } else { '.' })
        .flat_map(char::to_lowercase)
        .collect()
}

/// Of ids with one [`plain`] form. Tools write only points and underscores, so `P1+` and `P1-` are two samples.
pub fn could_be_one<'a>(spellings: impl IntoIterator<Item = &'a str>) -> bool {
    let signs = |id| file_stem(id).replace(|letter: char| letter.is_alphanumeric() || "._".contains(letter), "");
    spellings.into_iter().map(signs).filter(|signs| !signs.is_empty()).all_equal()
}

/// Gives each sample one spelling in all views: the shortest, but with its leading zeros.
pub(super) fn unify(views: &mut [Vec<String>]) -> Result<(), Vec<String>> {
    if views.iter().all_equal() {
        return Ok(());
    }
    let places = views.iter().enumerate().flat_map(|(view, ids)| {
        ids.iter().enumerate().filter(|(_, id)| !is_barcode(id)).map(move |(row, id)| (plain(id), (view, row)))
    });
    let is_respelt = |places: &Vec<(usize, usize)>| !places.iter().map(|&(view, row)| &views[view][row]).all_equal();
    for places in places.into_group_map().into_values().filter(is_respelt).sorted().collect_vec() {
        let mut by_view: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
        places.iter().for_each(|&(view, row)| _ = by_view.entry(view).or_default().insert(&views[view][row]));
        let all: BTreeSet<_> = by_view.values().flatten().copied().collect();
        // A view that has every spelling shows that they are different samples.
        if by_view.values().any(|own| *own == all) {
            continue;
        }
        if by_view.values().any(|own| own.len() > 1) {
            return Err(all.into_iter().map(String::from).collect());
        }
        if could_be_one(all.iter().copied()) {
            let best = all.into_iter().min_by_key(|id| id.trim_start_matches('0').len()).unwrap_or_default().to_owned();
            places.into_iter().for_each(|(view, row)| views[view][row] = best.clone());
        }
    }
    Ok(())
}
