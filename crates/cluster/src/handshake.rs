//! Who belongs in a run.

use polyome_mae::{Identity, differences};

use crate::proto::Hello;

const PROTOCOL: u32 = 4;
const PROGRAM_VERSION: &str = env!("CARGO_PKG_VERSION");

/// The workers that a run needs.
#[derive(Clone)]
pub struct Roster {
    /// In order of name.
    pub views: Vec<String>,
    pub replicas: usize,
    pub settings: Identity,
}

pub(crate) fn hello(rank: usize, settings: &Identity, listens_on: String) -> Hello {
    let settings = settings.clone().into_iter().collect();
    Hello { protocol: PROTOCOL, program_version: PROGRAM_VERSION.into(), rank: rank as u32, settings, listens_on }
}

impl Roster {
    pub fn size(&self) -> usize {
        self.views.len() * self.replicas
    }

    pub fn view_of(&self, rank: usize) -> &str {
        &self.views[rank % self.views.len()]
    }

    pub fn describe(&self, rank: usize) -> String {
        format!("worker {rank} (view {}, replica {})", self.view_of(rank), rank / self.views.len())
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
        let views = self.views.len();
        let replicas = self.replicas;
        let size = self.size();
        (hello.rank as usize >= size)
            .then(|| format!("{views} views with {replicas} replicas have ranks 0 to {}", size - 1))
    }
}

#[test]
fn a_mismatch_is_refused_by_name() {
    let settings = |seed: &str| Identity::from([("seed".into(), seed.into())]);
    let roster = Roster { views: vec!["a".into(), "b".into()], replicas: 2, settings: settings("1") };
    let refusal = |hello| roster.refusal(&hello).unwrap_or_default();
    let right = hello(3, &settings("1"), String::new());
    assert_eq!(refusal(right.clone()), "");
    assert!(refusal(Hello { protocol: 0, ..right.clone() }).contains("protocol 0"));
    assert!(refusal(Hello { program_version: "0.0.1".into(), ..right }).contains("Polyome 0.0.1"));
    assert!(refusal(hello(3, &settings("2"), String::new())).contains("seed is 2, not 1"));
    assert!(refusal(hello(4, &settings("1"), String::new())).contains("ranks 0 to 3"));
}
