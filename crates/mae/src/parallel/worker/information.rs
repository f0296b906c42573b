//! The mutual-information term across replicas. It needs the whole batch, and only the first replica has the network,
//! so the embedding goes there and its gradient comes back.

use polyome_torch::to_vec;
use tch::Tensor;

use crate::{Peers, Place, Result, ViewModel, model::Pass};

pub fn add(model: &ViewModel, pass: &mut Pass, step: u64, place: Place, peers: &mut dyn Peers) -> Result<()> {
    let own = pass.embedding().size()[0];
    let mut counts = Tensor::zeros([place.replicas as i64], tch::kind::DOUBLE_CPU);
    let _ = counts.get(place.replica as i64).fill_(own);
    peers.all_reduce(&mut counts)?;
    let counts = to_vec(&counts);
    let [before, after] =
        [&counts[..place.replica], &counts[place.replica + 1..]].map(|rows| rows.iter().sum::<f64>() as i64);
    if before + own + after < 2 {
        return Ok(());
    }
    let mut batch = pass.embedding().constant_pad_nd([0, 0, before, after]);
    peers.all_reduce(&mut batch)?;
    let mut to_batch = model.add_information(pass, &batch, step);
    peers.all_reduce(&mut to_batch)?;
    pass.add_gradient(&to_batch.narrow(0, before, own));
    Ok(())
}
