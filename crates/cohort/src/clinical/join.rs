//! Chooses each clinical table's key by what it matches: the views' samples, or a column of another table.

use itertools::Itertools;

use super::{Clinical, ClinicalTable, Link, joint_header};
use crate::{
    Error, Note, Result, Topic,
    column::as_number,
    error::quoted,
    examples,
    ids::{Choice, Found, IdSet, Key, ambiguous_ids, best_key, patient_of},
    words::names_ids,
};

/// A column of numbers with no telling name is a key only if it has this share of the other file's ids.
const CONVINCING_SHARE: f64 = 0.9;
/// Less than this between a header and a view's ids may be a few variables that are named like features.
const HEADER_LIKENESS: f64 = 0.1;

impl ClinicalTable {
    /// `fit` is given a candidate, and the least share of another file's ids that counts for it.
    fn best_key(&self, partners: &[&Key], fit: impl Fn(&Key, f64) -> f64) -> (Vec<Key>, Option<Choice>) {
        let keys = self.candidate_keys();
        let fits = keys.iter().zip(&self.candidates).map(|(key, column)| {
            fit(key, if self.doubtful.contains(column) && !key.has_namesake(partners) { CONVINCING_SHARE } else { 0.0 })
        });
        let choice = best_key(&keys, fits, partners);
        (keys, choice)
    }

    fn take(&mut self, &Choice { best, rival, has_namesake, .. }: &Choice) -> Result<()> {
        let key = self.candidates[best];
        let rival = rival.map(|rival| quoted(&self.header[self.candidates[rival]]));
        let doubt = rival.map(|rival| {
            Note::warning(format!(
                "{}: column {rival} matches the samples as well as {} does, and pairs them differently. Say which has \
                 their ids with --set data.id_column=COLUMN",
                self.name(),
                quoted(&self.header[key])
            ))
        });
        self.doubt = doubt;
        if key != self.key {
            self.set_key(key)?;
        }
        if has_namesake { Ok(()) } else { self.refuse_a_count() }
    }

    /// Any count from 1, such as the order of the runs, matches samples that are numbered from 1.
    fn refuse_a_count(&self) -> Result<()> {
        let is_small = |id: &String| as_number(id).is_some_and(|number| number <= 2.0 * self.rows.len() as f64);
        let is_count = !names_ids(&self.header[self.key]) && self.index.ids.iter().all(is_small);
        let named = self.candidates.iter().map(|&column| &self.header[column]).find(|name| is_count && names_ids(name));
        let Some(named) = named else { return Ok(()) };
        let problem = format!(
            "column {} does not match the samples. Column {} does, but so would any count from 1. Say which has their \
             ids with --set data.id_column=COLUMN",
            quoted(named),
            quoted(&self.header[self.key])
        );
        Err(Error::in_file(&self.path, problem))
    }

    /// Whether its header names the samples and none of its columns does, as in Firehose's and LinkedOmics' tables.
    fn has_samples_in_columns(&self, partners: &[&Key]) -> bool {
        let header = IdSet::new(&self.header[1..]);
        let is_matched = |key: &Key| partners.iter().any(|other| key.ids.overlap(&other.ids) > 0.0);
        partners.iter().any(|other| header.likeness(&other.ids) >= HEADER_LIKENESS)
            && !self.candidate_keys().iter().any(is_matched)
    }
}

impl Clinical {
    /// Puts first the table that matches the views best, each of which has some candidate keys, and returns its key.
    pub(crate) fn choose_key(&mut self, views: &[Vec<&Key>]) -> Result<Key> {
        let partners = views.concat();
        for table in self.tables.iter_mut().filter(|table| table.has_samples_in_columns(&partners)) {
            *table = table.transposed()?;
        }
        self.header = joint_header(&self.tables);
        // Over the longer list, so that a column which names a few of a narrow view's features counts for little.
        let fit = |key: &Key, least: f64, rows: usize| {
            let convincing = |other: &&&Key| other.ids.share_in(&key.ids) >= least;
            let share = |other: &&Key| other.ids.overlap(&key.ids) / other.ids.len().max(rows) as f64;
            views.iter().map(|keys| keys.iter().filter(convincing).map(share).fold(0.0, f64::max)).sum()
        };
        let choices = self.tables.iter().enumerate().filter_map(|(index, table)| {
            let (mut keys, choice) = table.best_key(&partners, |key, least| fit(key, least, table.rows.len()));
            choice.map(|choice| (index, keys.swap_remove(choice.best), choice))
        });
        self.links = vec![Link::Samples];
        let Some((index, key, choice)) = choices.min_by(|a, b| b.2.score.total_cmp(&a.2.score)) else {
            return Ok(Key::new(&self.tables[0].header[self.tables[0].key], self.samples()));
        };
        self.tables[..=index].rotate_right(1);
        self.tables[0].take(&choice).map(|()| key)
    }

    /// Links each further table to `samples`, directly or through a table before it, by what reaches the most.
    pub(crate) fn join(&mut self, samples: &[String]) -> Result<()> {
        while !self.is_joined() {
            let joined = self.links.len();
            let through = self.tables[..joined].iter().enumerate().flat_map(|(table, own)| {
                let columns = own.candidates.iter().filter(|column| !own.doubtful.contains(column));
                columns.map(move |&column| Link::Column { table, column })
            });
            let options = [Link::Samples].into_iter().chain(through).flat_map(|link| self.options(link, samples));
            // Numbers match by chance, so of equal links by numbers, one between columns of the same name wins.
            let merit =
                |(_, _, choice): &(usize, Link, Choice)| (choice.score, choice.has_namesake && choice.are_numbers);
            let best = options.reduce(|best, next| if merit(&next) > merit(&best) { next } else { best });
            let (table, link, choice) = best.ok_or_else(|| self.unjoined(joined, samples))?;
            self.tables[joined..=table].rotate_right(1);
            self.tables[joined].take(&choice)?;
            self.links.push(link);
        }
        Ok(())
    }

    /// The tables that are not yet joined and that `link` reaches, each with its best key for that.
    fn options(&self, link: Link, samples: &[String]) -> Vec<(usize, Link, Choice)> {
        let ids = self.linking_ids(link, samples).into_iter().filter(|id| !id.is_empty()).collect_vec();
        // Each patient counts as often as it has samples.
        let by_count = ids.iter().map(|id| patient_of(id)).counts().into_iter().map(|(id, count)| (count, id));
        let sets = by_count.into_group_map().into_iter().map(|(count, ids)| (count as f64, IdSet::new(&ids)));
        let sets = sets.collect_vec();
        let partner = Key::new(self.link_title(link).unwrap_or_default(), &ids);
        let fit = |key: &Key, least: f64| {
            let reached: f64 = sets.iter().map(|(count, set)| count * set.overlap(&key.ids)).sum();
            if reached >= least * ids.len() as f64 { reached } else { 0.0 }
        };
        let option = |table: usize| Some((table, link, self.tables[table].best_key(&[&partner], fit).1?));
        (self.links.len()..self.tables.len()).filter_map(option).collect()
    }

    fn link_title(&self, link: Link) -> Option<&str> {
        if let Link::Column { table, column } = link { Some(&self.tables[table].header[column]) } else { None }
    }

    fn unjoined(&self, table: usize, samples: &[String]) -> Error {
        let own = &self.tables[table];
        let found = format!("Its column {} has {}", quoted(&own.header[own.key]), examples(&own.index.ids));
        let problem = "none of its columns has the views' samples, or the ids of another clinical table";
        Error::in_file(&own.path, format!("{problem}. {found}; the views have {}", examples(samples)))
            .about(Topic::Ids(own.path.clone()))
    }

    /// How the tables were joined to the cohort's `samples`. It fails if a sample could have several ids.
    pub(crate) fn describe(&self, samples: &[String]) -> Result<Vec<Note>> {
        let mut notes = Vec::new();
        let mut is_listed = vec![false; samples.len()];
        for (table, &link) in self.tables.iter().zip(&self.links) {
            let ids = self.linking_ids(link, samples);
            let mut is_used = vec![false; table.index.ids.len()];
            let mut respelt = Vec::new();
            for (id, found, is_listed) in itertools::izip!(&ids, table.index.find(&ids), &mut is_listed) {
                *is_listed |= found.place().is_some();
                match found {
                    Found::Ambiguous(spellings) => return Err(Error::in_file(&table.path, ambiguous_ids(&spellings))),
                    Found::Respelt(place) => respelt.push(format!("{id} as {}", table.index.ids[place])),
                    Found::At(_) | Found::Absent => {}
                }
                found.place().inspect(|&place| is_used[place] = true);
            }
            let partner =
                self.link_title(link).map_or("the samples".into(), |title| format!("column {}", quoted(title)));
            notes.push(Note::new(format!(
                "{}: column {} is matched to {partner}",
                table.name(),
                quoted(&table.header[table.key])
            )));
            let listed = |keep: &dyn Fn(usize) -> bool| {
                (0..is_used.len()).filter(|&place| keep(place)).map(|place| &table.index.ids[place]).collect_vec()
            };
            let unkeyed = table.rows.len() - table.rows_by_id.iter().map(Vec::len).sum::<usize>();
            let details = [
                Note::listing("ids matched to other spellings", &respelt),
                Note::listing(
                    "ids on several rows, which are read as one",
                    &listed(&|place| table.rows_by_id[place].len() > 1),
                ),
                Note::listing("rows that are in no view", &listed(&|place| !is_used[place])),
                (unkeyed > 0)
                    .then(|| Note::new(format!("skipped rows that have no id or are commented out ({unkeyed})"))),
            ];
            let details = table.notes.iter().cloned().chain(details.into_iter().flatten());
            notes.extend(
                details.map(|note| Note { text: format!("  {}", note.text), ..note }).chain(table.doubt.clone()),
            );
        }
        let unlisted = samples.iter().zip(is_listed).filter(|(_, has)| !has).map(|(id, _)| id).collect_vec();
        Ok(notes.into_iter().chain(Note::listing("samples without a clinical row", &unlisted)).collect())
    }
}
