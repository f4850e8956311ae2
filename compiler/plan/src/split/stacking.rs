//! How many lines of a straight step are computed together.

use dda_analysis::schedule::{Line, Stack, Straight};

/// Stacks of so many `lines` cover an axis of `along`. Where they do not divide it, the last starts early, and
/// stores only the lines that are left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stacking {
    pub lines: usize,
    pub along: usize,
}

impl Stacking {
    /// With no stack, each line is alone.
    pub fn of(stack: Option<&Stack>) -> Stacking {
        stack.map_or(Stacking { lines: 1, along: 1 }, |it| Stacking { lines: it.lines, along: it.along.len })
    }

    /// The stacks that cover so many lines.
    pub fn stacks(self, lines: usize) -> usize {
        lines / self.along * self.along.div_ceil(self.lines)
    }

    /// The step's stack, if it is used.
    pub fn stack(self, straight: &Straight) -> Option<&Stack> {
        straight.stack.as_ref().filter(|_| self.lines > 1)
    }

    /// What a worker computes between the margins.
    pub fn line(self, straight: &Straight) -> &Line {
        self.stack(straight).map_or(&straight.line, |stack| &stack.line)
    }
}
