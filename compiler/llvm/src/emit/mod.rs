//! Writes kernels in LLVM's text: here the functions and their control flow.

/// Appends an instruction that gives no value.
macro_rules! emit {
    ($emitter:expr, $($text:tt)+) => {{
        let line = format!($($text)+);
        $emitter.line(&line)
    }};
}

/// Appends an instruction, and gives its value, whose type comes first.
macro_rules! compute {
    ($emitter:expr, $ty:expr, $($text:tt)+) => {{
        let instruction = format!($($text)+);
        $emitter.assign($ty, &instruction)
    }};
}

mod arithmetic;
mod fences;
mod flags;
mod masked;
mod memory;
mod operand;

use std::ops::Range;

use dda_ir::{Carried, Expr, Kernel, Module, Scope, Stmt, Ty, Type, Value};
use itertools::Itertools;

use crate::Cpu;
use crate::gpu::Gpu;
use operand::{Operand, spell};

#[derive(Clone, Copy)]
pub enum Target<'c> {
    Cpu(&'c Cpu),
    Gpu(Gpu),
}

/// Some of a module's kernels, each a function named as its entry is.
pub fn module(module: &Module, kernels: Range<usize>, target: Target) -> Result<String, String> {
    let mut text = String::new();
    for number in kernels.clone() {
        let (kernel, name) = (&module.kernels[number], &module.plan.entries[number].name);
        let mut emitter = Emitter::new(kernel, target);
        match target {
            Target::Cpu(_) => emitter.cpu_function(name),
            Target::Gpu(_) => emitter.gpu_function(name, number),
        }
        .map_err(|flaw| format!("kernel {name}: {flaw}"))?;
        text += &emitter.text;
    }
    text += &match target {
        Target::Cpu(cpu) => format!(
            "attributes #0 = {{ nounwind \"target-cpu\"={:?} \"target-features\"={:?} \
             \"min-legal-vector-width\"=\"{bits}\" \"prefer-vector-width\"=\"{bits}\" }}\n",
            cpu.model,
            cpu.features,
            bits = 8 * cpu.vector_bytes()
        ),
        Target::Gpu(_) => format!(
            "@__shared = external addrspace(3) global [0 x i8], align 16\n!nvvm.annotations = !{{{}}}\n",
            kernels.map(|number| format!("!{number}")).format(", ")
        ),
    };
    Ok(text)
}

struct Emitter<'k> {
    kernel: &'k Kernel,
    target: Target<'k>,
    text: String,
    /// What stands for each value that has been defined: a name or a literal.
    values: Vec<String>,
    /// How many names have been made.
    names: usize,
    /// The label of the basic block being written.
    current: String,
    /// How many names had been made when it began.
    names_before: usize,
    /// For each scalar `bool`, how many operations on others lead to it with no fence between.
    logic_depths: Vec<u8>,
    /// For each vector of `bool` that is data, the same as bytes.
    bytes: Vec<Option<Operand>>,
}

impl<'k> Emitter<'k> {
    fn new(kernel: &'k Kernel, target: Target<'k>) -> Self {
        Emitter {
            kernel,
            target,
            text: String::new(),
            values: vec![String::new(); kernel.types.len()],
            names: 0,
            current: String::new(),
            names_before: 0,
            logic_depths: vec![0; kernel.types.len()],
            bytes: vec![None; kernel.types.len()],
        }
    }

    /// A loop over the blocks, with the signature of [`dda_abi::CpuKernel`].
    fn cpu_function(&mut self, name: &str) -> Result<(), String> {
        if self.kernel.block != 1 {
            return Err(format!("a block has one thread on a CPU, not {}", self.kernel.block));
        }
        let parameters =
            "ptr %buffers, ptr %args, i64 %turn, i64 %first, i64 %end, ptr noalias align 64 %shared";
        emit!(self, "define void @{name}({parameters}) #0 {{");
        self.label("entry");
        for (name, ty, count) in [("buffer", "ptr", self.kernel.buffers), ("arg", "i64", self.kernel.args)] {
            for number in 0..count {
                emit!(self, "%{name}{number}.at = getelementptr {ty}, ptr %{name}s, i64 {number}");
                emit!(self, "%{name}{number} = load {ty}, ptr %{name}{number}.at");
            }
        }
        emit!(self, "%spare = alloca <{} x i64>, align 16", Type::WIDEST);
        self.enter("blocks");
        emit!(self, "%block = phi i64 [%first, %entry], [%following, %exit]");
        emit!(self, "%more = icmp slt i64 %block, %end");
        emit!(self, "br i1 %more, label %work, label %done");
        self.label("work");
        self.body(&self.kernel.body)?;
        self.enter("exit");
        emit!(self, "%following = add nsw i64 %block, 1");
        emit!(self, "br label %blocks");
        self.label("done");
        emit!(self, "ret void\n}}");
        Ok(())
    }

    /// The bound on a block's threads lets the assembler choose how many registers each may have.
    fn gpu_function(&mut self, name: &str, number: usize) -> Result<(), String> {
        let Kernel { buffers, args, block, .. } = *self.kernel;
        let buffers = (0..buffers).map(|number| format!("ptr addrspace(1) %buffer{number}, "));
        let args = (0..args).map(|number| format!("i64 %arg{number}, "));
        emit!(
            self,
            "define void @{name}({}i64 %turn) convergent nounwind {{",
            buffers.chain(args).format("")
        );
        self.label("entry");
        emit!(self, "%thread = call range(i32 0, {block}) i32 @llvm.nvvm.read.ptx.sreg.tid.x()");
        emit!(self, "%block.low = call range(i32 0, {}) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()", i32::MAX);
        emit!(self, "%block = zext i32 %block.low to i64");
        if matches!(self.target, Target::Gpu(gpu) if gpu.sm >= 90) {
            // A launch may overlap the one before it, up to here, and the next may from here on.
            for signal in
                ["wait"].into_iter().chain(self.kernel.lets_next_start().then_some("launch_dependents"))
            {
                emit!(self, "call void asm sideeffect \"griddepcontrol.{signal};\", \"~{{memory}}\"()");
            }
        }
        self.body(&self.kernel.body)?;
        self.enter("exit");
        emit!(self, "ret void\n}}");
        emit!(self, "!{number} = !{{ptr @{name}, !\"kernel\", i32 1, !\"maxntidx\", i32 {block}}}");
        Ok(())
    }

    fn body(&mut self, body: &[Stmt]) -> Result<(), String> {
        body.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), String> {
        self.cut_long_block();
        match *stmt {
            Stmt::Let(value, ref expr) => {
                let result =
                    self.through_bytes(value, expr).or_else(|| self.expr(expr, self.kernel.type_of(value)));
                let unprepared =
                    || format!("`{}` has not been prepared for this target", self.kernel.headline(stmt));
                self.values[value.0 as usize] = result.ok_or_else(unprepared)?.text;
                self.fence_deep_logic(value, expr);
            }
            Stmt::Store(place, value) => {
                let value = self.as_bytes(value);
                self.store(&self.access(place), &value)
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                let [yes, no, after] = self.labels();
                emit!(self, "br {}, label %{yes}, label %{no}", self.get(condition));
                for (label, branch) in [(yes, then), (no, otherwise)] {
                    self.label(&label);
                    self.body(branch)?;
                    emit!(self, "br label %{after}");
                }
                self.label(&after);
            }
            Stmt::Loop { index, start, end, ref carried, ref body } => {
                self.repeat(index, start..end, carried, body)?
            }
            Stmt::Barrier(_) if self.kernel.block == 1 => {}
            Stmt::Barrier(Scope::Block) => emit!(self, "call void @llvm.nvvm.barrier0()"),
            Stmt::Barrier(Scope::Warp) => emit!(self, "call void @llvm.nvvm.bar.warp.sync(i32 -1)"),
            Stmt::Exit => {
                let [unreached] = self.labels();
                emit!(self, "br label %exit");
                self.label(&unreached);
            }
            Stmt::Raise { buffer, code } => self.raise(buffer, &self.get(code)),
            Stmt::Prefetch(place, ty) => self.prefetch(&self.access(place), ty),
        }
        Ok(())
    }

    fn repeat(
        &mut self,
        index: Value,
        turns: Range<Value>,
        carried: &[Carried],
        body: &[Stmt],
    ) -> Result<(), String> {
        let (before, [head, turn, after]) = (self.current.clone(), self.labels());
        self.enter(&head);
        let phis_at = self.text.len();
        for variable in carried.iter().map(|carried| carried.value).chain([index]) {
            self.values[variable.0 as usize] = format!("%{variable}");
        }
        let more = compute!(self, Ty::Bool, "icmp slt {}, {}", self.get(index), self.get(turns.end).text);
        emit!(self, "br {more}, label %{turn}, label %{after}");
        self.label(&turn);
        self.body(body)?;
        let following = compute!(self, Ty::I64, "add nsw {}, 1", self.get(index));
        emit!(self, "br label %{head}");

        // Only now is it known what comes round, and from where.
        let variables = carried.iter().map(|carried| (carried.value, carried.first, self.get(carried.next)));
        let phis = variables.chain([(index, turns.start, following)]).map(|(value, first, next)| {
            let (first, last) = (self.get(first).text, &self.current);
            format!("%{value} = phi {} [{first}, %{before}], [{}, %{last}]\n", spell(next.ty), next.text)
        });
        let phis: String = phis.collect();
        self.text.insert_str(phis_at, &phis);
        self.label(&after);
        Ok(())
    }

    /// `None` for what [`dda_ir::prepare`] would have expanded.
    fn expr(&mut self, expr: &Expr, ty: Type) -> Option<Operand> {
        let named = |text: String| Operand { ty, text };
        Some(match *expr {
            _ if matches!(ty.ty, Ty::F16 | Ty::BF16) => return None,
            Expr::Const(ref bits) => Operand::constants(ty.ty, bits),
            Expr::Arg(number) => named(format!("%arg{number}")),
            Expr::Turn => named("%turn".into()),
            Expr::Block => named("%block".into()),
            Expr::Thread if self.kernel.block == 1 => Operand::constant(ty, 0),
            Expr::Thread => named("%thread".into()),
            Expr::Unary(op, a) => self.unary(op, &self.get(a))?,
            Expr::Binary(op, a, b) => self.binary(op, &self.get(a), &self.get(b))?,
            Expr::SubThen(op, a, b, c) => self.sub_then(op, [a, b, c].map(|value| self.get(value)))?,
            Expr::Halves(op, a, b) => self.halves(op, &self.get(a), &self.get(b))?,
            Expr::Select(condition, a, b) => self.select(&self.get(condition), &self.get(a), &self.get(b)),
            Expr::Splat(a) if ty.width == 1 => self.get(a),
            Expr::Splat(a) => {
                let first = compute!(self, ty, "insertelement {} poison, {}, i32 0", spell(ty), self.get(a));
                self.shuffle(&first, &first, &vec![0; ty.width as usize])
            }
            Expr::Pack(ref elements) => {
                self.pack(elements.iter().map(|&element| self.get(element)).collect())
            }
            Expr::Extract(a, element) => self.extract(&self.get(a), element),
            Expr::Shuffle(a, b, ref picks) => self.shuffle(&self.get(a), &self.get(b), picks),
            Expr::Load(place) => self.load(&self.access(place), ty),
            Expr::FetchAdd(place, a) => self.fetch_add(&self.access(place), &self.get(a)),
        })
    }

    fn get(&self, value: Value) -> Operand {
        Operand { ty: self.kernel.type_of(value), text: self.values[value.0 as usize].clone() }
    }

    fn on_gpu(&self) -> bool {
        matches!(self.target, Target::Gpu(_))
    }

    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    fn assign(&mut self, ty: impl Into<Type>, instruction: &str) -> Operand {
        Operand { ty: ty.into(), text: self.name(instruction) }
    }

    /// Appends an instruction, and gives the name of its value.
    fn name(&mut self, instruction: &str) -> String {
        let [name] = self.labels();
        emit!(self, "%{name} = {instruction}");
        format!("%{name}")
    }

    fn labels<const N: usize>(&mut self) -> [String; N] {
        std::array::from_fn(|_| {
            self.names += 1;
            format!("t{}", self.names)
        })
    }

    /// Starts a basic block.
    fn label(&mut self, label: &str) {
        emit!(self, "{label}:");
        (self.current, self.names_before) = (label.into(), self.names);
    }

    /// Goes on into a new basic block.
    fn enter(&mut self, label: &str) {
        emit!(self, "br label %{label}");
        self.label(label);
    }
}
