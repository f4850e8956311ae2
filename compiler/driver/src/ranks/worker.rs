//! Runs one rank's compiled tasks.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use dda_abi::{BufferId, NO_FAULT, RunError, Tensor};
use dda_llvm::Native;
use dda_mpi::{Loan, Pool};
use itertools::Itertools;

use super::lending::{Lent, Room};
use crate::Result;
use crate::backend::Hardware;
use crate::code::{Built, MachineCode};
use crate::executable::Engine;

/// A task, and a part of it.
pub type Piece = (usize, usize);

pub struct Worker {
    hardware: Hardware,
    code: HashMap<Piece, Code>,
    /// Only one piece at a time has memory on a GPU.
    loaded: Option<(Piece, Engine)>,
    /// The steps that its pieces have run.
    pub steps_run: u64,
}

enum Code {
    /// The part is empty, and so are so many outputs.
    Nothing(usize),
    Cpu(Box<OnCpu>),
    Gpu(Box<Built>),
}

/// The runner calls into the code, so it is declared, and dropped, first.
struct OnCpu {
    runner: dda_cpu::Runner,
    _code: Arc<Native>,
    steps: u64,
    room: Vec<Room>,
    results: Vec<(usize, usize)>,
}

impl Worker {
    pub fn new(hardware: Hardware) -> Worker {
        Worker { hardware, code: HashMap::new(), loaded: None, steps_run: 0 }
    }

    pub fn add_empty(&mut self, piece: Piece, outputs: usize) {
        self.code.insert(piece, Code::Nothing(outputs));
    }

    /// `spent` says which inputs nothing reads afterwards.
    pub fn add(&mut self, piece: Piece, built: Built, spent: &[bool]) -> Result<()> {
        let code = match (&built.code, &self.hardware) {
            (MachineCode::Native(code), Hardware::Cpu { threads, .. }) => {
                let Lent { plan, room, results } = Lent::of(&built.recipe.plan, spent);
                // SAFETY: the code was compiled from this plan's kernels, and is kept for as long as the runner.
                // The plan differs only in who has each buffer, and in sharing memory where no contents are lost.
                let runner = unsafe { dda_cpu::Runner::new(&plan, code.kernels(), *threads) }?;
                let steps = built.recipe.steps;
                Code::Cpu(Box::new(OnCpu { runner, _code: code.clone(), steps, room, results }))
            }
            _ => Code::Gpu(built.finish(&self.hardware).map(|()| built.into())?),
        };
        self.code.insert(piece, code);
        Ok(())
    }
}

impl dda_mpi::Worker for Worker {
    fn compute(
        &mut self,
        task: usize,
        part: usize,
        inputs: Vec<Rc<Loan>>,
        pool: &mut Pool,
    ) -> Result<(Vec<Loan>, u64), RunError> {
        let (outputs, steps) = match self
            .code
            .get_mut(&(task, part))
            .expect("every piece of this rank is compiled")
        {
            Code::Nothing(outputs) => ((0..*outputs).map(|_| pool.take(0)).try_collect()?, Ok(0)),
            Code::Cpu(code) => code.run(inputs, pool)?,
            Code::Gpu(built) => {
                if self.loaded.take_if(|(piece, _)| *piece != (task, part)).is_some() || self.loaded.is_none()
                {
                    let engine = Engine::load(Built::clone(built), &self.hardware);
                    self.loaded =
                        Some(((task, part), engine.map_err(|error| RunError::Failed(error.to_string()))?));
                }
                on_gpu(&mut self.loaded.as_mut().expect("it has been loaded").1, built, inputs, pool)?
            }
        };
        match steps {
            Ok(steps) => self.steps_run += steps,
            Err(RunError::Fault(code)) => return Ok((outputs, code)),
            Err(error) => return Err(error),
        }
        Ok((outputs, NO_FAULT))
    }
}

/// Outputs of the right sizes whatever happened, and the steps that ran.
type Ran = (Vec<Loan>, Result<u64, RunError>);

impl OnCpu {
    fn run(&mut self, inputs: Vec<Rc<Loan>>, pool: &mut Pool) -> Result<Ran, RunError> {
        let mut inputs = inputs.into_iter().map(Some).collect_vec();
        let room = self.room.iter().map(|&Room { bytes, input }| match input {
            Some(input) => pool.own(inputs[input].take().expect("one room replaces it"), bytes),
            None => pool.take(bytes),
        });
        let mut outputs: Vec<Loan> = room.try_collect()?;
        let read = inputs.iter().flatten().map(|input| &input[..]).collect_vec();
        let ran =
            self.runner.run_on(&read, &mut outputs.iter_mut().map(|output| &mut output[..]).collect_vec());
        let mut room = outputs.into_iter().map(Some).collect_vec();
        let result = |&(at, bytes): &(usize, _)| room[at].take().expect("it has one result").truncated(bytes);
        let outputs = self.results.iter().map(result).collect();
        pool.give(room.into_iter().flatten());
        pool.release(inputs.into_iter().flatten());
        Ok((outputs, ran.map(|_| self.steps - self.runner.skipped_steps())))
    }
}

fn on_gpu(
    engine: &mut Engine,
    built: &Built,
    inputs: Vec<Rc<Loan>>,
    pool: &mut Pool,
) -> Result<Ran, RunError> {
    let plan = &built.recipe.plan;
    let tensor = |(id, bytes): (&BufferId, Rc<Loan>)| {
        let tensor = Tensor::from_slice(plan.buffers[id.0].scalar, plan.buffers[id.0].shape.clone(), &bytes);
        pool.release([bytes]);
        tensor
    };
    match engine.run(plan.inputs.iter().zip(inputs).map(tensor).try_collect()?, None) {
        Ok((outputs, _, skipped)) => {
            let outputs = outputs.into_iter().map(|output| pool.copy(output.bytes())).try_collect()?;
            Ok((outputs, Ok(built.recipe.steps - skipped)))
        }
        Err(dda_sim::Error::Run(error)) => Ok((
            plan.outputs.iter().map(|id| pool.take(plan.buffers[id.0].bytes())).try_collect()?,
            Err(error),
        )),
        Err(finding) => Err(RunError::Failed(finding.to_string())),
    }
}
