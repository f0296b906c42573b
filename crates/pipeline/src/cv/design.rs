//! Which samples a cross-validation holds out together.

use itertools::Itertools;
use polyome_cohort::{Groups, Task, examples, seed::Seed};
use polyome_mae::{CohortMetadata, Error, Result, broken_rules};
use polyome_stats::{assign_folds, split_off};
use serde::{Deserialize, Serialize};

use crate::{Baseline, Control, lack};

const MOST_FOLDS: usize = 1000;
const MOST_REPEATS: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct CvSettings {
    pub folds: usize,
    pub repeats: usize,
    /// The clinical column that gives the folds, in place of those two.
    pub fold_column: Option<String>,
    pub baselines: Vec<Baseline>,
    pub controls: Vec<Control>,
}

pub struct FoldDesign {
    /// Those that take part.
    pub samples: Vec<u32>,
    /// For each repeat, each one's fold.
    pub assignments: Vec<Vec<usize>>,
}

/// Repeats and folds count from 1.
pub struct Fold {
    pub repeat: usize,
    pub number: usize,
    pub training: Vec<u32>,
    pub test: Vec<u32>,
}

impl Default for CvSettings {
    fn default() -> Self {
        Self { folds: 5, repeats: 1, fold_column: None, baselines: vec![], controls: vec![] }
    }
}

impl CvSettings {
    /// Everything that is out of range.
    pub fn problems(&self) -> Vec<String> {
        broken_rules([
            ((2..=MOST_FOLDS).contains(&self.folds), format!("cv.folds must be from 2 to {MOST_FOLDS}")),
            ((1..=MOST_REPEATS).contains(&self.repeats), format!("cv.repeats must be from 1 to {MOST_REPEATS}")),
        ])
    }
}

impl FoldDesign {
    /// Stratified folds that keep each group together.
    pub fn draw(settings: &CvSettings, task: &Task, groups: &Groups, samples: Vec<u32>, seed: Seed) -> Result<Self> {
        let labelled = samples.iter().filter(|&&sample| task.is_labelled(sample));
        let patients = labelled.map(|&sample| groups.first[sample as usize]).unique().count();
        if patients < settings.folds {
            let named = groups.column.as_ref().map_or(String::new(), |column| format!(" in column {column:?}"));
            return Err(Error::Input(format!(
                "there are {patients} labelled patients or groups{named}, too few for {} folds",
                settings.folds
            )));
        }
        let seeds = (0..settings.repeats as u64).map(|repeat| seed.named("folds").numbered(repeat));
        let assignments = seeds.map(|seed| assign_folds(task, groups, &samples, settings.folds, seed)).collect();
        Ok(Self { samples, assignments })
    }

    /// By the `labels` that a clinical `column` gives the cohort. Those of `samples` that have none take no part.
    pub fn given(column: &str, labels: &[Option<String>], groups: &Groups, samples: &[u32]) -> Result<Self> {
        let given = samples.iter().filter_map(|&sample| Some((sample, labels[sample as usize].as_ref()?)));
        groups.check_together(given.clone(), column)?;
        // By length first, so that 10 follows 9.
        let names =
            given.clone().map(|(_, name)| name).unique().sorted_by_key(|name| (name.len(), *name)).collect_vec();
        if !(2..=MOST_FOLDS).contains(&names.len()) {
            return Err(Error::Input(format!(
                "column {column:?} must name 2 to {MOST_FOLDS} folds, and has {}: {}",
                names.len(),
                examples(&names)
            )));
        }
        let (samples, assigned) =
            given.map(|(sample, name)| (sample, names.iter().position(|known| *known == name).unwrap_or(0))).unzip();
        Ok(Self { samples, assignments: vec![assigned] })
    }

    /// Folds that could not be trained are refused.
    pub fn folds(&self, task: &Task, cohort: &CohortMetadata) -> Result<Vec<Fold>> {
        let mut folds = Vec::new();
        for (repeat, assigned) in (1..).zip(&self.assignments) {
            for &fold in assigned.iter().unique().sorted() {
                let (training, test) = split_off(&self.samples, assigned, fold);
                let number = fold + 1;
                if let Some(lack) = lack(task, cohort, &training) {
                    let problem = format!("without fold {number}, the training samples have {lack}");
                    return Err(Error::Input(format!("{problem}. Use other folds")));
                }
                folds.push(Fold { repeat, number, training, test });
            }
        }
        Ok(folds)
    }
}

impl Fold {
    pub(super) fn name(&self) -> String {
        format!("fold-{}-{}", self.repeat, self.number)
    }
}
