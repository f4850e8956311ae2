//! Running a computation on tensors, one row of the batch at a time.

use dda_abi::Tensor;
use dda_lang::hir::{self, Body, ComputeId, Type};
use dda_syntax::{Diagnostic, Span};
use itertools::Itertools;

use crate::demand::Demand;
use crate::eval::{Eval, Frame, Scope, Slot};
use crate::fault::{Fault, Outcome};
use crate::{Callee, Graph, Interp, Layout, MAX_WORK, Value, tensor};

/// A computation with everything fixed but its data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub compute: ComputeId,
    pub types: Vec<Type>,
    pub sizes: Vec<i64>,
    /// One for each parameter.
    pub args: Vec<Arg>,
    /// The extra leading axes, outermost first.
    pub batch: Vec<usize>,
    /// The layout of one row.
    pub result: Layout,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// `layout` is that of one row. An argument has all the batch axes or none.
    Data {
        layout: Layout,
        batched: bool,
    },
    Fn(Callee),
}

/// Executes computations in the interpreter's place, with the inputs and results of [`Interp::run`].
pub trait Runner {
    fn run(&self, call: &Call, inputs: Vec<Tensor>) -> Result<Vec<Tensor>, Diagnostic>;
}

impl Call {
    /// The layout of each data argument, with its batch axes.
    pub fn inputs(&self) -> Vec<Layout> {
        self.data().map(|(row, batched)| row.batched(if batched { &self.batch } else { &[] })).collect()
    }

    /// The layout of the result, with the batch axes.
    pub fn output(&self) -> Layout {
        self.result.batched(&self.batch)
    }

    fn data(&self) -> impl Iterator<Item = (&Layout, bool)> {
        self.args.iter().filter_map(|arg| match arg {
            Arg::Data { layout, batched } => Some((layout, *batched)),
            Arg::Fn(_) => None,
        })
    }

    /// A row's index on each batch axis.
    fn row_indices(&self, mut row: usize) -> Vec<usize> {
        let mut indices = self.batch.clone();
        for index in indices.iter_mut().rev() {
            (row, *index) = (row / *index, row % *index);
        }
        indices
    }
}

impl Interp<'_> {
    /// Runs a computation. `inputs` are the components of each data argument in order, and the results
    /// are the components of the result; the batch axes lead.
    pub fn run(&self, call: &Call, inputs: &[Tensor]) -> Result<Vec<Tensor>, Diagnostic> {
        self.run_with(call, inputs, None)
    }

    /// Like [`Interp::run`]. The computations that a pipeline calls go to `runner`, if there is one.
    pub fn run_with(
        &self,
        call: &Call,
        inputs: &[Tensor],
        runner: Option<&dyn Runner>,
    ) -> Result<Vec<Tensor>, Diagnostic> {
        self.afresh(|| self.run_rows(call, inputs, runner, || self.work_left.set(MAX_WORK)))
    }

    /// The DDA that a computation is on. A pipeline has none, and is an error.
    pub fn dda_of(&self, call: &Call) -> Result<Graph<'_>, Diagnostic> {
        let item = &self.program[call.compute];
        let Body::On(on) = &item.body else {
            let title = format!("`{}` is not on a DDA", item.header.name);
            return Err(Diagnostic::new("no-dda", title).label(item.header.span, "is a pipeline"));
        };
        self.afresh(|| {
            let args = Eval::new(self, &item.header, &mut self.static_frame(call)).all(&on.args)?;
            Graph::new(self, on.dda, args, on.span)
        })
    }

    /// A frame with the sizes and the functions of a call, but no data.
    pub(crate) fn static_frame(&self, call: &Call) -> Frame {
        let item = &self.program[call.compute];
        let mut frame = Frame::new(&item.header, call.types.clone());
        for (size, value) in item.signature.sizes.iter().zip(&call.sizes) {
            frame.set(size.local, Value::Int(*value));
        }
        for (param, arg) in item.signature.params.iter().zip(&call.args) {
            frame.slots[param.local.0] = match arg {
                Arg::Data { layout, .. } => Slot::Opaque(layout.clone()),
                Arg::Fn(callee) => Slot::Fixed(Value::Fn(callee.clone())),
            };
        }
        frame
    }

    fn run_rows(
        &self,
        call: &Call,
        mut inputs: &[Tensor],
        runner: Option<&dyn Runner>,
        before_row: impl Fn(),
    ) -> Outcome<Vec<Tensor>> {
        let item = &self.program[call.compute];
        self.check_inputs(call, inputs)?;
        let graph = if let Body::On(_) = item.body { Some(self.dda_of(call)?) } else { None };
        graph.iter().try_for_each(|graph| graph.space().check_ranges())?;
        let mut data = Vec::new();
        for (param, arg) in item.signature.params.iter().zip(&call.args) {
            let Arg::Data { layout, batched } = arg else { continue };
            let own;
            (own, inputs) = inputs.split_at(layout.component_count());
            data.push((param.local, layout, own, (!batched).then(|| tensor::read(layout, own, 0))));
        }
        let rows = call.batch.iter().fold(1, |rows: usize, &axis| rows.saturating_mul(axis));
        self.charge(rows as u64, item.header.span)?;
        let mut outputs = tensor::allocate(&call.output())?;
        for row in 0..rows {
            before_row();
            let mut frame = self.static_frame(call);
            for (local, layout, tensors, shared) in &data {
                frame.set(*local, shared.clone().unwrap_or_else(|| tensor::read(layout, tensors, row)));
            }
            let result = match (&item.body, &graph) {
                (Body::On(on), Some(graph)) => Demand::new(self, item, on, graph, frame).output(),
                (Body::Pipeline(body), _) => Eval::new(self, &item.header, &mut frame)
                    .within(Scope { runner, ..Scope::default() })
                    .shaped(body, &item.signature.result),
                (Body::On(_), None) => unreachable!("a computation on a DDA has a graph"),
            };
            let in_row = |error: Diagnostic| match call.batch.len() {
                0 => error,
                _ => error.note(format!("in row {} of the batch", call.row_indices(row).iter().format(", "))),
            };
            tensor::write(&result.map_err(|fault| fault.amend(in_row))?, &call.result, &mut outputs, row);
        }
        Ok(outputs)
    }

    pub(crate) fn check_inputs(&self, call: &Call, inputs: &[Tensor]) -> Result<(), Diagnostic> {
        let all = Layout::Tuple(call.inputs());
        tensor::check(&all, inputs)?;
        call.data().map(|(row, _)| row).chain([&call.result]).try_for_each(tensor::check_size)?;
        for ((ty, _), tensor) in all.leaves().into_iter().zip(inputs) {
            let Type::Enum(id) = ty else { continue };
            let item = &self.program[*id];
            let count = item.variants.len() as i64;
            if let Some(index) = tensor.as_slice::<i64>().iter().find(|index| !(0..count).contains(index)) {
                let title = format!("the data holds {index}, which is no value of `{}`", item.header.name);
                let label = format!("has the values 0..{count}");
                return Err(Diagnostic::new("index-out-of-range", title).label(item.header.span, label));
            }
        }
        Ok(())
    }
}

impl Eval<'_> {
    /// A call from a pipeline or a test.
    pub fn call_compute(&mut self, id: ComputeId, call: &hir::Call, span: Span) -> Outcome<Value> {
        if self.scope.sketching {
            return Err(Fault::Unknown(None));
        }
        let (given, args) = (self.given(call)?, self.all(&call.args)?);
        let layouts = args.iter().map(|arg| Some(arg.layout())).collect_vec();
        let fns = args.iter().map(Value::callee).collect_vec();
        let call = self.interp.bind(id, &self.frame.substitute(&call.types), &given, &layouts, &fns, span)?;
        let output = call.output();
        let called_here = |fault: Fault| fault.amend(|error| error.label(span, "in this call"));
        tensor::check_size(&output).map_err(|error| called_here(error.into()))?;
        let mut inputs = Vec::new();
        for (arg, layout) in args.iter().filter(|arg| !matches!(arg, Value::Fn(_))).zip(call.inputs()) {
            self.interp.charge(if self.scope.runner.is_some() { 1 } else { layout.elements() }, span)?;
            inputs.extend(arg.stored_as(&layout)?);
        }
        let outputs = match self.scope.runner {
            Some(runner) => runner.run(&call, inputs).map_err(Fault::from),
            None => self.interp.run_rows(&call, &inputs, None, || ()),
        };
        Ok(Value::from_tensors(&output, &outputs.map_err(called_here)?)?)
    }
}
