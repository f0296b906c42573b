//! Which columns of a table name its rows, which hold values, and which only describe the rows.

use std::path::Path;

use itertools::Itertools;

use super::vendor::{Columns, Pattern, Shape, Vendor};
use crate::{
    Axes, Axis, Error, Naming, Note, Result, SamplesIn, ViewSource, examples,
    ids::file_stem,
    nearest,
    text::Content,
    words::{find_column, has_digit, is_unnamed, letters, names_ids, names_samples},
};

/// Columns that describe a feature, and may hold numbers in the first rows and text further down.
const ANNOTATIONS: [&str; 10] =
    ["description", "cytoband", "genename", "genesymbol", "genes", "chr", "chrom", "chromosome", "seqnames", "strand"];
/// Each further column of names is kept in memory until the cohort has chosen one.
const MOST_OTHER_IDS: usize = 4;

pub struct Roles {
    /// The column that names the rows, then those that stand in where it is missing.
    pub ids: Vec<usize>,
    /// Columns that could name them instead.
    pub other_ids: Vec<usize>,
    /// Columns that complete the name, such as a site's residue and position.
    pub id_suffix: Vec<usize>,
    pub values: Vec<usize>,
    /// Without rows.
    pub axes: Axes,
}

/// A table's columns, and what its format says about them.
pub struct Outline<'a> {
    pub path: &'a Path,
    pub names: &'a [String],
    pub contents: &'a [Content],
    /// The column that names the rows.
    pub index: Option<usize>,
    pub vendor: Option<&'a Vendor>,
}

/// What the sample is called whose file this is.
pub fn sample_name(path: &Path) -> String {
    let whole = std::path::absolute(path).unwrap_or(path.into()).display().to_string();
    file_stem(&whole).rsplit('/').next().unwrap_or_default().into()
}

impl Outline<'_> {
    pub fn roles(&self, source: &ViewSource) -> Result<Roles> {
        let Self { path, names, contents, vendor, .. } = *self;
        let stated = self.stated_id(source)?;
        let (by_vendor, id_suffix) = vendor.map_or_else(Default::default, |vendor| {
            let columns = Columns::new(names);
            (Some(columns.find(&vendor.id)).filter(|ids| !ids.is_empty()), columns.find(&vendor.id_suffix))
        });
        let counter = Content::row_counter(names, contents);
        let ids = match stated.map(|id| vec![id]).or(by_vendor).or(self.index.map(|id| vec![id])) {
            Some(ids) => ids,
            None => vec![self.likeliest_id()?],
        };
        let could_name = |&column: &usize| match contents[column] {
            _ if column == ids[0] || Some(column) == counter || stated.is_some() => false,
            Content::VariedText => true,
            Content::Codes => column == 0 || names_ids(&names[column]),
            content => names_ids(&names[column]) || (column == 0 && content.is_serial()),
        };
        let (values, pattern) = self.values(&ids, source)?;
        let others =
            (0..names.len()).filter(|column| values.binary_search(column).is_err() && *column != ids[0]).collect_vec();
        // A first column of whole numbers is a value too, until the other files show it to be the key.
        let other_ids = others.iter().copied().chain(values.first().copied().filter(|&first| first == 0));
        let other_ids = other_ids.filter(could_name).sorted_by_key(|&column| !names_ids(&names[column]));
        let other_ids = other_ids.take(MOST_OTHER_IDS).collect_vec();

        let named = |columns: &[usize]| columns.iter().map(|&column| names[column].clone()).collect_vec();
        let mut axes = Axes::new(path, Vec::new(), named(&values));
        let naming = |&column: &usize| Naming { title: names[column].clone(), names: Vec::new() };
        axes.rows.namings = ids[..1].iter().chain(&other_ids).map(naming).collect();
        let is_sample = vendor.is_some_and(|vendor| vendor.shape == Shape::Sample) && values.len() == 1;
        if let Some(vendor) = vendor {
            let taken = if pattern.is_some() {
                format!(", with the values in {}", examples(named(&values)))
            } else {
                String::new()
            };
            axes.notes.push(Note::new(format!("read as {}{taken}", vendor.name)));
            axes.samples_in = vendor.samples.or(Some(SamplesIn::Columns));
        }
        if is_sample {
            axes.columns = Axis::new(vec![sample_name(path)]);
        } else {
            axes.annotations = named(&ids[..1].iter().chain(&others).copied().sorted().collect_vec());
            if let Some(pattern) = &pattern {
                let names = axes.columns.names().iter().map(|name| pattern.capture(name).to_owned()).collect();
                axes.columns.namings.insert(usize::from(!pattern.is_label()), Naming { title: String::new(), names });
            }
        }
        Ok(Roles { ids, other_ids, id_suffix, values, axes })
    }

    fn stated_id(&self, source: &ViewSource) -> Result<Option<usize>> {
        let Some(wanted) = &source.id_column else {
            let find = |key: &String| self.names.iter().position(|name| name.to_lowercase() == key.to_lowercase());
            // With several keys, matching must still choose among them.
            return Ok(source.study_keys.iter().filter_map(find).exactly_one().ok());
        };
        find_column(self.names, wanted).map(Some).map_err(|problem| Error::in_file(self.path, problem))
    }

    /// One that is named like sample ids, or else the first, unless that is plainly something else.
    fn likeliest_id(&self) -> Result<usize> {
        let Self { path, names, contents, .. } = *self;
        let by_name = (0..names.len()).filter_map(|column| Some((names_samples(&names[column])?, column))).min();
        let is_first_fit = match contents[0] {
            Content::RowNumbers | Content::Serial => !is_unnamed(&names[0]),
            Content::Fractions | Content::Numbers | Content::RepeatedText => names_ids(&names[0]),
            Content::VariedText | Content::Codes | Content::Empty => true,
        };
        let is_fit = |&column: &usize| match contents[column] {
            Content::VariedText => contents[0] != Content::Serial || names_ids(&names[column]),
            content => content != Content::RepeatedText && names_ids(&names[column]),
        };
        let other = (0..names.len()).filter(|_| !is_first_fit).find(is_fit);
        let found = by_name.map(|(_, column)| column).or(other);
        let is_numeric = matches!(contents[0], Content::Fractions | Content::Numbers);
        if found.is_none() && is_numeric && has_digit(&names[0]) && !is_unnamed(&names[0]) {
            let problem = format!("no column names its rows, and the first, {:?}, holds measurements", names[0]);
            return Err(Error::in_file(path, format!("{problem}. Save the table with its row names")));
        }
        Ok(found.unwrap_or(0))
    }

    /// With the pattern that picked them, if one did.
    fn values(&self, ids: &[usize], source: &ViewSource) -> Result<(Vec<usize>, Option<Pattern>)> {
        let Self { path, names, contents, vendor, .. } = *self;
        let own = source.columns.clone().map(Pattern::from);
        let none = Vendor::default();
        let vendor = vendor.unwrap_or(&none);
        let is_annotation = |column: usize| vendor.annotations.iter().any(|pattern| pattern.fits(&names[column]));
        let free = || (0..names.len()).filter(|column| !ids.contains(column));
        for pattern in own.as_ref().map_or(&vendor.values[..], std::slice::from_ref) {
            let fitting = free().filter(|&column| pattern.fits(&names[column]));
            let mut values = fitting.filter(|&column| own.is_none() || !contents[column].is_text()).collect_vec();
            // Annotations are values only for a user who asks for them alone, or for everything.
            let are_wanted = |own: &String| own == "*" || values.iter().all(|&column| is_annotation(column));
            if !source.columns.as_ref().is_some_and(are_wanted) {
                values.retain(|&column| !is_annotation(column));
            }
            if !values.is_empty() {
                return Ok((values, Some(pattern.clone())));
            }
        }
        if let Some(pattern) = &source.columns {
            let nearest = nearest(pattern, names.iter().map(String::as_str)).unwrap_or_default();
            return Err(Error::in_file(
                path,
                format!("no column of numbers fits {pattern:?}. The nearest is {nearest:?}"),
            ));
        }
        let describes = |column: usize| match (contents[column], &names[column]) {
            (content, _) if content.is_text() => true,
            // R and pandas put an unnamed column of row numbers before the others.
            (content, name) if column == 0 && (name.is_empty() || (content.is_serial() && is_unnamed(name))) => true,
            // A blood count has a `CHr`.
            (Content::Fractions, name) => is_annotation(column) || names_ids(name),
            (_, name) => is_annotation(column) || ANNOTATIONS.contains(&letters(name).as_str()) || names_ids(name),
        };
        let values = free().filter(|&column| !describes(column)).collect_vec();
        if let Some(column) = values.iter().find(|&&column| names[column].is_empty()) {
            return Err(Error::in_file(path, format!("column {} has no name. Name or remove it", column + 1)));
        }
        if values.is_empty() {
            let problem = format!("the table has no column of numbers. Its columns are {}", examples(names));
            return Err(Error::in_file(path, problem));
        }
        Ok((values, None))
    }
}
