//! The sheet of an `.xlsx` workbook that has the table.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
    path::Path,
};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx, open_workbook};
use itertools::Itertools;

use super::{Parsed, frame::Frame, modality, refuse};
use crate::{Note, ViewSource, examples, limits::TABLE_BYTES, words::has_word};

const WIDEST_SHEET: u32 = 1 << 14;
const LONGEST_SHEET: u32 = 1 << 20;
#[rustfmt::skip]
const LEGEND_NAMES: [&str; 10] =
    ["readme", "legend", "legends", "notes", "about", "contents", "description", "dictionary", "codebook", "index"];
const CLINICAL_NAMES: [&str; 7] = ["clinical", "metadata", "phenotype", "phenotypes", "pheno", "patients", "samples"];
/// A first sheet with no numbers is a legend if a later one has this many times its rows.
const LEGEND_RATIO: usize = 3;

/// What the sheet is wanted for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    View(&'a ViewSource),
    Clinical,
    Other,
}

/// A sheet's cells that are not empty, by row and column.
struct Sheet {
    cells: Vec<((u32, u32), String)>,
    numbers: usize,
}

/// With a note that names the sheet, if there are several.
pub fn table(path: &Path, purpose: Purpose) -> Parsed<(Frame, Option<Note>)> {
    if zip::ZipArchive::new(File::open(path)?)?.decompressed_size().is_some_and(|bytes| bytes > TABLE_BYTES as u128) {
        return refuse(format!("it unpacks to more than the limit of {} GiB. Save it as CSV", TABLE_BYTES >> 30));
    }
    let Ok(mut workbook) = open_workbook::<Xlsx<BufReader<File>>, _>(path) else {
        return refuse("it is a zip archive, but not a readable .xlsx workbook. Unpack it, or save it as .xlsx");
    };
    let sheets = workbook.sheets_metadata().iter();
    let visible = sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let names = visible.map(|sheet| sheet.name.clone()).collect_vec();
    let named = match purpose {
        Purpose::View(source) => modality::chosen(&names, "sheets", source).or_else(refuse)?,
        Purpose::Clinical => {
            names.iter().position(|name| has_word(name, &CLINICAL_NAMES) && !has_word(name, &LEGEND_NAMES))
        }
        Purpose::Other => None,
    };
    let order = names.iter().enumerate().filter(|(index, _)| named.is_none_or(|named| named == *index));
    let mut best: Option<(&String, Sheet)> = None;
    for (_, name) in order.sorted_by_key(|(_, name)| (has_word(name, &LEGEND_NAMES), has_word(name, &CLINICAL_NAMES))) {
        let sheet = Sheet::read(&mut workbook, name)?;
        let is_better = |(_, first): &(_, Sheet)| match purpose {
            Purpose::View(_) => sheet.is_mostly_numbers(),
            _ => sheet.rows() >= LEGEND_RATIO * first.rows() && !has_word(name, &LEGEND_NAMES),
        };
        if sheet.columns().is_some() && best.as_ref().is_none_or(is_better) {
            best = Some((name, sheet));
        }
        let is_table =
            |sheet: &Sheet| if let Purpose::View(_) = purpose { sheet.is_mostly_numbers() } else { sheet.numbers > 0 };
        if best.as_ref().is_some_and(|(_, sheet)| is_table(sheet)) {
            break;
        }
    }
    let Some((name, sheet)) = best else { return refuse("no visible sheet has a table") };
    let others = examples(names.iter().filter(|other| *other != name));
    Ok((sheet.frame()?, (names.len() > 1).then(|| Note::new(format!("read sheet {name:?}, and not {others}")))))
}

impl Sheet {
    /// Cell by cell, because a range is as large as its farthest cell.
    fn read(workbook: &mut Xlsx<impl Read + Seek>, name: &str) -> Parsed<Self> {
        let mut reader = workbook.worksheet_cells_reader(name)?;
        let mut sheet = Self { cells: Vec::new(), numbers: 0 };
        while let Some(cell) = reader.next_cell()? {
            let text = text(cell.get_value().clone().into());
            let (row, column) = cell.get_position();
            if row >= LONGEST_SHEET || column >= WIDEST_SHEET {
                return Err("a cell lies outside the sheet".into());
            }
            sheet.numbers += usize::from(fast_float2::parse::<f64, _>(&text).is_ok());
            sheet.cells.extend((!text.is_empty()).then_some(((row, column), text)));
        }
        sheet.cells.sort();
        Ok(sheet)
    }

    fn is_mostly_numbers(&self) -> bool {
        4 * self.numbers > self.cells.len()
    }

    fn rows(&self) -> usize {
        self.cells.iter().map(|((row, _), _)| row).dedup().count()
    }

    /// The first and the last, if they differ.
    fn columns(&self) -> Option<(u32, u32)> {
        self.cells.iter().map(|((_, column), _)| *column).minmax().into_option().filter(|(first, last)| first < last)
    }

    fn frame(&self) -> Parsed<Frame> {
        let mut frame = Frame::default();
        let mut next_row = 0;
        let (first, last) = self.columns().unwrap_or_default();
        for row in self.cells.chunk_by(|a, b| a.0.0 == b.0.0) {
            (next_row..row[0].0.0).try_for_each(|_| frame.push_row([""]))?;
            next_row = row[0].0.0 + 1;
            let mut texts = vec![""; (last - first + 1) as usize];
            row.iter().for_each(|((_, column), text)| texts[(column - first) as usize] = text);
            frame.push_row(texts)?;
        }
        Ok(frame)
    }
}

/// A date is stored as a number of days, which must not pass for a measurement or a name.
fn text(cell: Data) -> String {
    match cell {
        Data::DateTime(date) if date.is_datetime() => {
            let (year, month, day, ..) = date.to_ymd_hms_milli();
            format!("{year}-{month:02}-{day:02}")
        }
        other => other.to_string(),
    }
}
