//! How much data a program is given, and how many points it may have.

use super::Dice;

pub struct Size {
    pub shape: Vec<usize>,
    pub batch: Vec<usize>,
    /// About how many points each row of the batch may have.
    pub budget: usize,
}

impl Size {
    pub fn random(dice: &Dice) -> Size {
        let (lens, rows) = (&dice.part(), &dice.part());
        if dice.is_large() { Size::large(lens, rows) } else { Size::small(lens, rows) }
    }

    fn small(lens: &Dice, rows: &Dice) -> Size {
        let length = |bits| length(lens, 1, bits);
        let shape = match lens.weighted(&[12, 12, 6, 2, 2]) {
            0 => vec![length(5)],
            1 => vec![length(8)],
            2 => vec![length(4), length(5)],
            3 => vec![length(2), length(3), length(3)],
            _ => vec![lens.pick(&[4097, 8192, 4608, 8193, 5000 + lens.below(100), 1024, 2048])],
        };
        let batches: [&[usize]; 9] = [&[], &[2], &[1], &[3], &[8], &[2, 3], &[17], &[70], &[0]];
        let (batch, len) = (batches[rows.weighted(&[14, 2, 1, 3, 2, 2, 2, 1, 1])], elements(&shape));
        let batch = if elements(batch) * len <= 2100 { batch.into() } else { Vec::new() };
        Size::sharing(if len > 4096 { 40_000 } else { 10_000 }, shape, batch)
    }

    /// Enough for many blocks of a default plan, and for long sweeps over several of them.
    fn large(lens: &Dice, rows: &Dice) -> Size {
        let length = |least, bits| length(lens, least, bits);
        let (shape, most) = match lens.weighted(&[3, 3, 2, 3, 1, 2]) {
            0 => (vec![length(1, 8)], 1 << 15),
            1 => (vec![length(1 << 8, 13)], 1 << 16),
            2 => (vec![length(1 << 13, 17)], 1 << 16),
            3 => (vec![length(8, 8), length(16, 8)], 1 << 15),
            4 => (vec![length(2, 5), length(4, 5), length(4, 6)], 1 << 15),
            _ => (vec![length(1 << 6, 10)], 0),
        };
        let count = rows.below(most / elements(&shape) + 1);
        let batch = match rows.weighted(&[4, 2, 1]) {
            _ if count == 0 => Vec::new(),
            0 => vec![count],
            1 => vec![1 << count.ilog2()],
            _ => vec![count.div_ceil(3), 3],
        };
        Size::sharing(700_000, shape, batch)
    }

    fn sharing(points: usize, shape: Vec<usize>, batch: Vec<usize>) -> Size {
        Size { budget: points / elements(&batch).max(1), shape, batch }
    }
}

/// From about `least` to about `2**bits`. Lengths gather round powers of two.
fn length(dice: &Dice, least: usize, bits: usize) -> usize {
    let low = (bits / 2).max(least.ilog2() as usize);
    match dice.weighted(&[3, 4, 2]) {
        0 => dice.within(least..=1 << bits),
        1 => 1 << dice.within(low..=bits),
        _ => ((1 << dice.within(low.max(1)..=bits)) + dice.signed(2)) as usize,
    }
}

fn elements(shape: &[usize]) -> usize {
    shape.iter().product()
}
