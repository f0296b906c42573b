//! Finds a trained model's features in a new file: by their names, in any letter case, or through aliases.

use std::collections::HashSet;

use itertools::Itertools;

use crate::{
    Axes, AxisSelection, Result, SamplesIn, Selection, ViewSource, layout::clearly_better, matrix::base_name,
    network::Names,
};

pub struct FeatureMatcher<'a> {
    features: &'a [String],
    names: Names,
}

pub(crate) struct Matches {
    /// For each of the model's features, its place in the file.
    pub columns: Vec<Option<usize>>,
    /// The features whose name fits several of the file's or of the model's, so that the order alone decided.
    pub ambiguous: Vec<usize>,
}

impl<'a> FeatureMatcher<'a> {
    pub fn new(features: &'a [String], source: &ViewSource) -> Result<Self> {
        let mut names = Names::new(features.iter().map(String::as_str));
        source.aliases.iter().try_for_each(|path| names.add_aliases(path))?;
        Ok(Self { features, names })
    }

    /// The orientation in which the file has the features, if one clearly is, and its best names for them.
    pub fn orient(&self, axes: &Axes) -> Option<Selection> {
        let likeness = |given: &[String]| {
            let shared = given.iter().filter_map(|name| self.names.find(name).first()).unique().count();
            shared as f64 / (given.len() + self.features.len() - shared) as f64
        };
        let best = SamplesIn::BOTH.map(|side| {
            let namings =
                (0..).zip(&axes.oriented(side).1.namings).map(|(index, naming)| (index, likeness(&naming.names)));
            namings.min_by(|a, b| b.1.total_cmp(&a.1)).unwrap_or_default()
        });
        let side = axes.samples_in.or_else(|| clearly_better(best.map(|(_, likeness)| likeness)))?;
        Some(Selection {
            features: AxisSelection { naming: best[side as usize].0, skipped: vec![] },
            ..Selection::all(side)
        })
    }

    /// `given` are the file's features, with their repeats numbered.
    pub(crate) fn find(&self, given: &[String]) -> Matches {
        let mut columns = vec![None; self.features.len()];
        let mut ambiguous = HashSet::new();
        let is_exact = |column: usize, feature: usize| given[column] == self.features[feature];
        let claims = given
            .iter()
            .enumerate()
            .flat_map(|(column, name)| self.names.find(name).iter().map(move |&feature| (column, feature as usize)));
        for (column, feature) in claims.sorted_by_key(|&(column, feature)| !is_exact(column, feature)) {
            let first = *columns[feature].get_or_insert(column);
            ambiguous.extend((first != column && !is_exact(first, feature)).then_some(feature));
        }
        let (in_file, in_model) = (repeated_names(given), repeated_names(self.features));
        let is_repeated = |feature: usize, column: usize| {
            in_file.contains(base_name(&given[column])) || in_model.contains(base_name(&self.features[feature]))
        };
        let is_ambiguous = |&feature: &usize| {
            ambiguous.contains(&feature) || columns[feature].is_some_and(|column| is_repeated(feature, column))
        };
        Matches { ambiguous: (0..columns.len()).filter(is_ambiguous).collect(), columns }
    }
}

fn repeated_names(features: &[String]) -> HashSet<&str> {
    features.iter().map(|name| base_name(name)).duplicates().collect()
}
