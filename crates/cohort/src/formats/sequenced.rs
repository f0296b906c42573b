//! The samples that were sequenced, which a MAF's rows do not show for those without a mutation.

use std::path::{Path, PathBuf};

use super::portal;
use crate::{Result, text::Record};

const COMMENT: &str = "#sequenced_samples:";
/// cBioPortal's list is about the study's own MAF, and not about any other that is put beside it.
const PORTAL_NAME: &str = "data_mutations";

pub fn case_list(maf: &Path) -> Option<PathBuf> {
    let is_portal = maf.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PORTAL_NAME));
    is_portal.then(|| maf.with_file_name("case_lists/cases_sequenced.txt"))
}

/// From a comment above the header, and from cBioPortal's case list. `None` if there is neither.
pub fn samples(maf: &Path, comments: &[Record]) -> Result<Option<Vec<String>>> {
    let in_comment = comments.iter().find_map(|comment| {
        let (start, ids) = comment.bytes().split_at_checked(COMMENT.len())?;
        start.eq_ignore_ascii_case(COMMENT.as_bytes()).then(|| String::from_utf8_lossy(ids).into_owned())
    });
    let list = case_list(maf).filter(|path| path.exists()).map(|path| portal::entries(&path)).transpose()?;
    let ids = in_comment.into_iter().chain(list.and_then(|mut list| list.remove("case_list_ids")));
    Ok(ids.reduce(|one, other| one + " " + &other).map(|ids| ids.split_whitespace().map(String::from).collect()))
}
