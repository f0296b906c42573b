//! The first sheet of an `.xlsx` workbook that has a table.

use std::{fs::File, path::Path};

use calamine::{Data, Reader, Xlsx, open_workbook};

use super::{Parsed, frame::Frame, refuse};
use crate::limits::TABLE_BYTES;

const WIDEST_SHEET: u32 = 1 << 14;
const LONGEST_SHEET: u32 = 1 << 20;

pub fn first_sheet(path: &Path) -> Parsed<Frame> {
    if zip::ZipArchive::new(File::open(path)?)?.decompressed_size().is_some_and(|bytes| bytes > TABLE_BYTES as u128) {
        return refuse(format!("it unpacks to more than the limit of {} GiB. Save it as CSV", TABLE_BYTES >> 30));
    }
    let Ok(mut workbook) = open_workbook::<Xlsx<_>, _>(path) else {
        return refuse("it is a zip archive, but not a readable .xlsx workbook. Unpack it, or save it again");
    };
    for name in workbook.sheet_names() {
        // Cell by cell, because a range is as large as its farthest cell.
        let (mut reader, mut cells) = (workbook.worksheet_cells_reader(&name)?, Vec::new());
        while let Some(cell) = reader.next_cell()? {
            let text = Data::from(cell.get_value().clone()).to_string();
            cells.extend(Some((cell.get_position(), text)).filter(|(_, text)| !text.is_empty()));
        }
        let columns = || cells.iter().map(|((_, column), _)| *column);
        let (first, last) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
        if last >= WIDEST_SHEET || cells.iter().any(|((row, _), _)| *row >= LONGEST_SHEET) {
            return Err("a cell lies outside the sheet".into());
        }
        if last > first {
            cells.sort();
            return frame(&cells, first, last);
        }
    }
    refuse("no sheet has a table")
}

fn frame(cells: &[((u32, u32), String)], first: u32, last: u32) -> Parsed<Frame> {
    let (mut frame, mut next_row) = (Frame::default(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        (next_row..row[0].0.0).try_for_each(|_| frame.push_row([""]))?;
        next_row = row[0].0.0 + 1;
        let mut texts = vec![""; (last - first + 1) as usize];
        row.iter().for_each(|((_, column), text)| texts[(column - first) as usize] = text);
        frame.push_row(texts)?;
    }
    Ok(frame)
}
