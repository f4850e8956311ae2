//! Compiled code on the caller's memory, on a GPU.

use dda::{Backend, Device, Program, Routine, Scalar, Target};
use dda_tests::{backend, on, skipped};

fn sorter(backend: &Backend) -> Routine {
    let program = Program::load("std::sort").unwrap();
    program.computation(None).unwrap().routine(backend, &[(Scalar::U32, vec![4])]).unwrap()
}

#[test]
fn host_memory_passes_through_the_gpu() {
    let Some(backend) = backend(on(Target::Cuda)) else { return };
    let mut sorted = [0u32; 4];
    sorter(&backend).run(&[&[5u32, 3, 8, 1]], &mut [&mut sorted]).unwrap();
    assert_eq!(sorted, [1, 3, 5, 8]);
}

#[test]
fn only_the_buffers_of_its_own_gpu_are_queued() {
    let Some(backend) = backend(on(Target::Cuda)) else { return };
    let (sort, gpu) = (sorter(&backend), backend.device().unwrap());
    let stream = gpu.stream().unwrap();
    let sort_from = |holder: Device| -> dda::Result<[u32; 4]> {
        let keys = holder.upload(&[5u32, 3, 8, 1], &holder.stream()?)?;
        let (mut result, mut workspace) = (gpu.allocate(16)?, gpu.allocate(sort.workspace_bytes())?);
        sort.queue(&[&keys], &mut [&mut result], &mut workspace, &stream)?;
        let mut sorted = [0u32; 4];
        result.read(&mut sorted, &stream)?;
        Ok(sorted)
    };
    assert_eq!(sort_from(Device::numbered(0).unwrap()).unwrap(), [1, 3, 5, 8]);
    let Ok(other) = Device::numbered(1) else { return skipped("there is no second GPU") };
    let refusal = sort_from(other).unwrap_err().to_string();
    assert!(refusal.contains("a buffer is on GPU 1, but the code is on GPU 0"), "{refusal}");
}
