//! Plans whose one kernel is written in PTX. Those that need a GPU are skipped without one.

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use dda_abi::{Buffer, BufferId, Entry, Launch, LaunchPlan, Role, RunError, Scalar, Tensor};
use dda_cuda::{Device, DeviceSpan, Launcher, Limits, Runner};

const KEYS: usize = 1024;
const LIMIT: i64 = 1 << 40;

/// `None`, having said so, if there is no GPU.
/// It writes past the harness, which hides what a test prints if it passes.
fn device() -> Option<Device> {
    match Device::open() {
        Ok(device) => return Some(device),
        Err(RunError::Unavailable(why)) => {
            let line = format!("skipped {}: {why}\n", thread::current().name().unwrap_or("a test"));
            io::stderr().write_all(line.as_bytes()).unwrap();
        }
        Err(other) => panic!("a missing GPU is reported as {other:?}"),
    }
    None
}

fn runner(device: &Device, plan: &LaunchPlan) -> Result<Runner, RunError> {
    // SAFETY: `add` is the plan's kernel.
    unsafe { Runner::new(device, plan, include_str!("add.ptx")) }
}

#[test]
fn launches_run_in_order_as_a_graph_or_one_by_one() {
    let Some(device) = device() else { return };
    for (repeat, in_place) in [(4, true), (4, false), (10_000, true)] {
        let mut plan = plan(repeat);
        plan.in_place.retain(|_| in_place);
        plan.entries[0].shared_bytes = device.limits().shared_bytes;
        let mut runner = runner(&device, &plan).unwrap();
        for first in [0, 7] {
            runner.load(&keys(first)).unwrap();
            assert!(runner.run().unwrap() > Duration::ZERO);
            assert_eq!(runner.outputs(), Ok(keys(first + 100 * (repeat + 1) + (0..repeat).sum::<u64>())));
        }
    }
}

#[test]
fn a_fault_does_not_outlast_its_run() {
    let Some(device) = device() else { return };
    let mut runner = runner(&device, &plan(1)).unwrap();
    for (first, fault) in [(LIMIT as u64, Some(RunError::Fault(LIMIT as u64 + 1))), (0, None)] {
        runner.load(&keys(first)).unwrap();
        assert_eq!(runner.run().err(), fault);
    }
}

#[test]
fn a_launcher_runs_on_the_callers_memory_and_stream() {
    let Some(device) = device() else { return };
    // SAFETY: `add` is the plan's kernel.
    let launcher = unsafe { Launcher::new(&device, &plan(1), include_str!("add.ptx")) }.unwrap();
    let (stream, workspace) =
        (device.stream().unwrap(), device.allocate(launcher.workspace_bytes()).unwrap());
    let queue = |from: DeviceSpan, to: DeviceSpan| {
        // SAFETY: every span lies within a buffer that outlives the stream's work.
        unsafe { launcher.queue(&[from], &[to], workspace.span(), &stream) }
    };
    let mut data = device.upload(keys(LIMIT as u64)[0].bytes(), &stream).unwrap();
    assert_eq!(queue(data.span(), data.span()), Err(RunError::Fault(LIMIT as u64 + 1)));

    data.write(keys(7)[0].bytes(), &stream).unwrap();
    queue(data.span(), data.span()).unwrap();
    let mut result = [0u64; KEYS];
    data.read(&mut result, &stream).unwrap();
    assert_eq!(result, keys(207)[0].as_slice());

    let wide = device.allocate(16 * KEYS).unwrap();
    let at = |offset: u64| DeviceSpan { address: wide.span().address + offset, bytes: 8 * KEYS };
    for (to, why) in
        [(at(8), "multiple of 16"), (at(16), "overlaps"), (wide.span(), "must have [8192] bytes")]
    {
        assert!(queue(at(0), to).unwrap_err().to_string().contains(why));
    }
}

#[test]
fn too_much_data_is_refused() {
    let Some(device) = device() else { return };
    let mut plan = plan(1);
    plan.buffers[1].shape = vec![1 << 50];
    assert!(matches!(runner(&device, &plan), Err(RunError::DeviceMemory { needed, free }) if needed > free));
}

#[test]
fn a_refusal_names_the_limit() {
    let limits = Limits {
        name: "GPU".into(),
        capability: (7, 5),
        block: 1024,
        shared_bytes: 65536,
        multiprocessors: 40,
    };
    let admit = |block, shared_bytes| {
        limits.admit(&Entry { name: "k".into(), block, shared_bytes }).map_err(|e| e.to_string())
    };
    assert_eq!((limits.arch().as_str(), admit(1024, 65536)), ("sm_75", Ok(())));
    assert_eq!(
        admit(2048, 0).unwrap_err(),
        "a block of kernel k has 2048 threads, but the GPU allows at most 1024"
    );
    assert!(
        admit(32, 65537)
            .unwrap_err()
            .ends_with("65537 bytes of shared memory, but the GPU allows at most 65536")
    );
}

#[test]
fn two_gpus_share_the_least_of_each_limit() {
    let gpu = |capability, kib: usize| Limits {
        name: "GPU".into(),
        capability,
        block: 1024,
        shared_bytes: kib << 10,
        multiprocessors: 40,
    };
    assert_eq!(gpu((8, 0), 163).within(&gpu((8, 6), 99)), gpu((8, 0), 99));
    assert_eq!(gpu((7, 5), 64).within(&gpu((7, 0), 96)), gpu((7, 0), 64));
}

/// Launches `add` on the input, and then `repeat` times on the output.
fn plan(repeat: u64) -> LaunchPlan {
    let buffer = |role, len| Buffer { role, scalar: Scalar::U64, shape: vec![len] };
    let launch = |from, repeat| {
        let buffers = [from, 1, 2, 3].map(BufferId).into();
        Launch { entry: 0, grid: KEYS as u64 / 128, buffers, args: vec![LIMIT], repeat, block_cost: 0 }
    };
    let table = buffer(Role::Table(100u64.to_le_bytes().into()), 1);
    LaunchPlan {
        slicings: Vec::new(),
        buffers: vec![buffer(Role::Input, KEYS), buffer(Role::Output, KEYS), table, buffer(Role::Status, 1)],
        inputs: vec![BufferId(0)],
        outputs: vec![BufferId(1)],
        in_place: vec![(BufferId(0), BufferId(1))],
        entries: vec![Entry { name: "add".into(), block: 128, shared_bytes: 1024 }],
        launches: vec![launch(0, 1), launch(1, repeat)],
    }
}

fn keys(first: u64) -> Vec<Tensor> {
    vec![Tensor::from_slice(Scalar::U64, vec![KEYS], &Vec::from_iter(first..first + KEYS as u64)).unwrap()]
}
