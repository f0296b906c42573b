//! A coordinator and workers as separate processes, with the test as their scheduler.

use polyome::cluster::Workers;

use super::{
    Lab, Process,
    link::Relay,
    process::{free_port, get},
    until,
};

pub const VIEWS: usize = 2;

pub struct Cluster<'a> {
    pub coordinator: Process,
    pub workers: Vec<Process>,
    /// Each worker's way to the coordinator.
    pub links: Vec<Relay>,
    /// The coordinator's admin port, then each worker's.
    pub admin_ports: Vec<u16>,
    pub port: u16,
    lab: &'a Lab,
    study: String,
    pub coordinator_line: String,
}

/// The flags that ask for these workers.
pub fn spread(Workers { count, replicas }: Workers) -> String {
    format!("--replicas {replicas}{}", count.map_or(String::new(), |count| format!(" --workers {count}")))
}

impl<'a> Cluster<'a> {
    /// `study` is the study file and its flags. The results go to `out`.
    pub fn start(lab: &'a Lab, study: &str, workers: impl Into<Workers>, out: &str) -> Self {
        let workers = workers.into();
        if !lab.path("keys").exists() {
            lab.run("credentials --out keys");
        }
        let (port, ranks) = (free_port(), 0..workers.size(VIEWS));
        let admin_ports: Vec<_> = (0..=ranks.end).map(|_| free_port()).collect();
        let flags = format!("--listen 127.0.0.1:{port} --set admin.listen=127.0.0.1:{}", admin_ports[0]);
        let coordinator_line =
            format!("coordinator {study} --credentials keys {} --out {out} {flags}", spread(workers));
        let (coordinator, links) = (lab.start(&coordinator_line), ranks.clone().map(|_| Relay::to(port)).collect());
        let mut cluster =
            Self { coordinator, workers: vec![], links, admin_ports, port, lab, study: study.into(), coordinator_line };
        cluster.workers = ranks
            .map(|rank| {
                cluster.worker(rank, &format!("--set admin.listen=127.0.0.1:{}", cluster.admin_ports[rank + 1]))
            })
            .collect();
        cluster
    }

    pub fn worker(&self, rank: usize, flags: &str) -> Process {
        let (study, port) = (&self.study, self.links[rank].port);
        self.lab
            .start(&format!("worker {study} --credentials keys --rank {rank} --coordinator 127.0.0.1:{port} {flags}"))
    }

    pub fn restart_coordinator(&mut self) {
        self.coordinator.wait();
        self.coordinator = self.lab.start(&self.coordinator_line);
    }

    /// One of the coordinator's counters, or 0 while it does not answer.
    pub fn count(&self, metric: &str) -> u64 {
        let (_, metrics) = get(self.admin_ports[0], "/metrics").unwrap_or_default();
        metrics.lines().find_map(|line| line.strip_prefix(metric)?.trim().parse().ok()).unwrap_or(0)
    }

    #[track_caller]
    pub fn await_steps(&self, more: u64) {
        let goal = self.count("polyome_steps_total") + more;
        until("training steps", || (self.count("polyome_steps_total") >= goal).then_some(()));
    }

    pub fn finish(mut self) {
        for process in [&mut self.coordinator].into_iter().chain(&mut self.workers) {
            assert_eq!(process.wait(), Some(0), "{}", process.log());
        }
    }
}
