//! Sample ids, and how those of one file are found in another.

mod barcode;
mod index;
mod key;
mod spelling;

pub use barcode::{is_barcode, is_tumour, patient_of};
pub use index::{Found, IdIndex};
pub use key::{Choice, IdSet, Key, best_key};
pub use spelling::{file_stem, plain};

/// The cohort's id for each id of each view. It differs only where views spell one sample differently.
/// The error has ids that cannot be told apart.
pub fn common_ids(views: &[&[String]]) -> Result<Vec<Vec<String>>, Vec<String>> {
    let mut common = barcode::common_ids(views);
    spelling::unify(&mut common)?;
    Ok(common)
}

pub fn ambiguous_ids(ids: &[String]) -> String {
    format!(
        "the ids {} differ only in spelling, so it is unclear which of them are one sample. Spell each sample's id \
         one way in every file",
        crate::examples(ids)
    )
}
