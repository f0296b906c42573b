//! What a GEO series matrix says about its samples, as a clinical table.

use std::collections::HashMap;

use itertools::Itertools;

use super::{Parsed, frame::Frame, refuse};
use crate::text::{Lines, Record};

pub const SIGNATURE: &[u8] = b"!Series_";
pub const TABLE_BEGIN: &[u8] = b"!series_matrix_table_begin";
pub const TABLE_END: &[u8] = b"!series_matrix_table_end";
const ACCESSION: &str = "geo_accession";
/// The other lines are about protocols and the submitter.
const KEPT_LINES: [&str; 5] = [ACCESSION, "title", "source_name_ch1", "description", "platform_id"];

/// Each characteristic, such as `age: 75`, is a column. A line may hold different ones for different samples.
pub fn samples(mut lines: Lines) -> Parsed<Frame> {
    let mut record = Record::default();
    let mut names = vec![ACCESSION.to_owned()];
    let mut cells = HashMap::new();
    let mut count = 0;
    while lines.read(&mut record)? && !record.bytes().starts_with(TABLE_BEGIN) {
        record.split(b'\t');
        let Some(kind) = record.cell(0).strip_prefix(b"!Sample_").map(String::from_utf8_lossy) else { continue };
        for (sample, text) in
            record.cells().skip(1).map(String::from_utf8_lossy).enumerate().filter(|(_, text)| !text.is_empty())
        {
            let (name, value) = match kind.strip_prefix("characteristics_") {
                Some(channel) => {
                    let (name, value) = text.split_once(':').unwrap_or((&kind, &text));
                    (
                        if channel == "ch1" || name == kind {
                            name.trim().into()
                        } else {
                            format!("{}:{channel}", name.trim())
                        },
                        value,
                    )
                }
                None if KEPT_LINES.contains(&&*kind) => (kind.to_string(), &*text),
                None => continue,
            };
            let column = names.iter().position(|known| known.eq_ignore_ascii_case(&name)).unwrap_or_else(|| {
                names.push(name);
                names.len() - 1
            });
            cells.entry((sample, column)).or_insert_with(Vec::new).push(value.trim().to_owned());
            count = count.max(sample + 1);
        }
    }
    if !cells.contains_key(&(0, 0)) {
        return refuse("it is a GEO series matrix without the line !Sample_geo_accession. Download it again");
    }
    let mut frame = Frame::default();
    frame.push_row(&names)?;
    for sample in 0..count {
        frame.push_row(
            (0..names.len()).map(|column| cells.get(&(sample, column)).into_iter().flatten().unique().join("; ")),
        )?;
    }
    Ok(frame)
}
