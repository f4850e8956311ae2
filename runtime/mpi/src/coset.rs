//! Sets of indices that are picked out by the parities of some of their bits.
//!
//! The indices whose bits 3 and 1 differ are 2, 3, 6, 7, 8, 9, 12, 13, and so on. The higher bits settle
//! bit 1, so dropping it *numbers* the members in their order: 2 is member 0, and 8 is member 4.

/// The indices for which each form picks out an odd or an even number of set bits.
///
/// A form's lowest bit is the one that it *settles*. Those rise, and no form has a bit that another settles.
#[derive(Clone, Copy, Debug)]
pub struct Coset<'a> {
    pub forms: &'a [u64],
    /// Bit `i` is set where form `i` must be odd.
    pub values: u64,
}

impl Coset<'_> {
    pub fn member(self, number: u64) -> u64 {
        let below = |form: &u64| (1 << form.trailing_zeros()) - 1;
        let spread = self.forms.iter().map(below).fold(number, |x, below| (x & !below) << 1 | x & below);
        let settled = self
            .forms
            .iter()
            .enumerate()
            .map(|(i, &form)| (parity(form & spread) ^ (self.values >> i & 1)) << form.trailing_zeros());
        spread | settled.sum::<u64>()
    }

    /// The inverse of [`Coset::member`]. It is linear in the bits of the index.
    pub fn number(self, index: u64) -> u64 {
        let below = |form: &u64| (1 << form.trailing_zeros()) - 1;
        self.forms.iter().rev().map(below).fold(index, |x, below| x >> 1 & !below | x & below)
    }

    /// How many members are less than `bound`.
    pub fn below(self, bound: u64) -> u64 {
        if bound.is_power_of_two() && self.forms.iter().all(|&form| form < bound) {
            return bound >> self.forms.len();
        }
        let near = self.member(self.number(bound));
        // The members that share the bits above the highest difference are all on one side.
        let Some(bit) = (near ^ bound).checked_ilog2() else { return self.number(bound) };
        let alike = self.number((1 << bit) - 1) + 1;
        self.number(bound) / alike * alike + if near < bound { alike } else { 0 }
    }

    /// The values of the coset of these forms that holds an index.
    pub fn values_at(forms: &[u64], index: u64) -> u64 {
        forms.iter().enumerate().map(|(i, &form)| parity(form & index) << i).sum()
    }
}

fn parity(bits: u64) -> u64 {
    u64::from(bits.count_ones() & 1)
}

/// Two lists of forms as one, which gives what their cosets have in common.
pub(crate) struct Joint {
    forms: Vec<u64>,
    /// For each form, those of the two lists whose sum it is.
    sums: Vec<u64>,
    /// Sums of forms that cancel, and whose values must.
    cancelling: Vec<u64>,
    first_len: usize,
}

impl Joint {
    pub fn of(first: &[u64], second: &[u64]) -> Joint {
        let (mut rows, mut cancelling): (Vec<(u64, u64)>, _) = (Vec::new(), Vec::new());
        let cleared = |row: (u64, u64), by: (u64, u64)| match row.0 >> by.0.trailing_zeros() & 1 {
            0 => row,
            _ => (row.0 ^ by.0, row.1 ^ by.1),
        };
        for (i, &form) in first.iter().chain(second).enumerate() {
            let new = rows.iter().copied().fold((form, 1 << i), cleared);
            if new.0 == 0 {
                cancelling.push(new.1);
            } else {
                rows.iter_mut().for_each(|row| *row = cleared(*row, new));
                rows.push(new);
            }
        }
        rows.sort_by_key(|row| row.0.trailing_zeros());
        let (forms, sums) = rows.into_iter().unzip();
        Joint { forms, sums, cancelling, first_len: first.len() }
    }

    /// The indices that are in a coset of each list, if there are any.
    pub fn common(&self, first: u64, second: u64) -> Option<Coset<'_>> {
        let values = first | second << self.first_len;
        let agree = self.cancelling.iter().all(|sum| parity(sum & values) == 0);
        agree.then(|| Coset { forms: &self.forms, values: Coset::values_at(&self.sums, values) })
    }

    /// The length of the aligned groups of indices that no form tells apart.
    pub fn run(&self) -> u64 {
        1 << self.forms.first().map_or(62, |form| form.trailing_zeros())
    }
}
