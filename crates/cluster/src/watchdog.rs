//! Finds a worker that still answers pings but has stopped computing, as it does when a GPU hangs.
//!
//! The coordinator cannot tell who that is, since the view's other workers wait for it and are just as late. So each
//! worker watches its own computing thread, which shows signs of life while it waits for a message.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

use tokio::{select, time::sleep};

use crate::ClusterSettings;

/// A step may take this many times as long as the slowest before it.
const SLOWDOWN: u32 = 10;
const POLLS_PER_TIMEOUT: u32 = 4;

pub struct Watchdog {
    state: Arc<Mutex<State>>,
    settings: ClusterSettings,
}

#[derive(Default)]
struct State {
    /// `None` outside of training steps, since reading or predicting can take any time.
    limit: Option<Duration>,
    /// Counted in polls, so that time for which the whole process was suspended does not count.
    silent_for: Duration,
    slowest_step: Option<Duration>,
}

impl Watchdog {
    /// Calls `on_hang` with the time for which the worker has been silent.
    pub fn start(settings: ClusterSettings, on_hang: impl FnOnce(Duration) + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let watched = Arc::downgrade(&state);
        let poll = settings.timeout() / POLLS_PER_TIMEOUT;
        thread::spawn(move || {
            thread::sleep(poll);
            while let Some(hang) = watched.upgrade().map(|state| lock(&state).advance(poll)) {
                match hang {
                    Some(silence) => return on_hang(silence),
                    None => thread::sleep(poll),
                }
            }
        });
        Self { state, settings }
    }

    pub fn begin_step(&self) {
        lock(&self.state).begin_step(&self.settings);
    }

    /// `busy` is the time that the step took, without its waits.
    pub fn finish_step(&self, busy: Duration) {
        let mut state = lock(&self.state);
        state.slowest_step = state.slowest_step.max(Some(busy));
    }

    /// Until the next step. The steps of another fit may take another time.
    pub fn rest(&self, is_new_fit: bool) {
        let mut state = lock(&self.state);
        *state = State { slowest_step: state.slowest_step.filter(|_| !is_new_fit), ..State::default() };
    }

    /// Shows signs of life while this thread waits for `work`.
    pub async fn waiting<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        loop {
            let result = select! {
                biased;
                result = &mut work => Some(result),
                () = sleep(self.settings.timeout() / POLLS_PER_TIMEOUT) => None,
            };
            lock(&self.state).silent_for = Duration::ZERO;
            if let Some(result) = result {
                return result;
            }
        }
    }
}

impl State {
    fn begin_step(&mut self, settings: &ClusterSettings) {
        let after = |slowest: Duration| (slowest * SLOWDOWN).max(settings.timeout() * 2);
        self.limit = Some(self.slowest_step.map_or(settings.patience(), after));
        self.silent_for = Duration::ZERO;
    }

    /// The silence, if it has now lasted too long.
    fn advance(&mut self, time: Duration) -> Option<Duration> {
        self.silent_for += time;
        self.limit.filter(|&limit| self.silent_for > limit).map(|_| self.silent_for)
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().expect("no holder panics")
}

#[test]
fn the_limit_follows_the_timeout_and_the_slowest_step() {
    let settings = ClusterSettings { timeout: 30.0, ..ClusterSettings::default() };
    let found_after = |slowest_step: Option<u64>| {
        let mut state = State { slowest_step: slowest_step.map(Duration::from_secs), ..State::default() };
        assert_eq!(state.advance(Duration::from_secs(100_000)), None, "no step has begun");
        state.begin_step(&settings);
        std::iter::repeat_with(|| state.advance(Duration::from_secs(1))).flatten().next().unwrap().as_secs()
    };
    assert_eq!([Some(1), Some(20), None].map(found_after), [61, 201, 601]);
}
