//! Has the driver compile PTX, and launches the kernels in it.

use std::ffi::{CStr, CString, c_void};
use std::ops::Range;
use std::ptr;

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::CUjit_option::*;
use cudarc::driver::{DriverError, result, sys};
use dda_abi::{Entry, Launch, RunError};

use crate::Device;
use crate::driver::{Doing, Owned, describe};
use crate::shape::Shape;

/// The shared memory that a kernel may use without asking.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

/// The kernels of a plan, on a device.
pub struct Code {
    kernels: Vec<Kernel>,
    _module: Owned<sys::CUmodule>,
}

struct Kernel {
    function: sys::CUfunction,
    block: u32,
    shared_bytes: u32,
    /// Whether it may start while the launch before it ends, as it waits for that itself.
    overlaps: bool,
}

// SAFETY: a function is a handle into the module, and may go to any thread with it.
unsafe impl Send for Code {}

impl Code {
    /// The device must be bound, and have admitted the entries.
    pub fn load(device: &Device, ptx: &str, entries: &[Entry]) -> Result<Code, RunError> {
        let module = compile(device, &c_string(ptx)?)?;
        let kernels =
            entries.iter().map(|entry| Kernel::find(device, &module, entry)).collect::<Result<_, _>>()?;
        Ok(Code { kernels, _module: module })
    }

    /// Queues some turns of a launch. `buffers` holds the address of each of the plan's buffers.
    ///
    /// # Safety
    ///
    /// The launch must fit its kernel's parameters, and the buffers and the stream must be live.
    /// A kernel for `sm_90` or later must start with `griddepcontrol.wait`, as launches overlap.
    pub unsafe fn queue(
        &self,
        launch: &Launch,
        turns: Range<u64>,
        buffers: &[u64],
        stream: sys::CUstream,
    ) -> Result<(), DriverError> {
        let Kernel { function, block, shared_bytes, overlaps } = self.kernels[launch.entry];
        let shape = Shape { grid: launch.grid as u32, block, shared_bytes };
        let addresses = launch.buffers.iter().map(|id| buffers[id.0]);
        let mut fixed: Vec<u64> = addresses.chain(launch.args.iter().map(|&arg| arg as u64)).collect();
        for mut turn in turns {
            let values = fixed.iter_mut().chain([&mut turn]);
            let mut parameters: Vec<*mut c_void> = values.map(|value| ptr::from_mut(value).cast()).collect();
            // SAFETY: each parameter points to 64 bits, which the driver copies before it returns. The
            // caller vouches for the rest.
            unsafe { shape.launch(function, stream, &mut parameters, overlaps) }?;
        }
        Ok(())
    }
}

impl Device {
    /// Has the driver compile PTX into its own cache, so that loading it later is quick.
    pub fn precompile(&self, ptx: &str) -> Result<(), RunError> {
        self.bind()?;
        compile(self, &c_string(ptx)?).map(drop)
    }
}

fn compile(device: &Device, ptx: &CStr) -> Result<Owned<sys::CUmodule>, RunError> {
    let mut log = [0u8; 4096];
    let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len() - 1)];
    let mut module = ptr::null_mut();
    // SAFETY: the text ends in a zero, and the two options give the log's address and its room.
    unsafe {
        sys::cuModuleLoadDataEx(
            &mut module,
            ptx.as_ptr().cast(),
            2,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        )
    }
    .result()
    .map_err(|error| {
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        RunError::Failed(
            format!("the driver cannot load the kernels: {}\n{log}", describe(error)).trim().into(),
        )
    })?;
    // SAFETY: the module has just been loaded in this context.
    Ok(unsafe { Owned::new(&device.context, module, result::module::unload) })
}

impl Kernel {
    fn find(device: &Device, module: &Owned<sys::CUmodule>, entry: &Entry) -> Result<Kernel, RunError> {
        let Entry { name, block, shared_bytes } = entry;
        let loading = format!("loading kernel {name}");
        // SAFETY: the module is loaded.
        let function =
            unsafe { result::module::get_function(module.handle, c_string(name)?) }.doing(&loading)?;
        let get = |attribute| {
            // SAFETY: the function is in that module.
            unsafe { result::function::get_function_attribute(function, attribute) }.doing(&loading)
        };
        let most = get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        let overlaps = device.overlaps_launches && get(CU_FUNC_ATTRIBUTE_PTX_VERSION)? >= 90;
        if *block > most as u32 {
            return Err(RunError::Failed(format!(
                "a block of kernel {name} has {block} threads, but its registers allow at most {most}"
            )));
        }
        if *shared_bytes > DEFAULT_SHARED_BYTES {
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is in that module.
            unsafe { result::function::set_function_attribute(function, attribute, *shared_bytes as i32) }
                .doing(&loading)?;
        }
        Ok(Kernel { function, block: *block, shared_bytes: *shared_bytes as u32, overlaps })
    }
}

fn c_string(text: &str) -> Result<CString, RunError> {
    CString::new(text).map_err(|error| RunError::Failed(format!("the kernels are malformed: {error}")))
}
