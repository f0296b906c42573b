//! Samples as points, with menus for the axes and the colour.

use itertools::Itertools;
use serde_json::json;

use crate::{Figure, rounded};

pub enum Colouring {
    /// Each sample's place among the labels.
    Classes(Vec<String>, Vec<Option<usize>>),
    Numbers(Vec<f64>),
}

/// Everything has a value for each of `samples`.
#[derive(Default)]
pub struct Points {
    pub samples: Vec<String>,
    /// At first the plot shows the first against the second.
    pub axes: Vec<(String, Vec<f64>)>,
    pub colourings: Vec<(String, Colouring)>,
}

impl From<Points> for Figure {
    fn from(Points { samples, axes, colourings }: Points) -> Self {
        let axes =
            axes.into_iter().map(|(name, values)| json!({"name": name, "values": rounded(values)})).collect_vec();
        let colouring = |(name, colouring)| match colouring {
            Colouring::Classes(labels, values) => json!({"name": name, "labels": labels, "values": values}),
            Colouring::Numbers(values) => json!({"name": name, "values": rounded(values)}),
        };
        Self(
            json!({"points": {"samples": samples, "axes": axes, "colourings": colourings.into_iter().map(colouring).collect_vec()}}),
        )
    }
}
