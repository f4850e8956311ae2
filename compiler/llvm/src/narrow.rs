//! Rewrites the 16-bit instructions of PTX that NVIDIA's assembler translates wrongly.
//!
//! That of CUDA 13.0 for `sm_90` has two faults:
//!
//! - It does not wrap the result of `neg.s16` or `abs.s16` before it compares or widens it, so -32768 comes
//!   out as 32768.
//! - It takes `min(a, 0) == 0` for `min(a, 0) == a`, and likewise for `max` and other constants.
//!
//! Both are avoided in 32 bits. LLVM makes these instructions out of others too, and for 8-bit types, so it
//! is its output that is rewritten.

use std::borrow::Cow;

use itertools::Itertools;

pub fn widen_unsound(ptx: &str) -> String {
    ptx.split('\n').map(|line| widened(line).map_or(Cow::Borrowed(line), Cow::Owned)).join("\n")
}

/// `neg.s16 %rs2, %rs1;` becomes `{.reg .b32 w<2>; cvt.s32.s16 w0, %rs1; neg.s32 w0, w0; cvt.u16.u32 %rs2, w0;}`.
fn widened(line: &str) -> Option<String> {
    let (instruction, operands) = line.trim().strip_suffix(';')?.split_once(char::is_whitespace)?;
    let (op, sign) = instruction.strip_suffix("16")?.split_once('.')?;
    let mut operands = operands.split(',').map(str::trim);
    let (result, operands) = (operands.next()?, operands.collect_vec());
    let is_unsound = match (op, sign) {
        ("neg" | "abs", "s") => true,
        ("min" | "max", "s" | "u") => operands.iter().any(|operand| !operand.starts_with('%')),
        _ => false,
    };
    is_unsound.then(|| {
        let words = (0..operands.len()).map(|index| format!("w{index}")).collect_vec();
        let loads =
            words.iter().zip(operands).map(|(word, from)| format!("cvt.{sign}32.{sign}16 {word}, {from};"));
        let (loads, words) = (loads.format(" "), words.join(", "));
        format!("\t{{.reg .b32 w<2>; {loads} {op}.{sign}32 w0, {words}; cvt.u16.u32 {result}, w0;}}")
    })
}
