//! A message with its tensors, and its form on the wire.

use bytes::Bytes;
use metrics::counter;
use polyome_mae::{Error, Result};
use polyome_torch::{HostBuffer, Tensors};
use prost::Message as _;
use tch::{Kind, Tensor};
use tokio_stream::{Stream, StreamExt};

use crate::{
    link::root_cause,
    proto::{Envelope, Failure, Frame, Message, TensorHeader, frame::Content, message::Body},
};

pub const CHUNK_BYTES: usize = 1 << 20;
/// Room for the names on both axes of the largest view.
pub const MESSAGE_BYTES: usize = 128 << 20;
const TENSOR_BYTES: u64 = 32 << 30;
const MOST_TENSORS: usize = 1024;
/// The name of a message's only tensor.
const ONLY: &str = "";

/// Where in a run a message belongs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stamp {
    pub generation: u64,
    pub fit: String,
    pub step: u64,
}

#[derive(Debug)]
pub struct Packet {
    pub stamp: Stamp,
    pub envelope: Envelope,
    pub body: Body,
    pub tensors: Tensors,
}

pub fn only(tensor: Tensor) -> Tensors {
    Tensors([(ONLY.into(), tensor)].into())
}

pub fn take_only(mut tensors: Tensors) -> Result<Tensor> {
    tensors.0.remove(ONLY).ok_or_else(|| Error::unexpected("a message without its tensor"))
}

impl Packet {
    pub fn new(stamp: &Stamp, body: Body, tensors: Tensors) -> Self {
        Self { stamp: stamp.clone(), envelope: Envelope::default(), body, tensors }
    }

    pub fn bare(stamp: &Stamp, body: Body) -> Self {
        Self::new(stamp, body, Tensors::default())
    }

    pub fn failure(stamp: &Stamp, error: &Error) -> Self {
        Self::bare(stamp, Body::Failure(Failure { reason: error.to_string(), is_final: error.is_mistake() }))
    }

    /// Turns a peer's failure into an error.
    pub fn unless_failure(self) -> Result<Self> {
        match self.body {
            Body::Failure(Failure { reason, is_final: true }) => Err(Error::Input(reason)),
            Body::Failure(Failure { reason, .. }) => Err(Error::Lost(reason)),
            _ => Ok(self),
        }
    }

    /// Refuses a stale or repeated message.
    pub fn stamped(self, expected: &Stamp) -> Result<Self> {
        if self.stamp == *expected {
            Ok(self)
        } else {
            Err(Error::unexpected(format!("{:?} instead of {expected:?}", self.stamp)))
        }
    }

    pub fn into_frames(self) -> Vec<Frame> {
        let (mut headers, mut chunks) = (Vec::new(), Vec::new());
        for (name, tensor) in self.tensors.0 {
            let shape = tensor.size().into_iter().map(|size| size as u64).collect();
            headers.push(TensorHeader { name, shape, wide: tensor.kind() == Kind::Double });
            let bytes = Bytes::from_owner(HostBuffer::copy_of(&tensor));
            chunks.extend(bytes.chunks(CHUNK_BYTES).map(|chunk| Content::Chunk(bytes.slice_ref(chunk))));
        }
        let Stamp { generation, fit, step } = self.stamp;
        let body = Some(self.body);
        let message = Message { generation, fit, step, tensors: headers, envelope: Some(self.envelope), body };
        [Content::Message(message.into())]
            .into_iter()
            .chain(chunks)
            .map(|content| Frame { content: Some(content) })
            .collect()
    }

    /// Reads one packet. A tensor is allocated only once all its bytes have come, whatever its header claims.
    pub async fn read(frames: &mut (impl Stream<Item = tonic::Result<Frame>> + Unpin)) -> Result<Self> {
        let Some(Content::Message(message)) = next_content(frames).await? else {
            return Err(Error::unexpected("bytes without a message"));
        };
        let Message { generation, fit, step, tensors: headers, envelope, body } = *message;
        let body =
            body.filter(|_| headers.len() <= MOST_TENSORS).ok_or_else(|| Error::unexpected("an unknown message"))?;
        let mut tensors = Tensors::default();
        for header in headers {
            let mut awaited = byte_length(&header)?;
            let mut chunks = Vec::new();
            while awaited > 0 {
                match next_content(frames).await? {
                    Some(Content::Chunk(chunk)) if (1..=awaited.min(CHUNK_BYTES)).contains(&chunk.len()) => {
                        awaited -= chunk.len();
                        chunks.push(chunk);
                    }
                    _ => return Err(Error::unexpected("a tensor whose bytes do not match its shape")),
                }
            }
            tensors.0.insert(header.name.clone(), assemble(&header, chunks));
        }
        Ok(Self { stamp: Stamp { generation, fit, step }, envelope: envelope.unwrap_or_default(), body, tensors })
    }
}

async fn next_content(frames: &mut (impl Stream<Item = tonic::Result<Frame>> + Unpin)) -> Result<Option<Content>> {
    let frame = frames.next().await.ok_or_else(|| Error::Lost("it closed the link".into()))?;
    let frame = frame.map_err(|status| Error::Lost(root_cause(&status)))?;
    counter!("polyome_received_bytes_total").increment(frame.encoded_len() as u64);
    Ok(frame.content)
}

fn byte_length(TensorHeader { shape, wide, .. }: &TensorHeader) -> Result<usize> {
    let bytes = shape.iter().try_fold(if *wide { 8_u64 } else { 4 }, |bytes, &size| bytes.checked_mul(size));
    let is_sound = shape.len() <= 2 && shape.iter().all(|&size| size <= TENSOR_BYTES);
    let bytes = bytes.filter(|&bytes| is_sound && bytes <= TENSOR_BYTES);
    bytes.map(|bytes| bytes as usize).ok_or_else(|| Error::unexpected("a tensor beyond the size limits"))
}

fn assemble(header: &TensorHeader, chunks: Vec<Bytes>) -> Tensor {
    let shape: Vec<_> = header.shape.iter().map(|&size| size as i64).collect();
    let mut buffer = HostBuffer::zeros(&shape, if header.wide { Kind::Double } else { Kind::Float });
    let mut start = 0;
    for chunk in chunks {
        buffer.as_mut()[start..][..chunk.len()].copy_from_slice(&chunk);
        start += chunk.len();
    }
    buffer.into_tensor()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;
    use crate::proto::Empty;

    fn read(frames: Vec<Frame>) -> Result<Packet> {
        Packet::read(&mut futures_util::stream::iter(frames.into_iter().map(Ok))).now_or_never().unwrap()
    }

    fn frames_claiming(shape: &[u64]) -> Vec<Frame> {
        let mut frames =
            Packet::new(&Stamp::default(), Body::Tensor(Empty {}), only(Tensor::from_slice(&[1.0_f32; 4])))
                .into_frames();
        let Some(Content::Message(message)) = &mut frames[0].content else { unreachable!() };
        message.tensors[0].shape = shape.to_vec();
        frames
    }

    #[test]
    fn a_large_tensor_travels_in_bounded_chunks() {
        let tensor = Tensor::arange(300_000, tch::kind::DOUBLE_CPU).view([-1, 3]);
        let frames = Packet::new(&Stamp::default(), Body::Tensor(Empty {}), only(tensor.copy())).into_frames();
        assert_eq!(frames.len(), 4);
        assert!(take_only(read(frames).unwrap().tensors).unwrap().equal(&tensor));
    }

    #[test]
    fn a_false_shape_is_refused() {
        let refusal = |shape: &[u64]| read(frames_claiming(shape)).unwrap_err().to_string();
        assert!(read(frames_claiming(&[2, 2])).is_ok());
        assert!(refusal(&[3]).contains("do not match"));
        assert_eq!(refusal(&[1 << 32]), "it closed the link");
        for shape in [&[1 << 40][..], &[1 << 35, 1 << 35], &[0, u64::MAX], &[1, 2, 2]] {
            assert!(refusal(shape).contains("size limits"));
        }
    }

    #[test]
    fn a_message_from_another_generation_or_step_is_refused() {
        let now = Stamp { generation: 2, fit: "final".into(), step: 7 };
        for stale in [Stamp { generation: 1, ..now.clone() }, Stamp { step: 6, ..now.clone() }] {
            assert!(Packet::bare(&stale, Body::Done(Empty {})).stamped(&now).is_err());
        }
    }
}
