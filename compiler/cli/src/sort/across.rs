//! `dda sort --target mpi`

use std::path::Path;
use std::time::Instant;

use dda::data::{Element, PartialInput};
use dda::ranks::{Ranks, Sorted, agree};
use dda::{Backend, Error, Result, Target};

use super::stats::Timing;
use super::{Column, Sort};
use crate::{ranks, terminal};

impl Sort {
    /// What can fail on one rank alone is agreed on before the next message.
    pub(super) fn across(&self, backend: &Backend, ranks: &Ranks) -> Result<()> {
        let (started, destinations) = (Instant::now(), self.destinations()?);
        let base =
            agree(ranks, self.strategy.base.as_deref().map(|path| self.numbering.load(path)).transpose())?;
        let requests = agree(ranks, self.strategy.requests(base.as_ref()))?;
        let inputs =
            self.read(|path, column| agree(ranks, self.open_on(ranks, path, column)), |input| &input.shape);
        let inputs = agree(ranks, inputs)?;
        let order = agree(ranks, self.order(inputs[0].scalar))?;
        for (number, request) in (1..).zip(&requests) {
            let outputs = if number == requests.len() { &destinations[..] } else { &[] };
            let Sorted { compiling, steps, mut runs, sent } =
                request.across(backend, order, &inputs, outputs, self.runs())?;
            if self.stats {
                let timing = Timing { compiling, steps, runs: runs.split_off(self.repeat.iter().len()) };
                ranks::tell_stats(ranks, timing.json(Target::Mpi, started.elapsed()), sent);
            }
        }
        Ok(())
    }

    fn open_on(&self, ranks: &Ranks, path: &Path, column: Column) -> Result<PartialInput> {
        let input = dda::ranks::open(ranks, path, self.column_name(column)?)?;
        input.note().iter().for_each(terminal::note);
        let scalar = match (self.scalar(column), input.element()) {
            (Some(scalar), _) | (None, Element::Stated(scalar) | Element::Spelled(scalar)) => scalar,
            (None, Element::Unknown) => return Err(column.untyped(path)),
        };
        input.into_partial(scalar, 1, self.shape.as_ref().map(|shape| &*shape.0)).map_err(Error::from)
    }
}
