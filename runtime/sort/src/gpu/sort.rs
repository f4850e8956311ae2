//! Sorts a batch that is on a GPU: the buffers, and the order of the launches.

use dda_abi::{BufferId, Launch, LaunchPlan, Role, RunError, Scalar};

use super::{Design, Division, Kernel, Queue, Tile};

pub struct BatchSort {
    pub design: Design,
    /// The most keys in a batch.
    pub batch: usize,
    /// Of the samples that partitions take, if it is fixed.
    pub seed: Option<u64>,
    /// The most keys in a piece, once there is room to align it.
    piece: usize,
    plan: LaunchPlan,
}

/// The buffers that follow the plan's own.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Keys,
    Spare,
    Pieces,
    Cuts,
    Segments,
    NextSegments,
    Tally,
    Tiles,
    Counts,
    Rules,
    Shares,
}

use Slot::*;

/// The pinned slot through which a partition's records pass, so that the GPU never waits for the host.
const RECORD_SLOT: usize = 0;
const RECORD_BYTES: usize = size_of::<[u32; 4]>();

impl BatchSort {
    /// The pinned slots that [`BatchSort::allocate`] takes.
    pub const PINNED_SLOTS: usize = 1;

    pub fn new(design: Design, plan: LaunchPlan, batch: usize, seed: Option<u64>) -> BatchSort {
        let mut sort = BatchSort { design, batch, seed, piece: design.threshold, plan };
        sort.piece = sort.entry(Kernel::Pieces).and(design.fused_piece).unwrap_or(sort.piece);
        sort
    }

    /// The device memory that it needs.
    pub fn bytes(&self) -> usize {
        self.buffers().map(|(scalar, len)| scalar.bytes() * len).sum()
    }

    /// Where the keys are, before and after.
    pub fn keys(&self) -> BufferId {
        self.id(Keys)
    }

    /// The queue must have no buffers or pinned slots yet.
    pub fn allocate(&self, queue: &mut dyn Queue) -> Result<(), RunError> {
        self.buffers().try_for_each(|(scalar, len)| queue.allocate(scalar, len))?;
        queue.pin(RECORD_BYTES)?;
        let mut buffers = self.plan.buffers.iter().enumerate();
        buffers.try_for_each(|(id, buffer)| match &buffer.role {
            Role::Table(contents) => queue.write(BufferId(id), contents),
            _ => Ok(()),
        })
    }

    fn buffers(&self) -> impl Iterator<Item = (Scalar, usize)> {
        let BatchSort { design, batch, piece, plan, .. } = self;
        let (mut spare, mut pieces, mut cuts, mut segments, mut tiles, mut buckets) =
            (*batch, batch.div_ceil(*piece), 0, 0, 0, 0);
        match design.division {
            Division::None => spare = 0,
            Division::Merge(tile) => cuts = batch / tile.keys() + pieces,
            Division::Partition { tile, .. } => {
                // Two pieces in a row are together too long for one, and only a segment parts them.
                segments = batch.div_ceil(*piece);
                pieces = 4 * segments;
                (tiles, buckets) = (batch / tile.keys() + segments, tile.threads as usize);
            }
        }
        let network = plan.buffers.iter().enumerate().map(|(id, buffer)| {
            (buffer.scalar, if self.home(BufferId(id)).0 == id { buffer.shape.iter().product() } else { 0 })
        });
        let lists = [2 * pieces, cuts, 4 * segments, 4 * segments, 4, 4 * tiles, segments * buckets];
        network
            .chain([(design.bits(), *batch), (design.bits(), spare)])
            .chain(lists.map(|len| (Scalar::U32, len)))
            .chain([(design.word(), segments * design.rule_words()), (Scalar::U16, tiles * buckets)])
    }

    /// Queues the sort of `len` keys, which may be no more than a batch.
    pub fn run(&self, queue: &mut dyn Queue, len: usize) -> Result<(), RunError> {
        assert!(len <= self.batch, "the kernels would leave their buffers");
        let mut run = Run { sort: self, queue };
        match self.design.division {
            Division::Merge(tile) if len > self.piece => run.merge(len, tile),
            Division::Partition { tile, .. } if len > self.piece => run.partition(len, tile),
            _ => run.even_pieces(len, Keys),
        }
    }

    fn id(&self, slot: Slot) -> BufferId {
        BufferId(self.plan.buffers.len() + slot as usize)
    }

    /// The buffer that holds one of the network's: the input that it may replace, or itself.
    fn home(&self, id: BufferId) -> BufferId {
        self.plan.in_place.iter().find(|(_, output)| *output == id).map_or(id, |(input, _)| *input)
    }

    fn entry(&self, kernel: Kernel) -> Option<usize> {
        let name = kernel.name();
        self.plan.entries.iter().position(|entry| entry.name == name)
    }
}

struct Run<'r> {
    sort: &'r BatchSort,
    queue: &'r mut dyn Queue,
}

impl Run<'_> {
    /// Each pass merges pairs of runs into the other buffer.
    fn merge(&mut self, len: usize, tile: Tile) -> Result<(), RunError> {
        let piece = self.sort.piece;
        let passes = len.div_ceil(piece).next_power_of_two().ilog2();
        let (mut from, mut to) = if passes.is_multiple_of(2) { (Keys, Spare) } else { (Spare, Keys) };
        self.even_pieces(len, from)?;
        for run in (0..passes).map(|pass| piece << pass) {
            let in_pair = (2 * run).div_ceil(tile.keys());
            let tiles = len / (2 * run) * in_pair + (len % (2 * run)).div_ceil(tile.keys());
            let args = [len, run, in_pair, tiles];
            self.launch(Kernel::Cut, tiles.div_ceil(Design::BLOCK as usize), &[from, Cuts], &args)?;
            self.launch(Kernel::Merge, tiles, &[from, to, Cuts], &args)?;
            (from, to) = (to, from);
        }
        Ok(())
    }

    /// Each level partitions all the segments that are too long for a piece, into the other buffer.
    fn partition(&mut self, len: usize, tile: Tile) -> Result<(), RunError> {
        let ((mut from, mut to), (mut list, mut next)) = ((Keys, Spare), (Segments, NextSegments));
        self.queue.pinned(RECORD_SLOT)?.copy_from_slice(bytemuck::bytes_of(&[0, len as u32, 0, 0]));
        self.queue.send(RECORD_SLOT, self.sort.id(list), 0..RECORD_BYTES)?;
        let (mut segments, mut tiles) = (1, len.div_ceil(tile.keys()));
        let mut random = fastrand::Rng::with_seed(crate::settings::draw(self.sort.seed));
        while segments > 0 {
            let (seed, piece) = (random.u32(..) as usize, self.sort.piece);
            self.launch(Kernel::Sample, segments, &[from, list, Rules, Counts, Tiles, Tally], &[seed])?;
            self.launch(Kernel::Count, tiles, &[from, Tiles, Rules, Counts, Shares], &[])?;
            let last = usize::from(to == Keys);
            self.launch(
                Kernel::Place,
                segments,
                &[list, Rules, Counts, next, Pieces, Tally],
                &[piece, last],
            )?;
            // The next launches are queued while the keys move.
            self.queue.fetch(RECORD_SLOT, self.sort.id(Tally), 0..size_of::<[u32; 3]>())?;
            self.launch(Kernel::Scatter, tiles, &[from, to, Tiles, Rules, Counts, Shares], &[])?;
            let tally: [u32; 4] = bytemuck::pod_read_unaligned(self.queue.pinned(RECORD_SLOT)?);
            let pieces;
            [segments, tiles, pieces, _] = tally.map(|count| count as usize);
            self.pieces(pieces, to, Keys)?;
            (from, to, list, next) = (to, from, next, list);
        }
        Ok(())
    }

    fn even_pieces(&mut self, len: usize, to: Slot) -> Result<(), RunError> {
        let piece = self.sort.piece;
        let each = (0..len).step_by(piece).map(|start| [start as u32, piece.min(len - start) as u32]);
        let pieces: Vec<[u32; 2]> = each.collect();
        self.queue.write(self.sort.id(Pieces), bytemuck::cast_slice(&pieces))?;
        self.pieces(pieces.len(), Keys, to)
    }

    /// Hands the listed pieces to the network.
    fn pieces(&mut self, count: usize, from: Slot, to: Slot) -> Result<(), RunError> {
        let sort = self.sort;
        if sort.entry(Kernel::Pieces).is_some() {
            return self.launch(Kernel::Pieces, count, &[from, to, Pieces], &[]);
        }
        let BatchSort { design: Design { rows, row, .. }, plan, .. } = sort;
        let [from, to, pieces] = [from, to, Pieces].map(|slot| sort.id(slot));
        let grid = (rows * row).div_ceil(Design::BLOCK as usize);
        for first in (0..count).step_by(*rows) {
            self.launch_on(Kernel::Pad, grid, vec![from, plan.inputs[0], pieces], &[first, count])?;
            for (id, buffer) in plan.buffers.iter().enumerate() {
                if matches!(buffer.role, Role::Status | Role::Progress(_)) {
                    self.queue.write(BufferId(id), &[u8::MAX; 8])?;
                }
            }
            for launch in &plan.launches {
                let buffers = launch.buffers.iter().map(|&id| sort.home(id)).collect();
                // SAFETY: the launch is the plan's own, on buffers of the plan's sizes.
                unsafe { self.queue.launch(&Launch { buffers, ..launch.clone() }) }?;
            }
            self.launch_on(
                Kernel::Unpad,
                grid,
                vec![sort.home(plan.outputs[0]), to, pieces],
                &[first, count],
            )?;
        }
        Ok(())
    }

    fn launch(
        &mut self,
        kernel: Kernel,
        grid: usize,
        slots: &[Slot],
        args: &[usize],
    ) -> Result<(), RunError> {
        self.launch_on(kernel, grid, slots.iter().map(|&slot| self.sort.id(slot)).collect(), args)
    }

    fn launch_on(
        &mut self,
        kernel: Kernel,
        grid: usize,
        buffers: Vec<BufferId>,
        args: &[usize],
    ) -> Result<(), RunError> {
        if grid == 0 {
            return Ok(());
        }
        let entry = self.sort.entry(kernel).expect("the compiler makes the design's kernels");
        let args = args.iter().map(|&arg| arg as i64).collect();
        // SAFETY: the callers pass what `Kernel` describes, in buffers with room for the worst case.
        unsafe {
            self.queue.launch(&Launch { entry, grid: grid as u64, buffers, args, repeat: 1, block_cost: 0 })
        }
    }
}
