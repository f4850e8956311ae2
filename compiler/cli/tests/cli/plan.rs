//! `dda plan`

use serde_json::{Value, json};

use crate::{Folder, skipped};

#[test]
fn json_lists_the_launches() {
    let plan =
        Folder::new().out("dda plan std::bitonic -D h=4 --target cuda --split blocks --block 4 --json");
    let plan: Value = serde_json::from_str(&plan).unwrap();
    let kernels = plan["kernels"].as_array().unwrap();
    assert_eq!(kernels.len(), 4);
    assert_eq!(kernels.iter().map(|kernel| kernel["steps"].as_u64().unwrap()).sum::<u64>(), 10);
    for kernel in kernels {
        assert_eq!((&kernel["block"], &kernel["grid"]), (&json!(4), &json!(4)));
        assert!(kernel["shared_bytes"].is_u64());
    }
}

#[test]
fn the_plan_says_what_it_assumed() {
    for (arguments, expected) in [
        ("-e sort -D h=3 --batch 5", "sort on cpu, T = i32 (assumed; --type sets it), h = 3, 5 rows"),
        ("-e halves -D n=3", "halves on cpu, T = f32 (assumed; --type sets it), n = 3"),
        ("-e squares -D n=3", "squares on cpu, T = c64 (assumed; --type sets it), n = 3"),
        ("-e scaled -D n=3 --arg by=2", "scaled on cpu, T = i32 (assumed; --type sets it), n = 3"),
        ("-e ends -D n=3 --arg op=add", "ends on cpu, T = f32, n = 3"),
        ("-e sort -D h=3 --type '(f32, u8)' --target cuda", "sort on cuda, T = (f32, u8), h = 3"),
    ] {
        let plan = Folder::new().out(&format!("dda plan shapes.dda {arguments}"));
        assert_eq!(plan.lines().next(), Some(expected));
    }
}

#[test]
fn every_stage_can_be_shown() {
    let show = |stage: &str| Folder::new().out(&format!("dda plan std::bitonic -D h=6 --show {stage}"));
    for stage in ["instance", "schedule", "plan", "kernels"] {
        assert!(show(stage).lines().count() > 1, "{stage}");
    }
    for (stage, mark) in [("llvm", "define "), ("asm --cpu x86-64-v3", "vpminsd"), ("ptx", ".entry ")] {
        assert!(show(stage).contains(mark), "{stage}");
    }
}

#[test]
fn ptxas_accepts_the_ptx() {
    let ptxas = r#""${PTXAS:-ptxas}""#;
    if !Folder::new().shell(&format!("{ptxas} --version")).status.success() {
        return skipped("assembling PTX", "no ptxas on PATH or in $PTXAS");
    }
    for arguments in [
        "bitonic.dda -D h=16 --type u32",
        "bitonic.dda -D h=8 --type bf16 --batch 100",
        "bitonic.dda -D h=6 --type '(f64, u8)' --split blocks --block 12",
        "transposition.dda -D n=100 --type f32",
        "figure1.dda -e mixed",
    ] {
        let plan = format!("dda plan \"$ROOT\"/tests/programs/{arguments} --show ptx > a.ptx");
        assert_eq!(Folder::new().out(&format!("{plan} && {ptxas} -arch=sm_90 a.ptx -o a.cubin 2>&1")), "");
    }
}
