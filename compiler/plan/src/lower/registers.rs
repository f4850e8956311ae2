//! What a thread does with the part of a tile that it holds.

use dda_analysis::gf2::{Matrix, combine, coordinates, odd};
use dda_analysis::schedule::{Class, Idle, Narrowing};
use dda_analysis::term::{Op, Source, StepId};
use dda_ir::{BinOp, Builder, Ty, Value};
use itertools::Itertools;

use super::global::Loaded;
use super::{Emitter, bits};
use crate::chain::is_copy;
use crate::{Greater, LANE_BITS, Layout, Work};

/// Where a thread's registers lie among the lanes.
#[derive(Clone)]
pub struct Position {
    pub layout: Layout,
    /// The lane of the first element of the first register.
    pub base: Value,
    /// What it is made of: the first lane of the block, and the thread's number.
    pub parts: (Value, Value),
    /// The bits that the block's number can set.
    pub block_bits: u64,
    pub greater: Greater,
    /// How many lanes there are, and the same at run time if the last tile reaches past them.
    pub count: usize,
    pub end: Option<Value>,
    /// The same in the second tile, where a block takes two.
    pub twin: Option<Box<Position>>,
}

/// A step's values in a thread's registers.
#[derive(Clone)]
pub struct Held {
    pub step: StepId,
    /// For each register, the leaves or else the words of the key.
    pub registers: Vec<Vec<Value>>,
    /// If they are keys, the form that says which are complemented.
    pub keyed: Option<u64>,
    /// What the idle lanes among those keys hold, if that is known.
    pub idle: Option<Idle>,
    /// Whether each word has a key of either tile in its halves.
    pub paired: bool,
}

impl Position {
    pub fn width(&self) -> u32 {
        1 << self.layout.vector.len()
    }

    /// The bits that `base` can have.
    pub fn varying(&self) -> u64 {
        self.layout.threads.iter().fold(self.block_bits, |all, vector| all | vector)
    }

    /// The one bit in which the lanes of a block's second tile differ from those of its first.
    pub fn twin_bit(&self) -> u64 {
        1 << self.block_bits.trailing_zeros()
    }

    /// What each register adds to `base`.
    pub fn offsets(&self) -> impl Iterator<Item = u64> + use<'_> {
        (0..1 << self.layout.registers.len()).map(|register| combine(&self.layout.registers, register))
    }

    /// The lanes of the register at `offset`.
    pub fn lanes(&self, b: &mut Builder, offset: u64) -> Value {
        let offsets = bits::across(b, Ty::I64, &self.layout.vector, |element| offset ^ element);
        b.binary(BinOp::Xor, self.base, offsets)
    }

    /// Where the values lie once some bits, all of them registers, have been dropped from the lanes.
    pub fn without(&self, b: &mut Builder, dropped: u64) -> Position {
        if dropped == 0 {
            return self.clone();
        }
        let mut after = self.mapped(b, &Matrix::packing(LANE_BITS, dropped));
        after.layout.registers.retain(|&register| register != 0);
        after.count >>= dropped.count_ones();
        after.end = self.end.map(|end| b.binary_with(BinOp::Shr, end, dropped.count_ones().into()));
        after
    }

    /// The same registers, with each lane numbered as a linear map of its number here.
    pub fn mapped(&self, b: &mut Builder, map: &Matrix) -> Position {
        let all = |vectors: &[u64]| vectors.iter().map(|&vector| map.apply(vector)).collect_vec();
        let Layout { vector, registers, threads } = &self.layout;
        let layout = Layout { vector: all(vector), registers: all(registers), threads: all(threads) };
        let of_block = (0..LANE_BITS).map(|bit| map.apply(self.block_bits & 1 << bit)).collect_vec();
        let parts = (bits::spread(b, self.parts.0, &of_block), self.parts.1);
        let block_bits = of_block.iter().fold(0, |all, image| all | image);
        Position {
            base: bits::first_lane(b, parts, &layout.threads),
            parts,
            layout,
            block_bits,
            twin: None,
            ..*self
        }
    }

    /// Whether the base has an odd number of the bits of `form`: a constant, where it can be.
    pub fn parity(&self, b: &mut Builder, form: u64) -> Value {
        if form & self.block_bits == 0 && !self.layout.threads.iter().any(|&vector| odd(form & vector)) {
            return b.constant(Ty::Bool, 0);
        }
        bits::parity(b, self.base, form)
    }

    /// A mask as a flip of the register's number, and one of the element's.
    pub fn split(&self, mask: u64) -> (usize, u32) {
        let both = [&self.layout.vector[..], &self.layout.registers].concat();
        let picks = coordinates(&both, mask).expect("a phase's registers span the masks of its steps");
        (picks as usize >> self.layout.vector.len(), picks as u32 % self.width())
    }
}

impl Emitter<'_> {
    /// Takes `held` through a phase's steps.
    pub(super) fn advance(&mut self, at: &mut Position, held: &mut Held, mut work: &[Work]) {
        while let Some(&Work { step, .. }) = work.first() {
            let mut count = 1;
            match &self.schedule.step(step).class {
                Class::Exchange(_) => count = self.exchanges(at, held, work),
                Class::Narrowing(Narrowing { keeps: Some(keeps), dropped, .. }) => {
                    self.knock_out(at, held, *keeps, *dropped)
                }
                _ if is_copy(self.schedule, step, held.step) => {}
                _ => {
                    self.hold_leaves(at, held);
                    let after = at.without(&mut self.b, self.schedule.step(step).dropped());
                    held.registers = self.compute(&after, step, Some((at, held)));
                    *at = after;
                }
            }
            (held.step, work) = (work[count - 1].step, &work[count..]);
        }
    }

    /// Evaluates a step's terms in each register.
    pub(super) fn compute(
        &mut self,
        at: &Position,
        id: StepId,
        before: Option<(&Position, &Held)>,
    ) -> Vec<Vec<Value>> {
        let (schedule, mut loaded) = (self.schedule, Loaded::default());
        let step = schedule.step(id);
        let spread = Matrix::spreading(LANE_BITS, step.dropped());
        let narrowed = if let Class::Narrowing(narrowing) = &step.class { &narrowing.loads[..] } else { &[] };
        let is_run =
            |order: &Matrix| (0..).zip(&at.layout.vector).all(|(i, &bit)| order.apply(bit) == 1 << i);
        let gather = step.gather.as_ref().filter(|gather| is_run(&gather.order));
        let there = gather.map(|gather| at.mapped(&mut self.b, &gather.order));
        let gathered = gather.zip(there.as_ref());
        // A lane past the end stands for the last. It must do so in every bit, or it might read a hole.
        let is_sparse = |&step: &StepId| schedule.has_holes(Source::Step { step, leaf: 0 });
        let may_stray = at.end.is_some() && schedule.sources(step).iter().any(is_sparse);
        let register = |offset: u64| {
            let mut lanes = at.lanes(&mut self.b, offset);
            if let Some(end) = at.end {
                let last = self.b.binary_with(BinOp::Sub, end, 1);
                lanes = self.b.binary(BinOp::Min, lanes, last);
            }
            let mut values = self.axes(&step.axes, lanes);
            let leaves = self.terms(&step.leaves, &mut values, &mut |emitter, term, _| {
                let node = schedule.terms.node(term);
                match (node.op, before) {
                    (
                        Op::Lane(Source::Step { step, leaf }, _) | Op::Load(Source::Step { step, leaf }),
                        Some((from, held)),
                    ) if step == held.step => {
                        let mask = if let Op::Lane(_, mask) = node.op {
                            mask
                        } else {
                            narrowed.iter().find(|(load, _)| *load == term)?.1
                        };
                        let (register, within) = from.split(spread.apply(offset) ^ mask);
                        Some(flip_elements(&mut emitter.b, held.registers[register][leaf], within))
                    }
                    (Op::Lane(source, mask), _) => {
                        Some(emitter.load_register(at, source, node.ty, offset ^ mask, &mut loaded))
                    }
                    (Op::Load(source), _)
                        if gathered.is_some_and(|(gather, _)| gather.mask(term).is_some()) =>
                    {
                        let (gather, there) = gathered?;
                        let offset = gather.order.apply(offset) ^ gather.mask(term)?;
                        Some(emitter.load_register(there, source, node.ty, offset, &mut loaded))
                    }
                    (Op::Load(source), _) => {
                        let (field, flips) = schedule.field_read(step, source, &node.args[1..])?;
                        Some(emitter.look_up(at, source, node.ty, field, offset ^ flips, &mut loaded))
                    }
                    (Op::Parity(mask), _) if !may_stray => step.lane_bits(node.args[0], mask).map(|form| {
                        let fixed = bits::across(&mut emitter.b, Ty::Bool, &at.layout.vector, |element| {
                            odd(form & (offset ^ element)).into()
                        });
                        let varying = at.parity(&mut emitter.b, form);
                        // A choice between vectors by a scalar would become a branch.
                        let varying = emitter.b.splat(varying, at.width());
                        emitter.b.binary(BinOp::Xor, varying, fixed)
                    }),
                    _ => None,
                }
            });
            leaves.into_iter().map(|leaf| self.b.splat(leaf, at.width())).collect()
        };
        at.offsets().map(register).collect()
    }
}

/// Trades each bit of the vector that is not the same in `vector` for that register.
pub fn transpose(b: &mut Builder, layout: &mut Layout, vector: &[u64], registers: &mut [Vec<Value>]) {
    for (i, wanted) in vector.iter().enumerate() {
        let Some(j) = layout.registers.iter().position(|register| register == wanted) else { continue };
        std::mem::swap(&mut layout.vector[i], &mut layout.registers[j]);
        let (width, bit) = (1 << vector.len(), 1 << i);
        let picks = |half: u32| {
            (0..width)
                .map(|element| (element & !bit | half) + if element & bit == 0 { 0 } else { width })
                .collect_vec()
        };
        for low in (0..registers.len()).filter(|register| register >> j & 1 == 0) {
            for word in 0..registers[low].len() {
                let (x, y) = (registers[low][word], registers[low | 1 << j][word]);
                registers[low][word] = b.shuffle(x, y, picks(0));
                registers[low | 1 << j][word] = b.shuffle(x, y, picks(bit));
            }
        }
    }
}

/// The vector with element `i ^ flip` in each place `i`.
pub fn flip_elements(b: &mut Builder, vector: Value, flip: u32) -> Value {
    let width = b.type_of(vector).width;
    b.shuffle(vector, vector, (0..width).map(|element| element ^ flip).collect())
}
