//! Runs the threads of a block in lockstep.
//!
//! Arithmetic is total, so it is done for all threads. Only what has an effect heeds which are active.

mod access;

use std::mem;

use dda_abi::{Launch, RunError};
use dda_ir::{Carried, Expr, Kernel, Memory, Module, Scope, Stmt, Value};

use crate::global::{Global, smallest_element};
use crate::memory::Tracked;
use crate::order::{Clock, WARP};
use crate::registers::Registers;
use crate::{Bug, BugKind, Options, lanes};

/// The state of the running block, reused by all the blocks of a launch.
pub struct Block<'r, 'm> {
    kernel: &'m Kernel,
    launch: &'m Launch,
    /// The kernel's name and the launch's number.
    title: String,
    aligned: bool,
    global: &'r mut Global<'m>,
    clock: &'r mut Clock,
    shared: Tracked,
    registers: Registers,
    exited: Vec<bool>,
    turn: u64,
    number: u32,
    /// When each block of this turn started, and its number.
    history: Vec<(u64, u32)>,
}

/// The numbers of some threads, in rising order.
type Threads = Vec<usize>;

impl<'r, 'm> Block<'r, 'm> {
    pub fn new(
        module: &'m Module,
        launch: usize,
        options: &Options,
        global: &'r mut Global<'m>,
        clock: &'r mut Clock,
    ) -> Result<Self, RunError> {
        let entry = module.plan.launches[launch].entry;
        let kernel = &module.kernels[entry];
        Ok(Block {
            kernel,
            launch: &module.plan.launches[launch],
            title: format!("kernel {}, launch {launch}", module.plan.entries[entry].name),
            aligned: options.gpu,
            global,
            clock,
            shared: Tracked::new(kernel.shared_bytes, Some(smallest_element(kernel, Memory::Shared)))?,
            registers: Registers::new(kernel),
            exited: vec![false; kernel.block as usize],
            turn: 0,
            number: 0,
            history: Vec::new(),
        })
    }

    /// Runs each turn of the launch, with its blocks in a new order.
    pub fn run_launch(&mut self, random: &mut fastrand::Rng) -> Result<(), Bug> {
        let mut order: Vec<u32> = (0..self.launch.grid as u32).collect();
        (0..self.launch.repeat).try_for_each(|turn| {
            random.shuffle(&mut order);
            self.run_grid(turn, &order)
        })
    }

    /// Runs one turn of the launch, taking its blocks in `order`.
    fn run_grid(&mut self, turn: u64, order: &[u32]) -> Result<(), Bug> {
        self.turn = turn;
        self.history.clear();
        self.clock.start_launch();
        for &number in order {
            self.number = number;
            self.clock.start_block();
            self.history.push((self.clock.block_start, number));
            self.exited.fill(false);
            self.body(&self.kernel.body, &mut (0..self.threads()).collect())?;
        }
        Ok(())
    }

    /// Threads that exit are taken out of `active`.
    fn body(&mut self, body: &[Stmt], active: &mut Threads) -> Result<(), Bug> {
        for stmt in body {
            if active.is_empty() {
                break;
            }
            match *stmt {
                Stmt::Let(value, Expr::Load(place)) | Stmt::Store(place, value) => {
                    self.transfer(stmt, place, value, active)?
                }
                Stmt::Let(value, Expr::FetchAdd(place, amount)) => {
                    self.fetch_add(stmt, place, [value, amount], active)?
                }
                Stmt::Let(value, ref expr) => {
                    let mut out = self.take(value);
                    self.evaluate(expr, &mut out);
                    *self.registers.slot(value) = out;
                }
                Stmt::If { condition, ref then, ref otherwise } => {
                    let conditions = &self.registers[condition];
                    let (mut yes, mut no) = active.iter().partition(|&&thread| conditions[thread] != 0);
                    self.body(then, &mut yes)?;
                    self.body(otherwise, &mut no)?;
                    active.retain(|&thread| !self.exited[thread]);
                }
                Stmt::Loop { index, start, end, ref carried, ref body } => {
                    self.copy(start, index);
                    carried.iter().for_each(|carried| self.copy(carried.first, carried.value));
                    self.repeat(index, end, carried, body, active.clone())?;
                    active.retain(|&thread| !self.exited[thread]);
                }
                Stmt::Barrier(scope) => self.barrier(stmt, scope, active)?,
                Stmt::Exit => active.drain(..).for_each(|thread| self.exited[thread] = true),
                Stmt::Raise { buffer, code } => self.raise(stmt, buffer, code, active)?,
                Stmt::Prefetch(..) => {}
            }
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        index: Value,
        end: Value,
        carried: &[Carried],
        body: &[Stmt],
        mut active: Threads,
    ) -> Result<(), Bug> {
        let mut nexts = vec![Vec::new(); carried.len()];
        loop {
            let (indices, ends) = (&self.registers[index], &self.registers[end]);
            active.retain(|&thread| (indices[thread] as i64) < ends[thread] as i64);
            self.body(body, &mut active)?;
            if active.is_empty() {
                return Ok(());
            }
            // One variable's next value may be another's present one.
            for (next, carried) in nexts.iter_mut().zip(carried) {
                self.registers[carried.next].clone_into(next);
            }
            for (next, carried) in nexts.iter().zip(carried) {
                let (width, variable) = (self.width(carried.value), self.registers.slot(carried.value));
                let places = active.iter().flat_map(|thread| thread * width..(thread + 1) * width);
                places.for_each(|place| variable[place] = next[place]);
            }
            let indices = self.registers.slot(index);
            active.iter().for_each(|&thread| indices[thread] = indices[thread].wrapping_add(1));
        }
    }

    fn barrier(&mut self, stmt: &Stmt, scope: Scope, active: &[usize]) -> Result<(), Bug> {
        let size = if scope == Scope::Warp { WARP } else { self.threads() };
        for group in active.chunk_by(|a, b| a / size == b / size) {
            let first = group[0] / size * size;
            let members = first..self.threads().min(first + size);
            let is_awaited = |&thread: &usize| scope == Scope::Warp || !self.exited[thread];
            if group.len() < members.len()
                && let Some(absent) =
                    members.filter(is_awaited).find(|thread| group.binary_search(thread).is_err())
            {
                return Err(self.bug(
                    BugKind::DivergentBarrier,
                    stmt,
                    group[0],
                    &format!("waits for thread {absent} in vain"),
                ));
            }
            match scope {
                Scope::Warp => self.clock.pass_warp_barrier(first / WARP),
                Scope::Block => self.clock.pass_block_barrier(),
            }
        }
        Ok(())
    }

    fn evaluate(&self, expr: &Expr, out: &mut [u64]) {
        let (registers, width) = (&self.registers, out.len() / self.threads());
        match *expr {
            Expr::Const(ref bits) if width == 1 => out.fill(bits[0]),
            Expr::Const(ref bits) => fill(out, width, |_, element| bits[element]),
            Expr::Arg(number) => out.fill(self.launch.args[number] as u64),
            Expr::Turn => out.fill(self.turn),
            Expr::Block => out.fill(self.number.into()),
            Expr::Thread => fill(out, width, |thread, _| thread as u64),
            Expr::Unary(op, a) => lanes::unary(op, self.kernel.type_of(a).ty, &registers[a], out),
            Expr::Binary(op, a, b) => {
                lanes::binary(op, self.kernel.type_of(a).ty, &registers[a], &registers[b], out)
            }
            Expr::SubThen(op, a, b, c) => {
                lanes::sub_then(op, self.kernel.type_of(a).ty, [a, b, c].map(|it| &registers[it]), out)
            }
            Expr::Halves(op, a, b) => {
                lanes::halves(op, self.kernel.type_of(a).ty, &registers[a], &registers[b], out)
            }
            Expr::Select(condition, a, b) => {
                lanes::select(&registers[condition], &registers[a], &registers[b], out)
            }
            Expr::Splat(a) => fill(out, width, |thread, _| registers[a][thread]),
            Expr::Pack(ref elements) => {
                fill(out, width, |thread, element| registers[elements[element]][thread])
            }
            Expr::Extract(a, element) => {
                let (from, size) = (&registers[a], self.width(a));
                fill(out, width, |thread, _| from[thread * size + element as usize]);
            }
            Expr::Shuffle(a, b, ref picks) => {
                let (from, size) = ([&registers[a], &registers[b]], self.width(a));
                fill(out, width, |thread, element| {
                    let pick = picks[element] as usize;
                    from[usize::from(pick >= size)][thread * size + (pick & (size - 1))]
                });
            }
            Expr::Load(_) | Expr::FetchAdd(..) => unreachable!("`body` makes the accesses to memory"),
        }
    }

    fn copy(&mut self, from: Value, to: Value) {
        let mut out = self.take(to);
        out.copy_from_slice(&self.registers[from]);
        *self.registers.slot(to) = out;
    }

    /// Takes a value's slot out of the registers, at the value's size, to be filled and put back.
    fn take(&mut self, value: Value) -> Vec<u64> {
        let mut out = mem::take(self.registers.slot(value));
        out.resize(self.threads() * self.width(value), 0);
        out
    }

    fn threads(&self) -> usize {
        self.kernel.block as usize
    }

    fn width(&self, value: Value) -> usize {
        self.kernel.type_of(value).width as usize
    }

    /// Reports that `thread` did `deed` at `stmt`.
    fn bug(&self, kind: BugKind, stmt: &Stmt, thread: usize, deed: &str) -> Bug {
        let turn = if self.launch.repeat > 1 { format!(", turn {}", self.turn) } else { String::new() };
        let (title, block, stmt) = (&self.title, self.number, self.kernel.headline(stmt));
        Bug {
            kind,
            account: format!("in {title}{turn}, thread {thread} of block {block} {deed}, at `{stmt}`"),
        }
    }
}

/// Sets each element from its thread's number and its own.
#[inline]
fn fill(out: &mut [u64], width: usize, value: impl Fn(usize, usize) -> u64) {
    let shift = width.ilog2();
    for (place, out) in out.iter_mut().enumerate() {
        *out = value(place >> shift, place & (width - 1));
    }
}
