//! The generator's choices: drawn at random, recorded, and played back in simpler forms.
//!
//! Any numbers at all give a valid program, and 0 is always the simplest choice. So a program shrinks by
//! lowering the numbers that made it. They are kept as a tree, with a branch for each part of the program,
//! so that a change to one part leaves the others as they were.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

type Path = Vec<u16>;

/// The choices that are not 0, in the order of their places in the tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tape(Vec<(Path, usize)>);

/// The choices of one part of a program.
pub struct Dice {
    shared: Rc<RefCell<Shared>>,
    path: Path,
    count: Cell<u16>,
}

struct Shared {
    random: Option<Rng>,
    given: BTreeMap<Path, usize>,
    drawn: BTreeMap<Path, usize>,
}

impl Dice {
    pub fn seeded(seed: u64) -> Dice {
        Dice::new(Some(Rng::with_seed(seed)), BTreeMap::new())
    }

    /// For a program on large data. The tape has that as the choice at its root, which shrinking leaves alone.
    pub fn large(seed: u64) -> Dice {
        Dice::new(Some(Rng::with_seed(seed)), [(Path::new(), 1)].into())
    }

    pub fn replaying(tape: &Tape) -> Dice {
        Dice::new(None, tape.0.iter().cloned().collect())
    }

    fn new(random: Option<Rng>, given: BTreeMap<Path, usize>) -> Dice {
        let drawn = given.get(&Path::new()).map(|&root| (Path::new(), root)).into_iter().collect();
        let shared = Rc::new(RefCell::new(Shared { random, given, drawn }));
        Dice { shared, path: Vec::new(), count: Cell::new(0) }
    }

    pub fn is_large(&self) -> bool {
        self.shared.borrow().given.contains_key(&Path::new())
    }

    /// All that has been drawn.
    pub fn tape(&self) -> Tape {
        Tape(self.shared.borrow().drawn.clone().into_iter().filter(|&(_, value)| value > 0).collect())
    }

    /// The dice for a part of this part.
    pub fn part(&self) -> Dice {
        Dice { shared: self.shared.clone(), path: self.next_place(), count: Cell::new(0) }
    }

    pub fn below(&self, end: usize) -> usize {
        self.draw(end, |random| random.usize(..end))
    }

    pub fn within(&self, range: RangeInclusive<usize>) -> usize {
        range.start() + self.below(range.end().saturating_sub(*range.start()) + 1)
    }

    /// From `-most` to `most`.
    pub fn signed(&self, most: usize) -> i64 {
        let number = self.below(2 * most + 1) as i64;
        if number % 2 == 0 { number / 2 } else { -(number + 1) / 2 }
    }

    pub fn one_in(&self, odds: usize) -> bool {
        self.weighted(&[odds - 1, 1]) == 1
    }

    pub fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// An index into `weights`, as likely as its weight. The first weight may not be 0.
    pub fn weighted(&self, weights: &[usize]) -> usize {
        let index = self.draw(weights.len(), |random| {
            let ticket = random.usize(..weights.iter().sum::<usize>());
            (0..).find(|&i| ticket < weights[..=i].iter().sum()).expect("the ticket is below the sum")
        });
        if weights[index] > 0 { index } else { 0 }
    }

    /// For the many numbers of a table or of data, which shrink as one.
    pub fn bulk(&self) -> Rng {
        Rng::with_seed(self.below(1 << 20) as u64)
    }

    fn draw(&self, end: usize, fresh: impl FnOnce(&mut Rng) -> usize) -> usize {
        let (place, shared) = (self.next_place(), &mut *self.shared.borrow_mut());
        let given = shared.given.get(&place).map_or(0, |&given| given.min(end - 1));
        let value = shared.random.as_mut().map_or(given, fresh);
        shared.drawn.insert(place, value);
        value
    }

    fn next_place(&self) -> Path {
        [&self.path[..], &[self.count.replace(self.count.get() + 1)]].concat()
    }
}

impl Tape {
    /// Simpler tapes, the boldest first: a part dropped, a part replaced by one within it or after it, and
    /// a number lowered.
    pub fn simpler(&self) -> Vec<Tape> {
        let places = self.0.iter().flat_map(|(path, _)| (1..=path.len()).map(|len| (len, &path[..len])));
        let places: BTreeSet<(usize, &[u16])> = places.collect();
        let dropped = places.iter().map(|(_, place)| self.replacing(place, None));
        let parts = places.iter().filter(|(_, place)| self.0.iter().all(|(path, _)| path != place));
        let moved = parts.flat_map(|&(len, part)| {
            let before = part[len - 1].checked_sub(1).map(|last| [&part[..len - 1], &[last]].concat());
            let around = (len > 1).then(|| part[..len - 1].to_vec());
            around.into_iter().chain(before).map(move |place| self.replacing(&place, Some(part)))
        });
        let lowered = self.0.iter().enumerate().flat_map(|(index, &(_, value))| {
            let lower = BTreeSet::from([1, value / 2, value - value / 8 - 1, value - 1]);
            lower.into_iter().filter(move |&lower| 0 < lower && lower < value).map(move |lower| {
                let mut tape = self.clone();
                tape.0[index].1 = lower;
                tape
            })
        });
        dropped.chain(moved).chain(lowered).collect()
    }

    /// Falls with every step of shrinking, so that shrinking ends.
    pub fn size(&self) -> (usize, usize) {
        (
            self.0.len(),
            self.0
                .iter()
                .map(|(path, value)| path.iter().map(|&i| usize::from(i) + 1).sum::<usize>() + value)
                .sum(),
        )
    }

    fn replacing(&self, place: &[u16], by: Option<&[u16]>) -> Tape {
        let moved = |(path, value): &(Path, usize)| match by.and_then(|by| path.strip_prefix(by)) {
            Some(rest) => Some(([place, rest].concat(), *value)),
            None => (!path.starts_with(place)).then(|| (path.clone(), *value)),
        };
        Tape(self.0.iter().filter_map(moved).collect())
    }
}
