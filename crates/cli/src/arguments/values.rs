//! Parsers of the flags' values.

use polyome::cluster::MOST_WORKERS;

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
    parts.filter(|(name, _)| !name.is_empty()).ok_or("expected a name, =, and a value")
}

pub fn time_and_event(text: &str) -> Result<String, &'static str> {
    (text.split(',').count() == 2).then(|| text.into()).ok_or("expected TIME,EVENT")
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

pub fn workers(text: &str) -> Result<usize, String> {
    let count = text.parse().ok().filter(|count| (1..=MOST_WORKERS).contains(count));
    count.ok_or_else(|| format!("expected a whole number from 1 to {MOST_WORKERS}"))
}

pub fn replicas(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|count| (1..=64).contains(count)).ok_or("expected a whole number from 1 to 64")
}

pub fn host_and_port(text: &str) -> Result<(String, u16), &'static str> {
    let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host.to_owned(), port.parse().ok()?)));
    parts.filter(|(host, _)| !host.is_empty()).ok_or("expected HOST:PORT")
}

pub fn rank(text: &str) -> Result<(String, usize), &'static str> {
    let (name, rank) = assignment(text)?;
    Ok((name, rank.parse::<u32>().map_err(|_| "a rank is a whole number, 0 or more")? as usize))
}
