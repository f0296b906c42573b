//! The flags of `jive` and `factor`.

use std::{net::SocketAddr, path::PathBuf};

use clap::{Args, ValueEnum};
use polyome::{FactorMethod, FactorOptions, JiveOptions};

use super::{
    Destination, Study,
    values::{rank, workers},
};

/// The workers among which the features are split.
#[derive(Args)]
pub struct Slicing {
    /// Use this many worker processes: wide views are split among them, and narrow ones share one
    #[arg(long, value_name = "N", value_parser = workers)]
    pub workers: Option<usize>,
    /// Wait here for that many `polyome worker` processes, instead of starting them on this machine
    #[arg(long, value_name = "IP:PORT", requires_all = ["workers", "credentials"])]
    pub listen: Option<SocketAddr>,
    /// With --listen: the folder that `polyome credentials` wrote
    #[arg(long, value_name = "DIR", requires = "listen")]
    pub credentials: Option<PathBuf>,
}

#[derive(Args)]
pub struct Jive {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
    /// The rank of `joint`, of a view, or of a subset such as mrna+mirna. Others are chosen by permutation (repeatable)
    #[arg(long, value_name = "NAME=RANK", value_parser = rank)]
    pub rank: Vec<(String, usize)>,
    /// The original model, in which different views' individual scores need not be orthogonal
    #[arg(long)]
    pub original: bool,
    /// Sparse loadings, with penalties chosen by BIC
    #[arg(long)]
    pub sparse: bool,
    /// Also find components that only some of the views share
    #[arg(long)]
    pub factorial: bool,
    /// Compare the groups of samples in this clinical column, instead of the views
    #[arg(long, value_name = "COLUMN")]
    pub horizontal: Option<String>,
    /// For each rank test
    #[arg(long, value_name = "N", default_value_t = JiveOptions::default().permutations)]
    pub permutations: usize,
    /// Pairs of features, such as miRNAs and their targets, to look for in the joint loadings
    #[arg(long, value_name = "FILE")]
    pub links: Option<PathBuf>,
    /// Also write the joint, individual and residual matrices
    #[arg(long)]
    pub matrices: bool,
    #[command(flatten)]
    pub slicing: Slicing,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Method {
    Pca,
    Nmf,
}

#[derive(Args)]
pub struct Factor {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
    #[arg(long, value_enum, ignore_case = true, default_value = "pca")]
    pub method: Method,
    /// The number of factors
    #[arg(long, value_name = "K")]
    pub rank: usize,
    /// Zeroes loadings under this share of a typical feature's size, and shrinks the rest
    #[arg(long, value_name = "WEIGHT", default_value_t = 0.0)]
    pub l1: f64,
    /// Shrinks the loadings by 1 / (1 + WEIGHT)
    #[arg(long, value_name = "WEIGHT", default_value_t = 0.0)]
    pub l2: f64,
    /// Draws linked features' loadings together; at 1, a feature's neighbours count as much as its data
    #[arg(long, value_name = "WEIGHT", default_value_t = 0.0)]
    pub smoothing: f64,
    #[command(flatten)]
    pub slicing: Slicing,
}

impl Jive {
    pub fn options(&self) -> JiveOptions {
        let Self { original, sparse, factorial, permutations, matrices, .. } = *self;
        let ranks = self.rank.clone();
        let horizontal = self.horizontal.clone();
        let links = self.links.clone();
        JiveOptions { ranks, original, sparse, factorial, horizontal, permutations, links, matrices }
    }
}

impl Factor {
    pub fn options(&self) -> FactorOptions {
        let Self { method, rank, l1, l2, smoothing, .. } = *self;
        let method = if method == Method::Pca { FactorMethod::Pca } else { FactorMethod::Nmf };
        FactorOptions { method, rank, l1, l2, smoothing }
    }
}
