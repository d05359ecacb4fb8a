//! The named workloads, and how options change them.

use std::mem;
use std::num::NonZeroU32;
use std::time::Duration;

use super::args::{Overrides, Workload};
use super::queue_argument::{ArgumentValue, QueueArgument};
use super::{Flow, Length, Marking, OptionError, PerfArgs, Phase, Plan, Routing, Timing};

const TIMING: Timing = Timing { warm_up: Duration::from_secs(1), duration: Duration::from_secs(4) };
const CONCURRENCY: u32 = 16;
/// Each queue of a flow has a connection, and a record for each producer.
const MAX_FLOW_QUEUES: u32 = 1_000;

impl PerfArgs {
    pub(crate) fn plan(&self) -> Result<Plan, OptionError> {
        let mut options = self.overrides.clone();
        let plan = preset(self.workload).changed_by(&mut options);
        if let Some(flag) = options.first_remaining() {
            return Err(OptionError::Inapplicable { flag, workload: self.workload_name() });
        }
        if let Plan::Flow(flow) = &plan {
            flow.validate()?;
        }
        Ok(plan)
    }

    pub(crate) fn name_prefix(&self) -> String {
        let name = self.name.clone().unwrap_or_else(|| format!("{:08x}", fastrand::u32(..)));
        format!("perf-{name}")
    }
}

fn preset(workload: Workload) -> Plan {
    let fast = Flow {
        routing: Routing::Direct,
        marking: Marking::None,
        length: Length::Timed(TIMING),
        body_bytes: 16,
        persistent: false,
        described: false,
        producers: 1,
        consumers: 1,
        queues: 1,
        prefetch: 0,
        confirm_window: None,
        ack_every: None,
        per_second: None,
        queue_arguments: Vec::new(),
    };
    let small = Flow { body_bytes: 256, ..fast.clone() };
    let acked = Flow { prefetch: 1_000, ack_every: NonZeroU32::new(1), ..small.clone() };
    let safe = Flow {
        body_bytes: 1_024,
        persistent: true,
        described: true,
        confirm_window: NonZeroU32::new(1_000),
        ..acked.clone()
    };
    let text = |key, text: &str| vec![QueueArgument::new(key, ArgumentValue::Text(text.into()))];
    let integer = |key, number| vec![QueueArgument::new(key, ArgumentValue::Integer(number))];

    Plan::Flow(match workload {
        Workload::Fast => fast,
        Workload::Safe => safe,
        Workload::SafeWide => Flow {
            queues: 100,
            producers: 100,
            consumers: 100,
            confirm_window: NonZeroU32::new(10),
            prefetch: 10,
            ..safe
        },
        Workload::SafeOne => Flow { confirm_window: NonZeroU32::new(1), consumers: 0, ..safe },
        Workload::SafeDelayed => Flow { marking: Marking::Delay, ..safe },
        Workload::SafeDeduplicated => {
            Flow { queue_arguments: integer("x-deduplication-window", 60_000), ..safe }
        }
        Workload::SafeOrdered => Flow {
            marking: Marking::OrderingKey,
            queue_arguments: text("x-ordered-by", &format!("header:{}", Marking::KEY_HEADER)),
            ..safe
        },
        Workload::Fanout => Flow { routing: Routing::Fanout, queues: 20, consumers: 20, ..small },
        Workload::Topic => Flow { routing: Routing::Topic, queues: 100, consumers: 100, ..small },
        Workload::Large => Flow { body_bytes: 1 << 20, ..fast },
        Workload::Latency => Flow { per_second: NonZeroU32::new(10_000), ..small },
        Workload::Priority => Flow {
            marking: Marking::Priority,
            queue_arguments: integer("x-max-priority", Marking::TOP_PRIORITY.into()),
            ..acked
        },
        Workload::DeadLetter => Flow { routing: Routing::DeadLetter, ack_every: None, ..acked },
        Workload::Quorum => Flow { queue_arguments: text("x-queue-type", "quorum"), ..safe },
        Workload::Stream => Flow { queue_arguments: text("x-queue-type", "stream"), ..safe },
        Workload::Backlog => Flow {
            length: Length::Backlog(2_000_000, Phase::Both),
            persistent: true,
            confirm_window: NonZeroU32::new(20_000),
            prefetch: 2_000,
            ack_every: NonZeroU32::new(100),
            ..fast
        },
        Workload::Queues => {
            return Plan::Queues { count: 5_000, concurrency: CONCURRENCY, arguments: Vec::new() };
        }
        Workload::Connections => {
            return Plan::Connections { count: 5_000, concurrency: CONCURRENCY };
        }
        Workload::Churn => return Plan::Churn { timing: TIMING, concurrency: CONCURRENCY },
    })
}

impl Plan {
    fn changed_by(self, options: &mut Overrides) -> Self {
        match self {
            Self::Flow(flow) => Self::Flow(flow.changed_by(options)),
            Self::Queues { count, concurrency, arguments } => Self::Queues {
                count: options.queues.take().unwrap_or(count),
                concurrency: options.concurrency.take().unwrap_or(concurrency),
                arguments: merge(arguments, options),
            },
            Self::Connections { count, concurrency } => Self::Connections {
                count: options.connections.take().unwrap_or(count),
                concurrency: options.concurrency.take().unwrap_or(concurrency),
            },
            Self::Churn { timing, concurrency } => Self::Churn {
                timing: timing.changed_by(options),
                concurrency: options.concurrency.take().unwrap_or(concurrency),
            },
        }
    }
}

impl Timing {
    fn changed_by(self, options: &mut Overrides) -> Self {
        Self {
            warm_up: options.warm_up.take().unwrap_or(self.warm_up),
            duration: options.duration.take().unwrap_or(self.duration),
        }
    }
}

impl Flow {
    fn changed_by(self, options: &mut Overrides) -> Self {
        let queues = options.queues.take().unwrap_or(self.queues);
        let producers = if self.has_producer_per_queue() { queues } else { self.producers };
        let length = match (self.length, options.messages.take()) {
            (Length::Backlog(count, phase), messages) => {
                Length::Backlog(messages.unwrap_or(count), options.phase.take().unwrap_or(phase))
            }
            (_, Some(count)) | (Length::Messages(count), None) => Length::Messages(count),
            (Length::Timed(timing), None) => Length::Timed(timing.changed_by(options)),
        };
        let or_off = |option: Option<u32>, preset| option.map_or(preset, NonZeroU32::new);
        Self {
            length,
            queues,
            producers: options.producers.take().unwrap_or(producers),
            consumers: options.consumers.take().unwrap_or(self.consumers / self.queues * queues),
            body_bytes: options.size.take().unwrap_or(self.body_bytes),
            persistent: options.persistent.take().unwrap_or(self.persistent),
            prefetch: options.prefetch.take().unwrap_or(self.prefetch),
            confirm_window: or_off(options.confirm_window.take(), self.confirm_window),
            ack_every: or_off(options.ack_every.take(), self.ack_every),
            per_second: or_off(options.rate.take(), self.per_second),
            queue_arguments: merge(self.queue_arguments, options),
            ..self
        }
    }

    fn has_producer_per_queue(&self) -> bool {
        matches!(self.routing, Routing::Direct | Routing::DeadLetter)
    }

    fn validate(&self) -> Result<(), OptionError> {
        let Self { queues, producers, consumers, prefetch, .. } = *self;
        if queues > MAX_FLOW_QUEUES {
            return Err(OptionError::TooManyQueues(MAX_FLOW_QUEUES));
        }
        if self.has_producer_per_queue() && producers < queues {
            return Err(OptionError::TooFew { flag: "--producers", queues });
        }
        if (1..queues).contains(&consumers) {
            return Err(OptionError::TooFew { flag: "--consumers", queues });
        }
        if consumers > queues && self.queue_type() == "stream" {
            return Err(OptionError::SharedStream);
        }
        match self.ack_every {
            Some(every) if prefetch != 0 && every.get() > prefetch.into() => {
                Err(OptionError::AckBeyondPrefetch { every, prefetch })
            }
            _ => Ok(()),
        }
    }
}

/// An argument given again replaces the earlier one.
fn merge(mut arguments: Vec<QueueArgument>, options: &mut Overrides) -> Vec<QueueArgument> {
    for argument in mem::take(&mut options.queue_arguments) {
        arguments.retain(|earlier| earlier.key != argument.key);
        arguments.push(argument);
    }
    arguments
}
