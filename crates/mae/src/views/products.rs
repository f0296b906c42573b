//! The views as one preprocessed matrix `M`, known only by its products. That is all that a linear model needs.

use itertools::Itertools;
use polyome_torch::Precision;
use tch::{Device, Tensor};

use super::{Views, ask, deal::Deal, tensor};
use crate::{
    Begun, Context, Error, Fusion, Member, Model, Request, Result, ViewPlan, tensors::has_shape,
    view::with_linear_encoder,
};

pub struct Products<'a, 'shards> {
    pub views: &'a mut Views<'shards>,
    /// How each view was prepared.
    pub begun: Vec<Begun>,
    /// Which views `M` has. At first, all.
    pub used: Vec<bool>,
    deal: Deal,
}

impl<'a, 'shards> Products<'a, 'shards> {
    /// `M` has these `rows`, with the preprocessing of the `fitting` ones. A missing cell or view is zeros there.
    pub fn begin(
        views: &'a mut Views<'shards>,
        name: &str,
        rows: &[u32],
        fitting: &[u32],
        precision: Precision,
    ) -> Result<Self> {
        let plan = ViewPlan { precision, widths: vec![1], ..ViewPlan::default() };
        let begun = views.begin(name, rows, fitting, None, |_, _| (plan.clone(), None))?;
        Ok(Self { used: vec![true; begun.len()], begun, deal: views.deal(rows), views })
    }

    pub fn features(&self) -> usize {
        self.begun.iter().zip(&self.used).filter(|(_, used)| **used).map(|(begun, _)| begun.choices.kept()).sum()
    }

    /// `M M' factor`, in the type of `factor`.
    pub fn kernel(&mut self, factor: &Tensor, context: &Context) -> Result<Tensor> {
        context.interruption(self.views).map_or(Ok(()), Err)?;
        let (parts, mut sum) = (self.multiply(factor, true)?, factor.zeros_like());
        for (share, part) in self.deal.shares.iter().zip(parts).filter(|(share, _)| self.used[share.view]) {
            if !has_shape(&part, &[share.samples.len() as i64, factor.size()[1]]) || part.kind() != sum.kind() {
                return Err(Error::unexpected(format!("a product of shape {:?}", part.size())));
            }
            match &share.positions {
                Some(positions) => drop(sum.index_add_(0, &Tensor::from_slice(positions), &part)),
                None => sum += part,
            }
        }
        Ok(sum)
    }

    /// `model` with one more member, whose weights are `M' factor`.
    pub fn add_member(&mut self, model: Model, factor: &Tensor) -> Result<Model> {
        let (outputs, products) = (factor.size()[1], self.multiply(factor, false)?);
        let exported = self.views.collect(|| Request::Export)?.into_iter().zip(products);
        let pad = |product: Tensor| product.constant_pad_nd([0, outputs - product.size()[1]]);
        let views = exported.map(|(weights, product)| with_linear_encoder(weights, &pad(product))).collect_vec();
        let head = Tensor::eye(outputs, tch::kind::DOUBLE_CPU).repeat([views.len() as i64, 1]);
        Ok(model.with_member(Member { latent: outputs as usize, fusion: Fusion::Concat }, views, &head))
    }

    /// Views that are not used get no columns.
    fn multiply(&mut self, factor: &Tensor, and_back: bool) -> Result<Vec<Tensor>> {
        let request = |share: &super::deal::Share| {
            let columns = factor.narrow(1, 0, if self.used[share.view] { factor.size()[1] } else { 0 });
            Request::Multiply { factor: share.select(&columns, Tensor::from_slice).contiguous(), and_back }
        };
        let matrix =
            |reply| tensor(reply).filter(|product| product.dim() == 2).map(|product| product.to_device(Device::Cpu));
        ask(self.views.shards, self.deal.shares.iter().map(request).collect(), matrix)
    }
}
