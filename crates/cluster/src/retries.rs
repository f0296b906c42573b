//! Bounds the failures that a run survives without getting anywhere.

pub struct Retries<Marker> {
    limit: u32,
    used: u32,
    marker: Option<Marker>,
}

impl<Marker: PartialEq> Retries<Marker> {
    pub fn new(limit: u32) -> Self {
        Self { limit, used: 0, marker: None }
    }

    /// Counts a failure, and says whether to try again. A new `marker` means progress, which restores the budget.
    pub fn allow(&mut self, marker: Marker) -> bool {
        self.used = if self.marker.as_ref() == Some(&marker) { self.used + 1 } else { 1 };
        self.marker = Some(marker);
        self.used <= self.limit
    }
}

#[test]
fn progress_restores_the_budget() {
    let mut retries = Retries::new(2);
    assert_eq!([1, 1, 2, 2, 2].map(|checkpoint| retries.allow(checkpoint)), [true, true, true, true, false]);
}
