//! Lays a tile out in shared memory, between one phase and the next.
//!
//! An address is a *sum* of weights, one for each bit, so that a register's share of it is a constant
//! offset. Padding the weights keeps the threads of a warp in different banks, and the registers of a
//! CPU in different sets of its cache.

use dda_analysis::Schedule;
use dda_analysis::gf2::Subspace;
use dda_analysis::schedule::Class;
use dda_analysis::term::StepId;
use dda_scalar::Ty;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::leaf_types;
use super::sizes::Sizes;
use crate::chain::is_copy;
use crate::{Group, Kernel, Machine, Phase, Shape, Staging, Tiling, keys};

/// The bytes of one word in each bank.
const BANK_BYTES: usize = 128;

/// `head` is the step that is in registers when the first phase starts.
pub fn choose(schedule: &Schedule, sizes: &Sizes, tiling: &mut Tiling, head: StepId) {
    let exchanges = |step: StepId| matches!(schedule.step(step).class, Class::Exchange(_));
    let phases = tiling.phases().collect_vec();
    let mut stagings = Vec::new();
    let (mut last, mut keyed) = (head, tiling.paired);
    for (&(from_group, from), &(group, to)) in phases.iter().tuple_windows() {
        for work in &from.work {
            keyed = exchanges(work.step) || (keyed && is_copy(schedule, work.step, last));
            last = work.step;
        }
        keyed |= to.work.first().is_some_and(|work| exchanges(work.step));
        let staging = match sizes.machine {
            Machine::Cpu(_) => in_cache(sizes, tiling),
            Machine::Gpu(_) => {
                let outer = if std::ptr::eq(from_group, group) { &[][..] } else { &group.outer };
                in_banks(if tiling.paired { 4 } else { sizes.word_bytes }, from, to, outer)
            }
        };
        stagings.push(Staging { keyed, ..staging });
    }

    // Each warp keeps one region for all the stagings that it makes alone, so it need wait for no other.
    let extent = |staging: &Staging| staging.weights.iter().sum::<usize>() + (1 << sizes.vector);
    let is_local = |staging: &Staging| staging.basis.len() < (sizes.tile - sizes.vector) as usize;
    let region = stagings
        .iter()
        .filter(|staging| is_local(staging))
        .map(extent)
        .max()
        .unwrap_or(0)
        .next_multiple_of(4);
    for (staging, (group, _)) in
        stagings.iter_mut().zip(&phases[1..]).filter(|(staging, _)| is_local(staging))
    {
        staging.basis.extend(&group.outer);
        staging.weights.extend((0..group.outer.len()).map(|bit| region << bit));
    }
    tiling.shared_len = stagings.iter().map(extent).max().unwrap_or(0);
    let later = tiling.groups.iter_mut().flat_map(|group| &mut group.phases).skip(1);
    later.zip(stagings).for_each(|(phase, staging)| phase.staging = Some(staging));
}

/// The same for every phase, so that each writes back where it read. One line pads each 4 KiB.
fn in_cache(sizes: &Sizes, tiling: &Tiling) -> Staging {
    let across: u64 = tiling.vector.iter().sum();
    let basis =
        Subspace::spanned_by(tiling.tile.basis().iter().map(|vector| vector & !across)).basis().to_vec();
    let weight = |bit: usize| {
        let bytes = sizes.word_bytes << (sizes.vector as usize + bit);
        (bytes + bytes / 4096 * 64 + bytes / (4096 * 64) * 64) / sizes.word_bytes
    };
    let weights = (0..basis.len()).map(weight).collect();
    Staging { basis, weights, run: 0, keyed: false }
}

/// One access of a warp covers every bank once: the registers that it moves together, then its lowest
/// threads. The reader's take adjacent words, and each bit that only the writer's access spans takes the
/// bank of one that only the reader's does.
fn in_banks(word_bytes: usize, from: &Phase, to: &Phase, outer: &[u64]) -> Staging {
    let word = word_bytes.max(4);
    let (bank_bits, most) =
        ((BANK_BYTES / word).ilog2() as usize, if word_bytes < 4 { 0 } else { (16 / word).ilog2() });
    let all = Subspace::spanned_by([&to.inner[..], &to.registers, outer].concat()).basis().to_vec();
    // How many of `run` a side moves together, and what its access spans, if that is all of `run`.
    let access = |side: &Phase, run: &[u64]| {
        let together = run.iter().take_while(|bit| side.registers.contains(bit)).count();
        let threads = side.inner.iter().filter(|vector| all.contains(vector));
        let spans = run[..together].iter().chain(threads).copied().take(bank_bits).collect_vec();
        run.iter().all(|bit| spans.contains(bit)).then_some((together, spans))
    };
    let runs = (0..=most as usize).flat_map(|len| all.iter().copied().permutations(len));
    let choices = runs.filter_map(|run| Some((access(from, &run)?, access(to, &run)?, run)));
    let ((_, written), (_, read), run) = choices
        .min_by_key(|((stored, _), (loaded, _), _)| (4 >> stored) + (4 >> loaded))
        .expect("single words always do");

    let first = run.iter().chain(&read).copied().unique().collect_vec();
    let mut banks =
        first.iter().enumerate().filter(|(_, vector)| !written.contains(vector)).map(|(bit, _)| 1 << bit);
    let others = all
        .iter()
        .copied()
        .filter(|vector| !first.contains(vector))
        .sorted_by_key(|vector| written.contains(vector));
    let basis = first.iter().copied().chain(others).collect_vec();
    let (mut extent, modulus) = (1, 1 << bank_bits);
    let weights = basis.iter().map(|vector| {
        let bank = if first.contains(vector) || !written.contains(vector) { None } else { banks.next() };
        let weight = extent + bank.map_or(0, |bank| (bank + modulus - extent % modulus) % modulus);
        extent += weight;
        weight
    });
    Staging { weights: weights.collect(), basis, run: run.len() as u32, keyed: false }
}

/// The bytes between elements in shared memory. On a GPU each has a bank to itself.
pub fn stride(machine: Machine, ty: Ty) -> usize {
    ty.bytes().max(if let Machine::Gpu(_) = machine { 4 } else { 1 })
}

/// Where a tiled kernel's arrays start in shared memory, and the bytes of them all. Words that have the
/// same position in their values, and the same stride, share an array.
pub fn regions(
    schedule: &Schedule,
    machine: Machine,
    kernel: &Kernel,
) -> (FxHashMap<(usize, usize), usize>, usize) {
    let (mut starts, mut bytes) = (FxHashMap::default(), 0);
    let Shape::Tiled(tiling) = &kernel.shape else { return (starts, bytes) };
    let mut last = tiling.resumes.unwrap_or(kernel.steps[0]);
    for phase in tiling.groups.iter().flat_map(|group: &Group| &group.phases) {
        let words =
            phase.staging.iter().flat_map(|staging| keys::held(&leaf_types(schedule, last), staging.keyed));
        for (position, ty) in words.enumerate() {
            starts.entry((position, stride(machine, ty))).or_insert_with(|| {
                let start = bytes;
                bytes += (tiling.shared_len * stride(machine, ty)).next_multiple_of(64);
                start
            });
        }
        last = phase.work.last().map_or(last, |work| work.step);
    }
    (starts, bytes)
}
