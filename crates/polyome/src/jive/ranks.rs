//! The ranks that the user gave, checked, and the others by permutation.

use itertools::Itertools;
use polyome_jive::{Blocks, JOINT, Jive, Part, RankSearch, RankTest, Views};
use polyome_mae::{Error, Result};

use crate::{JiveOptions, Runner};

pub fn choose(
    options: &JiveOptions,
    jive: &Jive,
    blocks: &Blocks,
    data: &mut Views,
    Runner { settings, progress, .. }: &Runner,
) -> Result<(Vec<Part>, Vec<RankTest>)> {
    let mut parts = Part::standard(0, &vec![0; blocks.names.len()]);
    let mut given = vec![None; blocks.names.len() + 1];
    for &(ref name, rank) in &options.ranks {
        let views = members(name, blocks)?;
        match parts.iter().position(|part| part.views == views) {
            Some(index) if given.get(index) != Some(&None) => {
                return Err(Error::Input(format!("--rank {name} is given twice")));
            }
            Some(index) => (parts[index].rank, given[index]) = (rank, Some(rank)),
            None => parts.push(Part { views, rank }),
        }
    }
    let has_subsets = parts.len() > given.len();
    let is_complete = given.iter().all(Option::is_some);
    if (has_subsets || options.factorial) && jive.is_original {
        return Err(Error::Input(
            "the original model has no parts for subsets of the views. Leave out --original".into(),
        ));
    }
    if has_subsets && (options.factorial || !is_complete) {
        return Err(Error::Input(
            "with a rank for a subset, give the joint rank and each view's too. Or give none, and --factorial".into(),
        ));
    }
    check(&parts, jive, blocks, data)?;
    if is_complete && !options.factorial {
        parts[given.len()..].sort_by(|a, b| a.views.cmp(&b.views));
        return Ok((parts, Vec::new()));
    }
    let announce = |round, parts: &[Vec<usize>]| {
        let names = parts.iter().map(|views| blocks.part_name(views)).join(", ");
        progress
            .begin_stage(&format!("rank tests, round {round}: {names}"), (parts.len() * options.permutations) as u64);
    };
    let search = RankSearch {
        given,
        is_factorial: options.factorial,
        permutations: options.permutations,
        seed: settings.seed,
        announce: &announce,
        tick: &|| progress.advance_stage(),
    };
    Ok(search.run(jive, data)?)
}

/// The views of `joint`, of `NAME`, or of `NAME+NAME`.
fn members(name: &str, blocks: &Blocks) -> Result<Vec<usize>> {
    let find = |name: &str| blocks.names.iter().position(|known| known == name);
    let all = (name == JOINT).then(|| (0..blocks.names.len()).collect());
    let found: Option<Vec<_>> = all.or_else(|| Some(vec![find(name)?])).or_else(|| name.split('+').map(find).collect());
    let unknown = || {
        Error::Input(format!(
            "--rank {name}: the names are {JOINT}, {}, or several joined by +",
            blocks.names.join(", ")
        ))
    };
    Ok(found.ok_or_else(unknown)?.into_iter().sorted().dedup().collect())
}

fn check(parts: &[Part], jive: &Jive, blocks: &Blocks, data: &Views) -> Result<()> {
    for part in parts {
        let most: usize = part.views.iter().map(|&view| data.summaries[view].features).sum();
        if part.rank > most {
            return Err(Error::Input(format!(
                "the rank of {} can be at most {most}, the size of its data",
                blocks.part_name(&part.views)
            )));
        }
    }
    match jive.room(data, parts) {
        (room, needed) if needed > room => Err(Error::Input(format!(
            "these ranks need {needed} orthogonal components, and the data has room for at most {room}. Lower them"
        ))),
        _ => Ok(()),
    }
}
