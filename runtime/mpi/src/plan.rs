//! What the ranks do, in order. It is the same on all of them.

use std::collections::HashMap;

use dda_abi::Scalar;

use crate::Layout;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub ranks: usize,
    pub layouts: Vec<Layout>,
    pub columns: Vec<Column>,
    /// The columns that are there from the start, each with the caller's tensor that it holds. Their parts
    /// are adjacent indices.
    pub inputs: Vec<(usize, ColumnId)>,
    /// For each tensor of the result, its column, unless it has no element. Their parts are long runs of indices.
    pub outputs: Vec<Option<ColumnId>>,
    pub ops: Vec<Op>,
}

/// An array of scalars, in one of the plan's layouts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    pub scalar: Scalar,
    pub layout: usize,
}

/// An index into [`Plan::columns`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColumnId(pub usize);

/// In a pair of columns, the first is read and the second is written.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Runs local code once for each part of a layout, on the same part of each column. An output may be
    /// an input too, whose parts are then replaced one by one.
    Compute {
        task: usize,
        layout: usize,
        inputs: Vec<ColumnId>,
        outputs: Vec<ColumnId>,
    },
    /// Copies arrays into other layouts.
    Exchange(Vec<(ColumnId, ColumnId)>),
    /// An exchange and then a task on the columns that it writes, for one [`Layout::slice`] after another. So only
    /// one slice of those columns is held at a time.
    Slices {
        task: usize,
        layout: usize,
        pairs: Vec<(ColumnId, ColumnId)>,
        outputs: Vec<ColumnId>,
    },
    /// Fills what the parts of these columns hold but do not own.
    Halos(Vec<ColumnId>),
    /// Fetches for each lane the element whose row-major position it has in `index`, unless that is negative.
    /// Every column is in [`Layout::blocks`].
    Request {
        index: ColumnId,
        pairs: Vec<(ColumnId, ColumnId)>,
    },
    /// The reverse: each lane's value goes to that position.
    Supply {
        index: ColumnId,
        pairs: Vec<(ColumnId, ColumnId)>,
    },
    /// Makes room for columns that are then supplied.
    Reserve(Vec<ColumnId>),
    Repeat(Repeat),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Repeat {
    pub times: u64,
    /// It holds one `i64` in each part: the number of the repetition.
    pub counter: Option<ColumnId>,
    pub body: Vec<Op>,

    /// If one that replaces no part by a different one may be the last, the steps in each.
    pub settles: Option<u64>,
}

impl Plan {
    pub fn layout(&self, column: ColumnId) -> &Layout {
        &self.layouts[self.columns[column.0].layout]
    }

    pub fn element_bytes(&self, column: ColumnId) -> usize {
        self.columns[column.0].scalar.bytes()
    }

    /// For each column, the last operation that uses it. There is none for a result.
    pub fn last_uses(&self) -> Vec<Option<usize>> {
        let mut last_uses = vec![None; self.columns.len()];
        for (now, op) in self.ops.iter().enumerate() {
            op.columns().into_iter().for_each(|column| last_uses[column.0] = Some(now));
        }
        self.outputs.iter().flatten().for_each(|column| last_uses[column.0] = None);
        last_uses
    }

    /// The tasks that a rank runs in an operation, once for each of its parts.
    pub fn tasks(&self, op: &Op, rank: usize) -> Vec<(usize, usize)> {
        match op {
            Op::Compute { task, layout, .. } | Op::Slices { task, layout, .. } => {
                self.layouts[*layout].parts_of(rank).map(|part| (*task, part)).collect()
            }
            Op::Repeat(repeat) => repeat.body.iter().flat_map(|op| self.tasks(op, rank)).collect(),
            _ => Vec::new(),
        }
    }

    /// For each task, which of its inputs nothing reads afterwards, so that it may overwrite them.
    pub fn spent_inputs(&self) -> HashMap<usize, Vec<bool>> {
        let (last_uses, mut all) = (self.last_uses(), HashMap::new());
        for (now, op) in self.ops.iter().enumerate() {
            let (ops, is_once) = match op {
                Op::Repeat(repeat) => (&repeat.body[..], false),
                op => (std::slice::from_ref(op), true),
            };
            all.extend(ops.iter().filter_map(|op| match op {
                Op::Compute { task, inputs, outputs, .. } => {
                    let is_last = |input: &ColumnId| is_once && last_uses[input.0] == Some(now);
                    Some((
                        *task,
                        inputs.iter().map(|input| is_last(input) || outputs.contains(input)).collect(),
                    ))
                }
                Op::Slices { task, pairs, .. } => Some((*task, vec![true; pairs.len()])),
                _ => None,
            }));
        }
        all
    }

    /// Lets no loop end at a fixed point.
    pub fn run_every_step(&mut self) {
        for op in &mut self.ops {
            if let Op::Repeat(repeat) = op {
                repeat.settles = None;
            }
        }
    }
}

impl Op {
    /// The columns that it reads or writes.
    pub fn columns(&self) -> Vec<ColumnId> {
        let both =
            |pairs: &[(ColumnId, ColumnId)]| Vec::from_iter(pairs.iter().flat_map(|&(from, to)| [from, to]));
        match self {
            Op::Compute { inputs, outputs, .. } => [&inputs[..], outputs].concat(),
            Op::Exchange(pairs) => both(pairs),
            Op::Slices { pairs, outputs, .. } => [&both(pairs)[..], outputs].concat(),
            Op::Halos(columns) | Op::Reserve(columns) => columns.clone(),
            Op::Request { index, pairs } | Op::Supply { index, pairs } => {
                [vec![*index], both(pairs)].concat()
            }
            Op::Repeat(repeat) => repeat.body.iter().flat_map(Op::columns).collect(),
        }
    }
}
