//! What a column's name says, whatever its case and punctuation.

use itertools::Itertools;

use crate::nearest;

/// Names of a column of sample ids, the most specific first.
const SAMPLE_COLUMNS: [&str; 8] =
    ["sample", "sampleid", "samplename", "samples", "patient", "patientid", "subject", "subjectid"];
/// Starts of the name of a column of features.
const FEATURE_COLUMNS: [&str; 8] = ["gene", "feature", "probe", "hugo", "symbol", "idref", "mirna", "protein"];
const ID_WORDS: [&str; 5] = ["id", "barcode", "uuid", "accession", "identifier"];
/// What R, readr and pandas call a column that had no name.
const NO_NAMES: [&str; 6] = ["", "x", "v", "unnamed", "index", "level"];

/// The letters and digits, in lower case.
pub fn letters(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The runs of letters, in lower case. `ModelID` has two.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        spaced.extend((follows_lower_case && letter.is_uppercase()).then_some(' '));
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        follows_lower_case = letter.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// Whether a word of the name, or two in a row such as those of `P.Value`, is one of `known`.
pub fn has_word(name: &str, known: &[&str]) -> bool {
    let words = words(name);
    let pairs = words.iter().tuple_windows().map(|(first, second)| format!("{first}{second}"));
    words.iter().cloned().chain(pairs).any(|word| known.contains(&word.as_str()))
}

pub fn has_digit(name: &str) -> bool {
    name.contains(|character: char| character.is_ascii_digit())
}

/// How strongly a column's name says that it holds sample ids; 0 is the strongest.
pub fn names_samples(name: &str) -> Option<usize> {
    let letters = letters(name);
    SAMPLE_COLUMNS.iter().position(|known| *known == letters)
}

pub fn names_features(name: &str) -> bool {
    let letters = letters(name);
    FEATURE_COLUMNS.iter().any(|start| letters.starts_with(start))
}

/// Such as `patient`, `lab_id` or `ModelID`, but not the gene `ID1`.
pub fn names_ids(name: &str) -> bool {
    let ends_in_id = || words(name).last().is_some_and(|word| ID_WORDS.contains(&word.as_str()));
    name.ends_with(char::is_alphabetic) && (names_samples(name).is_some() || ends_in_id())
}

/// Such as `Unnamed: 0`, `X` or `...1`.
pub fn is_unnamed(name: &str) -> bool {
    NO_NAMES.contains(&words(name).concat().as_str())
}

/// The column with exactly this name, or else with this name in another letter case.
pub fn find_column(names: &[String], wanted: &str) -> Result<usize, String> {
    let mut found = names.iter().positions(|name| name == wanted).collect_vec();
    if found.is_empty() {
        found.extend(names.iter().positions(|name| name.to_lowercase() == wanted.to_lowercase()));
    }
    match found[..] {
        [index] => Ok(index),
        [] => {
            let nearest = nearest(wanted, names.iter().map(String::as_str)).unwrap_or_default();
            Err(format!("there is no column {wanted:?}. The nearest is {nearest:?}"))
        }
        _ => Err(format!("{} columns are called {wanted:?}. Rename all but one", found.len())),
    }
}
