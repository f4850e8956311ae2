//! Good plans pass, and each kind of planted bug is caught.

use std::path::Path;

use dda_analysis::schedule::Fit;
use dda_analysis::term::Source;
use dda_analysis::{Instance, Schedule};
use dda_interp::Interp;
use dda_lang::hir::Program;
use dda_lang::{Item, Root};
use dda_plan::{CpuModel, GpuModel, Machine, Options, Phase, Plan, Shape, Split, Tiling, Trapezoid};
use dda_plan_check::{Checked, Finding, Kind, check};
use dda_syntax::{Sources, Span};
use itertools::{Itertools, iproduct};

mod rows;
mod simulated;

const CPU: Machine =
    Machine::Cpu(CpuModel { vector_bytes: 16, vector_registers: 16, slow_max: false, threads: 2 });
const WIDE_CPU: Machine =
    Machine::Cpu(CpuModel { vector_bytes: 64, vector_registers: 32, slow_max: true, threads: 2 });
const GPU: Machine = Machine::Gpu(GpuModel {
    max_block: 1024,
    shared_bytes: 48 << 10,
    multiprocessors: 2,
    fast_doubles: true,
    extended_min: true,
});

struct Case {
    program: Program,
    schedule: Schedule,
}

impl Case {
    /// With no row taken whole, so that few points are enough for every other kind of kernel.
    fn new(name: &str, n: i64) -> Case {
        Case::with_rows(name, n, 0)
    }

    fn with_rows(name: &str, n: i64, most_row: usize) -> Case {
        let read = |_: &Path| Ok(include_str!("programs.dda").into());
        let module = dda_lang::load(Root::File("programs.dda".into()), &[], &read, &mut Sources::new());
        let module = module.unwrap();
        let Item::Compute(id) = module.names[name] else { panic!("`{name}` is not a computation") };
        let interp = Interp::new(&module.program);
        let call = interp.bind(id, &[], &[Some(n)], &[], &[], Span::default()).unwrap();
        let instance = Instance::new(&interp, &module.program, &call).unwrap();
        let schedule = Schedule::new(instance, &interp, None, Fit { most_row, ..Fit::default() }).unwrap();
        Case { program: module.program, schedule }
    }

    fn plan(&self, options: &Options) -> Plan {
        dda_plan::plan(&self.schedule, options).unwrap()
    }

    /// A plan to plant a bug in.
    fn sound_plan(&self, options: &Options) -> Plan {
        let plan = self.plan(options);
        assert!(self.check(&plan).unwrap().reads > 0);
        plan
    }

    fn check(&self, plan: &Plan) -> Result<Checked, Finding> {
        check(&Interp::new(&self.program), &self.schedule, plan)
    }
}

fn tiled(machine: Machine, tile_bits: u32, register_bits: u32) -> Options {
    Options { tile_bits: Some(tile_bits), register_bits: Some(register_bits), ..Options::new(machine) }
}

fn blocks(block: u32) -> Options {
    Options { split: Split::Blocks, block: Some(block), ..Options::new(GPU) }
}

fn every_kind_of_plan() -> Vec<Options> {
    let machines = [CPU, WIDE_CPU, GPU];
    let tiny = iproduct!(machines, [(1, 1), (3, 1), (5, 2), (7, 1)]).map(|(m, (t, r))| tiled(m, t, r));
    tiny.chain(machines.map(Options::new)).chain([1, 6, 32, 256].map(blocks)).collect()
}

/// The first tile of a plan that has at least three phases, or else the one with the most.
fn tiling(plan: &mut Plan) -> &mut Tiling {
    let tilings = plan.kernels.iter_mut().filter_map(|kernel| match &mut kernel.shape {
        Shape::Tiled(tiling) => Some(tiling),
        _ => None,
    });
    tilings.min_by_key(|tiling| 3usize.saturating_sub(tiling.phases().count())).unwrap()
}

fn phase(plan: &mut Plan, number: usize) -> &mut Phase {
    tiling(plan).groups.iter_mut().flat_map(|group| &mut group.phases).nth(number).unwrap()
}

/// Plants a bug in tiled plans of a sort, for a CPU and for a GPU.
fn caught(kinds: &[Kind], plant: impl Fn(&mut Plan)) {
    let case = Case::new("sorted", 512);
    for machine in [CPU, GPU] {
        let mut plan = case.sound_plan(&tiled(machine, 8, 2));
        plant(&mut plan);
        let finding = case.check(&plan).unwrap_err();
        assert!(kinds.contains(&finding.kind), "{machine:?}: {finding}");
    }
}

#[test]
fn good_plans_pass() {
    let cases = [("sorted", 2), ("sorted", 256), ("rows", 32), ("argsort", 64), ("spectrum", 256)];
    for (name, n) in cases.into_iter().chain([("mirrored", 64), ("paths", 40), ("descent", 300)]) {
        let case = Case::new(name, n);
        for options in every_kind_of_plan() {
            let checked = case.check(&case.plan(&options));
            let checked = checked.unwrap_or_else(|finding| panic!("{name} of {n}, {options:?}: {finding}"));
            assert!(checked.requests > 0 && checked.reads > 0, "{name}: {checked:?}");
            assert_eq!(checked.indirect > 0, name == "mirrored", "{name}: {checked:?}");
        }
    }
}

#[test]
fn every_point_and_request_is_counted() {
    for (name, n, points, requests) in
        [("sorted", 16, 11 * 16, 10 * 16 * 2), ("paths", 40, 41 * 41, 3 * 40 * 40)]
    {
        let case = Case::new(name, n);
        let checked = case.check(&case.plan(&Options::new(GPU))).unwrap();
        assert_eq!((checked.points, checked.requests), (points, requests));
    }
}

#[test]
fn a_large_plan_is_refused() {
    let case = Case::new("sorted", 1 << 26);
    assert_eq!(case.check(&case.plan(&Options::new(GPU))).unwrap_err().kind, Kind::TooLarge);
}

#[test]
fn a_slice_that_a_tile_reaches_out_of() {
    let case = Case::new("sorted", 2048);
    let mut plan = case.sound_plan(&tiled(CPU, 4, 1));
    assert!(case.check(&plan).is_ok());
    plan.slicings[0].blocks /= 2;
    assert_eq!(case.check(&plan).unwrap_err().kind, Kind::WrongValue);
}

#[test]
fn a_repeated_lane_vector() {
    caught(&[Kind::Coverage, Kind::WrongValue], |plan| {
        let phase = phase(plan, 0);
        phase.registers[1] = phase.registers[0];
    });
}

#[test]
fn a_partner_in_another_thread() {
    caught(&[Kind::WrongValue, Kind::Complement], |plan| {
        let (group, phase) = tiling(plan).phases().nth(1).unwrap();
        let other = phase.inner.iter().chain(&group.outer).copied().next().unwrap();
        self::phase(plan, 1).registers.iter_mut().for_each(|register| *register ^= other);
    });
}

#[test]
fn colliding_weights() {
    caught(&[Kind::WrongValue], |plan| {
        let weights = &mut phase(plan, 1).staging.as_mut().unwrap().weights;
        weights[1] = weights[0];
    });
}

#[test]
fn too_little_shared_memory() {
    caught(&[Kind::Malformed], |plan| tiling(plan).shared_len /= 2);
}

#[test]
fn a_wrong_complement() {
    for bit in 0..2 {
        caught(&[Kind::Complement], |plan| {
            let phase = phase(plan, 1);
            phase.work[0].complement ^= [phase.registers.iter().sum::<u64>() & 0xff, 256][bit];
        });
    }
}

#[test]
fn keys_staged_as_values() {
    caught(&[Kind::Complement], |plan| phase(plan, 1).staging.as_mut().unwrap().keyed = false);
}

#[test]
fn swapped_steps() {
    caught(&[Kind::WrongValue, Kind::Complement], |plan| {
        let work = &mut phase(plan, 0).work;
        work.swap(0, 1);
        let swapped = [work[0].step, work[1].step];
        let steps = plan.kernels.iter_mut().flat_map(|kernel| &mut kernel.steps);
        steps.filter(|step| swapped.contains(step)).zip(swapped).for_each(|(step, new)| *step = new);
    });
}

#[test]
fn swapped_or_missing_kernels() {
    caught(&[Kind::WrongValue], |plan| plan.kernels.swap(0, 1));
    caught(&[Kind::Coverage], |plan| drop(plan.kernels.pop()));
}

#[test]
fn a_wrong_load() {
    caught(&[Kind::WrongValue, Kind::Malformed], |plan| {
        plan.memory.columns.get_mut(&Source::Input { tensor: 0, part: 0 }).unwrap().start += 16;
    });
}

#[test]
fn a_step_that_reads_past_its_block() {
    let case = Case::new("sorted", 64);
    let mut plan = case.sound_plan(&blocks(16));
    (plan.kernels[0].shape, plan.kernels[0].block) = (Shape::Lanes(8), 8);
    assert_eq!(case.check(&plan).unwrap_err().kind, Kind::WrongValue);
}

#[test]
fn a_buffer_that_blocks_overwrite_for_each_other() {
    let case = Case::new("sorted", 64);
    let mut plan = case.sound_plan(&blocks(16));
    let output = plan.memory.outputs[0];
    let steps = plan.memory.columns.iter_mut().filter(|(source, _)| matches!(source, Source::Step { .. }));
    steps.for_each(|(_, column)| column.buffer = output);
    assert_eq!(case.check(&plan).unwrap_err().kind, Kind::Race);
}

#[test]
fn an_input_that_is_overwritten_too_soon() {
    let case = Case::new("mirrored", 64);
    let mut plan = case.sound_plan(&Options::new(CPU));
    let first = Source::Step { step: plan.kernels[0].result(), leaf: 0 };
    plan.memory.in_place = vec![(plan.memory.inputs[0], plan.memory.columns[&first].buffer)];
    assert_eq!(case.check(&plan).unwrap_err().kind, Kind::WrongValue);
}

#[test]
fn warps_that_share_a_word_without_waiting() {
    let case = Case::new("sorted", 512);
    let mut plan = case.sound_plan(&tiled(GPU, 8, 2));
    let tiling = tiling(&mut plan);
    let groups = std::mem::take(&mut tiling.groups);
    let mut merged = dda_plan::Group { outer: Vec::new(), phases: Vec::new() };
    for group in groups {
        let phases = group.phases.into_iter().update(|phase| phase.inner.extend(&group.outer));
        merged.phases.extend(phases);
    }
    tiling.groups = vec![merged];
    assert_eq!(case.check(&plan).unwrap_err().kind, Kind::Race);
}

#[test]
fn faults_in_a_tile_with_a_halo() {
    type Plant = fn(&mut Trapezoid);
    let plants: [(Kind, Plant); 4] = [
        (Kind::WrongValue, |plan| plan.rounds.each *= 4),
        (Kind::Coverage, |plan| plan.extents[0].count -= 1),
        (Kind::Malformed, |plan| plan.watched = true),
        (Kind::WrongValue, |plan| {
            let facts = plan.turns.iter_mut().flatten().flat_map(|turn| &mut turn.anywhere.facts);
            facts.flat_map(|facts| facts.values_mut()).for_each(|holds| *holds ^= true);
        }),
    ];
    let case = Case::new("paths", 100);
    for (machine, (kind, plant)) in iproduct!([CPU, GPU], plants) {
        let mut plan = case.sound_plan(&tiled(machine, 4, 1));
        let Shape::Shifted(trapezoid) = &mut plan.kernels[0].shape else { panic!("{plan}") };
        plant(trapezoid);
        assert_eq!(case.check(&plan).unwrap_err().kind, kind, "{machine:?}");
    }
}

#[test]
fn a_band_without_its_halo() {
    let case = Case::new("sums", 5000);
    for machine in [CPU, GPU] {
        let mut plan = case.sound_plan(&tiled(machine, 9, 2));
        let Shape::Shifted(trapezoid) = &mut plan.kernels[0].shape else { panic!("{plan}") };
        trapezoid.extents[0].before /= 2;
        assert_eq!(case.check(&plan).unwrap_err().kind, Kind::WrongValue);
    }
}

#[test]
fn requests_from_one_sweep_to_another_are_confirmed() {
    let case = Case::new("there_and_back", 24);
    for options in every_kind_of_plan() {
        assert_eq!(case.check(&case.plan(&options)).unwrap().requests, 2 * 24 * 23 + 24 * 24, "{options:?}");
    }
}

#[test]
fn masks_that_are_not_the_ddas() {
    let mut case = Case::new("sorted", 16);
    let plan = case.plan(&Options::new(GPU));
    let bitonic = case.schedule.ddas[0].dda;
    case.program.ddas[bitonic.0].request = case.program[bitonic].supply.clone().unwrap();
    let finding = case.check(&plan).unwrap_err();
    assert_eq!(finding.kind, Kind::WrongPoint, "{finding}");
}
