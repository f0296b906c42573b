//! What tells one run from another.

use std::collections::BTreeMap;

use itertools::Itertools;

/// Of a setting's value in a message.
const SHOWN_CHARACTERS: usize = 200;

/// Every setting and input that decides a run's result, by name.
pub type Identity = BTreeMap<String, String>;

/// `stored`, with each value that is among the `former_values` written as it is `now`.
pub fn modernised(stored: &Identity, now: &Identity, former_values: &Identity) -> Identity {
    let entry = |(key, value): (&String, &String)| {
        let is_former = former_values.get(key) == Some(value);
        (key.clone(), now.get(key).filter(|_| is_former).unwrap_or(value).clone())
    };
    stored.iter().map(entry).collect()
}

/// What differs between two identities, in words.
pub fn differences(before: &Identity, now: &Identity) -> Option<String> {
    let value = |identity: &Identity, key| match identity.get(key) {
        Some(value) if value.len() > SHOWN_CHARACTERS => format!("{value:.SHOWN_CHARACTERS$}..."),
        value => value.cloned().unwrap_or_else(|| "unset".into()),
    };
    let changed = before.keys().merge(now.keys()).dedup().filter(|key| before.get(*key) != now.get(*key));
    let changes = changed.map(|key| format!("{key} is {}, not {}", value(now, key), value(before, key))).join("; ");
    Some(changes).filter(|changes| !changes.is_empty())
}
