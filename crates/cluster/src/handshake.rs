//! Who belongs in a run.

use polyome_mae::{Identity, Workers, differences};

use crate::proto::Hello;

const PROTOCOL: u32 = 5;
const PROGRAM_VERSION: &str = env!("CARGO_PKG_VERSION");

/// The workers that a run needs.
#[derive(Clone)]
pub struct Roster {
    /// In order of name.
    pub views: Vec<String>,
    pub workers: Workers,
    pub settings: Identity,
}

pub(crate) fn hello(rank: usize, settings: &Identity, listens_on: String) -> Hello {
    let settings = settings.clone().into_iter().collect();
    Hello { protocol: PROTOCOL, program_version: PROGRAM_VERSION.into(), rank: rank as u32, settings, listens_on }
}

impl Roster {
    pub fn size(&self) -> usize {
        self.workers.size(self.views.len())
    }

    /// A layout by cost is not known until the views have been read.
    fn view_of(&self, rank: usize) -> Option<&str> {
        self.workers.count.is_none().then(|| &*self.views[rank % self.views.len()])
    }

    /// The others that it may share a view with.
    pub(crate) fn peers_of(&self, rank: usize) -> impl Iterator<Item = usize> {
        (0..self.size()).filter(move |&other| other != rank && self.view_of(other) == self.view_of(rank))
    }

    pub fn describe(&self, rank: usize) -> String {
        let view = self.view_of(rank).map(|view| format!(" (view {view}, replica {})", rank / self.views.len()));
        format!("worker {rank}{}", view.unwrap_or_default())
    }

    /// Why this worker cannot join, if it cannot.
    pub(crate) fn refusal(&self, hello: &Hello) -> Option<String> {
        if hello.protocol != PROTOCOL || hello.program_version != PROGRAM_VERSION {
            let theirs = format!("Polyome {} with protocol {}", hello.program_version, hello.protocol);
            return Some(format!("it runs {theirs}, and the coordinator {PROGRAM_VERSION} with protocol {PROTOCOL}"));
        }
        if let Some(changes) = differences(&self.settings, &hello.settings.clone().into_iter().collect()) {
            return Some(format!("its settings differ from the coordinator's: {changes}"));
        }
        let who = match self.workers.count {
            Some(count) => format!("{count} workers"),
            None => format!("{} views with {} replicas", self.views.len(), self.workers.replicas),
        };
        (hello.rank as usize >= self.size()).then(|| format!("{who} have ranks 0 to {}", self.size() - 1))
    }
}

#[test]
fn a_mismatch_is_refused_by_name() {
    let settings = |seed: &str| Identity::from([("seed".into(), seed.into())]);
    let roster = Roster { views: vec!["a".into(), "b".into()], workers: 2.into(), settings: settings("1") };
    let refusal = |hello| roster.refusal(&hello).unwrap_or_default();
    let right = hello(3, &settings("1"), String::new());
    assert_eq!(refusal(right.clone()), "");
    assert!(refusal(Hello { protocol: 0, ..right.clone() }).contains("protocol 0"));
    assert!(refusal(Hello { program_version: "0.0.1".into(), ..right }).contains("Polyome 0.0.1"));
    assert!(refusal(hello(3, &settings("2"), String::new())).contains("seed is 2, not 1"));
    assert!(refusal(hello(4, &settings("1"), String::new())).contains("ranks 0 to 3"));
}
