//! Training rows with every cell. They are resident on the device, or streamed: each batch is then prepared from the
//! view's raw rows, during the step before.

use std::thread::{self, JoinHandle};

use itertools::Itertools;
use polyome_torch::{Compute, TransposedProduct, block_rows};
use tch::{Kind, Tensor};

use super::{
    batch::{BatchMatrix, BatchRows},
    blocks::{Block, ReadRow},
    missing::MissingIndex,
};

pub struct DenseRows {
    compute: Compute,
    rows: usize,
    storage: Storage,
    /// Room for a batch, reused by every step.
    buffer: Tensor,
}

enum Storage {
    Resident { matrix: Tensor, energies: Vec<f64>, missing: MissingIndex },
    Streamed { read_row: ReadRow, spare: Option<Block>, fetching: Option<(Vec<usize>, JoinHandle<Block>)> },
}

impl DenseRows {
    /// Also returns each row's number of observed cells, and the product with the `contrasts`.
    pub fn new(
        [rows, features]: [usize; 2],
        read_row: ReadRow,
        contrasts: Option<&Tensor>,
        is_streamed: bool,
        compute: Compute,
    ) -> (Self, Vec<u32>, Option<Tensor>) {
        let device = compute.device;
        let mut block = Block::new(features, compute.kind);
        let matrix = (!is_streamed).then(|| Tensor::empty([rows as i64, features as i64], (compute.data_kind, device)));
        let mut products = contrasts.map(|r| Tensor::zeros([features as i64, r.size()[1]], (Kind::Double, device)));
        let (mut energies, mut missing, mut observed_cells) = (Vec::new(), Vec::new(), Vec::new());
        for part in (0..rows).collect_vec().chunks(block_rows(features)) {
            let own_rows = |all: &Tensor| all.narrow(0, part[0] as i64, part.len() as i64);
            block.fill(part, &*read_row);
            block.with_matrix(|cells| {
                let cells = cells.to_device(device);
                matrix.iter().for_each(|matrix| own_rows(matrix).copy_(&cells));
                products
                    .iter_mut()
                    .zip(contrasts)
                    .for_each(|(sum, r)| *sum += cells.tr().mm(&compute.place(&own_rows(r))));
            });
            observed_cells.extend(block.missing.iter().map(|columns| (features - columns.len()) as u32));
            energies.append(&mut block.energies);
            missing.extend(block.missing.drain(..).filter(|_| !is_streamed));
        }
        let storage = match matrix {
            Some(matrix) => {
                Storage::Resident { matrix, energies, missing: MissingIndex::new(missing, features, &compute) }
            }
            None => Storage::Streamed { read_row, spare: Some(block), fetching: None },
        };
        let buffer = Tensor::empty([0, features as i64], (compute.product_kind, device));
        (Self { compute, rows, storage, buffer }, observed_cells, products)
    }

    fn features(&self) -> i64 {
        self.buffer.size()[1]
    }

    pub fn transposed_times(&mut self, factor: &Tensor) -> Tensor {
        let factor = factor.to_device(self.compute.device);
        let mut product = TransposedProduct::new(self.features(), &factor);
        self.each_block(factor.kind(), |start, block| product.add(&block, &factor.narrow(0, start, block.size()[0])));
        product.finish()
    }

    pub fn times(&mut self, factor: &Tensor) -> Tensor {
        let product = Tensor::empty([self.rows as i64, factor.size()[1]], (factor.kind(), factor.device()));
        self.each_block(factor.kind(), |start, block| {
            drop(block.mm_out(&product.narrow(0, start, block.size()[0]), factor))
        });
        product
    }

    fn each_block(&mut self, kind: Kind, mut work: impl FnMut(i64, Tensor)) {
        let rows = (0..self.rows).collect_vec();
        let blocks = rows.chunks(block_rows(self.features() as usize)).collect_vec();
        for (block, next) in blocks.iter().circular_tuple_windows() {
            let matrix = match &self.storage {
                Storage::Resident { matrix, .. } => matrix.narrow(0, block[0] as i64, block.len() as i64),
                Storage::Streamed { .. } => {
                    self.gather(block, next);
                    room(&mut self.buffer, block.len())
                }
            };
            work(block[0] as i64, matrix.to_kind(kind));
        }
    }

    pub fn gather(&mut self, rows: &[usize], upcoming: &[usize]) -> BatchRows {
        let compute = self.compute;
        let features = self.features() as usize;
        match &mut self.storage {
            Storage::Resident { matrix, energies, missing } => {
                let index = compute.indices(&rows.iter().map(|&row| row as i64).collect_vec());
                let is_whole = rows.len() == energies.len() && matrix.kind() == compute.product_kind;
                let matrix = if is_whole {
                    matrix.shallow_clone()
                } else {
                    copy_rows(matrix, &index, room(&mut self.buffer, rows.len()))
                };
                let energy = rows.iter().map(|&row| energies[row]).sum();
                BatchRows {
                    matrix: BatchMatrix::Dense(matrix),
                    energy,
                    missing: missing.gather(rows, features, &compute),
                }
            }
            Storage::Streamed { read_row, spare, fetching } => {
                let fetched = fetching
                    .take()
                    .map(|(fetched, thread)| (fetched == rows, thread.join().expect("preparing rows does not panic")));
                let (is_ready, mut block) = fetched
                    .unwrap_or_else(|| (false, spare.take().unwrap_or_else(|| Block::new(features, compute.kind))));
                if !is_ready {
                    block.fill(rows, &**read_row);
                }
                let mut matrix = room(&mut self.buffer, rows.len());
                block.with_matrix(|cells| matrix.copy_(&cells.to_kind(compute.data_kind)));
                let missing = std::mem::take(&mut block.missing);
                let batch = BatchRows::new(BatchMatrix::Dense(matrix), &block.energies, missing, features, &compute);

                let read_row = read_row.clone();
                let next = upcoming.to_vec();
                let fetch = move || {
                    block.fill(&next, &*read_row);
                    block
                };
                *fetching = Some((upcoming.to_vec(), thread::spawn(fetch)));
                batch
            }
        }
    }
}

fn room(buffer: &mut Tensor, rows: usize) -> Tensor {
    if buffer.size()[0] < rows as i64 {
        *buffer = Tensor::empty([rows as i64, buffer.size()[1]], (buffer.kind(), buffer.device()));
    }
    buffer.narrow(0, 0, rows as i64)
}

fn copy_rows(matrix: &Tensor, index: &Tensor, batch: Tensor) -> Tensor {
    if matrix.kind() == batch.kind() {
        return matrix.index_select_out(&batch, 0, index);
    }
    let block = block_rows(matrix.size()[1] as usize) as i64;
    for (index, mut rows) in index.split(block, 0).iter().zip(batch.split(block, 0)) {
        rows.copy_(&matrix.index_select(0, index));
    }
    batch
}
