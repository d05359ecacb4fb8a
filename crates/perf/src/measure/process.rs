//! What the generator and the broker have used so far.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::PerfError;

#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: Duration,
    pub resident_bytes: u64,
}

pub struct Process {
    pid: u32,
    system: System,
}

impl Process {
    pub fn find(pid: u32) -> Result<Self, PerfError> {
        let mut process = Self { pid, system: System::new() };
        process.usage()?;
        Ok(process)
    }

    pub fn usage(&mut self) -> Result<Usage, PerfError> {
        let pid = Pid::from_u32(self.pid);
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
        let process = self.system.process(pid).ok_or(PerfError::NoProcess(self.pid))?;
        let cpu = Duration::from_millis(process.accumulated_cpu_time());
        Ok(Usage { cpu, resident_bytes: process.memory() })
    }
}

/// Of this thread alone, in case the broker runs in the same process.
pub fn generator_cpu() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
