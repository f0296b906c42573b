//! From a network's names to its nodes, directly or through a table.

use std::{collections::HashMap, path::Path};

use itertools::Itertools;

use crate::{
    Error, Result,
    formats::table_lines,
    limits::MOST_EDGES,
    text::{Record, Records},
};

/// Finds nodes by their exact name, or else by one that differs only in case and fits no other.
pub struct Names {
    exact: HashMap<String, Vec<u32>>,
    folded: HashMap<String, Option<String>>,
}

impl Names {
    /// Nodes are numbered in the order of `names`, and may share one.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let exact = names.map(String::from).zip(0..).into_group_map();
        let mut folded = HashMap::new();
        for name in exact.keys() {
            folded.entry(name.to_lowercase()).and_modify(|only| *only = None).or_insert(Some(name.clone()));
        }
        Self { exact, folded }
    }

    pub fn find(&self, name: &str) -> &[u32] {
        let in_other_case = || self.exact.get(self.folded.get(&name.to_lowercase())?.as_ref()?);
        self.exact.get(name).or_else(in_other_case).map_or(&[], Vec::as_slice)
    }

    /// Lets each id in the table's first column stand for the nodes that its second names, or the other way round.
    pub fn add_aliases(&mut self, path: &Path) -> Result<()> {
        let mut aliases: HashMap<String, Vec<u32>> = HashMap::new();
        read_pairs(path, |first, second| {
            let (id, nodes) =
                if self.find(second).is_empty() { (second, self.find(first)) } else { (first, self.find(second)) };
            if !nodes.is_empty() {
                aliases.entry(id.into()).or_default().extend(nodes);
            }
        })?;
        if aliases.is_empty() {
            return Err(Error::in_file(
                path,
                "neither of its first two columns names a feature of the view, or one of its genes",
            ));
        }
        for (id, nodes) in aliases {
            self.exact.entry(id).or_insert(nodes.into_iter().unique().collect());
        }
        Ok(())
    }
}

/// The first two cells of each line. A header is just a pair that matches nothing.
pub fn read_pairs(path: &Path, mut take: impl FnMut(&str, &str)) -> Result<()> {
    let mut records = Records::new(table_lines(path)?)?;
    let mut record = Record::default();
    while records.read(&mut record)? {
        if record.line > MOST_EDGES as u64 {
            return Err(Error::in_file(path, format!("it has more than the limit of {MOST_EDGES} lines")));
        }
        take(record.text(0, path)?, record.text(1, path)?);
    }
    Ok(())
}
