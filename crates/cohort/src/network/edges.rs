//! Reads a network's edges: an edge list, STRING links, or SIF.

use std::path::Path;

use itertools::Itertools;

use super::Edge;
use crate::{
    Error, Result,
    error::quoted,
    examples,
    limits::MOST_EDGES,
    text::{Lines, Notation, Record, Records, number},
};

const STRING_SCORE: &str = "combined_score";
const WEIGHT_COLUMNS: [&str; 3] = ["weight", STRING_SCORE, "score"];
/// STRING's medium confidence. Its downloads count to 1000, and its web site's exports to 1.
const STRING_LEAST: f64 = 0.4;

/// Which columns hold what.
enum Columns {
    List {
        ends: [usize; 2],
        weight: Option<usize>,
        is_string: bool,
    },
    /// A node, a kind of interaction, and any number of other nodes.
    Sif,
}

pub struct Edges {
    pub edges: Vec<Edge>,
    /// A few of the file's names, for a message.
    pub names: String,
    /// How many were under the least score.
    pub weak: u64,
}

/// `nodes` adds the numbers that a name stands for, if any, to a vector.
pub fn read(
    path: &Path,
    lines: Lines,
    min_score: Option<f64>,
    mut nodes: impl FnMut(&str, &mut Vec<u32>),
) -> Result<Edges> {
    let is_sif = path.to_string_lossy().to_lowercase().trim_end_matches(".gz").ends_with(".sif");
    let mut records = if is_sif { Records::untitled } else { Records::new }(lines)?;
    let columns = if is_sif { Columns::Sif } else { Columns::of(&mut records, path)? };
    let first = if let Columns::List { ends, .. } = columns { ends[0] } else { 0 };
    let names = examples(records.head.iter().filter_map(|record| record.text(first, path).ok()).unique());

    let mut found = Edges { edges: vec![], names, weak: 0 };
    let mut record = Record::default();
    let mut notation = Notation::default();
    let (mut sources, mut targets) = (Vec::new(), Vec::new());
    while records.read(&mut record)? {
        let (others, weight) = match columns {
            _ if record.is_comment() => continue,
            Columns::Sif => (2..record.used_len(), 1.0),
            Columns::List { ends, .. } if ends.iter().any(|&end| record.cell(end).is_empty()) => {
                return Err(Error::at_line(path, record.line, "an edge needs two names"));
            }
            Columns::List { ends, weight: column, is_string } => {
                let weight = column.map_or(Ok(1.0), |column| weight(&record, column, path, &mut notation))?;
                let default = if is_string { STRING_LEAST * if weight > 1.0 { 1000.0 } else { 1.0 } } else { 0.0 };
                if weight < min_score.unwrap_or(default) {
                    found.weak += 1;
                    continue;
                }
                (ends[1]..ends[1] + 1, weight)
            }
        };
        sources.clear();
        targets.clear();
        nodes(record.text(first, path)?, &mut sources);
        others.into_iter().try_for_each(|column| record.text(column, path).map(|name| nodes(name, &mut targets)))?;
        // STRING lists each edge both ways.
        if found.edges.len() + sources.len() * targets.len() > 2 * MOST_EDGES {
            return Err(super::too_many_edges(path));
        }
        found.edges.extend(sources.iter().cartesian_product(&targets).map(|(&a, &b)| (a, b, weight)));
    }
    notation.doubt().map_or(Ok(found), |doubt| Err(Error::in_file(path, doubt)))
}

impl Columns {
    /// Also skips a header that names the weights. A header of two names just matches no feature.
    fn of(records: &mut Records, path: &Path) -> Result<Self> {
        let named = |line: &Record| {
            WEIGHT_COLUMNS
                .iter()
                .find_map(|name| line.cells().position(|cell| cell.eq_ignore_ascii_case(name.as_bytes())))
        };
        let commented =
            records.last_comment.clone().filter(|comment| named(comment).is_some() && comment.used_len() > 2);
        let Some(first) = commented.clone().or_else(|| records.head.front().cloned()) else {
            return Err(Error::in_file(path, "it has no edges"));
        };
        // R and pandas put a column of row numbers before the others, with an empty name or none.
        let rows = records.head.iter().skip(1).filter(|line| !line.is_comment());
        let is_numbered = rows.map(|line| line.cell(0)).all(|cell| cell.iter().all(u8::is_ascii_digit));
        let shift =
            usize::from(commented.is_none() && is_numbered && !first.cell(0).is_empty() && records.outruns(&first));
        let columns = usize::from(first.cell(0).is_empty()) + shift..first.used_len() + shift;
        let weight = match (named(&first).map(|column| column + shift), columns.len()) {
            (Some(column), 3..) => Some(column),
            (_, 3) => Some(columns.end - 1),
            (_, 2) if records.head.iter().all(|line| line.used_len() <= columns.end || line.is_comment()) => None,
            _ => {
                let cure = "Keep two columns of names and one of weights, or call that one \"weight\"";
                return Err(Error::in_file(path, format!("its columns cannot be told apart. {cure}")));
            }
        };
        let is_header = columns.start > 0
            || weight.is_some_and(|column| number(first.cell(column), &mut Notation::default()).is_none());
        if is_header && commented.is_none() {
            records.head.pop_front();
        }
        let is_string = weight.is_some_and(|column| first.cell(column - shift) == STRING_SCORE.as_bytes());
        let ends = columns.filter(|&column| Some(column) != weight).next_array().expect("two columns are not weights");
        Ok(Self::List { ends, weight, is_string })
    }
}

fn weight(record: &Record, column: usize, path: &Path, notation: &mut Notation) -> Result<f64> {
    number(record.cell(column), notation).filter(|weight| *weight >= 0.0).ok_or_else(|| {
        let text = quoted(&String::from_utf8_lossy(record.cell(column)));
        Error::at_line(path, record.line, format!("the weight {text} must be a number, zero or more"))
    })
}
