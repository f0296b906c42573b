//! What a cross-validation compares.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Baselines on request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Baseline {
    Views,
    Jive,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    Shuffled,
    Terms,
    Network,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Method {
    /// What `train` makes.
    Default,
    Autoencoder,
    Linear,
    Covariates,
    /// The linear model of one view.
    View(String),
    Jive,
    /// The default model, trained and scored on shuffled labels.
    Shuffled,
    /// The autoencoder with this term's weight at zero.
    Without(String),
    Rewired,
}

impl Method {
    /// The method that this one is paired with.
    pub fn reference(&self) -> Option<Self> {
        match self {
            Self::Default | Self::Shuffled => None,
            Self::Without(_) | Self::Rewired => Some(Self::Autoencoder),
            _ => Some(Self::Default),
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&match self {
            Self::Default => "mae".into(),
            Self::View(name) => format!("view:{name}"),
            Self::Without(term) => format!("no_{term}"),
            Self::Autoencoder => "autoencoder".into(),
            Self::Linear => "linear".into(),
            Self::Covariates => "covariates".into(),
            Self::Jive => "jive".into(),
            Self::Shuffled => "shuffled".into(),
            Self::Rewired => "rewired".into(),
        })
    }
}
