//! A table from a binary format, as tab-separated text, so that one reader finds headers and ids in every format.

use std::{io::Cursor, path::Path};

use super::{Parsed, refuse};
use crate::{limits::TABLE_BYTES, text::Lines};

#[derive(Default)]
pub struct Frame(Vec<u8>);

impl Frame {
    pub fn push_row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> Parsed<()> {
        for cell in cells {
            // Line breaks become spaces, so that a line's number stays its row's.
            let text = cell.as_ref().replace(['\r', '\n', '\t'], " ");
            self.0.extend(if text.contains('"') { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }.bytes());
            self.0.push(b'\t');
        }
        self.0.push(b'\n');
        if self.0.len() > TABLE_BYTES {
            refuse(format!("its table is over the limit of {} GiB", TABLE_BYTES >> 30))
        } else {
            Ok(())
        }
    }

    pub fn into_lines(self, path: &Path) -> Lines {
        Lines::new(path, Box::new(Cursor::new(self.0)))
    }
}
