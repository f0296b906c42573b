//! Products with `M M'`, for the views' preprocessed values `M`.

use polyome_mae::{Context, Products, Result, Views};
use polyome_torch::Precision;
use tch::{Kind, Tensor};

/// Up to this many rows, `M M'` is formed once. With more, each step of the solver passes over the data.
pub const MOST_GRAM_ROWS: usize = 2500;
/// Numbers in one product while it is formed.
const GRAM_BLOCK: usize = 1 << 23;

pub struct ViewKernel<'a, 'shards> {
    pub products: Products<'a, 'shards>,
    gram: Option<Tensor>,
    kind: Kind,
    context: Context<'a>,
}

impl<'a, 'shards> ViewKernel<'a, 'shards> {
    pub fn begin(
        views: &'a mut Views<'shards>,
        name: &str,
        rows: &[u32],
        only: Option<usize>,
        precision: Precision,
        context: Context<'a>,
    ) -> Result<Self> {
        let mut products = Products::begin(views, name, rows, precision)?;
        products.used.iter_mut().enumerate().for_each(|(view, used)| *used = only.is_none_or(|only| only == view));
        // In f64, because rounding in `M M'` would make it indefinite.
        let form = || {
            let columns = (GRAM_BLOCK / products.features().max(1)).clamp(16, 512) as i64;
            let identity = Tensor::eye(rows.len() as i64, tch::kind::DOUBLE_CPU).split(columns, 1);
            identity.iter().map(|block| products.kernel(block, &context)).collect::<Result<Vec<_>>>()
        };
        let gram = (rows.len() <= MOST_GRAM_ROWS).then(form).transpose()?.map(|blocks| Tensor::cat(&blocks, 1));
        Ok(Self { products, gram, kind: if precision == Precision::F64 { Kind::Double } else { Kind::Float }, context })
    }

    pub fn times(&mut self, factor: &Tensor) -> Result<Tensor> {
        match &self.gram {
            Some(gram) => Ok(factor.tr().mm(gram).tr()),
            None => Ok(self.products.kernel(&factor.to_kind(self.kind), &self.context)?.to_kind(Kind::Double)),
        }
    }
}
