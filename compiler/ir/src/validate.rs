//! Checks that a module is well formed: its types, its scopes and its indices.

use dda_abi::{LaunchPlan, Role};
use itertools::Itertools;

use crate::{BinOp, Expr, Kernel, Memory, Module, Place, Stmt, Ty, Type, UnOp, Value};

type Checked<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+));
        }
    };
}

/// Describes the first flaw of a module, naming the kernel and the statement.
pub fn validate(module: &Module) -> Result<(), String> {
    let Module { kernels, plan } = module;
    ensure!(
        kernels.len() == plan.entries.len(),
        "{} kernels have {} entries",
        kernels.len(),
        plan.entries.len()
    );
    ensure!(plan.entries.iter().map(|entry| &entry.name).all_unique(), "two kernels have one name");
    buffers(plan)?;
    for (kernel, entry) in kernels.iter().zip(&plan.entries) {
        let name = &entry.name;
        ensure!(is_identifier(name), "the kernel name {name:?} is not an identifier");
        ensure!((1..=1024).contains(&kernel.block), "kernel {name}: a block has 1 to 1024 threads");
        ensure!(
            (kernel.block, kernel.shared_bytes) == (entry.block, entry.shared_bytes),
            "kernel {name}: its entry gives another block or shared size"
        );
        let mut checker =
            Checker { kernel, states: vec![State::Undefined; kernel.types.len()], visible: Vec::new() };
        checker.body(&kernel.body).map_err(|flaw| format!("kernel {name}: {flaw}"))?;
    }
    for (number, launch) in plan.launches.iter().enumerate() {
        let kernel =
            kernels.get(launch.entry).ok_or_else(|| format!("launch {number}: there is no such kernel"))?;
        ensure!((1..1 << 31).contains(&launch.grid), "launch {number}: a grid has 1 to 2^31 - 1 blocks");
        ensure!(
            launch.buffers.iter().all(|id| id.0 < plan.buffers.len()),
            "launch {number}: there is no such buffer"
        );
        ensure!(
            (launch.buffers.len(), launch.args.len()) == (kernel.buffers, kernel.args),
            "launch {number}: the kernel takes {} buffers and {} arguments",
            kernel.buffers,
            kernel.args
        );
    }
    Ok(())
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn buffers(plan: &LaunchPlan) -> Checked {
    for (listed, role) in [(&plan.inputs, Role::Input), (&plan.outputs, Role::Output)] {
        let marked = plan.buffers.iter().positions(|buffer| buffer.role == role);
        ensure!(
            listed.iter().map(|id| id.0).sorted().eq(marked),
            "each {role:?} buffer must be listed once, and no other"
        );
    }
    for (id, buffer) in plan.buffers.iter().enumerate() {
        match &buffer.role {
            Role::Table(bytes) => {
                ensure!(bytes.len() == buffer.bytes(), "table b{id} does not fill its shape")
            }
            Role::Status | Role::Progress(_) => ensure!(buffer.bytes() == 8, "status b{id} is not one u64"),
            _ => {}
        }
    }
    let pairs = &plan.in_place;
    ensure!(
        pairs.iter().all(|(input, output)| plan.inputs.contains(input) && plan.outputs.contains(output))
            && pairs.iter().flat_map(|&(input, output)| [input, output]).all_unique(),
        "each pair in place must have an input and an output of its own"
    );
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    Gone,
}

struct Checker<'k> {
    kernel: &'k Kernel,
    states: Vec<State>,
    /// In the order of their definitions.
    visible: Vec<Value>,
}

impl Checker<'_> {
    fn body(&mut self, body: &[Stmt]) -> Checked {
        let kernel = self.kernel;
        for stmt in body {
            let located = |flaw| format!("`{}`: {flaw}", kernel.headline(stmt));
            self.stmt(stmt).map_err(located)?;
            let outer = self.visible.len();
            if let Stmt::Loop { index, carried, body, .. } = stmt {
                self.define(*index).and_then(|_| self.expect(*index, Ty::I64)).map_err(located)?;
                self.body(body)?;
                carried
                    .iter()
                    .try_for_each(|c| self.expect(c.next, kernel.type_of(c.value)))
                    .map_err(located)?;
                self.leave(outer);
            } else {
                for branch in stmt.bodies() {
                    self.body(branch)?;
                    self.leave(outer);
                }
            }
        }
        Ok(())
    }

    /// Hides all but the first `outer` visible values.
    fn leave(&mut self, outer: usize) {
        self.visible.drain(outer..).for_each(|value| self.states[value.0 as usize] = State::Gone);
    }

    /// Checks a statement but for its bodies.
    fn stmt(&mut self, stmt: &Stmt) -> Checked {
        for operand in stmt.operands() {
            self.read(operand)?;
        }
        match *stmt {
            Stmt::Let(value, ref expr) => {
                let declared = self.define(value)?;
                let found = self.expr(expr, declared)?;
                ensure!(found == declared, "the expression is {found}");
                Ok(())
            }
            Stmt::Store(place, value) => self.place(place, self.read(value)?.width),
            Stmt::If { condition, .. } => self.expect(condition, Ty::Bool),
            Stmt::Loop { start, end, ref carried, .. } => {
                self.expect(start, Ty::I64)?;
                self.expect(end, Ty::I64)?;
                carried.iter().try_for_each(|c| self.define(c.value).and_then(|ty| self.expect(c.first, ty)))
            }
            Stmt::Raise { buffer, code } => {
                ensure!(buffer < self.kernel.buffers, "there is no such buffer");
                ensure!(
                    [Ty::U64.into(), Ty::I64.into()].contains(&self.read(code)?),
                    "a code is a 64-bit integer"
                );
                Ok(())
            }
            Stmt::Prefetch(place, _) => self.place(place, 1),
            Stmt::Barrier(_) | Stmt::Exit => Ok(()),
        }
    }

    /// The type of an expression. `declared` supplies what it leaves open.
    fn expr(&self, expr: &Expr, declared: Type) -> Checked<Type> {
        Ok(match *expr {
            Expr::Const(ref bits) => {
                ensure!(
                    bits.iter().all(|bits| bits & !declared.ty.mask() == 0),
                    "the bits do not fit the type"
                );
                Type { width: bits.len() as u32, ..declared }
            }
            Expr::Arg(number) => {
                ensure!(number < self.kernel.args, "there is no such argument");
                Ty::I64.into()
            }
            Expr::Turn | Expr::Block => Ty::I64.into(),
            Expr::Thread => Ty::U32.into(),
            Expr::Unary(op, a) => {
                let Type { ty, width } = self.read(a)?;
                ensure!(unary_applies(op, ty), "{op} does not apply to {ty}");
                Type { ty: op.result(ty), width }
            }
            Expr::Binary(op, a, b) => {
                let Type { ty, width } = self.alike(a, b)?;
                ensure!(binary_applies(op, ty), "{op} does not apply to {ty}");
                Type { ty: op.result(ty), width }
            }
            Expr::SubThen(op, a, b, c) | Expr::Halves(op, a, b @ c) => {
                let ty = self.alike(a, b).and(self.alike(a, c))?;
                let applies =
                    matches!((op, ty.ty, ty.width), (BinOp::Min | BinOp::Max, Ty::I32 | Ty::U32, 1));
                ensure!(applies, "this form of {op} does not apply to {}", ty.ty);
                ty
            }
            Expr::Select(condition, a, b) => {
                self.spanning(condition, &[Ty::Bool], declared.width)?;
                self.alike(a, b)?
            }
            Expr::Splat(a) => self.expect(a, declared.ty).map(|()| declared)?,
            Expr::Pack(ref elements) => {
                elements.iter().try_for_each(|&element| self.expect(element, declared.ty))?;
                Type { width: elements.len() as u32, ..declared }
            }
            Expr::Extract(a, element) => {
                let Type { ty, width } = self.read(a)?;
                ensure!(width > 1 && element < width, "there is no such element");
                ty.into()
            }
            Expr::Shuffle(a, b, ref picks) => {
                let Type { ty, width } = self.alike(a, b)?;
                ensure!(width > 1 && picks.len() > 1, "a shuffle takes and gives vectors");
                ensure!(picks.iter().all(|&pick| pick < 2 * width), "there is no such element");
                Type { ty, width: picks.len() as u32 }
            }
            Expr::Load(place) => self.place(place, declared.width).map(|()| declared)?,
            Expr::FetchAdd(place, a) => {
                self.place(place, 1).and(self.expect(a, Ty::U32)).map(|()| Ty::U32.into())?
            }
        })
    }

    fn place(&self, place: Place, width: u32) -> Checked {
        if let Memory::Global(buffer) = place.memory {
            ensure!(buffer < self.kernel.buffers, "there is no such buffer");
        }
        self.spanning(place.index, &[Ty::I64, Ty::U32], width)?;
        place.mask.map_or(Ok(()), |mask| self.spanning(mask, &[Ty::Bool], width))
    }

    fn define(&mut self, value: Value) -> Checked<Type> {
        let state = self.states.get_mut(value.0 as usize).ok_or_else(|| format!("{value} has no type"))?;
        ensure!(*state == State::Undefined, "{value} is defined twice");
        *state = State::Visible;
        self.visible.push(value);
        let ty = self.kernel.type_of(value);
        ensure!(ty.width.is_power_of_two() && ty.width <= Type::WIDEST, "a width is a power of two up to 64");
        Ok(ty)
    }

    fn read(&self, value: Value) -> Checked<Type> {
        ensure!(self.states.get(value.0 as usize) == Some(&State::Visible), "{value} is not visible here");
        Ok(self.kernel.type_of(value))
    }

    fn expect(&self, value: Value, expected: impl Into<Type>) -> Checked {
        let (found, expected) = (self.read(value)?, expected.into());
        ensure!(found == expected, "{value} is {found}, not {expected}");
        Ok(())
    }

    fn alike(&self, a: Value, b: Value) -> Checked<Type> {
        let ty = self.read(a)?;
        self.expect(b, ty).map(|()| ty)
    }

    /// Expects a scalar or `width` elements, of one of `types`.
    fn spanning(&self, value: Value, types: &[Ty], width: u32) -> Checked {
        let found = self.read(value)?;
        ensure!(types.contains(&found.ty), "{value} is {found}, not {}", types.iter().format(" or "));
        ensure!(
            found.width == 1 || found.width == width,
            "{value} is {found}, but the width here is {width}"
        );
        Ok(())
    }
}

fn unary_applies(op: UnOp, ty: Ty) -> bool {
    use UnOp::*;
    match op {
        Not => !ty.is_float(),
        Neg | Abs => ty != Ty::Bool,
        Popcount | Ctz | Clz | BitReverse => !ty.is_float() && ty != Ty::Bool,
        Sqrt | Floor | Exp | Log | Sin | Cos | Rank => ty.is_float(),
        Unrank(float) => float.is_float() && ty == Rank.result(float),
        Cast(to) => to != Ty::Bool,
        Bitcast(to) => to.bits() == ty.bits(),
    }
}

fn binary_applies(op: BinOp, ty: Ty) -> bool {
    use BinOp::*;
    match op {
        Eq | Lt | Le => true,
        Add | Sub | Mul | Div => ty != Ty::Bool,
        And | Or | Xor | Min | Max => !ty.is_float(),
        Rem | Shl | Shr => !ty.is_float() && ty != Ty::Bool,
        MulOverflows => ty == Ty::I64,
    }
}
