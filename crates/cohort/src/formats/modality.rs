//! Which part to read of a file that holds several views.

use crate::{ViewSource, examples, words::letters};

/// What people call 10x's feature types. A study's view gets the second name.
pub const SYNONYMS: [&[&str]; 4] = [
    &["geneexpression", "rna", "mrna", "gex", "expression"],
    &["antibodycapture", "adt", "protein", "prot", "antibody"],
    &["peaks", "atac"],
    &["crisprguidecapture", "crispr"],
];

/// The part that the setting names, or else the view's name, or else the only one. `kind` is what parts are called.
pub fn chosen(parts: &[String], kind: &str, source: &ViewSource) -> Result<Option<usize>, String> {
    let wanted = source.modality.as_ref().unwrap_or(&source.name);
    let synonyms = SYNONYMS.into_iter().find(|names| names.contains(&letters(wanted).as_str())).unwrap_or_default();
    let tests: [&dyn Fn(&String) -> bool; 3] =
        [&|part| part == wanted, &|part| letters(part) == letters(wanted), &|part| {
            synonyms.first() == Some(&letters(part).as_str())
        }];
    let found =
        tests.into_iter().find_map(|is_wanted| parts.iter().position(is_wanted)).or((parts.len() == 1).then_some(0));
    if found.is_none() && source.modality.is_some() { Err(unclear(parts, kind)) } else { Ok(found) }
}

pub fn required(parts: &[String], kind: &str, source: &ViewSource) -> Result<usize, String> {
    chosen(parts, kind, source)?.ok_or_else(|| unclear(parts, kind))
}

fn unclear(parts: &[String], kind: &str) -> String {
    if parts.is_empty() {
        return "the table has no rows".into();
    }
    format!("its {kind} are {}. Name the view after one, or set views.NAME.modality", examples(parts))
}
