//! A JIVE fit with the names of its blocks, samples, features and components.

use itertools::Itertools;
use polyome_jive::{Blocks, Fit, Part, PartKind, Shares};
use tch::Tensor;

use crate::{NamedMatrix, RowNames, decomposition::DenseCohort};

pub struct FittedBlocks {
    pub blocks: Blocks,
    pub fit: Fit,
    pub components: Vec<String>,
    /// Each block's samples and features.
    pub axes: Vec<[Vec<String>; 2]>,
}

impl FittedBlocks {
    pub fn new(blocks: Blocks, fit: Fit, dense: &DenseCohort) -> Self {
        let names_in = |part: &Part| {
            let name = blocks.part_name(&part.views);
            (1..=part.rank).map(move |number| format!("{name}_{number}"))
        };
        let components = fit.parts.iter().flat_map(names_in).collect();
        let axes = match &blocks.groups {
            None => dense
                .views
                .iter()
                .map(|view| [dense.samples().to_vec(), view.kept_features().cloned().collect()])
                .collect(),
            Some(groups) => {
                let name = |names: &Vec<String>| {
                    if dense.views.len() > 1 { format!("{}:{}", names[1], names[0]) } else { names[0].clone() }
                };
                let features = dense.features().names.iter().map(name).collect_vec();
                let ids = |group: &Vec<usize>| group.iter().map(|&sample| dense.samples()[sample].clone()).collect();
                groups.iter().map(|group| [ids(group), features.clone()]).collect()
            }
        };
        Self { blocks, fit, components, axes }
    }

    /// Each part's, by its name.
    pub fn ranks(&self) -> Vec<(String, usize)> {
        self.fit.parts.iter().map(|part| (self.blocks.part_name(&part.views), part.rank)).collect()
    }

    /// The scores and the loadings. The side that the blocks share has columns of length 1, and the other is in the
    /// data's units.
    pub fn factors(&self, dense: &DenseCohort) -> [NamedMatrix; 2] {
        let shared = self.fit.scores.shallow_clone();
        let own = self.fit.unscaled_loadings(&self.blocks.scalings);
        let matrix = |rows, values| NamedMatrix::new(rows, self.components.clone(), values);
        if self.blocks.groups.is_none() {
            return [matrix(RowNames::of("sample", dense.samples()), shared), matrix(dense.features(), own)];
        }
        let groups = self.axes.iter().zip(&self.blocks.names);
        let names = groups.flat_map(|([ids, _], group)| ids.iter().map(|id| vec![id.clone(), group.clone()])).collect();
        [matrix(RowNames { header: vec!["sample", "group"], names }, own), matrix(dense.features(), shared)]
    }

    /// Blocks x kinds of part, and last the residual. `shares` are for each block.
    pub fn variation(&self, shares: &[Shares]) -> NamedMatrix {
        let kinds = self.blocks.kinds(&self.fit);
        let of_components =
            self.fit.parts.iter().flat_map(|part| vec![self.blocks.kind(part); part.rank]).collect_vec();
        let row = |shares: &Shares| {
            let sum = |wanted: &PartKind| {
                let own = shares.components.iter().zip(&of_components).filter(|(_, kind)| *kind == wanted);
                own.fold(0.0, |sum, (share, _)| sum + share)
            };
            kinds.iter().map(sum).chain([shares.residual]).collect_vec()
        };
        let columns = kinds.iter().map(|kind| kind.name()).chain(["residual"]).map(String::from).collect();
        let values = Tensor::from_slice2(&shares.iter().map(row).collect_vec());
        NamedMatrix::new(RowNames::of("block", &self.blocks.names), columns, values)
    }
}
