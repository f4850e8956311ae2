//! What is drawn: a DDA with its arguments, and perhaps a computation on it and data.

use dda_abi::Tensor;
use dda_analysis::Instance;
use dda_analysis::instance::{OnDda, Stage};
use dda_draw::{Pattern, samples};
use dda_interp::{Interp, Layout, Trace, Value};
use dda_lang::Item;
use dda_lang::hir::{Body, DdaId, EmbedId, Header, Type};
use itertools::Itertools;

use super::Request;
use crate::error::{given_twice, quoted, unknown};
use crate::lower::Task;
use crate::verify::{Finding, Verification};
use crate::{Computation, Error, Program, Result};

/// Sample data is made up for inputs of at most so many elements.
const MOST_SAMPLES: usize = 1 << 16;

#[derive(Clone)]
pub struct Subject<'p> {
    pub program: &'p Program,
    pub embed: Option<EmbedId>,
    /// The DDA and its arguments, if it is drawn alone.
    alone: Option<(DdaId, Vec<Value>)>,
    pub task: Option<Task<'p>>,
    /// For each component of each data parameter, its tensor if an argument gives it, and if anything does.
    pub fixed: Vec<Option<Tensor>>,
    data: Vec<Option<Tensor>>,
    pub refutation: Option<Verification>,
}

impl<'p> Subject<'p> {
    pub fn of_computation(
        computation: Computation<'p>,
        inputs: Option<&[Tensor]>,
        request: &Request,
    ) -> Result<Self> {
        let (mut task, fixed) = match inputs {
            Some(inputs) => computation.clone().with_data(&request.options, inputs)?,
            None => computation.clone().without_data()?,
        };
        if !task.call.batch.is_empty() {
            let rows = task.call.batch.iter().format(" x ");
            return Err(Error::Data(format!("a drawing shows one row, and the data is a batch of {rows}")));
        }
        let (program, name) = (task.program, request.options.embed.as_deref());
        task.embed = name.map(|name| program.embedding(name, Some(task.call.compute))).transpose()?;
        let mut given = inputs.unwrap_or_default().iter().cloned();
        let mut subject = Subject {
            program,
            embed: task.embed,
            alone: None,
            task: Some(task),
            data: fixed.iter().map(|fixed| fixed.clone().or_else(|| given.next())).collect(),
            fixed,
            refutation: None,
        };
        if let Some(claim) = &request.refute {
            subject.take_counterexample(computation.verify(claim)?)?;
        }
        Ok(subject)
    }

    pub fn of_dda(
        program: &'p Program,
        name: Option<&str>,
        sizes: &[(&str, i64)],
        functions: &[(&str, &str)],
        request: &Request,
    ) -> Result<Self> {
        let id = program
            .dda(name)
            .ok_or_else(|| Error::Usage("choose one of the program's DDAs with -e".into()))?;
        let dda = &program.module.program[id];
        let (owner, params) =
            (format!("`{}`", dda.header.name), dda.params.iter().map(|id| &dda.header.locals[id.0]));
        let names = params.clone().map(|param| param.name.as_str());
        let given = sizes.iter().map(|size| size.0).chain(functions.iter().map(|function| function.0));
        if let Some(name) = given.clone().find(|name| !names.clone().contains(name)) {
            return Err(unknown(&owner, "parameter", name, names));
        }
        if let Some(name) = given.duplicates().next() {
            return Err(given_twice(name));
        }
        let args = params.map(|param| {
            let missing =
                |example| Error::Usage(format!("{owner} needs `{}`, as in `{example}`", param.name));
            if param.ty == Type::Int {
                let size = sizes.iter().find(|size| size.0 == param.name);
                return size
                    .map(|size| Value::Int(size.1))
                    .ok_or_else(|| missing(format!("-D {}=4", param.name)));
            }
            let function = functions.iter().find(|function| function.0 == param.name);
            let (name, text) = function.ok_or_else(|| missing(format!("--arg {}=NAME", param.name)))?;
            program.argument(name, text, &param.ty)
        });
        let embeddings = program.module.embeddings(id);
        let embed = request.options.embed.as_deref().map(|name| {
            let found = embeddings.iter().find(|(other, _)| *other == name).map(|(_, id)| *id);
            found.ok_or_else(|| unknown(&owner, "embedding", name, embeddings.iter().map(|(name, _)| *name)))
        });
        let (alone, embed) = (Some((id, args.try_collect()?)), embed.transpose()?);
        Ok(Subject {
            program,
            embed,
            alone,
            task: None,
            fixed: Vec::new(),
            data: Vec::new(),
            refutation: None,
        })
    }

    fn take_counterexample(&mut self, verification: Verification) -> Result<()> {
        let Finding::Refuted { input, .. } = &verification.finding else {
            return Err(Error::Data(format!("there is no counterexample to draw\n{verification}")));
        };
        let forms = self.input_layout().components();
        for (tensor, (scalar, shape)) in
            self.data.iter_mut().zip(forms).filter(|(tensor, _)| tensor.is_none())
        {
            *tensor = Some(dda_draw::whole_numbers(scalar, shape, input.iter().map(|&one| one.into()))?);
        }
        self.refutation = Some(verification);
        Ok(())
    }

    /// The DDA that is drawn, and its arguments.
    pub fn dda(&self, interp: &Interp) -> Result<(DdaId, Vec<Value>)> {
        match (&self.alone, self.task.as_ref().map(|task| interp.dda_of(&task.call))) {
            (Some(alone), _) => Ok(alone.clone()),
            (_, Some(Ok(graph))) => Ok((graph.id(), graph.args().to_vec())),
            _ => self.instance().map(|(_, on)| (on.dda, on.args)),
        }
    }

    /// The computation's instance and its one run of a DDA, if it has just one.
    pub fn instance(&self) -> Result<(Instance, OnDda)> {
        let task = self.task.as_ref().expect("only a computation has an instance");
        let instance = task.instance()?;
        let runs = instance
            .stages
            .iter()
            .filter_map(|stage| if let Stage::Dda(on) = stage { Some(&**on) } else { None });
        let times = |on: &OnDda| on.batch.iter().map(|axis| axis.len).product::<usize>();
        let runs = runs.collect_vec();
        if let [on] = runs[..]
            && on.batch.is_empty()
        {
            let on = on.clone();
            return Ok((instance, on));
        }
        let name = &self.header().name;
        if runs.is_empty() {
            return Err(Error::Usage(format!(
                "`{name}` is a pipeline that computes on no DDA, so it has no points to draw"
            )));
        }
        let counts = runs.iter().map(|on| (&on.name, times(on))).into_grouping_map().sum();
        let counts = counts.into_iter().sorted().map(|(name, times)| match times {
            1 => format!("`{name}` once"),
            _ => format!("`{name}` {times} times"),
        });
        let hir = &self.program.module.program;
        let on_them = hir
            .computes
            .iter()
            .filter(|item| matches!(&item.body, Body::On(body) if runs.iter().any(|on| on.dda == body.dda)));
        Err(Error::Usage(format!(
            "`{name}` is a pipeline that computes on {}, and a drawing shows one run of one DDA; \
             in the module that declares it, choose with -e a computation that is on a DDA, such as {}",
            counts.format(" and "),
            quoted(on_them.map(|item| item.header.name.as_str()).take(3))
        )))
    }

    pub fn header(&self) -> &'p Header {
        let hir = &self.program.module.program;
        match (&self.alone, &self.task) {
            (_, Some(task)) => &hir[task.call.compute].header,
            (alone, None) => &hir[alone.as_ref().expect("it is a computation or a DDA").0].header,
        }
    }

    /// As in `sort on Bitonic, h = 3`.
    pub fn title(&self) -> String {
        let hir = &self.program.module.program;
        let dda = self.task.as_ref().and_then(|_| self.dda(&Interp::new(hir)).ok());
        let on = dda.map(|(id, _)| format!(" on {}", hir[id].header.name));
        let sizes = self.sizes().into_iter().map(|(name, size)| format!(", {name} = {size}"));
        [self.header().name.clone()].into_iter().chain(on).chain(sizes).collect()
    }

    /// The sizes of the computation, or of the DDA that is drawn alone.
    pub fn sizes(&self) -> Vec<(&'p str, i64)> {
        let (hir, locals) = (&self.program.module.program, &self.header().locals);
        let of_task = self.task.iter().flat_map(|task| {
            hir[task.call.compute]
                .signature
                .sizes
                .iter()
                .map(|size| size.local)
                .zip(task.call.sizes.iter().copied())
        });
        let of_dda = self.alone.iter().flat_map(|(id, args)| hir[*id].params.iter().zip(args));
        let of_dda = of_dda
            .filter_map(|(param, arg)| if let Value::Int(size) = arg { Some((*param, *size)) } else { None });
        of_task.chain(of_dda).map(|(local, size)| (locals[local.0].name.as_str(), size)).collect()
    }

    /// The same with other sizes, if it admits them.
    pub fn resized(&self, interp: &Interp, sizes: &[i64]) -> Option<Self> {
        let (mut resized, mut next) = (self.clone(), sizes.iter().copied());
        for arg in resized.alone.iter_mut().flat_map(|(_, args)| args) {
            if let Value::Int(size) = arg {
                *size = next.next()?;
            }
        }
        if let Some(Task { call, .. }) = &mut resized.task {
            let functions = call
                .args
                .iter()
                .map(|arg| if let dda_interp::Arg::Fn(callee) = arg { Some(callee.clone()) } else { None });
            let sizes = next.map(Some).collect_vec();
            *call = interp
                .bind(call.compute, &call.types, &sizes, &[], &functions.collect_vec(), Default::default())
                .ok()?;
        }
        Some(resized)
    }

    /// Whether there are values to show that were not made up.
    pub fn has_data(&self) -> bool {
        self.task.is_some() && self.data.iter().all(Option::is_some)
    }

    pub fn input_layout(&self) -> Layout {
        Layout::Tuple(self.task.iter().flat_map(|task| task.call.inputs()).collect())
    }

    pub fn input_elements(&self) -> usize {
        self.input_layout().components().iter().map(|(_, shape)| shape.iter().product::<usize>()).sum()
    }

    /// The data, with samples for what is not known.
    pub fn inputs(&self) -> Result<Vec<Tensor>> {
        if self.has_data() {
            return Ok(self.data.iter().flatten().cloned().collect());
        }
        let samples = samples(&self.program.module.program, &self.input_layout())?;
        Ok(self.data.iter().zip(samples).map(|(known, sample)| known.clone().unwrap_or(sample)).collect())
    }

    /// A run on [`Subject::inputs`]. With no data it serves only to find the outputs, and may be left out.
    pub fn trace(&self, interp: &Interp, pattern: &Pattern) -> Result<Option<Trace>> {
        let Some(task) =
            self.task.as_ref().filter(|_| self.has_data() || self.input_elements() <= MOST_SAMPLES)
        else {
            return Ok(None);
        };
        match interp.trace(&task.call, self.inputs()?, &pattern.points) {
            Err(error) if self.has_data() => Err(self.program.error(error)),
            trace => Ok(trace.unwrap_or(None)),
        }
    }
}

impl Program {
    /// The DDA of this name, or else the only one that the root file declares.
    pub(super) fn dda(&self, name: Option<&str>) -> Option<DdaId> {
        let dda = |item: &Item| if let Item::Dda(id) = item { Some(*id) } else { None };
        match name {
            Some(name) => dda(self.module.names.get(name)?),
            None => self.module.items.iter().filter_map(dda).exactly_one().ok(),
        }
    }
}
