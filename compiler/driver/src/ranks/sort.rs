//! Sorting across ranks: local sorts, and then a network with a wire for each rank.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use dda_abi::Scalar;
use dda_data::PartialInput;
use dda_mpi::sort::{Block, block};
use dda_mpi::{Layout, Loan, Part, Pool, Ranks, Sent};
use dda_sort::{Order, Sorter, Stats};
use itertools::{Itertools, izip};

use super::agree;
use super::files::{Parts, read_part, write};
use crate::sort::{Compiled, Request};
use crate::{Backend, Error, Options, Program, Result};

/// What a sort across ranks took.
pub struct Sorted {
    pub compiling: Duration,
    /// The steps of the network that each key passes through on its own rank.
    pub steps: u64,
    /// Those of this rank in each run. Their `merge` and `total` include the merge-splits.
    pub runs: Vec<Stats>,
    pub sent: Sent,
}

impl Request<'_> {
    /// Sorts so many times, and at least once, and then writes the files, if any are named, all or none. The
    /// inputs and the outputs are the keys, and then any values, in arrays of one shape. Several rows are dealt out whole.
    pub fn across(
        &self,
        backend: &Backend,
        order: Order,
        inputs: &[PartialInput],
        outputs: &[PathBuf],
        runs: usize,
    ) -> Result<Sorted> {
        let ranks = backend
            .ranks()
            .ok_or_else(|| Error::Usage("a sort across ranks needs a back end with ranks".into()))?;
        if !(1..=2).contains(&inputs.len())
            || ![0, inputs.len()].contains(&outputs.len())
            || !inputs.iter().map(|input| &input.shape).all_equal()
        {
            return Err(Error::Usage(
                "a sort takes keys, perhaps values of their shape, and a file for each".into(),
            ));
        }
        let (layout, start) = (layout(&inputs[0].shape, ranks.count()), Instant::now());
        let is_one_row = layout.axis + 1 == layout.shape.len();
        let compile = || {
            let layers = if is_one_row { self.layers(ranks.count())? } else { Vec::new() };
            let sorted = if inputs.len() > 1 { Order::INDEXED } else { order };
            Ok((layers, self.compile(backend, sorted, &layout.part_shape(0))?))
        };
        let (layers, Compiled { mut sorter, steps }) = agree(ranks, compile())?;
        let mut sorted =
            Sorted { compiling: start.elapsed(), steps, runs: Vec::new(), sent: Sent::default() };

        let (mut pool, mut columns) = (Pool::default(), Vec::new());
        for _ in 0..runs.max(1) {
            pool.give(columns);
            let read = inputs.iter().map(|input| read_part(input, &layout, ranks.rank(), &mut pool));
            columns = agree(ranks, read.collect())?;
            let start = Instant::now();
            let mut stats = agree(ranks, sort_here(&mut sorter, order, &mut columns, &mut pool))?;
            if is_one_row {
                let (merging, first) = (Instant::now(), layout.parts[ranks.rank()].held.start);
                (columns, sorted.sent) =
                    merge(ranks, Block { order, columns }, first, (&layers, &sorter), &mut pool)?;
                stats.merge += merging.elapsed();
            }
            sorted.runs.push(Stats { total: start.elapsed(), pipeline: None, ..stats });
        }
        drop(pool);
        let parts = |(input, own): (&PartialInput, Loan)| {
            Parts::new(input.scalar, input.shape.clone(), Some(&layout), vec![own])
        };
        write(ranks, outputs, &izip!(inputs, columns).map(parts).collect_vec()).map(|()| sorted)
    }

    /// The base's comparators on so many wires, each with its lower wire first. A network with more wires is
    /// cut down: taking those to hold the greatest keys, no comparator that touches one does anything.
    fn layers(&self, wires: usize) -> Result<Vec<Vec<[usize; 2]>>> {
        if wires == 1 {
            return Ok(Vec::new());
        }
        let library = Program::load("std::bitonic")?;
        let base = self.base.clone().map_or_else(|| library.computation(Some("sort_mirrored")), Ok)?;
        let fixed = base.clone().input_forms(None).ok().and_then(|forms| forms.first()?.1.last().copied());
        if let Some(fixed) = fixed.filter(|&fixed| fixed < wires) {
            return Err(Error::Usage(format!(
                "`{}` sorts {fixed} keys, and there are {wires} ranks, which need a wire each",
                base.name()
            )));
        }
        let on = |len| base.clone().with_forms(&Options::default(), &[(Scalar::I32, vec![len])]);
        let (task, arguments) =
            on(fixed.unwrap_or(wires)).or_else(|error| on(wires.next_power_of_two()).map_err(|_| error))?;
        let mut network = task.network(arguments)?.network;
        network.comparators.retain(|ends| ends.min.max(ends.max) < wires);
        let ordered = |ends: dda_network::Comparator| [ends.min.min(ends.max), ends.min.max(ends.max)];
        Ok(network.layers().into_iter().map(|layer| layer.into_iter().map(ordered).collect()).collect())
    }
}

/// One row is cut into blocks. Several are dealt out along the longest axis before the last.
fn layout(shape: &[usize], ranks: usize) -> Layout {
    let mut layout = Layout::whole(shape, ranks);
    let (last, shape) = (layout.shape.len() - 1, &layout.shape);
    layout.axis = shape[..last]
        .iter()
        .position_max()
        .filter(|&axis| shape[axis] > 1 || shape.contains(&0))
        .unwrap_or(last);
    let part = |rank| {
        let keys = block(shape[layout.axis], ranks, rank);
        Part::plain(rank, keys.start as i64..keys.end as i64)
    };
    layout.parts = (0..ranks).map(part).collect();
    layout
}

fn sort_here(sorter: &mut Sorter, order: Order, columns: &mut [Loan], pool: &mut Pool) -> Result<Stats> {
    if let [keys] = columns {
        return Ok(sorter.sort_in_place(keys, &())?);
    }
    let (permutation, stats) = sorter.argsort(order, &columns[0], &())?;
    for column in columns {
        let mut sorted = pool.take(column.len())?;
        sorter.permute(&permutation, column, &mut sorted)?;
        pool.give([std::mem::replace(column, sorted)]);
    }
    Ok(stats)
}

/// Keys with values take their places in the rank's block, counted from `first`, to settle ties.
fn merge(
    ranks: &Ranks,
    mut block: Block,
    first: i64,
    (layers, sorter): (&[Vec<[usize; 2]>], &Sorter),
    pool: &mut Pool,
) -> Result<(Vec<Loan>, Sent)> {
    let has_values = block.columns.len() > 1;
    if has_values {
        let mut places =
            ranks.agree(pool.take(block.columns[0].len() / block.order.bytes() * size_of::<i64>()))?;
        izip!(bytemuck::cast_slice_mut(&mut places), first..)
            .for_each(|(place, number): (&mut i64, _)| *place = number);
        block.columns.insert(1, places);
    }
    let sent = block.merge_across(ranks, layers, sorter, pool)?;
    pool.give(has_values.then(|| block.columns.remove(1)));
    Ok((block.columns, sent))
}
