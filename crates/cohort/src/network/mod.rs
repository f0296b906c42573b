//! An undirected network over a view's features, and its Laplacian.

mod edges;
mod genes;
mod names;
mod rewire;

use std::path::Path;

use crate::{
    Error, Result, SparseRows, ViewSource, examples,
    formats::{memory, table_lines},
    limits::MOST_EDGES,
    matrix::base_name,
    seed::Seed,
};
use genes::GeneTable;
pub(crate) use names::Names;

/// Two nodes and a weight.
type Edge = (u32, u32, f64);

#[derive(Clone)]
pub struct Network {
    features: usize,
    /// Each edge once, the lower feature first, sorted.
    edges: Vec<Edge>,
}

/// `D - G`, for the network `G` scaled to Frobenius norm 1. Each row starts with its diagonal cell.
pub type Laplacian = SparseRows<f64>;

impl Network {
    /// Drops self-loops and zero weights. An edge given twice, in either direction, keeps its greater weight.
    pub fn new(features: usize, mut edges: Vec<Edge>) -> Self {
        edges.retain(|&(a, b, weight)| a != b && weight > 0.0);
        edges.iter_mut().for_each(|(a, b, _)| (*a, *b) = ((*a).min(*b), (*a).max(*b)));
        edges.sort_unstable_by(|x, y| (x.0, x.1).cmp(&(y.0, y.1)).then(y.2.total_cmp(&x.2)));
        edges.dedup_by_key(|&mut (a, b, _)| (a, b));
        Self { features, edges }
    }

    /// The view's network over its `features`, if it has one.
    pub fn read(source: &ViewSource, features: &[String]) -> Result<Option<Self>> {
        let lines = match (&source.edges, &source.network) {
            (Some(table), _) => memory::lines(table, Path::new(&format!("the network of view {}", source.name)))?,
            (None, Some(path)) => table_lines(path)?,
            (None, None) => return Ok(None),
        };
        let path = &lines.path.clone();
        let mut names = Names::new(features.iter().map(|name| base_name(name)));
        let table = source.genes.as_ref().map(|path| GeneTable::read(path, features, &names)).transpose()?;
        let nodes = table.as_ref().map_or(features, |table| &table.genes);
        if table.is_some() {
            names = Names::new(nodes.iter().map(String::as_str));
        }
        source.aliases.iter().try_for_each(|path| names.add_aliases(path))?;

        let found = edges::read(path, lines, source.min_score, |name, nodes| nodes.extend(names.find(name)))?;
        let network = Self::new(nodes.len(), found.edges);
        if network.edges.is_empty() {
            let weak = if found.weak > 0 {
                format!(", or lower views.NAME.min_score, which {} edges are under", found.weak)
            } else {
                String::new()
            };
            let names = format!("It names {}; the view has {}", found.names, examples(nodes));
            return Err(Error::in_file(
                path,
                format!("no edge joins two of the view's features. {names}. Give views.NAME.aliases{weak}"),
            ));
        }
        if network.edges.len() > MOST_EDGES {
            return Err(too_many_edges(path));
        }
        table.map(|table| table.project(&network, path)).unwrap_or(Ok(network)).map(Some)
    }

    /// The network among the `kept` features, which ascend.
    pub fn among(&self, kept: impl ExactSizeIterator<Item = usize>) -> Self {
        let features = kept.len();
        let mut places = vec![None; self.features];
        kept.zip(0..).for_each(|(feature, place)| places[feature] = Some(place));
        let edges =
            self.edges.iter().filter_map(|&(a, b, weight)| Some((places[a as usize]?, places[b as usize]?, weight)));
        Self { features, edges: edges.collect() }
    }

    /// Each edge, with the names that [`Self::read`] would match to these `features`.
    pub fn named_edges<'a>(&self, features: &'a [String]) -> impl Iterator<Item = ([&'a str; 2], f64)> {
        self.edges.iter().map(|&(a, b, weight)| ([a, b].map(|end| base_name(&features[end as usize])), weight))
    }

    fn strongest(&self) -> f64 {
        self.edges.iter().map(|edge| edge.2).fold(0.0, f64::max)
    }

    fn both_ways(&self) -> impl Iterator<Item = Edge> + Clone {
        self.edges.iter().flat_map(|&(a, b, weight)| [(a, b, weight), (b, a, weight)])
    }

    /// A fingerprint of the edges and of `start`.
    pub fn digest(&self, start: Seed) -> Seed {
        let add = |seed: Seed, &(a, b, weight): &Edge| seed.mixed(bytemuck::bytes_of(&[a.into(), b.into(), weight]));
        self.edges.iter().fold(start, add)
    }

    /// Each edge once: its two features and its weight.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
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
        let greatest = self.strongest();
        let norm = (2.0 * self.edges.iter().map(|edge| (edge.2 / greatest).powi(2)).sum::<f64>()).sqrt();

        let scaled =
            self.both_ways().map(|(row, column, weight)| (row as usize, column as i32, weight / greatest / norm));

        let mut degrees = vec![0.0; self.features];
        scaled.clone().for_each(|(row, _, weight)| degrees[row] += weight);
        let diagonal = degrees.iter().enumerate().map(|(row, &degree)| (row, row as i32, degree));
        SparseRows::from_cells(
            self.features,
            diagonal.chain(scaled.map(|(row, column, weight)| (row, column, -weight))),
        )
    }
}

/// The pairs of `features` that a table names in its first two columns, each once.
pub fn read_links(path: &Path, features: &[&str]) -> Result<Vec<(u32, u32)>> {
    let names = Names::new(features.iter().map(|name| base_name(name)));
    let mut links = Vec::new();
    names::read_pairs(path, |a, b| {
        links.extend(itertools::iproduct!(names.find(a), names.find(b)).map(|(&a, &b)| (a, b)))
    })?;
    if links.is_empty() {
        return Err(Error::in_file(path, format!("no line names two of the features, such as {}", examples(features))));
    }
    links.sort_unstable();
    links.dedup();
    Ok(links)
}

fn too_many_edges(path: &Path) -> Error {
    Error::in_file(
        path,
        format!("it gives the view more than the limit of {MOST_EDGES} edges. Raise views.NAME.min_score"),
    )
}
