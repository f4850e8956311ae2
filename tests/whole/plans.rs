//! What the planner makes of the paper's sorter, however it is spelled.

use dda::{Error, Options, Report, Split, Stage, Target};
use dda_tests::{load, on, parse, path, plan, programs, unchecked};

fn report(h: i64, options: &Options) -> Report {
    plan(&load(path("bitonic.dda")), None, &[("h", h)], None, options).summary().unwrap().report
}

fn blocks(block: u32) -> Options {
    Options { split: Split::Blocks, block: Some(block), ..on(Target::Sim) }
}

#[test]
fn the_papers_split_starts_a_kernel_at_each_border() {
    for (h, block, kernels) in [(4, 4, 4), (24, 1024, 106), (6, 64, 1), (6, 100, 1), (3, 1, 7), (8, 96, 7)] {
        assert_eq!(report(h, &blocks(block)).kernels.len(), kernels, "2^{h} keys in blocks of {block}");
    }
    assert_eq!(
        report(4, &blocks(4)).kernels.iter().map(|kernel| kernel.steps).collect::<Vec<_>>(),
        [3, 3, 1, 3]
    );
}

#[test]
fn the_fused_split_sorts_in_place_in_few_kernels() {
    for (h, most) in [(10, 1), (12, 1), (24, 18), (28, 27)] {
        let report = report(h, &on(Target::Sim));
        assert!(report.in_place && report.kernels.len() <= most, "{report}");
        assert_eq!(report.kernels.iter().map(|kernel| kernel.steps as i64).sum::<i64>(), h * (h + 1) / 2);
    }
}

#[test]
fn a_long_row_is_one_block_only_where_many_rows_fill_the_device() {
    let program = load(path("bitonic.dda"));
    let options = unchecked(Target::Sim);
    let grids = |rows| {
        let report = plan(&program, None, &[("h", 14)], rows, &options).summary().unwrap().report;
        report.kernels.iter().map(|kernel| kernel.grid).collect::<Vec<_>>()
    };
    assert_eq!(grids(Some(256)), [256]);
    assert_eq!(grids(None), [8; 5]);
}

#[test]
fn every_spelling_gets_the_same_plan_and_the_same_code() {
    for (h, options) in
        [(5, on(Target::Cpu)), (16, on(Target::Cpu)), (12, on(Target::Sim)), (20, on(Target::Sim))]
    {
        let listings = |file| {
            let program = load(file);
            let plan =
                plan(&program, None, &[("h", h)], Some(3), &Options { check_plan: false, ..options.clone() });
            (plan.show(Stage::Plan).unwrap(), plan.show(Stage::Kernels).unwrap())
        };
        let expected = listings(path("bitonic.dda"));
        for file in programs("spellings") {
            assert!(listings(file.clone()) == expected, "{} at h = {h}", file.display());
        }
    }
}

#[test]
fn one_odd_lane_in_millions_is_not_overlooked() {
    let source = std::fs::read_to_string(path("bitonic.dda")).unwrap();
    let faults = [
        (
            "if b == 0 { col } else { flip(row, col) };",
            "if b == 0 || (col == 123456789 && sbf == 9) { col } else { flip(row, col) };",
        ),
        (
            "if bit(sbf, col) == bit(row, col)",
            "if bit(sbf, col) == bit(row, col) || (col == 123456789 && sbf == 9)",
        ),
    ];
    for (right, wrong) in faults {
        assert!(source.contains(right));
        let program = parse(&source.replacen(right, wrong, 1));
        let schedule =
            plan(&program, None, &[("h", 27)], None, &on(Target::Sim)).show(Stage::Schedule).unwrap();
        let comparators = schedule.matches("compare").count();
        assert!(
            (27 * 14 - 9..27 * 14).contains(&comparators),
            "{comparators} steps are taken for plain comparators"
        );
    }
}

#[test]
fn a_block_that_cannot_run_is_refused_with_the_limit() {
    for block in [0, 1025] {
        let program = load(path("bitonic.dda"));
        let refusal = plan(&program, None, &[("h", 12)], None, &blocks(block)).summary().err().unwrap();
        assert!(matches!(&refusal, Error::Usage(why) if why.contains("1 to 1024 threads")), "{refusal}");
    }
}

#[test]
fn all_batch_counts_share_their_code() {
    let program = load(path("bitonic.dda"));
    for target in [Target::Cpu, Target::Sim] {
        let options = Options { check_plan: false, threads: 1.try_into().ok(), ..on(target) };
        let code =
            |rows| plan(&program, None, &[("h", 8)], Some(rows), &options).show(target_code(target)).unwrap();
        assert!(code(5001) == code(777_777), "{target:?}");
    }
}

fn target_code(target: Target) -> Stage {
    if target == Target::Cpu { Stage::Llvm } else { Stage::Ptx }
}

#[test]
fn each_stage_prints() {
    let program = load(path("bitonic.dda"));
    let options = Options { tile_bits: Some(2), register_bits: Some(1), ..on(Target::Sim) };
    let small = plan(&program, None, &[("h", 3)], None, &options);
    let stages = [Stage::Instance, Stage::Schedule, Stage::Plan].map(|stage| small.show(stage).unwrap());
    insta::assert_snapshot!(stages.join("\n") + "\n" + &small.summary().unwrap().to_string());
    insta::assert_snapshot!(
        plan(&program, None, &[("h", 1)], None, &on(Target::Sim)).show(Stage::Kernels).unwrap()
    );
}

#[test]
fn a_general_kernel_says_why_it_is_one() {
    let program = load("std::scan");
    let options = unchecked(Target::Sim);
    let report = plan(&program, Some("cumsum"), &[("n", 1000)], None, &options).summary().unwrap().report;
    assert_eq!(report.kernels[0].class, "general");
    assert!(report.kernels[0].cut.contains("is general, as the lane that it reads"), "{report}");
}

#[test]
fn a_cpu_gathers_neither_permuted_inputs_nor_broadcasts() {
    let cases = [
        ("std::fft", "fft", ("h", 6), Some(64)),
        ("std::fft", "fft", ("h", 12), None),
        ("std::scan", "cumsum", ("n", 1 << 14), Some(4)),
    ];
    for ((module, name, size, rows), cpu) in
        cases.into_iter().flat_map(|case| [(case, "x86-64-v3"), (case, "x86-64-v4")])
    {
        let (program, options) = (load(module), Options { cpu: Some(cpu.into()), ..Options::default() });
        let code = plan(&program, Some(name), &[size], rows, &options).show(Stage::Llvm).unwrap();
        assert!(!code.contains("masked.gather"), "{name} of {size:?} gathers on {cpu}");
    }
}

#[test]
fn a_cpu_sorts_short_rows_one_to_each_element_of_a_vector() {
    for (cpu, h) in ["x86-64-v3", "x86-64-v4"].into_iter().flat_map(|cpu| (5..=8).map(move |h| (cpu, h))) {
        let options = Options { cpu: Some(cpu.into()), threads: 1.try_into().ok(), ..Options::default() };
        let program = load("std::bitonic");
        let shown = plan(&program, None, &[("h", h)], Some(4096), &options).show(Stage::Plan).unwrap();
        let vector = shown.split("vector [").nth(1).and_then(|rest| rest.split(']').next()).unwrap();
        assert!(vector.split(' ').all(|bit| bit.parse::<i64>().unwrap() >= h), "on {cpu}: {shown}");
    }
}

#[test]
fn a_cpu_takes_distant_lanes_straight_from_memory() {
    for (cpu, h) in [("x86-64-v3", 24), ("x86-64-v4", 24), ("aarch64", 20)] {
        let options = Options { cpu: Some(cpu.into()), threads: 1.try_into().ok(), ..Options::default() };
        let shown = plan(&load("std::bitonic"), None, &[("h", h)], None, &options).show(Stage::Plan).unwrap();
        let kernels = Vec::from_iter(shown.split("kernel ").skip(1));
        let is_near = |kernel: &&str| kernel.contains("tile [0 1 2 3 4 5 6 7 8 9 10 11 12 13");
        let is_one_phase = |kernel: &&str| kernel.matches("registers").count() == 1;
        assert!(kernels.iter().all(|kernel| is_near(kernel) || is_one_phase(kernel)), "on {cpu}: {shown}");
        assert!(!kernels.iter().all(is_near), "on {cpu}: {shown}");
    }
}

#[test]
fn a_gpu_kernel_has_room_for_only_so_many_arrays() {
    let row = format!("[({}); 4]", ["i32"; 170].join(", "));
    let sum = Vec::from_iter((0..170).map(|k| format!("a[i].{k} * b[i].{k} * c[i].{k}"))).join(", ");
    let program =
        parse(&format!("compute main(a: {row}, b: {row}, c: {row}) -> {row} {{ [({sum}) for i in 0..4] }}"));
    let summary =
        |target| plan(&program, None, &[], None, &Options { target, ..Options::default() }).summary();
    assert!(matches!(summary(Target::Sim), Err(Error::Usage(why)) if why.contains("680 arrays")));
    assert!(summary(Target::Cpu).is_ok());
}
