//! Finds a file's separator from its first lines.

use csv::{ByteRecord, ReaderBuilder};
use itertools::Itertools;

/// In order of preference: a file with semicolons has commas too, if they are decimal.
const SEPARATORS: [u8; 5] = *b"\t;,| ";

pub fn reader(separator: u8) -> ReaderBuilder {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(1 << 18);
    builder
}

/// The separator that splits the most lines into one number of cells.
pub fn separator(head: &[u8]) -> Option<u8> {
    let scored = SEPARATORS.into_iter().map(|separator| (agreeing_lines(head, separator), separator));
    let scored = scored.collect_vec();
    let best = scored.iter().map(|(lines, _)| *lines).max().filter(|&lines| lines > 0)?;
    // Spaces occur in text, and may happen to agree on one line more than a separator with a short header does.
    let is_best = |&(lines, separator): &(usize, u8)| lines == best || (separator == b'\t' && 2 * lines >= best);
    scored.into_iter().find(is_best).map(|(_, separator)| separator)
}

fn agreeing_lines(head: &[u8], separator: u8) -> usize {
    let is_data =
        |record: &ByteRecord| !record.as_slice().trim_ascii().is_empty() && !record.as_slice().starts_with(b"#");
    let records = reader(separator).from_reader(head).into_byte_records().flatten().filter(is_data);
    let widths = records.map(|record| record.len()).counts();
    widths.into_iter().filter(|&(width, _)| width > 1).map(|(_, lines)| lines).max().unwrap_or(0)
}
