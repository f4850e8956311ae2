//! The values of the stages' elements.

use dda_analysis::Instance;
use itertools::Itertools;

use super::parts;
use super::value::{Place, Value};

const UNSEEN: usize = 0;
const OPEN: usize = 1;
/// Values are stored from here on.
const FIRST: usize = 2;

pub struct Elements {
    /// For each stage, the number of its first element, and the least value and the length of each index.
    boxes: Vec<(usize, Vec<(i64, usize)>)>,
    /// For each element, where its leaves start in `values`.
    starts: Vec<usize>,
    values: Vec<Value>,
}

pub enum State<'a> {
    Unseen,
    /// It is being evaluated.
    Open,
    /// Its leaves come first.
    Known(&'a [Value]),
}

impl Elements {
    /// `None` if there are more than `most`, where a DDA has one for each place in the box round its coordinates.
    pub fn new(instance: &Instance, most: usize) -> Option<Elements> {
        let (mut boxes, mut count) = (Vec::new(), 0usize);
        for stage in &instance.stages {
            let (axes, coords, _) = parts(stage);
            let ranges = coords.iter().map(|coord| instance.terms.range(coord.var));
            let coords = ranges.map(|range| (range.min as i64, range.count()));
            let sides = axes.iter().map(|axis| (0, axis.len)).chain(coords).collect_vec();
            let size = sides.iter().map(|&(_, len)| len).fold(1, usize::saturating_mul);
            boxes.push((count, sides));
            count = count.saturating_add(size);
        }
        (count <= most).then(|| Elements {
            boxes,
            starts: vec![UNSEEN; count],
            values: vec![Value::Const(0); FIRST],
        })
    }

    /// `None` if the place is outside its stage.
    pub fn number(&self, place: &Place) -> Option<usize> {
        let (first, sides) = &self.boxes[place.stage];
        let position = sides.iter().zip(&place.index).try_fold(0, |position, (&(least, len), &at)| {
            let offset = at.wrapping_sub(least) as usize;
            (offset < len).then(|| position * len + offset)
        });
        Some(first + position?)
    }

    pub fn state(&self, number: usize) -> State<'_> {
        match self.starts[number] {
            UNSEEN => State::Unseen,
            OPEN => State::Open,
            start => State::Known(&self.values[start..]),
        }
    }

    pub fn open(&mut self, number: usize) {
        self.starts[number] = OPEN;
    }

    pub fn store(&mut self, number: usize, leaves: impl IntoIterator<Item = Value>) {
        self.starts[number] = self.values.len();
        self.values.extend(leaves);
    }
}
