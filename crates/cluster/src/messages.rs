//! The training loop's requests and replies as packets.

use polyome_cohort::{Choices, Scale, Transform, Zeros};
use polyome_mae::{Aligned, Embed, Error, MethodCall, Prepared, Reply, Request, Result};
use polyome_torch::Tensors;

use crate::{
    axes,
    packet::{Packet, Stamp, only, take_only},
    proto::{self, Empty, message::Body},
};

const CONTRASTS: &str = "contrasts";

/// Also advances `stamp` to the request's fit and step.
pub fn pack_request(request: Request, stamp: &mut Stamp) -> Packet {
    let mut tensors = Tensors::default();
    let body = match request {
        Request::Describe { keeps_values } => Body::Describe(proto::Describe { keeps_values }),
        Request::Align(align) => Body::Align(axes::pack_align(align)),
        Request::Begin { fit, plan, training, fitting, contrasts } => {
            (stamp.fit, stamp.step) = (fit, 0);
            tensors.0.extend(contrasts.map(|contrasts| (CONTRASTS.into(), contrasts)));
            Body::Begin(proto::Begin {
                training,
                fitting,
                plan: serde_json::to_vec(&plan).expect("it is plain data").into(),
            })
        }
        Request::Restore(state) => {
            tensors = state;
            Body::Restore(Empty {})
        }
        Request::Embed(embed) => Body::Embed(pack_embed(embed, stamp)),
        Request::Step { gradient, learning_rate, next } => {
            tensors = only(gradient);
            Body::Update(proto::Step { learning_rate, next: next.map(|next| pack_embed(next, stamp)) })
        }
        Request::Multiply { factor, and_back } => {
            tensors = only(factor);
            Body::Multiply(proto::Multiply { and_back })
        }
        Request::Evaluate { samples, weights } => {
            tensors = weights;
            Body::Evaluate(proto::Samples { samples })
        }
        Request::Snapshot => Body::Snapshot(Empty {}),
        Request::Export => Body::Export(Empty {}),
        Request::Method(call) => {
            tensors = call.tensors;
            Body::Method(call.message.into())
        }
    };
    Packet::new(stamp, body, tensors)
}

pub fn unpack_request(Packet { stamp, body, mut tensors, .. }: Packet) -> Result<Request> {
    Ok(match body {
        Body::Describe(proto::Describe { keeps_values }) => Request::Describe { keeps_values },
        Body::Restore(_) => Request::Restore(tensors),
        Body::Align(align) => {
            Request::Align(axes::unpack_align(align).ok_or_else(|| Error::unexpected("an unknown layout"))?)
        }
        Body::Begin(proto::Begin { training, fitting, plan }) => {
            let plan = serde_json::from_slice(&plan).map_err(|_| Error::unexpected("an unknown plan"))?;
            let contrasts = tensors.0.remove(CONTRASTS);
            Request::Begin { fit: stamp.fit, plan, training, fitting, contrasts }
        }
        Body::Embed(embed) => Request::Embed(unpack_embed(embed)),
        Body::Update(proto::Step { learning_rate, next }) => {
            Request::Step { gradient: take_only(tensors)?, learning_rate, next: next.map(unpack_embed) }
        }
        Body::Multiply(proto::Multiply { and_back }) => Request::Multiply { factor: take_only(tensors)?, and_back },
        Body::Evaluate(proto::Samples { samples }) => Request::Evaluate { samples, weights: tensors },
        Body::Snapshot(_) => Request::Snapshot,
        Body::Export(_) => Request::Export,
        Body::Method(message) => Request::Method(MethodCall { message: message.into(), tensors }),
        _ => return Err(Error::unexpected("a message that is not a request")),
    })
}

fn pack_embed(Embed { step, samples, upcoming, observed_cells }: Embed, stamp: &mut Stamp) -> proto::Embed {
    stamp.step = step;
    proto::Embed { step, samples, upcoming, observed_cells }
}

fn unpack_embed(proto::Embed { step, samples, upcoming, observed_cells }: proto::Embed) -> Embed {
    Embed { step, samples, upcoming, observed_cells }
}

/// Moves the fields of `Aligned` between its two types.
macro_rules! convert_aligned {
    ($from:expr, $to:path) => {{
        let from = $from;
        $to {
            features: from.features,
            found_features: from.found_features,
            excluded_features: from.excluded_features,
            repeated_features: from.repeated_features,
            samples: from.samples,
            observed_cells: from.observed_cells,
            levels: from.levels,
            checksums: from.checksums,
            network_edges: from.network_edges,
            linked_features: from.linked_features,
            network_links: from.network_links,
            values_digest: from.values_digest,
            digest: from.digest,
            is_packed: from.is_packed,
            sparse_cells: from.sparse_cells,
        }
    }};
}

pub fn pack_reply(reply: Reply, stamp: &Stamp) -> Packet {
    match reply {
        Reply::Done => Packet::bare(stamp, Body::Done(Empty {})),
        Reply::Axes(own) => Packet::bare(stamp, Body::Axes(axes::pack(own))),
        Reply::Prepared(Prepared { observed_cells, inputs, choices, is_as_in_format_1, is_streamed }) => {
            let [transform, zeros, scale] = [choices.transform as u32, choices.zeros as u32, choices.scale as u32];
            let features = choices.status_counts.to_vec();
            let prepared = proto::Prepared {
                observed_cells,
                inputs,
                transform,
                features,
                is_streamed,
                zeros,
                scale,
                is_as_in_format_1,
            };
            Packet::bare(stamp, Body::Prepared(prepared))
        }
        Reply::Aligned(aligned) => Packet::bare(stamp, Body::Aligned(convert_aligned!(aligned, proto::Aligned))),
        Reply::Tensor(tensor) => Packet::new(stamp, Body::Tensor(Empty {}), only(tensor)),
        Reply::Tensors(tensors) => Packet::new(stamp, Body::Named(Empty {}), tensors),
    }
}

pub fn unpack_reply(Packet { body, tensors, .. }: Packet) -> Result<Reply> {
    Ok(match body {
        Body::Done(_) => Reply::Done,
        Body::Axes(own) => Reply::Axes(axes::unpack(own).ok_or_else(|| Error::unexpected("inconsistent axes"))?),
        Body::Prepared(prepared) => {
            let choices = unpack_choices(&prepared).ok_or_else(|| Error::unexpected("an unknown preprocessing"))?;
            let proto::Prepared { observed_cells, inputs, is_as_in_format_1, is_streamed, .. } = prepared;
            Reply::Prepared(Prepared { observed_cells, inputs, choices, is_as_in_format_1, is_streamed })
        }
        Body::Aligned(aligned) => Reply::Aligned(convert_aligned!(aligned, Aligned)),
        Body::Tensor(_) => Reply::Tensor(take_only(tensors)?),
        Body::Named(_) => Reply::Tensors(tensors),
        _ => return Err(Error::unexpected("a message that is not a reply")),
    })
}

fn unpack_choices(prepared: &proto::Prepared) -> Option<Choices> {
    Some(Choices {
        transform: *Transform::ALL.get(prepared.transform as usize)?,
        zeros: *Zeros::ALL.get(prepared.zeros as usize)?,
        scale: *Scale::ALL.get(prepared.scale as usize)?,
        status_counts: prepared.features[..].try_into().ok()?,
    })
}
