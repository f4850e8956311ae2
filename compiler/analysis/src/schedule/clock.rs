//! Clocks: the linear functions of a DDA's coordinates that may serve a sweep as its time.

use dda_scalar::BinOp;
use itertools::Itertools;

use super::layers::pick;
use super::stencil::Bound;
use crate::instance::Axis;
use crate::term::{Term, Terms};

/// A wavefront that crosses a long row of lanes keeps few of them busy. With more turns than this for each
/// point of a lane, it is the last choice.
const MOST_TURNS_PER_POINT: usize = 128;

/// The most values of a coordinate that may be a clock's lowest digit.
const MOST_STATES: usize = 8;

/// Time as a weighted sum of the coordinates, each counted from its least value.
#[derive(Clone)]
pub(super) struct Clock {
    /// The coordinates that the time and the lanes determine. Their weights are those of digits,
    /// or twice that if there is only one.
    pub timed: Vec<bool>,
    pub weights: Vec<i64>,
    /// The least and the greatest sum.
    first: i64,
    last: i64,
}

/// The clocks to try, fewest turns first: one coordinate or several leading ones, counting up or down,
/// one coordinate with up to two others skewed against it, and those [`with_states`].
pub(super) fn clocks(lens: &[usize]) -> Vec<Clock> {
    let count = lens.len();
    let singles = (0..count).map(|one| (0..count).map(|i| i == one).collect_vec());
    let leading = (2..=count.min(4)).map(|some| (0..count).map(|i| i < some).collect_vec());
    let mut clocks = with_states(lens);
    for timed in singles.chain(leading) {
        let skewed = count <= 3 && timed.iter().filter(|&&is_timed| is_timed).count() == 1;
        let options = (0..count).map(|i| match timed[i] {
            true if skewed => vec![1, -1, 2, -2],
            true => {
                let digit = pick(&timed[i + 1..], true, &lens[i + 1..]).iter().product::<usize>() as i64;
                vec![digit, -digit]
            }
            false if skewed => vec![0, 1, -1, 2, -2],
            false => vec![0],
        });
        let weights =
            options.multi_cartesian_product().filter(|all| all.iter().any(|weight| weight % 2 != 0));
        clocks.extend(weights.map(|weights| Clock::new(timed.clone(), weights, lens)));
    }
    clocks.sort_by_key(|clock| (clock.turns(), clock.is_sparse(lens), clock.alternates(), clock.lanes(lens)));
    clocks
}

/// The clocks in which a short coordinate, such as which of three tables a cell is in, orders the points
/// that would otherwise have one time: `3 * (i + j) - k`.
fn with_states(lens: &[usize]) -> Vec<Clock> {
    let count = lens.len();
    let pairs = (0..count).permutations(2).filter(|_| matches!(count, 3 | 4));
    let pairs =
        pairs.filter(|pair| (2..=MOST_STATES).contains(&lens[pair[1]]) && lens[pair[0]] > MOST_STATES);
    let clocks = pairs.flat_map(|pair| {
        let states = lens[pair[1]] as i64;
        let options = (0..count).map(|i| match pair.iter().position(|&timed| timed == i) {
            Some(0) => vec![states, -states],
            Some(_) => vec![1, -1],
            None if count == 3 => vec![0, states, -states],
            None => vec![0],
        });
        let (all, timed) =
            (options.multi_cartesian_product(), (0..count).map(|i| pair.contains(&i)).collect_vec());
        all.map(move |weights| Clock::new(timed.clone(), weights, lens))
    });
    clocks.collect()
}

impl Clock {
    fn new(timed: Vec<bool>, weights: Vec<i64>, lens: &[usize]) -> Clock {
        let ends = || weights.iter().zip(lens).map(|(weight, &len)| weight * (len as i64 - 1));
        let (first, last) = (ends().map(|end| end.min(0)).sum(), ends().map(|end| end.max(0)).sum());
        Clock { timed, weights, first, last }
    }

    pub fn turns(&self) -> i64 {
        self.last - self.first + 1
    }

    pub fn lanes(&self, lens: &[usize]) -> usize {
        pick(&self.timed, false, lens).iter().product()
    }

    /// Without the turns from `end` on, which must have no points.
    pub fn until(self, end: i64) -> Clock {
        Clock { last: self.last.min(self.first + end.max(1) - 1), ..self }
    }

    /// The turn of the point at these offsets.
    pub fn time(&self, terms: &mut Terms, offsets: &[Term]) -> Term {
        let sum = weighted(terms, offsets, &self.weights);
        terms.binary_with(BinOp::Sub, sum, self.first)
    }

    pub fn is_sparse(&self, lens: &[usize]) -> bool {
        let points: usize = pick(&self.timed, true, lens).iter().product();
        (self.last - self.first) as usize > MOST_TURNS_PER_POINT * points
    }

    /// Whether a lane has a point only at every other turn.
    pub fn alternates(&self) -> bool {
        matches!(pick(&self.timed, true, &self.weights)[..], [2 | -2])
    }

    /// The turn at which lane 0 has its first point.
    fn delay(&self, lens: &[usize]) -> i64 {
        let lanes = pick(&self.timed, false, &self.weights).into_iter().zip(pick(&self.timed, false, lens));
        lanes.map(|(weight, len)| -weight.min(0) * (len as i64 - 1)).sum()
    }

    /// The turns in which a lane has points, if those differ from lane to lane.
    pub fn skew(&self, batch: usize, lens: &[usize]) -> Option<Bound> {
        let weights = pick(&self.timed, false, &self.weights);
        let (least, count) = (self.delay(lens), pick(&self.timed, true, lens).iter().product::<usize>());
        let axes = std::iter::repeat_n(0, batch).chain(weights.iter().map(|weight| -weight)).collect();
        let bound = Bound { turn: 1, axes, least, most: least + count as i64 - 1 };
        weights.iter().any(|&weight| weight != 0).then_some(bound)
    }

    /// The offset of each coordinate at a turn and a lane, and whether the box has such a place.
    pub fn invert(&self, terms: &mut Terms, turn: Term, lanes: &[Axis], lens: &[usize]) -> (Vec<Term>, Term) {
        let (weights, digits) = (pick(&self.timed, true, &self.weights), pick(&self.timed, true, lens));
        let lanes = lanes.iter().map(|axis| axis.var).collect_vec();
        let skew = weighted(terms, &lanes, &pick(&self.timed, false, &self.weights));
        let unskewed = terms.binary(BinOp::Sub, turn, skew);
        let mut number = terms.binary_with(BinOp::Sub, unskewed, self.delay(lens));
        let mut valid = Term::TRUE;
        if self.alternates() {
            let odd = terms.binary_with(BinOp::And, number, 1);
            valid = terms.binary_with(BinOp::Eq, odd, 0);
            number = terms.binary_with(BinOp::Shr, number, 1);
        }
        let count = terms.int(digits.iter().product::<usize>() as i64);
        let inside = terms.between(Term::ZERO, number, count);
        let valid = terms.and(valid, inside);

        // Where the leading digit is too large or too small, there is no such place.
        let order = (0..digits.len()).sorted_by_key(|&i| -weights[i].abs()).collect_vec();
        let ordered = order.iter().map(|&i| digits[i]).collect_vec();
        let mut values = terms.unflatten(number, &ordered);
        values[0] = terms.binary_with(BinOp::Div, number, ordered[1..].iter().product::<usize>() as i64);
        let values = order.into_iter().zip(values).sorted().map(|(_, value)| value);
        let timed = itertools::izip!(values, weights, digits).map(|(digit, weight, len)| {
            let last = terms.int(len as i64 - 1);
            if weight < 0 { terms.binary(BinOp::Sub, last, digit) } else { digit }
        });
        let (mut timed, mut lanes) = (timed.collect_vec().into_iter(), lanes.into_iter());
        (
            self.timed
                .iter()
                .filter_map(|&is_timed| if is_timed { timed.next() } else { lanes.next() })
                .collect(),
            valid,
        )
    }
}

pub(super) fn weighted(terms: &mut Terms, values: &[Term], weights: &[i64]) -> Term {
    values.iter().zip(weights).fold(Term::ZERO, |sum, (&value, &weight)| {
        let part = terms.binary_with(BinOp::Mul, value, weight.abs());
        terms.binary(if weight < 0 { BinOp::Sub } else { BinOp::Add }, sum, part)
    })
}
