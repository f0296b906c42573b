//! Which axis of each view holds the samples, and which of its namings is their key.

use itertools::Itertools;

use crate::{
    Axes, Axis, Error, Result, SamplesIn, Topic, examples,
    ids::{Key, best_key, is_barcode},
    words::{names_features, names_samples},
};

/// Starts of ids from Ensembl, miRBase, Illumina's arrays and RefSeq.
const FEATURE_PREFIXES: [&str; 12] =
    ["ENSG0", "ENST0", "ENSP0", "ENSMUS", "hsa-", "mmu-", "MIMAT", "cg0", "cg1", "cg2", "ILMN_", "NM_"];
/// Starts of ids from GEO, the read archives and large cohorts.
const SAMPLE_PREFIXES: [&str; 8] = ["GSM", "SRR", "ERR", "TARGET-", "GTEX-", "ACH-", "C3L-", "C3N-"];
/// What people put before a sample's number, in lower case.
const SAMPLE_STEMS: [&str; 6] = ["s", "sample", "pt", "patient", "subject", "donor"];
/// Nearly every table of genes has two of these.
#[rustfmt::skip]
const COMMON_GENES: [&str; 24] = [
    "A1BG", "A2M", "AAAS", "AACS", "ACTB", "GAPDH", "B2M", "TP53", "EGFR", "KRAS", "MYC", "PTEN",
    "BRCA1", "BRAF", "PIK3CA", "AKT1", "ERBB2", "CDKN2A", "RB1", "ESR1", "IL6", "TNF", "VEGFA", "CD4",
];

/// A view's candidates for its sample ids.
pub struct Candidates<'a> {
    axes: &'a Axes,
    /// For each orientation that is open, a key for each naming of its samples.
    sides: Vec<(SamplesIn, Vec<Key>)>,
}

/// An orientation, and the naming of the samples in it.
pub type Orientation = (SamplesIn, usize);

pub(crate) fn clearly_better([rows, columns]: [f64; 2]) -> Option<SamplesIn> {
    let rows_win = (rows > 1.5 * columns).then_some(SamplesIn::Rows);
    rows_win.or((columns > 1.5 * rows).then_some(SamplesIn::Columns))
}

impl<'a> Candidates<'a> {
    pub fn new(axes: &'a Axes, stated: Option<SamplesIn>) -> Self {
        let keys = |side| axes.oriented(side).0.namings.iter().map(|naming| Key::new(&naming.title, &naming.names));
        let open = SamplesIn::BOTH.into_iter().filter(|&side| stated.is_none_or(|stated| stated == side));
        Self { axes, sides: open.map(|side| (side, keys(side).collect())).collect() }
    }

    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.sides.iter().flat_map(|(_, keys)| keys)
    }

    fn key(&self, (side, naming): Orientation) -> &Key {
        &self.sides.iter().find(|(own, _)| *own == side).expect("it was chosen among them").1[naming]
    }

    /// For rows and for columns, the best naming and how alike its ids and `known` are.
    fn fits(&self, known: &Key) -> [(usize, f64); 2] {
        SamplesIn::BOTH.map(|side| {
            let keys = self.sides.iter().find(|(own, _)| *own == side).map_or(&[][..], |(_, keys)| keys);
            let choice = best_key(keys, keys.iter().map(|key| key.ids.overlap(&known.ids)), &[known]);
            choice.map_or((0, 0.0), |choice| (choice.best, keys[choice.best].ids.likeness(&known.ids)))
        })
    }

    /// What well-known ids, a header such as `gene`, or a data frame's convention say.
    fn hint(&self) -> Option<SamplesIn> {
        let most = |axis: &Axis, is: &dyn Fn(&str) -> bool| {
            2 * axis.names().iter().filter(|name| is(name)).count() > axis.len()
        };
        let starts = |name: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let is_numbered = |id: &str| {
            let stem = id.trim_end_matches(|last: char| last.is_ascii_digit()).trim_end_matches(['_', '-', '.', ' ']);
            SAMPLE_STEMS.iter().any(|known| stem.eq_ignore_ascii_case(known))
        };
        let is_common = |name: &&String| COMMON_GENES.iter().any(|gene| name.eq_ignore_ascii_case(gene));
        let fits = |&side: &SamplesIn| {
            let (samples, features) = self.axes.oriented(side);
            most(samples, &|id| is_barcode(id) || is_numbered(id) || starts(id, &SAMPLE_PREFIXES))
                || most(features, &|name| starts(name, &FEATURE_PREFIXES))
                || features.names().iter().filter(is_common).count() > 1
        };
        let by_ids = SamplesIn::BOTH.into_iter().filter(fits).exactly_one().ok();
        let by_header = names_features(&self.axes.rows.namings[0].title).then_some(SamplesIn::Columns);
        by_ids.or(by_header).or(self.axes.is_frame.then_some(SamplesIn::Rows))
    }

    /// Xena writes `sample` above gene names, so a header that says so is the weakest of hints.
    fn weak_hint(&self) -> Option<SamplesIn> {
        self.hint().or(names_samples(&self.axes.rows.namings[0].title).map(|_| SamplesIn::Rows))
    }

    fn ambiguous(&self) -> Error {
        let (rows, columns) = (examples(self.axes.rows.names()), examples(self.axes.columns.names()));
        let cure = "Add --set views.NAME.samples=rows, or =columns, with the view's name";
        let problem = format!("it is unclear whether its samples are the rows ({rows}) or the columns ({columns})");
        Error::in_file(&self.axes.path, format!("{problem}. {cure}")).about(Topic::Orientation(self.axes.path.clone()))
    }

    fn unmatched(&self, others: &[String]) -> Error {
        let (rows, columns) = (examples(self.axes.rows.names()), examples(self.axes.columns.names()));
        let found = format!("Its rows are {rows} and its columns {columns}; the other files have {}", examples(others));
        let cure = "If a table links the two kinds of id, such as samples and patients, add it with --clinical. If the \
                    ids are a part of the columns' names, add --set 'views.NAME.columns=PREFIX * SUFFIX'";
        Error::in_file(&self.axes.path, format!("it has no sample id in common with the other files. {found}. {cure}"))
            .about(Topic::Ids(self.axes.path.clone()))
    }
}

/// Orients each view that shares ids with those known, whose ids are then known too. `shown` are some of `start`.
/// With `may_be_apart`, a view whose orientation is stated need share none.
pub fn spread(views: &[Candidates], start: &Key, shown: &[String], may_be_apart: bool) -> Result<Vec<Orientation>> {
    let mut known = start.clone();
    let mut settled = vec![None; views.len()];
    while let Some(first_open) = settled.iter().position(Option::is_none) {
        let open = (0..views.len()).filter(|&index| settled[index].is_none());
        let mut fits = open.map(|index| (index, views[index].fits(&known)));
        let (index, orientation) = match fits.find(|(_, fits)| fits.iter().any(|(_, likeness)| *likeness > 0.0)) {
            Some((index, fits)) => {
                let side = clearly_better(fits.map(|(_, likeness)| likeness)).or_else(|| views[index].weak_hint());
                let side = side.ok_or_else(|| views[index].ambiguous())?;
                (index, (side, fits[side as usize].0))
            }
            None if may_be_apart => (first_open, (views[first_open].sides[0].0, 0)),
            None => return Err(views[first_open].unmatched(shown)),
        };
        known.ids = known.ids.union(&views[index].key(orientation).ids);
        settled[index] = Some(orientation);
    }
    Ok(settled.into_iter().flatten().collect())
}

/// Without a clinical table, each orientation of one view is tried on the others.
pub fn by_one_another(views: &[Candidates], may_be_apart: bool) -> Result<Vec<Orientation>> {
    let anchor = views.iter().position(|view| view.sides.len() == 1).unwrap_or(0);
    let others = || views.iter().enumerate().filter(|(index, _)| *index != anchor).map(|(_, view)| view);
    let partners = others().flat_map(Candidates::keys).collect_vec();
    let fit = |key: &Key| -> f64 {
        others().map(|view| view.keys().map(|other| other.ids.share_in(&key.ids)).fold(0.0, f64::max)).sum()
    };
    let attempt = |(side, keys): &(SamplesIn, Vec<Key>)| {
        let naming = best_key(keys, keys.iter().map(fit), &partners).map_or(0, |choice| choice.best);
        let shown = &views[anchor].axes.oriented(*side).0.namings[naming].names;
        Ok((spread(views, &keys[naming], shown, may_be_apart)?, fit(&keys[naming])))
    };
    let mut attempts = views[anchor].sides.iter().map(attempt);
    match (attempts.next().expect("a view has an orientation"), attempts.next()) {
        // One file alone, or files that share their features too, as Xena's do.
        (Ok((rows, rows_fit)), Some(Ok((columns, columns_fit)))) => {
            let hinted = |hint: &dyn Fn(&Candidates) -> Option<SamplesIn>| {
                let fits =
                    |all: &&Vec<Orientation>| views.iter().zip(*all).any(|(view, own)| hint(view) == Some(own.0));
                [&rows, &columns].into_iter().filter(fits).exactly_one().ok().cloned()
            };
            let trusts_header = views.len() == 1 || clearly_better([rows_fit, columns_fit]) == Some(SamplesIn::Rows);
            let found =
                hinted(&|view| view.hint()).or_else(|| hinted(&|view| view.weak_hint()).filter(|_| trusts_header));
            found.ok_or_else(|| views[anchor].ambiguous())
        }
        // Views that share only their features are not turned round for that.
        (Ok(_), Some(Err(error))) if views[anchor].hint() == Some(SamplesIn::Columns) => Err(error),
        (Err(error), Some(Ok(_))) if views[anchor].hint() == Some(SamplesIn::Rows) => Err(error),
        (Err(_), Some(Err(error))) if views[anchor].hint() == Some(SamplesIn::Columns) => Err(error),
        (_, Some(Ok((found, _)))) | (Ok((found, _)), _) => Ok(found),
        (Err(error), _) => Err(error),
    }
}
