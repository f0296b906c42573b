//! The views as one preprocessed matrix `M`, known only by its products. That is all that a linear model needs.

use itertools::Itertools;
use polyome_torch::{Precision, has_shape};
use tch::{Device, Tensor};

use super::{
    ActiveFit, Preparation,
    partition::{BatchPartition, ShardRows},
};
use crate::{
    Context, Error, Fusion, Member, Model, Prepared, Reply, Request, Result, ShardClient, ViewPlan,
    model::with_linear_encoder,
};

pub struct Products<'a, 'shards> {
    fit: ActiveFit<'a, 'shards>,
    /// Which views `M` has. At first, all.
    pub used: Vec<bool>,
    rows: BatchPartition,
}

impl<'a, 'shards> Products<'a, 'shards> {
    /// `M` has these `rows`, with the preprocessing of the `fitting` ones. A missing cell or view is zeros there.
    pub fn begin(
        client: &'a mut ShardClient<'shards>,
        name: &str,
        rows: &[u32],
        fitting: &[u32],
        precision: Precision,
    ) -> Result<Self> {
        let plan = ViewPlan { precision, widths: vec![1], ..ViewPlan::default() };
        let preparation = Preparation { name, training: rows, fitting, contrasts: None };
        let fit = ActiveFit::begin(client, preparation, |_| plan.clone())?;
        Ok(Self { used: vec![true; fit.prepared.len()], rows: fit.client.partition(rows), fit })
    }

    /// How each view was prepared.
    pub fn prepared(&self) -> &[Prepared] {
        &self.fit.prepared
    }

    /// Frees the shards for another fit.
    pub fn into_client(self) -> &'a mut ShardClient<'shards> {
        self.fit.client
    }

    pub fn features(&self) -> usize {
        self.prepared().iter().zip(&self.used).filter(|(_, used)| **used).map(|(view, _)| view.choices.kept()).sum()
    }

    /// `M M' factor`, in the type of `factor`.
    pub fn kernel(&mut self, factor: &Tensor, context: &Context) -> Result<Tensor> {
        context.interruption(self.fit.client).map_or(Ok(()), Err)?;
        let parts = self.multiply(factor, true)?;
        let mut sum = factor.zeros_like();
        for (shard, part) in self.rows.shards.iter().zip(parts).filter(|(shard, _)| self.used[shard.id.view]) {
            if !has_shape(&part, &[shard.samples.len() as i64, factor.size()[1]]) || part.kind() != sum.kind() {
                return Err(Error::unexpected(format!("a product of shape {:?}", part.size())));
            }
            match &shard.positions {
                Some(positions) => drop(sum.index_add_(0, &Tensor::from_slice(positions), &part)),
                None => sum += part,
            }
        }
        Ok(sum)
    }

    /// `model` with one more member, whose weights are `M' factor`.
    pub fn add_member(&mut self, model: Model, factor: &Tensor) -> Result<Model> {
        let outputs = factor.size()[1];
        let parts = self.multiply(factor, false)?.into_iter().zip(&self.rows.shards);
        let by_view = parts.filter(|(_, shard)| shard.replica == 0).chunk_by(|(_, shard)| shard.id.view);
        let joined = by_view.into_iter().map(|(_, slices)| Tensor::cat(&slices.map(|(part, _)| part).collect_vec(), 0));
        let exported = self.fit.export()?.into_iter().zip(joined);
        let pad = |product: Tensor| product.constant_pad_nd([0, outputs - product.size()[1]]);
        let views = exported.map(|(weights, product)| with_linear_encoder(weights, &pad(product))).collect_vec();
        let head = Tensor::eye(outputs, tch::kind::DOUBLE_CPU).repeat([views.len() as i64, 1]);
        Ok(model.with_member(Member { latent: outputs as usize, fusion: Fusion::Concat }, views, &head))
    }

    /// Views that are not used get no columns.
    fn multiply(&mut self, factor: &Tensor, and_back: bool) -> Result<Vec<Tensor>> {
        let request = |shard: &ShardRows| {
            let columns = factor.narrow(1, 0, if self.used[shard.id.view] { factor.size()[1] } else { 0 });
            (shard.id, Request::Multiply { factor: shard.select(&columns, Tensor::from_slice).contiguous(), and_back })
        };
        let matrix = |reply: Reply| {
            reply.into_tensor().filter(|product| product.dim() == 2).map(|product| product.to_device(Device::Cpu))
        };
        let requests = self.rows.shards.iter().map(request).collect();
        self.fit.client.ask(requests, matrix)
    }
}
