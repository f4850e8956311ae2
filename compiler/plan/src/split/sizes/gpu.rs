//! Sizes for a GPU: its registers, its warps and its blocks.

use super::{Needs, Sizes, WARP_BITS};
use crate::{GpuModel, Greater, Options};

impl Sizes {
    pub(super) fn for_gpu(options: &Options, gpu: GpuModel, needs: &Needs) -> Sizes {
        let lane_registers = needs.words * needs.word_bytes.div_ceil(4) as u32;
        let largest = 14u32.saturating_sub(lane_registers.next_power_of_two().ilog2());
        let element_bytes = needs.word_bytes << u32::from(needs.complex && needs.span <= largest);
        let run = (16 / element_bytes).ilog2().min(needs.lanes.trailing_zeros());
        // With too few lanes to keep the device busy, shorter threads finish sooner. A launch then costs less than
        // a long tile does on one multiprocessor.
        let sparse = needs.lane_bits <= gpu.multiprocessors.ilog2() + 11;
        let is_whole = needs.span <= if sparse { largest.min(12) } else { largest };
        // A chain that one tile does not hold takes tiles small enough to give each multiprocessor some.
        let filling = needs.lane_bits.saturating_sub(gpu.multiprocessors.ilog2()).clamp(largest - 3, largest);
        let wanted = options.tile_bits.unwrap_or(if is_whole { needs.span } else { filling });

        // A knock-out soon frees its registers, so its threads are twice as long and half as many.
        let knock_out = u32::from(needs.dropped > 0 && needs.key_bits > 0 && !needs.bulky && !sparse);
        let most = if needs.bulky || sparse { 3 } else { 5 }
            .min((32 / lane_registers).max(1).ilog2() + needs.dropped.min(1))
            + knock_out;
        let natural = if needs.span == 0 { run.min(most) } else { most.max(wanted.saturating_sub(9)) };
        let registers = options.register_bits.unwrap_or(natural);
        let threads = match (options.block, options.tile_bits) {
            (Some(block), _) => block.ilog2(),
            (None, Some(tile)) => tile.min(needs.lane_bits).saturating_sub(registers),
            (None, None) => {
                // Complex numbers take many registers, and small blocks fit more of their warps beside each other.
                let fewer = if needs.complex { 2 } else { knock_out };
                let threads = wanted.saturating_sub(registers).max(8 - fewer);
                threads.min(needs.lane_bits.saturating_sub(registers))
            }
        };
        let threads = threads.min(gpu.max_block.ilog2());
        let room = options.tile_bits.unwrap_or(needs.lane_bits).min(needs.lane_bits).saturating_sub(threads);
        let registers = registers.min(room).max(needs.widest);
        let (machine, word_bytes, widest) = (options.machine, needs.word_bytes, needs.widest);
        let sizes = Sizes {
            machine,
            tile: 0,
            vector: 0,
            registers,
            local: 0,
            contiguous: (128 / element_bytes).ilog2(),
            line: 0,
            run,
            word_bytes,
            greater: greater(gpu, needs),
            pairs: gpu.extended_min
                && needs.words == 1
                && word_bytes <= 2
                && (!sparse || options.tile_bits.is_some()),
            block: options.block,
            widest,
        };
        sizes.with_threads(registers, threads)
    }

    fn with_threads(&self, registers: u32, threads: u32) -> Sizes {
        let tile = registers + threads;
        let contiguous = self.contiguous.min(tile / 2).min(tile - self.widest);
        let local = registers + threads.min(WARP_BITS);
        Sizes {
            tile,
            registers,
            local,
            contiguous,
            run: self.run.min(registers).min(contiguous),
            ..self.clone()
        }
    }

    /// The sizes to try on a GPU when a tile does not fit in shared memory.
    pub fn smaller(&self) -> Option<Sizes> {
        let threads = self.tile - self.registers;
        if self.block.is_none() && threads > WARP_BITS {
            Some(self.with_threads(self.registers, threads - 1))
        } else {
            (self.registers > self.widest).then(|| self.with_threads(self.registers - 1, threads))
        }
    }
}

/// The shares balance the units: `min`, `max` and each choice of a 32-bit half take a turn of the one for
/// integers, and the multiplier and the one for doubles are as fast.
fn greater(gpu: GpuModel, needs: &Needs) -> Greater {
    match (needs.word_bytes, needs.key_bits) {
        (8, 33..=52) if gpu.fast_doubles => Greater::Doubles(12),
        (8, _) => Greater::Sum(14),
        _ => Greater::Max,
    }
}
