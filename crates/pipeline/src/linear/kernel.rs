//! Products with `M M'`, for the views' preprocessed values `M`. Each fold has its own `M`, whose preprocessing has
//! seen only that fold's training rows.

use polyome_mae::{Context, Products, Result, ShardClient};
use polyome_torch::Precision;
use tch::{Kind, Tensor};

use crate::inner_folds::{InnerFold, InnerFolds};

/// Up to this many rows, `M M'` is formed once. With more, there is one fold, and each step of the solver passes over
/// the data.
pub const MOST_GRAM_ROWS: usize = 2500;
/// Numbers in one product while it is formed.
const GRAM_BLOCK: usize = 1 << 23;

pub struct ViewKernel<'a, 'shards> {
    /// The last fold's.
    pub products: Products<'a, 'shards>,
    /// Folds x rows x rows.
    grams: Option<Tensor>,
    kind: Kind,
    context: Context<'a>,
}

impl<'a, 'shards> ViewKernel<'a, 'shards> {
    pub fn begin(
        client: &'a mut ShardClient<'shards>,
        name: &str,
        folds: &InnerFolds,
        only: Option<usize>,
        precision: Precision,
        context: Context<'a>,
    ) -> Result<Self> {
        let rows = folds.rows.len();
        let grams = (rows <= MOST_GRAM_ROWS || folds.folds.len() > 1)
            .then(|| Tensor::empty([folds.folds.len() as i64, rows as i64, rows as i64], tch::kind::DOUBLE_CPU));
        let begin = |client: &'a mut ShardClient<'shards>, index: usize| -> Result<_> {
            let InnerFold { training, .. } = &folds.folds[index];
            let mut products = Products::begin(client, name, &folds.rows, training, precision)?;
            products.used.iter_mut().enumerate().for_each(|(view, used)| *used = only.is_none_or(|only| only == view));
            grams.iter().try_for_each(|grams| form_gram(&mut products, &grams.get(index as i64), &context))?;
            Ok(products)
        };
        let products =
            (1..folds.folds.len()).try_fold(begin(client, 0)?, |before, index| begin(before.into_client(), index))?;
        Ok(Self {
            products,
            grams,
            kind: if precision == Precision::F64 { Kind::Double } else { Kind::Float },
            context,
        })
    }

    /// Frees the matrices.
    pub fn into_client(self) -> &'a mut ShardClient<'shards> {
        self.products.into_client()
    }

    /// `duals` is folds x outputs x rows, and so is the result.
    pub fn times(&mut self, duals: &Tensor) -> Result<Tensor> {
        if let Some(grams) = &self.grams {
            return Ok(duals.bmm(grams));
        }
        let product = self.products.kernel(&duals.get(0).tr().to_kind(self.kind), &self.context)?;
        Ok(product.tr().to_kind(Kind::Double).unsqueeze(0))
    }
}

/// In f64, because rounding in `M M'` would make it indefinite.
fn form_gram(products: &mut Products, gram: &Tensor, context: &Context) -> Result<()> {
    let columns = (GRAM_BLOCK / products.features().max(1)).clamp(16, 512) as i64;
    let identity = Tensor::eye(gram.size()[0], tch::kind::DOUBLE_CPU);
    for (block, mut target) in identity.split(columns, 1).iter().zip(gram.split(columns, 1)) {
        target.copy_(&products.kernel(block, context)?);
    }
    Ok(())
}
