//! An undirected network over a view's features, directly or through their genes.

mod edges;
mod former;
mod genes;
mod laplacian;
mod names;
mod projected;
mod rewire;
mod sampler;

use std::path::Path;

use crate::{
    Error, Result, ViewSource, examples,
    formats::{memory, table_lines},
    limits::MOST_EDGES,
    matrix::base_name,
    seed::Seed,
};
use genes::GeneTable;
pub use laplacian::{GeneShares, Laplacian};
pub(crate) use names::Names;
use projected::Projected;
pub use sampler::EdgeSampler;

/// Two nodes and a weight.
type Edge = (u32, u32, f64);

#[derive(Clone)]
pub struct Network {
    /// The features, or their genes.
    nodes: usize,
    /// Each edge once, the lower node first, sorted.
    edges: Vec<Edge>,
    genes: Option<GeneTable>,
}

#[derive(Clone, Copy, Default)]
pub struct NetworkSize {
    /// Between features.
    pub edges: u64,
    /// Those that have an edge.
    pub linked_features: usize,
    /// What is held in memory: the edges between nodes, and the features' genes.
    pub stored_links: u64,
}

impl Network {
    /// Drops self-loops and zero weights. An edge given twice, in either direction, keeps its greater weight.
    pub fn new(features: usize, mut edges: Vec<Edge>) -> Self {
        edges.retain(|&(a, b, weight)| a != b && weight > 0.0);
        edges.iter_mut().for_each(|(a, b, _)| (*a, *b) = ((*a).min(*b), (*a).max(*b)));
        edges.sort_unstable_by(|x, y| (x.0, x.1).cmp(&(y.0, y.1)).then(y.2.total_cmp(&x.2)));
        edges.dedup_by_key(|&mut (a, b, _)| (a, b));
        Self { nodes: features, edges, genes: None }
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
        let nodes = table.as_ref().map_or(features, |table| &table.genes[..]);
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
        Ok(Some(Self { genes: table, ..network }))
    }

    /// The network among the `kept` features, which ascend.
    pub fn among(&self, kept: impl ExactSizeIterator<Item = usize>) -> Self {
        if let Some(table) = &self.genes {
            let class_of = kept.map(|feature| table.class_of[feature]).collect();
            return Self { genes: Some(GeneTable { class_of, ..table.clone() }), edges: self.edges.clone(), ..*self };
        }
        let nodes = kept.len();
        let mut places = vec![None; self.nodes];
        kept.zip(0..).for_each(|(feature, place)| places[feature] = Some(place));
        let edges =
            self.edges.iter().filter_map(|&(a, b, weight)| Some((places[a as usize]?, places[b as usize]?, weight)));
        Self { nodes, edges: edges.collect(), genes: None }
    }

    /// Each edge between nodes, with the names that [`Self::read`] would match to these `features`.
    pub fn named_edges<'a>(&'a self, features: &'a [String]) -> impl Iterator<Item = ([&'a str; 2], f64)> {
        let name = |node: u32| match &self.genes {
            Some(table) => &table.genes[node as usize],
            None => base_name(&features[node as usize]),
        };
        self.edges.iter().map(move |&(a, b, weight)| ([a, b].map(name), weight))
    }

    /// Likewise each feature with each of its genes, if the nodes are genes.
    pub fn named_genes<'a>(&'a self, features: &'a [String]) -> Option<impl Iterator<Item = [&'a str; 2]>> {
        let table = self.genes.as_ref()?;
        let pairs = features.iter().enumerate().flat_map(|(feature, name)| {
            table.genes_of(feature).iter().map(|&gene| [base_name(name), &table.genes[gene as usize]])
        });
        Some(pairs)
    }

    fn features(&self) -> usize {
        self.genes.as_ref().map_or(self.nodes, |table| table.class_of.len())
    }

    fn projected(&self) -> Option<Projected> {
        self.genes.as_ref().map(|table| Projected::new(self, table))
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
        let of_edges = self.edges.iter().fold(start, add);
        let Some(table) = &self.genes else { return of_edges };
        (0..self.features()).fold(of_edges, |seed, feature| seed.mixed(bytemuck::cast_slice(table.genes_of(feature))))
    }

    /// Each edge between features once, with its weight. Where genes imply more than `most`, it gives about that many:
    /// those of evenly spaced features.
    pub fn some_edges(&self, most: u64) -> Vec<Edge> {
        let Some(genes) = self.projected() else { return self.edges.clone() };
        genes.edges(genes.size().edges.div_ceil(most).max(1) as usize)
    }

    /// Between features.
    pub fn edge_count(&self) -> usize {
        self.projected().map_or(self.edges.len(), |genes| genes.size().edges as usize)
    }

    pub fn size(&self) -> NetworkSize {
        if let Some(genes) = self.projected() {
            return genes.size();
        }
        let mut linked = vec![false; self.nodes];
        self.edges.iter().flat_map(|&(a, b, _)| [a, b]).for_each(|feature| linked[feature as usize] = true);
        let edges = self.edges.len() as u64;
        NetworkSize { edges, linked_features: linked.into_iter().filter(|&linked| linked).count(), stored_links: edges }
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
