//! The flags of `cv`.

use clap::Args;

use super::{Destination, Study};

#[derive(Args)]
pub struct Cv {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub design: Design,
    /// Share the folds among this many processes with one --out. The last to finish merges them
    #[arg(long, value_name = "N")]
    pub shards: Option<usize>,
    /// Which of them this is, from 0 [default: JOB_COMPLETION_INDEX or SLURM_ARRAY_TASK_ID]
    #[arg(long, value_name = "I", requires = "shards")]
    pub shard: Option<usize>,
}

/// Each flag is a `cv.*` setting.
#[derive(Args)]
pub struct Design {
    /// Stratified folds that keep each group together [default: 5]
    #[arg(long, value_name = "K")]
    folds: Option<String>,
    /// How many times to draw them [default: 1]
    #[arg(long, value_name = "R")]
    repeats: Option<String>,
    /// The clinical column that gives your own folds
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ["folds", "repeats"])]
    fold_column: Option<String>,
    /// More baselines: a linear model of each view alone, or of JIVE's scores (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = ["views", "jive"])]
    baseline: Vec<String>,
    /// Shuffled labels, each loss term switched off, or a rewired network (repeatable)
    #[arg(long, value_delimiter = ',', value_parser = ["shuffled", "terms", "network"])]
    control: Vec<String>,
}

impl Design {
    pub fn as_settings(&self) -> Vec<(String, String)> {
        let list = |items: &[String]| Some(items.join(",")).filter(|list| !list.is_empty());
        let given = [
            ("cv.folds", self.folds.clone()),
            ("cv.repeats", self.repeats.clone()),
            ("cv.fold_column", self.fold_column.clone()),
            ("cv.baselines", list(&self.baseline)),
            ("cv.controls", list(&self.control)),
        ];
        given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect()
    }
}
