//! Kernel IR to CUDA C++.
//!
//! Kernels must have been through [`dda_ir::prepare`]. They are written out statement by statement, with
//! each element of a vector on its own, and a short expression that is used once written where it is used.

mod body;
mod memory;
mod operation;

use dda_ir::{Expr, Kernel, Stmt, Ty, walk};
use itertools::Itertools;

use body::Writer;

/// The types and functions that the text relies on. It belongs in the same namespace.
pub const PRELUDE: &str = include_str!("prelude.cuh");

/// A `__global__` function that takes the buffers, then the arguments, then the turn.
pub fn kernel(name: &str, kernel: &Kernel) -> String {
    // A parameter that is not read has no name, and so draws no warning.
    let named = |wanted: Expr, name: String| {
        let mut read = false;
        walk(&kernel.body, &mut |stmt| read |= matches!(stmt, Stmt::Let(_, expr) if *expr == wanted));
        if read { format!("u64 {name}") } else { "u64".into() }
    };
    let buffers = (0..kernel.buffers).map(|number| format!("void *buffer{number}"));
    let args = (0..kernel.args).map(|number| named(Expr::Arg(number), format!("arg{number}")));
    let parameters = buffers.chain(args).chain([named(Expr::Turn, "turn".into())]).join(", ");
    let shared = if kernel.shared_bytes > 0 { "    extern __shared__ uint4 shared[];\n" } else { "" };
    format!(
        "__global__ void __launch_bounds__({}) {name}({parameters}) {{\n{shared}    follow_last_launch({});\n{}}}\n",
        kernel.block,
        kernel.lets_next_start(),
        Writer::write(kernel, None)
    )
}

/// The statements of a function whose buffers are C arrays with these names. Every access of `kernel` must
/// be to one element of its array's own type, and should be at a constant index, to keep that in registers.
pub fn on_arrays(kernel: &Kernel, arrays: &[String]) -> String {
    Writer::write(kernel, Some(arrays))
}

/// The C++ type that holds a `ty`.
fn held(ty: Ty) -> String {
    match ty {
        Ty::Bool => "bool".into(),
        Ty::F32 => "float".into(),
        Ty::F64 => "double".into(),
        _ => format!("u{}", ty.bits()),
    }
}
