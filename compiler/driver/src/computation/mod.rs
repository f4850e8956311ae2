//! A computation, and the choices that fix it: sizes, types and arguments.

mod call;
mod settle;

use dda_abi::{Scalar, Tensor};
use dda_lang::hir::{Compute, ComputeId, LocalId, Type};

use crate::error::{given_twice, quoted, unknown};
use crate::types::{self, Types, leaves};
use crate::{Backend, Error, Executable, Form, Options, Plan, Program, Result};

/// A computation of a [`Program`]. Whatever is not set is inferred from the data.
#[derive(Clone)]
pub struct Computation<'p> {
    program: &'p Program,
    id: ComputeId,
    sizes: Vec<Option<i64>>,
    types: Types,
    /// The type that was given to a computation with no type parameter. Raw data must be declared so.
    raw_type: Option<Type>,
    /// For each parameter, the expression that gives it, if no input does.
    args: Vec<Option<String>>,
}

/// An input that a computation takes: one component of a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub scalar: Scalar,
    /// The declared number of axes. Any more are a batch.
    pub rank: usize,
}

impl<'p> Computation<'p> {
    pub(crate) fn new(program: &'p Program, id: ComputeId) -> Self {
        let signature = &program.module.program[id].signature;
        let (sizes, args) = (vec![None; signature.sizes.len()], vec![None; signature.params.len()]);
        Computation { program, id, sizes, types: Types::open(&signature.types), raw_type: None, args }
    }

    /// Sets a size, a type parameter or a parameter, whichever has this name, from its text.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let signature = &self.item().signature;
        let sizes = signature.sizes.iter().map(|size| self.local(size.local));
        let types = signature.types.iter().map(|param| param.name.as_str());
        let params = signature.params.iter().map(|param| self.local(param.local));
        let index = self.position("size, type or parameter", name, sizes.chain(types).chain(params))?;
        if index < signature.sizes.len() {
            let not_a_size = |_| Error::Usage(format!("`{name}` is a size, and `{value}` is not an integer"));
            self.set_size(name, value.parse().map_err(not_a_size)?)
        } else if index < signature.sizes.len() + signature.types.len() {
            self.set_type(Some(name), value)
        } else {
            self.set_arg(name, value)
        }
    }

    pub fn set_size(&mut self, name: &str, value: i64) -> Result<()> {
        let sizes = self.item().signature.sizes.iter().map(|size| self.local(size.local));
        let index = self.position("size", name, sizes)?;
        set_once(&mut self.sizes[index], value, name)
    }

    /// Sets a type parameter, or the only one, to a type such as `f32` or `(f32, i64)`.
    pub fn set_type(&mut self, name: Option<&str>, ty: &str) -> Result<()> {
        let names = self.item().signature.types.iter().map(|param| param.name.as_str());
        let index = match (name, names.len()) {
            (Some(name), _) => self.position("type parameter", name, names)?,
            (None, 0) => return set_once(&mut self.raw_type, types::parse(ty)?, "--type"),
            (None, 1) => 0,
            (None, _) => {
                let example = format!("--type {}={ty}", self.types.name(0));
                return Err(Error::Usage(format!(
                    "say which of {} is meant, as in `{example}`",
                    quoted(names)
                )));
            }
        };
        if !self.types.open_variables().contains(&index) {
            return Err(given_twice(self.types.name(index)));
        }
        self.types.fix(index, types::parse(ty)?).map_err(Error::Usage)
    }

    /// Gives a parameter as an expression, such as `0.5` or the name of a function. It then takes no input.
    pub fn set_arg(&mut self, name: &str, expression: &str) -> Result<()> {
        let params = self.item().signature.params.iter().map(|param| self.local(param.local));
        let index = self.position("parameter", name, params)?;
        set_once(&mut self.args[index], expression.into(), name)
    }

    /// Whether any parameter is left to take an input.
    pub fn takes_input(&self) -> bool {
        self.inputs().any(|(_, ty)| !leaves(&ty).is_empty())
    }

    /// Compiles for data of the types and shapes of `inputs`: one tensor for each component of each
    /// parameter that has no argument.
    pub fn compile(self, backend: &Backend, inputs: &[Tensor]) -> Result<Executable<'p>> {
        let (task, fixed) = self.with_data(backend.options(), inputs)?;
        Executable::new(task, backend, fixed)
    }

    /// Plans with no data, for the sizes that were set. With `batch`, each array has that many rows.
    pub fn plan(mut self, options: &Options, batch: Option<usize>) -> Result<Plan<'p>> {
        let assumed = self.settle_without_data()?;
        Plan::new(self.with_rows(batch, options)?.0, options, assumed)
    }

    /// The plan that [`Computation::compile`] follows for data like this.
    pub fn plan_for(self, options: &Options, inputs: &[Tensor]) -> Result<Plan<'p>> {
        Plan::new(self.with_data(options, inputs)?.0, options, Vec::new())
    }

    /// The type and the shape of each input at the sizes that were set, as [`Computation::plan`] takes them.
    pub fn input_forms(&mut self, batch: Option<usize>) -> Result<Vec<Form>> {
        self.settle_without_data()?;
        let values = self.evaluate_args()?;
        let forms = self.batched(&values, batch)?.inputs().into_iter().flat_map(|layout| layout.components());
        Ok(forms
            .zip(self.fixed_inputs(values)?)
            .filter(|(_, fixed)| fixed.is_none())
            .map(|(form, _)| form)
            .collect())
    }

    pub fn name(&self) -> &'p str {
        &self.item().header.name
    }

    /// The parameters that take inputs, by index, with their types as far as they are known.
    fn inputs(&self) -> impl Iterator<Item = (usize, Type)> {
        let all = self.param_types().enumerate();
        all.filter(|(index, ty)| self.args[*index].is_none() && !matches!(ty, Type::Fn(..)))
    }

    fn param_types(&self) -> impl Iterator<Item = Type> {
        self.item().signature.params.iter().map(|param| self.types.apply(&param.shape.ty()))
    }

    fn item(&self) -> &'p Compute {
        &self.program.module.program[self.id]
    }

    fn local(&self, id: LocalId) -> &'p str {
        &self.item().header.locals[id.0].name
    }

    fn param_name(&self, index: usize) -> &'p str {
        self.local(self.item().signature.params[index].local)
    }

    fn position(
        &self,
        kind: &str,
        name: &str,
        names: impl Iterator<Item = &'p str> + Clone,
    ) -> Result<usize> {
        let owner = format!("`{}`", self.item().header.name);
        names.clone().position(|other| other == name).ok_or_else(|| unknown(&owner, kind, name, names))
    }
}

fn set_once<T>(setting: &mut Option<T>, value: T, name: &str) -> Result<()> {
    setting.replace(value).map_or(Ok(()), |_| Err(given_twice(name)))
}
