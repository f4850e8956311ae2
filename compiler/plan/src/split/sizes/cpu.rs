//! Sizes for a CPU: its vectors, its registers and its caches.

use dda_analysis::schedule::MOST_WEIGHT;

use super::{Needs, Sizes};
use crate::{CpuModel, Greater, Options};

/// The bytes of a first and of a second cache that a tile may fill. Its source and the next tile need room too.
const FIRST_CACHE: usize = 16 << 10;
const SECOND_CACHE: usize = 256 << 10;

/// The adjacent bytes that keep memory near its full speed.
const BURST: usize = 512;

impl Sizes {
    pub(super) fn for_cpu(options: &Options, cpu: CpuModel, needs: &Needs) -> Sizes {
        let Needs { word_bytes, widest, lane_bits, .. } = *needs;
        let lanes_in = |bytes: usize| (bytes / (word_bytes * needs.words as usize)).max(1).ilog2();
        // Lane numbers have 64 bits, so a long vector of them is many, and slow to compile.
        let widest_vector = [64, 16, 16].get(needs.indexing).copied().unwrap_or(8);
        let vector = (cpu.vector_bytes as usize / word_bytes).clamp(1, widest_vector).ilog2();
        let vector = vector.min(lane_bits - needs.dropped);
        let spare = (cpu.vector_registers / 2 / needs.words).max(1).ilog2();
        // A complex step has factors and products to keep in registers too.
        let most = if needs.bulky || needs.complex { 2 } else { 4 };
        let natural = if needs.span == 0 { 0 } else { spare.min(most) };
        // The steps are written out once for each register.
        let affordable = (MOST_WEIGHT / needs.operations.max(1)).max(1).ilog2();
        let registers =
            options.register_bits.unwrap_or(natural).min(affordable).min(lane_bits - vector).max(widest);

        // Each bit of the batch across the vector spares some shuffles, but past the first they are worth less
        // than a tile that keeps to the first cache. Only a long vector of keys gains by stretching that.
        // A chain that compares no keys has few steps, and gains more by leaving that cache to its source.
        let stretches = vector >= 4 && needs.span + 2 <= lanes_in(2 * FIRST_CACHE);
        let (rows, least) = match needs.key_bits {
            0 if needs.span > 0 => (0, FIRST_CACHE / 2),
            0 => (1, FIRST_CACHE),
            _ => (1 + u32::from(stretches), FIRST_CACHE),
        };
        let wanted = (needs.span + rows).clamp(lanes_in(least), lanes_in(SECOND_CACHE));
        // A chain that outgrows its tiles comes back to each many times, so their last phase should be full.
        let unfilled = if needs.span > wanted { wanted.saturating_sub(vector) % registers.max(1) } else { 0 };
        let shared_out =
            lane_bits.saturating_sub(cpu.threads.next_power_of_two().ilog2()).max(lanes_in(FIRST_CACHE));
        let tile = options
            .tile_bits
            .unwrap_or((wanted - unfilled).min(shared_out))
            .min(lane_bits)
            .max(vector + registers);
        Sizes {
            machine: options.machine,
            tile,
            vector,
            registers,
            local: lanes_in(FIRST_CACHE).clamp(vector + registers, tile) - vector,
            contiguous: (BURST / word_bytes).ilog2().min(tile / 2).min(tile - widest).max(vector),
            line: (CpuModel::LINE_BYTES / word_bytes).ilog2().saturating_sub(vector),
            run: 0,
            word_bytes,
            greater: greater(cpu, word_bytes),
            pairs: false,
            block: None,
            widest,
        }
    }
}

/// With AVX-512 a three-way `xor` is one instruction. Every such CPU is slow at the `max` of 8-byte words.
fn greater(cpu: CpuModel, word_bytes: usize) -> Greater {
    if cpu.vector_bytes == 64 && (cpu.slow_max || word_bytes == 8) { Greater::Xor } else { Greater::Max }
}
