//! Turns a small module into straight-line code on scalars, by running it on symbolic data.
//!
//! The launches, the blocks and the loops are followed here and now, so addresses are constants and every
//! buffer but the caller's becomes values. A branch on data is run both ways, with each store a choice.

use std::collections::BTreeMap;

use dda_abi::{Launch, NO_FAULT, Role};
use dda_ir::{BinOp, Builder, Carried, Expr, Kernel, Memory, Module, Place, Stmt, Ty, UnOp, Value};
use itertools::Itertools;

/// The most statements that are followed.
const MOST_WORK: usize = 100_000;

/// The most elements that a read at an index from data chooses among.
const MOST_CHOICES: usize = 256;

/// A kernel that loads elements of the inputs, and then stores those of the outputs. If the module can fault,
/// a last buffer gets a `bool`, true if it did not. `None` if the module is too long, or if its data says how
/// often it loops or where it stores. Its blocks must have one thread.
pub fn straighten(module: &Module) -> Option<Kernel> {
    let plan = &module.plan;
    let mut b = Builder::default();
    let always = b.constant(Ty::Bool, 1);
    let status = b.constant(Ty::U64, NO_FAULT);
    let memories = vec![BTreeMap::new(); plan.buffers.len() + 1];
    let mut run = Run { module, b, memories, status, path: always, work: 0 };
    for launch in &plan.launches {
        let kernel = &module.kernels[launch.entry];
        for (turn, block) in (0..launch.repeat).cartesian_product(0..launch.grid) {
            let mut frame =
                Frame { kernel, launch, turn, block, values: vec![Vec::new(); kernel.types.len()] };
            run.path = always;
            run.body(&mut frame, &kernel.body)?;
        }
    }

    let Run { mut b, memories, status, .. } = run;
    let index = b.int(0);
    let at = |buffer, offset| Place { memory: Memory::Global(buffer), index, offset, mask: None };
    let mut buffers = plan.inputs.len();
    for id in &plan.outputs {
        let bytes = word_bytes(module, id.0);
        for (&byte, &value) in &memories[id.0] {
            (b.type_of(value).ty.bytes() == bytes).then_some(())?;
            let is_float = is_float(module, id.0);
            let value = reinterpret(&mut b, value, is_float);
            b.store(at(buffers, (byte / bytes) as i64), value);
        }
        buffers += 1;
    }
    if plan.can_fault() {
        let fine = b.binary_with(BinOp::Eq, status, NO_FAULT);
        b.store(at(buffers, 0), fine);
        buffers += 1;
    }
    Some(dda_ir::prepare(&b.finish(buffers, 0, 1, 0)))
}

struct Run<'m> {
    module: &'m Module,
    b: Builder,
    /// For each buffer, and then for shared memory, the value that starts at each byte.
    memories: Vec<BTreeMap<usize, Value>>,
    status: Value,
    /// The condition under which the statement at hand is reached.
    path: Value,
    work: usize,
}

/// One block of one launch.
struct Frame<'m> {
    kernel: &'m Kernel,
    launch: &'m Launch,
    turn: u64,
    block: u64,
    /// The elements of each value.
    values: Vec<Vec<Value>>,
}

impl Frame<'_> {
    /// A scalar stands for each of its elements.
    fn get(&self, value: Value, element: usize) -> Value {
        let elements = &self.values[value.0 as usize];
        elements[if elements.len() == 1 { 0 } else { element }]
    }
}

impl Run<'_> {
    fn body(&mut self, frame: &mut Frame, body: &[Stmt]) -> Option<()> {
        for stmt in body {
            self.work += 1;
            (self.work < MOST_WORK).then_some(())?;
            if self.b.as_constant(self.path) == Some(0) {
                break;
            }
            self.stmt(frame, stmt)?;
        }
        Some(())
    }

    fn stmt(&mut self, frame: &mut Frame, stmt: &Stmt) -> Option<()> {
        match *stmt {
            Stmt::Let(value, ref expr) => {
                let ty = frame.kernel.type_of(value);
                let elements = (0..ty.width as usize).map(|i| self.element(frame, expr, ty.ty, i));
                frame.values[value.0 as usize] = elements.collect::<Option<_>>()?;
            }
            Stmt::Store(place, value) => (0..frame.values[value.0 as usize].len())
                .try_for_each(|i| self.store(frame, place, i, frame.get(value, i)))?,
            Stmt::If { condition, ref then, ref otherwise } => {
                let (outer, yes) = (self.path, frame.get(condition, 0));
                let no = self.b.unary(UnOp::Not, yes);
                let (mut after, mut exited) = (self.b.constant(Ty::Bool, 0), false);
                for (taken, body) in [(yes, then), (no, otherwise)] {
                    let inner = self.b.binary(BinOp::And, outer, taken);
                    self.path = inner;
                    self.body(frame, body)?;
                    exited |= self.path != inner;
                    after = self.b.binary(BinOp::Or, after, self.path);
                }
                self.path = if exited { after } else { outer };
            }
            Stmt::Loop { index, start, end, ref carried, ref body } => {
                let [start, end] = [start, end].map(|bound| self.b.as_constant(frame.get(bound, 0)));
                let carry = |frame: &mut Frame, from: fn(&Carried) -> Value| {
                    let values =
                        carried.iter().map(|c| frame.values[from(c).0 as usize].clone()).collect_vec();
                    carried
                        .iter()
                        .zip(values)
                        .for_each(|(c, value)| frame.values[c.value.0 as usize] = value);
                };
                carry(frame, |carried| carried.first);
                for turn in start? as i64..end? as i64 {
                    frame.values[index.0 as usize] = vec![self.b.int(turn)];
                    self.body(frame, body)?;
                    self.work += 1;
                    (self.work < MOST_WORK).then_some(())?;
                    carry(frame, |carried| carried.next);
                }
            }
            Stmt::Exit => self.path = self.b.constant(Ty::Bool, 0),
            Stmt::Raise { buffer, code } => {
                (self.module.plan.buffers[frame.launch.buffers[buffer].0].role == Role::Status)
                    .then_some(())?;
                let code = self.b.cast(frame.get(code, 0), Ty::U64);
                self.status = self.b.select(self.path, code, self.status);
            }
            Stmt::Barrier(_) | Stmt::Prefetch(..) => {}
        }
        Some(())
    }

    fn element(&mut self, frame: &Frame, expr: &Expr, ty: Ty, i: usize) -> Option<Value> {
        Some(match *expr {
            Expr::Const(ref bits) => self.b.constant(ty, bits[i]),
            Expr::Arg(number) => self.b.int(frame.launch.args[number]),
            Expr::Turn => self.b.constant(ty, frame.turn),
            Expr::Block => self.b.constant(ty, frame.block),
            Expr::Thread => self.b.constant(ty, 0),
            Expr::Unary(op, a) => self.b.unary(op, frame.get(a, i)),
            Expr::Binary(op, a, b) => self.b.binary(op, frame.get(a, i), frame.get(b, i)),
            Expr::Select(condition, a, b) => {
                self.b.select(frame.get(condition, i), frame.get(a, i), frame.get(b, i))
            }
            Expr::Splat(a) => frame.get(a, 0),
            Expr::Pack(ref elements) => frame.get(elements[i], 0),
            Expr::Extract(a, element) => frame.get(a, element as usize),
            Expr::Shuffle(a, b, ref picks) => {
                let width = frame.kernel.type_of(a).width;
                frame.get(if picks[i] < width { a } else { b }, (picks[i] % width) as usize)
            }
            Expr::FetchAdd(..) | Expr::SubThen(..) | Expr::Halves(..) => return None,
            Expr::Load(place) => {
                let (memory, index) = self.locate(frame, place, i);
                let (mask, zero) = (self.mask(frame, place, i), self.b.constant(ty, 0));
                if self.b.as_constant(mask) == Some(0) {
                    return Some(zero);
                }
                let loaded = self.load(memory, index, ty)?;
                self.b.select(mask, loaded, zero)
            }
        })
    }

    fn load(&mut self, memory: usize, index: Value, ty: Ty) -> Option<Value> {
        if let Some(index) = self.b.as_constant(index) {
            return self.read(memory, index as usize, ty);
        }
        let count = self.module.plan.buffers.get(memory)?.bytes() / ty.bytes();
        (count <= MOST_CHOICES).then_some(())?;
        (0..count).try_fold(self.b.constant(ty, 0), |others, choice| {
            let (chosen, value) =
                (self.b.binary_with(BinOp::Eq, index, choice as u64), self.read(memory, choice, ty)?);
            Some(self.b.select(chosen, value, others))
        })
    }

    /// An element of a memory. What was never written is 0.
    fn read(&mut self, memory: usize, index: usize, ty: Ty) -> Option<Value> {
        let (plan, byte) = (&self.module.plan, index.checked_mul(ty.bytes())?);
        if let Some(input) = plan.inputs.iter().position(|id| id.0 == memory) {
            (word_bytes(self.module, memory) == ty.bytes() && byte < plan.buffers[memory].bytes())
                .then_some(())?;
            if !self.memories[memory].contains_key(&byte) {
                let zero = self.b.int(0);
                let place =
                    Place { memory: Memory::Global(input), index: zero, offset: index as i64, mask: None };
                let loaded = self.b.load(of_kind(ty, is_float(self.module, memory)), place);
                self.memories[memory].insert(byte, loaded);
            }
        }
        if let Some(Role::Table(contents)) = plan.buffers.get(memory).map(|buffer| &buffer.role) {
            let bytes = contents.get(byte..)?.get(..ty.bytes())?;
            return Some(
                self.b.constant(ty, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte))),
            );
        }
        match self.overlapping(memory, byte, ty)[..] {
            [] => Some(self.b.constant(ty, 0)),
            [(start, value)] if start == byte && self.b.type_of(value).ty.bits() == ty.bits() => {
                Some(self.b.unary(UnOp::Bitcast(ty), value))
            }
            _ => None,
        }
    }

    fn store(&mut self, frame: &Frame, place: Place, i: usize, mut value: Value) -> Option<()> {
        let ((memory, index), ty) = (self.locate(frame, place, i), self.b.type_of(value).ty);
        let mask = self.mask(frame, place, i);
        let stores = self.b.binary(BinOp::And, self.path, mask);
        if self.b.as_constant(stores) == Some(0) {
            return Some(());
        }
        let index = self.b.as_constant(index)? as usize;
        if self.b.as_constant(stores).is_none() {
            let old = self.read(memory, index, ty)?;
            value = self.b.select(stores, value, old);
        }
        let byte = index.checked_mul(ty.bytes())?;
        for (start, _) in self.overlapping(memory, byte, ty) {
            self.memories[memory].remove(&start);
        }
        self.memories[memory].insert(byte, value);
        Some(())
    }

    /// The values that share a byte with a `ty` at `byte`.
    fn overlapping(&self, memory: usize, byte: usize, ty: Ty) -> Vec<(usize, Value)> {
        let near = self.memories[memory].range(byte.saturating_sub(7)..byte.saturating_add(ty.bytes()));
        let near = near.map(|(&start, &value)| (start, value));
        near.filter(|&(start, value)| start + self.b.type_of(value).ty.bytes() > byte).collect()
    }

    /// The memory of an access, and the index of one of its elements.
    fn locate(&mut self, frame: &Frame, place: Place, i: usize) -> (usize, Value) {
        let memory = match place.memory {
            Memory::Global(number) => frame.launch.buffers[number].0,
            Memory::Shared => self.memories.len() - 1,
        };
        let in_run = if frame.kernel.type_of(place.index).width == 1 { i as i64 } else { 0 };
        let index = self.b.cast(frame.get(place.index, i), Ty::I64);
        (memory, self.b.binary_with(BinOp::Add, index, (place.offset + in_run) as u64))
    }

    fn mask(&mut self, frame: &Frame, place: Place, i: usize) -> Value {
        place.mask.map_or_else(|| self.b.constant(Ty::Bool, 1), |mask| frame.get(mask, i))
    }
}

fn word_bytes(module: &Module, buffer: usize) -> usize {
    let scalar = module.plan.buffers[buffer].scalar;
    scalar.complex_part().unwrap_or(scalar).bytes()
}

/// Whether C has a buffer as floats. It has the 16-bit ones as bits.
fn is_float(module: &Module, buffer: usize) -> bool {
    word_bytes(module, buffer) >= 4 && !module.plan.buffers[buffer].scalar.is_integer()
}

/// The type of the same size that is a float, or is not.
fn of_kind(ty: Ty, is_float: bool) -> Ty {
    match (is_float, ty.bits()) {
        _ if is_float == ty.is_float() => ty,
        (true, 32) => Ty::F32,
        (true, _) => Ty::F64,
        (false, bits) => Ty::integer(bits, false),
    }
}

fn reinterpret(b: &mut Builder, value: Value, is_float: bool) -> Value {
    b.unary(UnOp::Bitcast(of_kind(b.type_of(value).ty, is_float)), value)
}
