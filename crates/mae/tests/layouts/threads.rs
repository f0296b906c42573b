//! Workers as threads, with channels for their links.

use std::{
    collections::{HashMap, VecDeque},
    sync::mpsc::{Receiver, Sender, channel},
    thread,
    time::Duration,
};

use itertools::Itertools;
use polyome_cohort::ViewSource;
use polyome_mae::{Error, Links, Reply, Request, Result, ShardId, ShardSet, Shards, Streaming, Subject, Workers};
use tch::{Device, Tensor};

/// Only workers that wait for one another take this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// A sender's rank and tag, and its tensor.
type Letter = ((usize, u32), Tensor);

pub struct Threads {
    workers: Workers,
    requests: Vec<Sender<Vec<(usize, Request)>>>,
    replies: Vec<Receiver<Result<Vec<Reply>>>>,
}

struct Mailbox {
    rank: usize,
    others: Vec<Sender<Letter>>,
    own: Receiver<Letter>,
    early: HashMap<(usize, u32), VecDeque<Tensor>>,
    /// Stands for a processor that rounds differently.
    error: f64,
}

impl Threads {
    /// The last worker gets the first layer's sums wrong by the relative `error`.
    pub fn start(sources: &[ViewSource], workers: Workers, streaming: Streaming, error: f64) -> Self {
        let (others, mailboxes): (Vec<_>, Vec<_>) = (0..workers.size(sources.len())).map(|_| channel()).unzip();
        let start = |(rank, own)| {
            let mut links = Mailbox {
                rank,
                others: others.clone(),
                own,
                early: HashMap::new(),
                error: error * f64::from(rank + 1 == others.len()),
            };
            let mut shards = ShardSet::new(sources.to_vec(), Device::Cpu, streaming);
            let ((request, requests), (reply, replies)) = (channel(), channel());
            thread::spawn(move || {
                polyome_torch::use_threads(1);
                for requests in requests {
                    let _ = reply.send(shards.answer(requests, &mut links));
                    shards.work_ahead(&mut links).unwrap();
                }
            });
            (request, replies)
        };
        let (requests, replies) = mailboxes.into_iter().enumerate().map(start).unzip();
        Self { workers, requests, replies }
    }
}

impl Shards for Threads {
    fn workers(&self) -> Workers {
        self.workers
    }

    fn call(&mut self, requests: Vec<(ShardId, Request)>) -> Result<Vec<Reply>> {
        let ranks = requests.iter().map(|(id, _)| id.rank).collect_vec();
        let by_rank = requests.into_iter().map(|(id, request)| (id.rank, (id.view, request))).into_group_map();
        by_rank.into_iter().for_each(|(rank, own)| self.requests[rank].send(own).unwrap());
        let answer =
            |&rank: &usize| Ok::<_, Error>((rank, self.replies[rank].recv_timeout(PATIENCE).unwrap()?.into_iter()));
        let mut answers: HashMap<_, _> = ranks.iter().unique().map(answer).try_collect()?;
        Ok(ranks.iter().map(|rank| answers.get_mut(rank).unwrap().next().unwrap()).collect())
    }
}

impl Links for Mailbox {
    fn send(&mut self, rank: usize, tag: u32, tensor: &Tensor) {
        let _ = self.others[rank].send(((self.rank, tag), tensor.to_device(Device::Cpu).contiguous().copy()));
    }

    fn receive(&mut self, rank: usize, tag: u32) -> Result<Tensor> {
        loop {
            if let Some(tensor) = self.early.get_mut(&(rank, tag)).and_then(VecDeque::pop_front) {
                return Ok(if tag == Subject::Hidden as u32 { tensor * (1.0 + self.error) } else { tensor });
            }
            let (from, tensor) = self.own.recv_timeout(PATIENCE).map_err(Error::unexpected)?;
            self.early.entry(from).or_default().push_back(tensor);
        }
    }
}
