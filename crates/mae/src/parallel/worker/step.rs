//! A worker's step. Each stage is done for all of its shards before the next, so that what one shard sends travels
//! while another computes.

use itertools::Itertools;
use polyome_torch::Tensors;
use tch::Tensor;

use super::{ShardSet, ViewFit, positions};
use crate::{
    Embed, Error, Links, Reply, Request, Result,
    model::{BatchRequest, FirstLayer},
    parallel::message::{EMBEDDING, TERMS},
};

impl ShardSet {
    pub(super) fn step(&mut self, requests: Vec<(usize, Request)>, links: &mut dyn Links) -> Result<Vec<Reply>> {
        self.work_ahead(links)?;
        let mut backward = Vec::new();
        let mut embeds = Vec::new();
        for (view, request) in requests {
            match request {
                Request::Embed(embed) => embeds.push((view, Some(embed))),
                Request::Step { gradient, learning_rate, next } => {
                    let ViewFit { loaded, model, open_step, .. } = self.0[view].fit()?;
                    let pass = open_step.take().filter(|pass| gradient.size() == pass.embedding().size());
                    let pass = pass.ok_or_else(|| Error::unexpected("a gradient that fits no embedding"))?;
                    let step = pass.step;
                    backward.push((
                        view,
                        model.start_backward(pass, &gradient, &mut loaded.team(links))?,
                        step,
                        learning_rate,
                    ));
                    embeds.push((view, next));
                }
                _ => return Err(Error::unexpected("requests of mixed kinds")),
            }
        }

        let mut terms = Vec::new();
        for (view, started, step, learning_rate) in backward {
            let ViewFit { loaded, model, .. } = self.0[view].fit()?;
            terms.push(model.finish_backward(started, &mut loaded.team(links))?);
            model.update(step, learning_rate, &mut loaded.team(links))?;
        }

        let embeddings = self.embed(embeds, links)?.into_iter();
        if terms.is_empty() {
            return Ok(embeddings.map(|embedding| embedding.map_or(Reply::Done, Reply::Tensor)).collect());
        }
        let reply = |(terms, embedding): (Tensor, Option<Tensor>)| {
            let embedding = embedding.map(|embedding| (EMBEDDING.into(), embedding));
            Reply::Tensors(Tensors([(TERMS.into(), terms)].into_iter().chain(embedding).collect()))
        };
        Ok(terms.into_iter().zip(embeddings).map(reply).collect())
    }

    /// Returns the embeddings that are to be sent.
    fn embed(&mut self, embeds: Vec<(usize, Option<Embed>)>, links: &mut dyn Links) -> Result<Vec<Option<Tensor>>> {
        let start = |(view, embed): (usize, Option<Embed>)| {
            Ok::<_, Error>((view, self.0[view].fit()?.start_embed(embed, links)?))
        };
        let started: Vec<_> = embeds.into_iter().map(start).try_collect()?;
        let finish = |(view, first): (usize, Option<FirstLayer>)| {
            let Some(first) = first else { return Ok(None) };
            let ViewFit { loaded, model, open_step, .. } = self.0[view].fit()?;
            let pass = open_step.insert(model.finish_embed(first, &mut loaded.team(links))?);
            Ok(loaded.speaks_for_slices().then(|| pass.embedding().shallow_clone()))
        };
        started.into_iter().map(finish).collect()
    }

    /// Uses the wait for a gradient on the terms that do not need it. The result is the same without, but a view's
    /// workers must all do it or all leave it. Returns whether there was anything to do.
    pub fn work_ahead(&mut self, links: &mut dyn Links) -> Result<bool> {
        let mut started = Vec::new();
        for ViewFit { loaded, model, open_step, .. } in self.0.iter_mut().flat_map(|shard| &mut shard.fit) {
            if let Some(pass) = open_step.as_mut().filter(|pass| !pass.has_own_terms()) {
                started.push((model.start_own_terms(pass, &mut loaded.team(links)), loaded, model, pass));
            }
        }
        let had_work = !started.is_empty();
        for (own, loaded, model, pass) in started {
            model.finish_own_terms(own, pass, &mut loaded.team(links))?;
        }
        Ok(had_work)
    }
}

impl ViewFit {
    /// After a fit's last step there is nothing to embed, but the other replicas' weights are still on their way.
    fn start_embed(&mut self, embed: Option<Embed>, links: &mut dyn Links) -> Result<Option<FirstLayer>> {
        let team = &mut self.loaded.team(links);
        let Some(Embed { step, samples, upcoming, observed_cells }) = embed else {
            return self.model.receive_weights(team).map(|()| None);
        };
        let batch = BatchRequest {
            step,
            rows: positions(&samples, &self.training)?,
            upcoming: positions(&upcoming, &self.training)?,
            keys: self.loaded.keys(&samples)?,
            observed_cells,
        };
        self.model.start_embed(batch, team).map(Some)
    }
}
