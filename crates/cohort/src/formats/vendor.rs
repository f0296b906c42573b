//! The layouts of other programs' tables, which `vendors.toml` describes.

use std::sync::LazyLock;

use serde::Deserialize;
use wildcard::{Wildcard, WildcardBuilder};

use crate::{SamplesIn, text::Record, words::letters};

/// A layout without a telltale column is looked for among this many columns at each end, as a header may be very long.
const EDGE: usize = 512;

static VENDORS: LazyLock<Vec<Vendor>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        vendor: Vec<Vendor>,
    }
    toml::from_str::<File>(include_str!("vendors.toml")).expect("every test that reads a table parses it").vendor
});

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vendor {
    pub name: String,
    pub shape: Shape,
    telltale: Vec<String>,
    /// Columns that show a table to be another.
    without: Vec<String>,
    beside: Vec<Pattern>,
    width: Option<usize>,
    is_headerless: bool,
    first_id: Option<String>,
    pub id: Vec<String>,
    pub id_suffix: Vec<String>,
    pub sample: Vec<String>,
    /// In a long table, what tells apart features of one name.
    pub variant: Option<String>,
    /// In a long table, the column that says which view a row is of.
    pub modality: Option<String>,
    pub samples: Option<SamplesIn>,
    pub values: Vec<Pattern>,
    pub annotations: Vec<Pattern>,
    drop: Vec<DropRule>,
    pub is_ragged: bool,
    /// What to give instead, if the table cannot be a view.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    #[default]
    Matrix,
    Sample,
    Long,
    Findings,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DropRule {
    pub what: String,
    pub warns: bool,
    columns: Vec<String>,
    when: Vec<Pattern>,
    unless: Vec<Pattern>,
}

/// Text in which `*` stands for any text. Case does not count, and spaces, points and underscores are alike, since R
/// and other tools exchange them in the names of columns.
#[derive(Clone, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    text: String,
    wildcard: Wildcard<'static>,
}

fn spaced(text: &[u8]) -> Vec<u8> {
    text.iter().map(|byte| if b"._".contains(byte) { b' ' } else { *byte }).collect()
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let builder = WildcardBuilder::from_owned(spaced(text.as_bytes())).without_one_metasymbol().without_escape();
        Self { wildcard: builder.case_insensitive(true).build().expect("only an escape can be wrong"), text }
    }
}

impl Pattern {
    pub fn fits(&self, name: &str) -> bool {
        if self.text.contains('*') {
            self.wildcard.is_match(&spaced(name.as_bytes()))
        } else {
            letters(name) == letters(&self.text)
        }
    }

    /// What the last `*`, or the two of `* *`, stand for, or all of the name if that is nothing.
    pub fn capture<'a>(&self, name: &'a str) -> &'a str {
        let after = self.text.rsplit('*').next().unwrap_or_default().len();
        let spaced = spaced(name.as_bytes());
        let stars = if self.text.contains("* *") { 2 } else { 1 };
        let lengths = self.wildcard.captures(&spaced).into_iter().flatten().rev().take(stars).map(<[u8]>::len);
        let length = lengths.reduce(|last, first| first + 1 + last);
        let part = length.and_then(|length| name.get(name.len() - after - length..name.len() - after));
        part.map(str::trim).filter(|part| !part.is_empty()).unwrap_or(name)
    }

    /// Whether the rest of the pattern is a label, as in `LFQ intensity *`, and not the start of an id, as in `TCGA-*`.
    pub fn is_label(&self) -> bool {
        self.text.rsplit_once('*').is_some_and(|(before, _)| before.is_empty() || before.ends_with(' '))
    }
}

/// A header's names, to be looked up without case or punctuation.
pub struct Columns(Vec<String>);

impl Columns {
    pub fn new(names: &[String]) -> Self {
        Self(names.iter().map(|name| letters(name)).collect())
    }

    /// The places of those of `names` that there are, in the order of `names`.
    pub fn find<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Vec<usize> {
        let place = |name: &String| {
            let name = letters(name);
            self.0.iter().position(|own| *own == name)
        };
        names.into_iter().filter_map(place).collect()
    }
}

impl Vendor {
    /// `first_id` is the first cell of a table that has no header.
    pub fn recognise(names: &[String], first_id: Option<&[u8]>) -> Option<&'static Self> {
        let columns = Columns::new(names);
        let has_any = |wanted: &[String]| wanted.is_empty() || !columns.find(wanted).is_empty();
        let has_values = |pattern: &Pattern| match pattern.text.contains('*') {
            true => names.iter().any(|name| pattern.fits(name)),
            false => has_any(std::slice::from_ref(&pattern.text)),
        };
        let edges = || names.iter().take(EDGE).chain(names.iter().rev().take(EDGE));
        let is_at_an_edge = |pattern: &Pattern| edges().any(|name| pattern.fits(name));
        VENDORS.iter().find(|vendor| {
            vendor.is_headerless == first_id.is_some()
                && vendor.width.is_none_or(|width| width == names.len())
                && vendor.first_id.as_ref().is_none_or(|id| first_id == Some(id.as_bytes()))
                && vendor.telltale.iter().all(|name| !columns.find([name]).is_empty())
                && has_any(&vendor.id)
                && has_any(&vendor.sample)
                && columns.find(&vendor.without).is_empty()
                && (vendor.beside.is_empty() || vendor.beside.iter().any(is_at_an_edge))
                && (vendor.values.is_empty() || vendor.values.iter().any(has_values))
        })
    }

    pub fn row_filter(&self, columns: &Columns) -> RowFilter<'_> {
        RowFilter(
            self.drop
                .iter()
                .flat_map(|rule| columns.find(&rule.columns).into_iter().map(move |column| (column, rule)))
                .collect(),
        )
    }
}

/// A vendor's rules for dropping rows, each with a column that it looks at.
#[derive(Default)]
pub struct RowFilter<'a>(Vec<(usize, &'a DropRule)>);

impl<'a> RowFilter<'a> {
    /// If the row is to be dropped: by which rule, and the cell that says so.
    pub fn drops<'b>(&self, record: &'b Record) -> Option<(&'a DropRule, &'b [u8])> {
        let applies = |(column, rule): &&(usize, &DropRule)| {
            let cell = spaced(record.cell(*column));
            let fits = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.wildcard.is_match(&cell));
            fits(&rule.when) || !(rule.unless.is_empty() || fits(&rule.unless))
        };
        self.0.iter().find(applies).map(|&(column, rule)| (rule, record.cell(column)))
    }
}
