//! The two lines that open a GCT file.

use crate::{
    Error, Result,
    limits::check_shape,
    text::{Lines, Record},
};

/// The second line of a GCT file.
#[derive(Clone, Copy)]
pub struct GctSizes {
    pub rows: usize,
    pub columns: usize,
    pub annotation_columns: usize,
    pub annotation_rows: usize,
}

impl GctSizes {
    pub fn read(lines: &mut Lines) -> Result<Option<Self>> {
        let separates = |byte: &u8| b"\t ,;".contains(byte);
        if !matches!(lines.peek()?.split(separates).next(), Some(b"#1.2" | b"#1.3")) {
            return Ok(None);
        }
        let mut line = Record::default();
        lines.read(&mut line).and_then(|_| lines.read(&mut line))?;
        let sizes = line
            .bytes()
            .split(separates)
            .filter(|word| !word.is_empty())
            .map(|word| str::from_utf8(word).ok()?.parse().ok());
        let (rows, columns, annotation_columns, annotation_rows) =
            match sizes.collect::<Option<Vec<usize>>>().as_deref() {
                Some(&[rows, columns]) => (rows, columns, 1, 0),
                Some(&[rows, columns, more_columns, more_rows]) => (rows, columns, more_columns, more_rows),
                _ => return Err(Error::at_line(&lines.path, 2, "a GCT file has its numbers of rows and columns here")),
            };
        let checked = check_shape(rows, columns).and(check_shape(annotation_rows, annotation_columns));
        checked.map_err(|problem| Error::in_file(&lines.path, problem))?;
        Ok(Some(Self { rows, columns, annotation_columns, annotation_rows }))
    }
}
