//! An undirected network over a view's features, and its Laplacian.

use std::{collections::HashMap, path::Path};

use itertools::Itertools;

use crate::{
    Error, Result,
    error::quoted,
    examples,
    seed::Seed,
    text::{Notation, Record, Records, number},
    view::base_name,
};

const WEIGHT_COLUMNS: [&str; 3] = ["weight", "combined_score", "score"];

pub struct Network {
    features: usize,
    /// Each edge once, the lower feature first, sorted.
    edges: Vec<(u32, u32, f64)>,
}

/// `D - G` in compressed rows, for the network `G` scaled to Frobenius norm 1.
pub struct Laplacian {
    pub starts: Vec<i32>,
    pub columns: Vec<i32>,
    pub values: Vec<f64>,
}

impl Network {
    /// Drops self-loops and zero weights. An edge given twice, in either direction, keeps its greater weight.
    pub fn new(features: usize, mut edges: Vec<(u32, u32, f64)>) -> Self {
        edges.retain(|&(a, b, weight)| a != b && weight > 0.0);
        edges.iter_mut().for_each(|(a, b, _)| (*a, *b) = ((*a).min(*b), (*a).max(*b)));
        edges.sort_unstable_by(|x, y| (x.0, x.1).cmp(&(y.0, y.1)).then(y.2.total_cmp(&x.2)));
        edges.dedup_by_key(|&mut (a, b, _)| (a, b));
        Self { features, edges }
    }

    /// Reads an edge list: two names and an optional weight on each line, under an optional header.
    pub fn read(path: &Path, features: &[String]) -> Result<Self> {
        let mut records = Records::open(path)?;
        let weight_column = weight_column(&mut records)?;
        let exact = (0..).zip(features).map(|(index, name)| (base_name(name), index)).into_group_map();
        let folded: HashMap<_, _> = exact.iter().map(|(name, found)| (name.to_lowercase(), found)).into_group_map();
        let find = |name: &str| match exact.get(name) {
            Some(found) => found.as_slice(),
            None => folded.get(&name.to_lowercase()).filter(|found| found.len() == 1).map_or(&[][..], |found| found[0]),
        };

        let first_names: Vec<_> = records.head.iter().filter_map(|record| record.text(0, path).ok()).unique().collect();
        let first_names = examples(first_names);
        let (mut edges, mut record, mut notation) = (Vec::new(), Record::default(), Notation::default());
        while records.read(&mut record)? {
            if record.is_comment() {
                continue;
            }
            let (a, b) = (record.text(0, path)?, record.text(1, path)?);
            if a.is_empty() || b.is_empty() {
                return Err(Error::at_line(path, record.line, "an edge needs two names"));
            }
            let weight = weight_column.map_or(Ok(1.0), |column| weight(&record, column, path, &mut notation))?;
            edges.extend(find(a).iter().cartesian_product(find(b)).map(|(&a, &b)| (a, b, weight)));
        }
        if let Some(doubt) = notation.doubt() {
            return Err(Error::in_file(path, doubt));
        }
        let network = Self::new(features.len(), edges);
        if network.edges.is_empty() {
            let names = format!("It names {first_names}; the view has {}", examples(features));
            return Err(Error::in_file(
                path,
                format!("no edge joins two of the view's features. {names}. Use one kind of id"),
            ));
        }
        Ok(network)
    }

    /// A fingerprint of the edges and of `start`.
    pub fn digest(&self, start: Seed) -> Seed {
        let add = |seed: Seed, &(a, b, weight): &(u32, u32, f64)| {
            seed.mixed(bytemuck::bytes_of(&[a.into(), b.into(), weight]))
        };
        self.edges.iter().fold(start, add)
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// How many features have an edge.
    pub fn linked_features(&self) -> usize {
        let mut linked = vec![false; self.features];
        self.edges.iter().flat_map(|&(a, b, _)| [a, b]).for_each(|feature| linked[feature as usize] = true);
        linked.into_iter().filter(|&linked| linked).count()
    }

    pub fn laplacian(&self) -> Laplacian {
        // Dividing by the greatest weight first keeps the squares in range.
        let greatest = self.edges.iter().map(|edge| edge.2).fold(0.0, f64::max);
        let norm = (2.0 * self.edges.iter().map(|edge| (edge.2 / greatest).powi(2)).sum::<f64>()).sqrt();
        let cells = || self.edges.iter().flat_map(|&(a, b, weight)| [(a, b, weight), (b, a, weight)]);

        // Each row starts with its diagonal cell.
        let mut starts = vec![1; self.features + 1];
        starts[0] = 0;
        cells().for_each(|(row, _, _)| starts[row as usize + 1] += 1);
        (0..self.features).for_each(|row| starts[row + 1] += starts[row]);
        let count = starts[self.features] as usize;
        let (mut columns, mut values, mut last) = (vec![0; count], vec![0.0; count], starts.clone());
        (0..self.features).for_each(|row| columns[starts[row] as usize] = row as i32);
        for (row, column, weight) in cells() {
            let (row, weight) = (row as usize, weight / greatest / norm);
            last[row] += 1;
            (columns[last[row] as usize], values[last[row] as usize]) = (column as i32, -weight);
            values[starts[row] as usize] += weight;
        }
        Laplacian { starts, columns, values }
    }
}

/// Finds the weights, and skips a header that names them. A header of two names just matches no feature.
fn weight_column(records: &mut Records) -> Result<Option<usize>> {
    let Some(first) = records.head.front().filter(|first| first.used_len() > 2).cloned() else {
        return match records.head.iter().find(|record| record.used_len() > 2 && !record.is_comment()) {
            Some(record) => {
                Err(Error::at_line(&records.lines.path, record.line, "this has more cells than the first line"))
            }
            None => Ok(None),
        };
    };
    let named = |name: &&str| first.cells().position(|cell| cell.eq_ignore_ascii_case(name.as_bytes()));
    let column = WEIGHT_COLUMNS.iter().find_map(named).or((first.used_len() == 3).then_some(2));
    let cure = "Keep two columns of names and one of weights, or call that one \"weight\"";
    let column =
        column.ok_or_else(|| Error::in_file(&records.lines.path, format!("its weights cannot be found. {cure}")))?;
    if first.cells().nth(column).is_some_and(|cell| number(cell, &mut Notation::default()).is_none()) {
        records.head.pop_front();
    }
    Ok(Some(column))
}

fn weight(record: &Record, column: usize, path: &Path, notation: &mut Notation) -> Result<f64> {
    let text = record.text(column, path)?;
    number(text.as_bytes(), notation).filter(|weight| *weight >= 0.0).ok_or_else(|| {
        Error::at_line(path, record.line, format!("the weight {} must be a number, zero or more", quoted(text)))
    })
}
