//! The ranks that the user gave, checked, and the others by permutation.

use itertools::Itertools;
use polyome_jive::{Jive, Part, RankSearch, RankTest};
use polyome_mae::{Error, Result};

use super::blocks::{Blocks, JOINT};
use crate::{arguments, console::Activity};

pub fn choose(
    arguments: &arguments::Jive,
    jive: &Jive,
    blocks: &mut Blocks,
    seed: u64,
) -> Result<(Vec<Part>, Vec<RankTest>)> {
    let (mut parts, mut given) = (Part::standard(0, &vec![0; blocks.names.len()]), vec![None; blocks.names.len() + 1]);
    for (name, text) in &arguments.rank {
        let rank = text.parse().ok().filter(|&rank: &usize| rank <= u32::MAX as usize);
        let rank =
            rank.ok_or_else(|| Error::Input(format!("--rank {name}={text}: a rank is a whole number, 0 or more")))?;
        let views = members(name, blocks)?;
        match parts.iter().position(|part| part.views == views) {
            Some(index) if given.get(index) != Some(&None) => {
                return Err(Error::Input(format!("--rank {name} is given twice")));
            }
            Some(index) => (parts[index].rank, given[index]) = (rank, Some(rank)),
            None => parts.push(Part { views, rank }),
        }
    }
    let (has_subsets, is_complete) = (parts.len() > given.len(), given.iter().all(Option::is_some));
    if (has_subsets || arguments.factorial) && jive.is_original {
        return Err(Error::Input(
            "the original model has no parts for subsets of the views. Leave out --original".into(),
        ));
    }
    if has_subsets && (arguments.factorial || !is_complete) {
        return Err(Error::Input(
            "with a rank for a subset, give the joint rank and each view's too. Or give none, and --factorial".into(),
        ));
    }
    check(&parts, jive, blocks)?;
    if is_complete && !arguments.factorial {
        parts[given.len()..].sort_by(|a, b| a.views.cmp(&b.views));
        return Ok((parts, Vec::new()));
    }
    let (activity, names) = (Activity::new(arguments.permutations.into()), blocks.names.clone());
    let announce = |round, views: &[usize]| {
        activity.begin(format!("rank tests, round {round}: {}", if let [view] = views { &names[*view] } else { JOINT }))
    };
    let (is_factorial, permutations) = (arguments.factorial, arguments.permutations as usize);
    Ok(RankSearch { given, is_factorial, permutations, seed, announce: &announce, tick: &|| activity.advance() }
        .run(jive, &mut blocks.data))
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

fn check(parts: &[Part], jive: &Jive, blocks: &Blocks) -> Result<()> {
    for part in parts {
        let most: usize = part.views.iter().map(|&view| blocks.data[view].features()).sum();
        if part.rank > most {
            return Err(Error::Input(format!(
                "the rank of {} can be at most {most}, the size of its data",
                blocks.part_name(&part.views)
            )));
        }
    }
    match jive.room(&blocks.data, parts) {
        (room, needed) if needed > room => Err(Error::Input(format!(
            "these ranks need {needed} orthogonal components, and the data has room for at most {room}. Lower them"
        ))),
        _ => Ok(()),
    }
}
