//! Exchanges between random layouts, against a list of each part's indices.

use std::rc::Rc;

use dda_abi::{RunError, Scalar};
use dda_mpi::{
    Column, ColumnId, Coset, Fill, Layout, Loan, Op, Overlap, Part, Plan, Pool, Worker, execute, threads,
};
use fastrand::Rng;

const STACK_BYTES: usize = 1 << 20;

/// Fails on one rank.
struct Failing(usize);

impl Worker for Failing {
    fn compute(
        &mut self,
        _: usize,
        part: usize,
        _: Vec<Rc<Loan>>,
        _: &mut Pool,
    ) -> Result<(Vec<Loan>, u64), RunError> {
        if part == self.0 {
            Err(RunError::HostMemory { needed: 7 })
        } else {
            Ok((Vec::new(), dda_abi::NO_FAULT))
        }
    }
}

/// Cosets of random forms, or blocks with halos that go round the ends.
fn layout(random: &mut Rng, shape: &[usize], ranks: usize) -> Layout {
    let axis = random.usize(..shape.len());
    let (len, mut layout) = (shape[axis], Layout::blocks(shape, axis, ranks));
    if random.bool() {
        for part in layout.parts.iter_mut().filter(|part| !part.is_empty()) {
            part.held = part.held.start - random.i64(0..2)..part.held.end + random.i64(0..2);
        }
        return layout;
    }
    let all = len.next_power_of_two() as u64 - 1;
    let settled = random.u64(..) & random.u64(..) & all & 0x8f;
    let bits = (0..8).map(|bit| 1u64 << bit).filter(|bit| settled & bit != 0);
    layout.forms = bits.map(|bit| bit | random.u64(..) & all & !settled & !(bit - 1)).collect();
    let count = 1 << layout.forms.len();
    let part = |coset: u64| {
        let members = Coset { forms: &layout.forms, values: coset }.below(len as u64);
        Part { coset, ..Part::plain(coset as usize * ranks / count, 0..members as i64) }
    };
    layout.parts = (0..count as u64).map(part).collect();
    layout
}

/// The row-major position of each element that a part holds.
fn positions(layout: &Layout, part: usize) -> Vec<u32> {
    let (len, Part { coset, held, .. }) = (layout.shape[layout.axis], &layout.parts[part]);
    let members =
        Vec::from_iter((0..len).filter(|&index| Coset::values_at(&layout.forms, index as u64) == *coset));
    let along = Vec::from_iter(held.clone().map(|member| members[member.rem_euclid(len as i64) as usize]));
    layout.shape.iter().enumerate().fold(vec![0], |outer, (axis, &len)| {
        let indices = if axis == layout.axis { along.clone() } else { (0..len).collect() };
        outer
            .iter()
            .flat_map(|outer| indices.iter().map(move |&index| outer * len as u32 + index as u32))
            .collect()
    })
}

fn plan(ranks: usize, layouts: Vec<Layout>, ops: Vec<Op>) -> Plan {
    let columns = (0..2).map(|layout| Column { scalar: Scalar::U32, layout }).collect();
    Plan { ranks, layouts, columns, inputs: vec![(0, ColumnId(0))], outputs: vec![Some(ColumnId(1))], ops }
}

fn inputs(layout: &Layout, rank: usize) -> Vec<Vec<Loan>> {
    let part = |part| Pool::default().copy(bytemuck::cast_slice(&positions(layout, part))).unwrap();
    vec![layout.parts_of(rank).map(part).collect()]
}

#[test]
fn every_element_finds_its_place_and_is_counted() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        // A few take many messages.
        let shape = match seed % 100 {
            0..2 => vec![3, 100_000 + seed as usize],
            _ => Vec::from_iter((0..random.usize(1..=3)).map(|_| random.usize(1..20))),
        };
        let count = random.usize(1..=5);
        let [from, to] = [(); 2].map(|()| layout(&mut random, &shape, count));
        let plan =
            plan(count, vec![from.clone(), to.clone()], vec![Op::Exchange(vec![(ColumnId(0), ColumnId(1))])]);
        let overlap = Overlap::new(&from, &to, Fill::All);
        let pairs =
            (0..from.parts.len()).flat_map(|giver| (0..to.parts.len()).map(move |taker| (giver, taker)));
        let crossing = pairs.filter(|&(giver, taker)| from.parts[giver].rank != to.parts[taker].rank);
        let bytes = 4 * crossing.map(|(giver, taker)| overlap.count(giver, taker) as u64).sum::<u64>();
        threads(count, STACK_BYTES, |ranks| {
            let outcome =
                execute(&plan, &ranks, &mut Failing(0), inputs(&from, ranks.rank()), &mut Pool::default());
            let outcome = outcome.unwrap();
            assert_eq!(outcome.sent.bytes, bytes, "seed {seed}");
            for (part, found) in to.parts_of(ranks.rank()).zip(&outcome.outputs[0]) {
                assert!(**found == *bytemuck::cast_slice::<u32, u8>(&positions(&to, part)), "seed {seed}");
            }
        });
    }
}

#[test]
fn a_failure_on_one_rank_stops_all_before_the_next_exchange() {
    let layouts = vec![Layout::blocks(&[4, 4], 0, 4), Layout::blocks(&[4, 4], 1, 4)];
    let compute = Op::Compute { task: 0, layout: 0, inputs: Vec::new(), outputs: Vec::new() };
    let plan = plan(4, layouts, vec![compute, Op::Exchange(vec![(ColumnId(0), ColumnId(1))])]);
    let errors = threads(4, STACK_BYTES, |ranks| {
        let inputs = inputs(&plan.layouts[0], ranks.rank());
        execute(&plan, &ranks, &mut Failing(2), inputs, &mut Pool::default())
            .err()
            .map(|error| error.to_string())
    });
    assert_eq!(errors, vec![Some("on rank 2: not enough memory: 7 bytes are needed".into()); 4]);
}
