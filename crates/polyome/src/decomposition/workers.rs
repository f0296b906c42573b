//! Both ends of a decomposition whose slices are on workers.

use itertools::Itertools;
use polyome_cohort::{Preprocessing, StoredWith, ViewSource};
use polyome_jive::{Request, Slice, Slices};
use polyome_mae::{
    Error, LoadedView, Method, MethodCall, Result, ShardClient, ShardId, Streaming, Team, ViewMetadata, join_weights,
};
use polyome_torch::Tensors;
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use super::opening::{Opening, PreparedView};

const IS_STREAMED: &str = "is_streamed";
const KEPT: &str = "kept";

#[derive(Serialize, Deserialize)]
enum Message {
    /// Answered by the slice's preprocessing, how many features that keeps, and whether it is streamed.
    Open(Opening),
    Operate(Request),
}

/// A worker's part of one view.
struct HeldSlice {
    source: ViewSource,
    device: Device,
    streaming: Streaming,
    slice: Option<Slice>,
}

/// The coordinator's way to all of them, view after view.
pub struct RemoteSlices<'a> {
    client: ShardClient<'a>,
    shards: Vec<ShardId>,
}

pub fn worker_method(source: &ViewSource, device: Device, streaming: Streaming) -> Box<dyn Method> {
    Box::new(HeldSlice { source: source.clone(), device, streaming, slice: None })
}

impl Message {
    fn into_call(mut self) -> MethodCall {
        let tensors =
            if let Self::Operate(own) = &mut self { std::mem::take(&mut own.tensors) } else { Tensors::default() };
        MethodCall { message: serde_json::to_vec(&self).expect("it is plain data"), tensors }
    }
}

impl Method for HeldSlice {
    fn answer(&mut self, call: MethodCall, loaded: &LoadedView, team: &mut Team) -> Result<Tensors> {
        match serde_json::from_slice(&call.message).map_err(|_| Error::unexpected("an unknown operation"))? {
            Message::Open(opening) => {
                // An earlier attempt's matrix goes first, so that memory never holds both.
                self.slice = None;
                let placement = (self.device, opening.streaming_on(self.device, self.streaming));
                let (slice, prepared) = opening.open(loaded.view.clone(), &self.source, placement, team)?;
                self.slice = Some(slice);
                let mut answer = Tensors::default();
                answer.keep_arrays(prepared.preprocessing.to_arrays());
                answer.keep(KEPT, &Tensor::from(prepared.widths[0] as f64));
                answer.keep(IS_STREAMED, &Tensor::from(f64::from(prepared.is_streamed)));
                Ok(answer)
            }
            Message::Operate(mut request) => {
                request.tensors = call.tensors;
                let slice = self.slice.as_mut().ok_or_else(|| Error::unexpected("an operation before its view"))?;
                Ok(slice.answer(request)?)
            }
        }
    }
}

impl<'a> RemoteSlices<'a> {
    pub fn open(mut client: ShardClient<'a>, opening: &Opening) -> Result<(Self, Vec<PreparedView>)> {
        let cohort = client.cohort.clone();
        let shards = cohort.layout.places().map(|place| ShardId::of(&place)).collect_vec();
        let calls = shards.iter().map(|&shard| (shard, Message::Open(opening.clone()).into_call())).collect();
        let mut answers = client.call_method(calls)?.into_iter();
        let join = |(view, slices): (&ViewMetadata, &Vec<_>)| {
            let own = answers.by_ref().take(slices.len()).collect_vec();
            let numbers = |name| own.iter().flat_map(move |answer| answer.values(name)).flatten();
            let widths = numbers(KEPT).map(|kept| kept as usize).collect();
            let is_streamed = numbers(IS_STREAMED).any(|flag| flag > 0.0);
            let (arrays, features) = (join_weights(own)?, view.aligned.features.len());
            let preprocessing =
                Preprocessing::from_arrays(features, StoredWith::Projection, |name| arrays.values(name))?;
            Ok(PreparedView { preprocessing, widths, is_streamed })
        };
        let prepared = cohort.views.iter().zip(&cohort.layout.slices).map(join).collect::<Result<_>>()?;
        Ok((Self { client, shards }, prepared))
    }
}

impl Slices for RemoteSlices<'_> {
    fn call(&mut self, requests: Vec<(usize, Request)>) -> polyome_cohort::Result<Vec<Tensors>> {
        let call = |(slice, request): (usize, _)| (self.shards[slice], Message::Operate(request).into_call());
        self.client.call_method(requests.into_iter().map(call).collect()).map_err(|error| match error.is_mistake() {
            true => polyome_cohort::Error::Input(error.to_string()),
            false => polyome_cohort::Error::Lost(error.to_string()),
        })
    }
}
