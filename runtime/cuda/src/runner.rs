//! Holds a plan's buffers on the device, and makes its launches.

use std::time::Duration;

use cudarc::driver::result::{graph, stream};
use cudarc::driver::sys;
use dda_abi::{BufferId, Launch, LaunchPlan, NO_FAULT, Role, RunError, Tensor};

use crate::code::Code;
use crate::driver::{Doing, Owned};
use crate::{Device, DeviceBuffer, Event, Stream};

/// A graph of more launches than this takes longer to build than it saves.
const MOST_GRAPH_LAUNCHES: u64 = 1 << 13;

/// A launch with a progress word and more turns than this is queued in parts, to stop at a fixed point.
const MOST_UNWATCHED_TURNS: u64 = 16;

/// A launch plan on a device, ready to run any number of times.
pub struct Runner {
    device: Device,
    plan: LaunchPlan,
    /// The launches between the two events, unless they are too many.
    graph: Option<Owned<sys::CUgraphExec>>,
    code: Code,
    stream: Stream,
    events: [Event; 2],
    /// Where each buffer starts. A pair in place has one address.
    addresses: Vec<sys::CUdeviceptr>,
    memory: Vec<DeviceBuffer>,
}

impl Runner {
    /// Compiles the kernels and allocates the buffers, or names the limit that they exceed.
    ///
    /// # Safety
    ///
    /// `ptx` must hold a kernel for each of the plan's entries, with the parameters that its launches pass.
    /// If it is for `sm_90` or later, each must start with `griddepcontrol.wait`, as launches overlap.
    pub unsafe fn new(device: &Device, plan: &LaunchPlan, ptx: &str) -> Result<Runner, RunError> {
        plan.entries.iter().try_for_each(|entry| device.limits().admit(entry))?;
        device.bind()?;
        let code = Code::load(device, ptx, &plan.entries)?;
        let memory = allocate(device, plan)?;
        let mut runner = Runner {
            device: device.clone(),
            plan: plan.clone(),
            graph: None,
            code,
            stream: device.stream()?,
            events: [device.event()?, device.event()?],
            addresses: (0..plan.buffers.len()).map(|id| memory[home(plan, id)].span().address).collect(),
            memory,
        };
        for (id, buffer) in plan.buffers.iter().enumerate() {
            if let Role::Table(contents) = &buffer.role {
                runner.memory[id].write(contents, &runner.stream)?;
            }
        }
        let launches = plan.launches.iter().fold(0u64, |sum, launch| sum.saturating_add(launch.repeat));
        let waits = plan
            .launches
            .iter()
            .any(|launch| launch.repeat > MOST_UNWATCHED_TURNS && plan.watch(launch).is_some());
        if (1..=MOST_GRAPH_LAUNCHES).contains(&launches) && !waits {
            runner.graph = Some(runner.capture()?);
        }
        Ok(runner)
    }

    /// Copies the inputs to the device. A run may overwrite them, so each run needs this first.
    pub fn load(&mut self, inputs: &[Tensor]) -> Result<(), RunError> {
        self.plan.check_inputs(inputs)?;
        let mut inputs = self.plan.inputs.iter().zip(inputs);
        inputs.try_for_each(|(id, input)| self.memory[id.0].write(input.bytes(), &self.stream))
    }

    /// A copy on the device of the inputs that were just loaded, for [`Runner::restore`].
    pub fn save_inputs(&self) -> Result<Vec<DeviceBuffer>, RunError> {
        let save = |id: &BufferId| {
            let mut copy = self.device.allocate(self.memory[id.0].span().bytes)?;
            copy.fill_from(&self.memory[id.0], &self.stream).map(|()| copy)
        };
        self.plan.inputs.iter().map(save).collect()
    }

    /// Loads saved inputs again, which leaves the device as warm as a run just before would.
    pub fn restore(&mut self, saved: &[DeviceBuffer]) -> Result<(), RunError> {
        let mut inputs = self.plan.inputs.iter().zip(saved);
        inputs.try_for_each(|(id, saved)| self.memory[id.0].fill_from(saved, &self.stream))
    }

    /// Makes every launch and waits for the last. The time is the device's own, from first to last.
    pub fn run(&mut self) -> Result<Duration, RunError> {
        self.device.bind()?;
        let Runner { plan, memory, stream, .. } = self;
        statuses(plan).try_for_each(|id| memory[id.0].write(&[NO_FAULT], stream))?;
        plan.watches().try_for_each(|(id, _)| memory[id.0].write(&[u64::MAX], stream))?;
        let queued = match &self.graph {
            Some(graph) => {
                // SAFETY: the graph, and all that it refers to, live as long as the runner.
                unsafe { graph::launch(graph.handle, self.stream.handle) }.doing("launching the kernels")
            }
            None => self.queue(Event::record),
        };
        queued.and(self.stream.wait())?;
        for id in statuses(&self.plan) {
            let word = self.word(id)?;
            if word != NO_FAULT {
                return Err(RunError::Fault(word));
            }
        }
        self.events[1].since(&self.events[0])
    }

    /// Copies the result of the last run from the device.
    pub fn outputs(&self) -> Result<Vec<Tensor>, RunError> {
        let fetch = |&id: &BufferId| {
            let buffer = &self.plan.buffers[id.0];
            let mut output = Tensor::zeroed(buffer.scalar, buffer.shape.clone())?;
            self.memory[home(&self.plan, id.0)].read(output.bytes_mut(), &self.stream).map(|()| output)
        };
        self.plan.outputs.iter().map(fetch).collect()
    }

    /// The steps that the last run left out, having reached a fixed point.
    pub fn skipped_steps(&self) -> Result<u64, RunError> {
        self.plan.watches().map(|(id, watch)| Ok(watch.skipped(self.word(id)?))).sum()
    }

    /// The events are nodes of the graph, so the time that the host takes to launch it is not counted.
    fn capture(&self) -> Result<Owned<sys::CUgraphExec>, RunError> {
        let (context, stream) = (&self.device.context, self.stream.handle);
        let (mode, building) = (
            sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
            "building a graph of the launches",
        );
        // SAFETY: the stream is live and this runner's alone. The capture ends whether or not the
        // launches were accepted, and each handle is owned from the call that makes it.
        let executable = unsafe {
            stream::begin_capture(stream, mode).doing(building)?;
            let queued = self.queue(Event::record_in_graph);
            let captured =
                stream::end_capture(stream).map(|graph| Owned::new(context, graph, graph::destroy));
            let captured = queued.and(captured.doing(building))?;
            let executable = graph::instantiate(captured.handle, sys::CUgraphInstantiate_flags(0));
            Owned::new(context, executable.doing(building)?, graph::exec_destroy)
        };
        // SAFETY: the graph and the stream are live.
        unsafe { graph::upload(executable.handle, stream) }.doing(building)?;
        self.stream.wait().map(|()| executable)
    }

    /// Queues the launches between the two events.
    fn queue(&self, record: fn(&Event, &Stream) -> Result<(), RunError>) -> Result<(), RunError> {
        record(&self.events[0], &self.stream)?;
        self.plan.launches.iter().try_for_each(|launch| self.queue_turns(launch))?;
        record(&self.events[1], &self.stream)
    }

    /// Each part is four times as long as the last, so the device is seldom kept waiting for the host.
    /// Turns that were queued past a fixed point see that for themselves, and end at once.
    fn queue_turns(&self, launch: &Launch) -> Result<(), RunError> {
        let queue = |turns| {
            // SAFETY: the stream and the buffers are live, and the caller of `new` vouched that the launches
            // fit the kernels.
            unsafe { self.code.queue(launch, turns, &self.addresses, self.stream.handle) }
                .doing("launching a kernel")
        };
        let mut next = 0;
        if let Some((id, watch)) = self.plan.watch(launch) {
            while launch.repeat - next > MOST_UNWATCHED_TURNS.max(3 * next) {
                let end = (4 * next).max(2);
                queue(next..end)?;
                next = watch.after(end - 1, self.word(id)?);
            }
        }
        queue(next..launch.repeat)
    }

    /// A buffer of one `u64`, once all that is queued has run.
    fn word(&self, id: BufferId) -> Result<u64, RunError> {
        let mut word = [0];
        self.memory[id.0].read(&mut word, &self.stream).map(|()| word[0])
    }
}

fn statuses(plan: &LaunchPlan) -> impl Iterator<Item = BufferId> {
    (0..plan.buffers.len()).filter(|&id| plan.buffers[id].role == Role::Status).map(BufferId)
}

/// The buffer whose memory holds this one: the input that it replaces, or itself.
fn home(plan: &LaunchPlan, id: usize) -> usize {
    plan.in_place.iter().find(|(_, output)| output.0 == id).map_or(id, |(input, _)| input.0)
}

/// One allocation a buffer, so that a memory checker sees each one's end.
fn allocate(device: &Device, plan: &LaunchPlan) -> Result<Vec<DeviceBuffer>, RunError> {
    let mut sizes = vec![0; plan.buffers.len()];
    for (id, buffer) in plan.buffers.iter().enumerate() {
        let size = &mut sizes[home(plan, id)];
        *size = buffer.bytes().max(*size);
    }
    let needed = sizes.iter().fold(0u64, |sum, &size| sum.saturating_add(size as u64));
    let free = device.free_memory()?;
    let too_much = RunError::DeviceMemory { needed, free };
    if needed > free {
        return Err(too_much);
    }
    match sizes.into_iter().map(|size| device.allocate(size)).collect() {
        Err(RunError::DeviceMemory { .. }) => Err(too_much),
        allocated => allocated,
    }
}
