//! The instructions that speed depends on, and the choice of machine.

use dda_ir::{BinOp, Builder, Expr, Memory, Module, Place, Scope, Stmt, Ty, Type, UnOp};
use dda_llvm::Cpu;

use crate::case::{Case, INPUT, OUTPUT, STATUS, at, finish};
use crate::targets::assemble;

/// Takes the lesser of two runs, and passes it through shared memory.
fn exchange(ty: Type, block: u32) -> Module {
    let mut b = Builder::default();
    let thread = b.define(Ty::U32, Expr::Thread);
    let own = b.binary_with(BinOp::Mul, thread, ty.width.into());
    let other = b.binary_with(BinOp::Xor, own, ty.width.into());
    let [x, y] = [0, 4096].map(|offset| b.load(ty, at(INPUT, own, offset)));
    let least = b.binary(BinOp::Min, x, y);
    b.store(at(Memory::Shared, own, 256), least);
    b.push(Stmt::Barrier(Scope::Warp));
    let passed = b.load(ty, at(Memory::Shared, other, 256));
    b.push(Stmt::Barrier(Scope::Block));
    b.store(at(OUTPUT, own, 0), passed);
    let code = b.cast(thread, Ty::U64);
    b.push(Stmt::Raise { buffer: STATUS, code });
    Case::new(String::new(), finish(b, block, 8192), 1, &[], 0).prepared().module
}

fn assert_has(listing: &str, parts: &[&str]) {
    let words = listing.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "no `{part}` in\n{listing}"));
}

#[test]
fn each_cpu_uses_its_widest_vectors() {
    let cpus = [
        ("x86-64-v4", 64, 32, ["vpminsd", "%zmm"]),
        ("x86-64-v3", 32, 16, ["vpminsd", "%ymm"]),
        ("x86-64", 16, 16, ["pcmpgtd", "%xmm"]),
        ("aarch64-unknown-linux-gnu", 16, 32, ["smin", ".4s"]),
        ("neoverse-n1", 16, 32, ["smin", ".4s"]),
    ];
    for (name, bytes, registers, parts) in cpus {
        let (cpu, module) = (Cpu::named(name).unwrap(), exchange(Type { ty: Ty::I32, width: 16 }, 1));
        assert_eq!((cpu.vector_bytes(), cpu.vector_registers()), (bytes, registers), "{name}");
        assert_has(&dda_llvm::assembly(&module, &cpu).unwrap(), &parts);
        assert_has(&dda_llvm::llvm_text(&module, &cpu).unwrap(), &["define void @test", "@llvm.smin.v16i32"]);
    }
}

#[test]
fn ptx_moves_whole_words_at_immediate_offsets() {
    for (ty, width, offset) in [(Ty::U32, 4, "+1024]"), (Ty::I16, 8, "+512]"), (Ty::U8, 16, "+256]")] {
        let ptx = dda_llvm::ptx(&exchange(Type { ty, width }, 128), "sm_90").unwrap();
        assert_has(&ptx, &["ld.global.v4.", "st.global.v4.", "st.shared.v4.", "ld.shared.v4.", offset]);
        assert_has(&ptx, &[".maxntid 128", "bar.warp.sync", "bar.sync 0", "atom.global.min.u64"]);
        assert!(
            ptx.lines().filter(|line| line.contains(".shared.v4")).all(|line| !line.contains("[%rd")),
            "{ptx}"
        );
        assert!(!ptx.contains("cvta") && !ptx.contains('\0'), "{ptx}");
    }
}

#[test]
fn ptx_is_for_the_latest_known_architecture_that_fits() {
    let module = exchange(Ty::I64.into(), 64);
    for (arch, target) in
        [("sm_50", 50), ("sm_75", 75), ("sm_86", 86), ("sm_88", 87), ("sm_90a", 90), ("sm_120", 90)]
    {
        let ptx = dda_llvm::ptx(&module, arch).unwrap();
        assert_has(&ptx, &[&format!(".target sm_{target} ")]);
        assemble(arch, &ptx);
    }
    for arch in ["sm_35", "90", "sm_", ""] {
        assert!(dda_llvm::ptx(&module, arch).unwrap_err().contains("sm_50"));
    }
}

#[test]
fn a_module_may_have_no_kernels() {
    let module = Module { kernels: Vec::new(), plan: Default::default() };
    assert!(dda_llvm::native(&module, &Cpu::host()).unwrap().kernels().is_empty());
    assemble("no kernels", &dda_llvm::ptx(&module, "sm_80").unwrap());
}

#[test]
fn what_cannot_be_compiled_is_refused() {
    assert!(Cpu::named("pentium").unwrap_err().contains("x86-64-v3"));
    let refusal = |module: &Module, cpu: &Cpu| dda_llvm::native(module, cpu).err().unwrap();
    let foreign = Cpu::named(if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86-64" }).unwrap();
    assert!(refusal(&exchange(Ty::I32.into(), 1), &foreign).contains("cannot run"));
    assert!(refusal(&exchange(Ty::I32.into(), 32), &Cpu::host()).contains("one thread"));

    let mut b = Builder::default();
    let index = b.int(0);
    let x = b.load(Ty::F32, at(INPUT, index, 0));
    let power = b.unary(UnOp::Exp, x);
    b.store(at(OUTPUT, index, 0), power);
    let unprepared = Case::new(String::new(), finish(b, 1, 0), 1, &[], 0).module;
    assert!(refusal(&unprepared, &Cpu::host()).contains("not been prepared"));
}

#[test]
fn a_masked_run_of_bytes_has_no_branch_for_each_element() {
    let (mut b, ty) = (Builder::default(), Type { ty: Ty::U8, width: 32 });
    let zero = b.int(0);
    let keys = b.load(ty, at(INPUT, zero, 0));
    let mask = Some(b.binary_with(BinOp::Lt, keys, 9));
    let some = b.load(ty, Place { mask, ..at(INPUT, zero, 32) });
    b.store(Place { mask, ..at(OUTPUT, zero, 0) }, some);
    let module = Case::new(String::new(), finish(b, 1, 0), 1, &[], 0).prepared().module;
    for name in ["x86-64", "x86-64-v3", "x86-64-v4"] {
        let assembly = dda_llvm::assembly(&module, &Cpu::named(name).unwrap()).unwrap();
        assert!(assembly.lines().filter(|line| line.starts_with("\tj")).count() < 20, "{assembly}");
    }
}

/// As vectors of `i1`, which turn out to be constants, these would keep LLVM 19 going for ever.
#[test]
fn logic_on_stored_bools_is_done_on_bytes() {
    let (mut b, [flags, words]) = (Builder::default(), [Ty::Bool, Ty::U64].map(|ty| Type { ty, width: 8 }));
    let zero = b.int(0);
    let [p, q, r, s] = [0, 8, 16, 24].map(|offset| b.load(words, at(INPUT, zero, offset)));
    for (offset, first) in [(0, 0), (16, 1), (32, 1)] {
        let known = b.constants(Ty::Bool, vec![first, first, 1, 1, 1, 1, 1, 1]);
        b.store(at(Memory::Shared, zero, offset), known);
    }
    let [x, y] = [0, 16].map(|offset| b.load(flags, at(Memory::Shared, zero, offset)));
    let both = b.binary(BinOp::And, x, y);
    let own = b.unary(UnOp::Not, both);
    let other = b.shuffle(own, own, (0..8).map(|lane| lane ^ 2).collect());
    let is_upper = b.constants(Ty::Bool, (0..8).map(|lane| lane >> 1 & 1).collect());
    let (upper, given) = (b.select(is_upper, own, other), b.binary_with(BinOp::Lt, s, 9));
    let carry = b.binary(BinOp::And, given, upper);
    let steps = [(BinOp::Add, b.cast(carry, Ty::U64)), (BinOp::Xor, q), (BinOp::Add, r)];
    let sums = steps.into_iter().fold(p, |sums, (op, operand)| b.binary(op, sums, operand));
    let evens = b.shuffle(sums, sums, vec![0, 0, 0, 0, 4, 4, 4, 4]);
    b.store(at(OUTPUT, zero, 0), evens);
    let module = Case::new(String::new(), finish(b, 1, 64), 1, &[], 0).prepared().module;
    let cpu = Cpu::named("x86-64-v4").unwrap();
    assert_has(&dda_llvm::llvm_text(&module, &cpu).unwrap(), &["and <8 x i8>", "shufflevector <8 x i8>"]);
    assert_has(&dda_llvm::assembly(&module, &cpu).unwrap(), &["%zmm"]);
}
