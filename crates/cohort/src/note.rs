//! What there is to say about how a file was read.

use crate::examples;

#[derive(Clone, Debug, PartialEq)]
pub struct Note {
    pub text: String,
    /// The user should check that this is what they meant.
    pub is_warning: bool,
}

impl Note {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_warning: false }
    }

    pub fn warning(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_warning: true }
    }

    /// `what`, with the number of `names` and the first few; nothing if there are none.
    pub fn listing(what: &str, names: &[impl AsRef<str>]) -> Option<Self> {
        (!names.is_empty()).then(|| Self::new(format!("{what} ({}): {}", names.len(), examples(names))))
    }
}
