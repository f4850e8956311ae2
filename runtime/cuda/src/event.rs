//! Points in a stream's work, to wait for and to time.

use std::time::Duration;

use cudarc::driver::result::event;
use cudarc::driver::sys;
use dda_abi::RunError;

use crate::driver::{Doing, Owned};
use crate::{Device, Stream};

/// A point in a stream's work.
pub struct Event(Owned<sys::CUevent>);

impl Device {
    pub fn event(&self) -> Result<Event, RunError> {
        let _caller = self.enter()?;
        let handle = event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).doing("making an event")?;
        // SAFETY: the event has just been made in this context.
        Ok(Event(unsafe { Owned::new(&self.context, handle, event::destroy) }))
    }
}

impl Event {
    /// Puts it after all that is queued on the stream.
    pub fn record(&self, stream: &Stream) -> Result<(), RunError> {
        let _caller = self.0.enter()?;
        // SAFETY: the event and the stream are live.
        unsafe { event::record(self.0.handle, stream.handle) }.doing("recording an event")
    }

    /// The same on a stream that is being captured: each launch of the graph records it.
    pub(crate) fn record_in_graph(&self, stream: &Stream) -> Result<(), RunError> {
        let _caller = self.0.enter()?;
        let flags = sys::CUevent_record_flags::CU_EVENT_RECORD_EXTERNAL as u32;
        // SAFETY: the event and the stream are live.
        unsafe { sys::cuEventRecordWithFlags(self.0.handle, stream.handle, flags) }
            .result()
            .doing("recording an event")
    }

    /// Returns at once if it has never been recorded.
    pub fn wait(&self) -> Result<(), RunError> {
        let _caller = self.0.enter()?;
        // SAFETY: the event is live.
        unsafe { event::synchronize(self.0.handle) }.doing("running what was queued")
    }

    /// Waits for it, and gives the device's time from an earlier event of its stream.
    pub fn since(&self, earlier: &Event) -> Result<Duration, RunError> {
        let _caller = self.0.enter()?;
        self.wait()?;
        // SAFETY: both events are live.
        let milliseconds =
            unsafe { event::elapsed(earlier.0.handle, self.0.handle) }.doing("timing its work")?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}
