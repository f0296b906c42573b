//! Products with `M M'`, for the views' preprocessed values `M`. Each part has its own `M`, whose preprocessing has
//! seen only that part's training rows.

use polyome_mae::{Context, Products, Result, Views};
use polyome_torch::Precision;
use tch::{Kind, Tensor};

use super::{Part, Parts};

/// Up to this many rows, `M M'` is formed once. With more, there is one part, and each step of the solver passes over
/// the data.
pub const MOST_GRAM_ROWS: usize = 2500;
/// Numbers in one product while it is formed.
const GRAM_BLOCK: usize = 1 << 23;

pub struct ViewKernel<'a, 'shards> {
    /// The last part's.
    pub products: Products<'a, 'shards>,
    /// Parts x rows x rows.
    grams: Option<Tensor>,
    kind: Kind,
    context: Context<'a>,
}

impl<'a, 'shards> ViewKernel<'a, 'shards> {
    pub fn begin(
        views: &'a mut Views<'shards>,
        name: &str,
        parts: &Parts,
        only: Option<usize>,
        precision: Precision,
        context: Context<'a>,
    ) -> Result<Self> {
        let rows = parts.rows.len();
        let grams = (rows <= MOST_GRAM_ROWS || parts.parts.len() > 1)
            .then(|| Tensor::empty([parts.parts.len() as i64, rows as i64, rows as i64], tch::kind::DOUBLE_CPU));
        let begin = |views: &'a mut Views<'shards>, index: usize| -> Result<_> {
            let Part { training, .. } = &parts.parts[index];
            let mut products = Products::begin(views, name, &parts.rows, training, precision)?;
            products.used.iter_mut().enumerate().for_each(|(view, used)| *used = only.is_none_or(|only| only == view));
            grams.iter().try_for_each(|grams| form_gram(&mut products, &grams.get(index as i64), &context))?;
            Ok(products)
        };
        let products =
            (1..parts.parts.len()).try_fold(begin(views, 0)?, |Products { views, .. }, index| begin(views, index))?;
        Ok(Self {
            products,
            grams,
            kind: if precision == Precision::F64 { Kind::Double } else { Kind::Float },
            context,
        })
    }

    /// Frees the matrices.
    pub fn into_views(self) -> &'a mut Views<'shards> {
        self.products.views
    }

    /// `duals` is parts x outputs x rows, and so is the result.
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
