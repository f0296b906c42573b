//! Finds a file's separator from its first lines.

use itertools::Itertools;

use super::Record;

/// In order of preference: a file with semicolons has commas too, if they are decimal.
const SEPARATORS: [u8; 5] = *b"\t;,| ";

/// The separator that splits the most lines into one number of cells.
pub fn separator(lines: &[&Record]) -> Option<u8> {
    // Only a table has tabs between the cells of nearly every line, however ragged those are.
    let has_tabs = |line: &&&Record| line.bytes().trim_ascii().contains(&b'\t');
    if 4 * lines.iter().filter(has_tabs).count() > 3 * lines.len() {
        return Some(b'\t');
    }
    let scored = SEPARATORS.map(|separator| (agreeing_lines(lines, separator), separator));
    let best = scored.iter().map(|(lines, _)| *lines).max().filter(|&lines| lines > 0)?;
    // Text has commas and spaces, which may by chance agree on more lines than tabs do under a short header.
    let is_best = |&(lines, separator): &(usize, u8)| lines == best || (separator == b'\t' && 2 * lines >= best);
    scored.into_iter().find(is_best).map(|(_, separator)| separator)
}

fn agreeing_lines(lines: &[&Record], separator: u8) -> usize {
    let width = |line: &&Record| {
        let mut record = Record::clone(line);
        record.split(separator);
        Some(record.len()).filter(|&width| width > 1 && record.used_len() > 0)
    };
    lines.iter().filter_map(width).counts().into_values().max().unwrap_or(0)
}
