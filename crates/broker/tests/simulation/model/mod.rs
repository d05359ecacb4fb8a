//! Random operations on a queue and on a simple model of it, which must agree after each one.

mod arguments;
mod queue;

use fastrand::Rng;
use leveret_broker::Draft;
use leveret_core::queue::{ConsumerId, Outcome, Settlement};
use leveret_wire::table::Table;

use self::arguments::{Arguments, one_in};
use self::queue::{Item, Model, State};
use crate::letter::{Delivery, Letter};
use crate::machine::{Consumer, Machine, START};
use crate::seeds::for_seeds;

const QUEUE: &str = "work";
const DEAD: &str = "dead";
const OPERATIONS: usize = 150;

#[test]
fn a_queue_behaves_as_its_model_does() {
    for_seeds(60, |seed| {
        let mut run = Run::new(seed);
        for _ in 0..OPERATIONS {
            run = run.operate();
        }
        run.finish();
    });
}

struct Run {
    rng: Rng,
    machine: Machine,
    model: Model,
    dead: Model,
    consumer: Option<Consumer>,
    out: Vec<(Delivery, Option<ConsumerId>)>,
    published: u64,
}

#[track_caller]
fn assert_same(found: &[Delivery], expected: &[Item]) {
    let numbers: Vec<_> = found.iter().map(|delivery| delivery.number).collect();
    assert_eq!(numbers, expected.iter().map(|item| item.letter.number).collect::<Vec<_>>());
    for (found, item) in found.iter().zip(expected) {
        assert_eq!(
            (found.redelivered, found.failures, found.death.as_deref()),
            (item.redelivered.unwrap_or(found.redelivered), item.failures, item.death),
            "{item:?}"
        );
    }
}

impl Run {
    fn new(seed: u64) -> Self {
        let (mut rng, mut machine) = (Rng::with_seed(seed), Machine::new(seed));
        let arguments = Arguments::random(&mut rng);
        println!("{arguments:?}");
        machine.declare(DEAD, &Table::new());
        machine.declare(QUEUE, &arguments.table());
        let (model, dead) = (Model::new(arguments, START), Model::default());
        Self { rng, machine, model, dead, consumer: None, out: Vec::new(), published: 0 }
    }

    fn operate(mut self) -> Self {
        let operation = self.rng.u8(..100);
        println!("operation {operation} at {} ms", self.model.now - START);
        match operation {
            0..30 => self.publish(),
            30..42 => (0..self.rng.u8(1..8)).for_each(|_| self.get()),
            42..48 => self.subscribe(),
            48..52 => self.cancel(),
            52..75 => self.settle(),
            75..91 => self.wait(),
            91..94 => self.take_dead_letters(),
            94 => assert_eq!(self.machine.client.purge(QUEUE).unwrap(), self.model.purge()),
            95 => self.machine.idle(),
            _ => self = self.restart(),
        }
        self.compare();
        (0..self.rng.u8(..3)).for_each(|_| self.machine.step_storage());
        self.compare();
        self
    }

    fn compare(&mut self) {
        self.machine.catch_up();
        self.model.advance();
        self.dead.adopt(&mut self.model.dead_letters);
        if let Some(consumer) = &self.consumer {
            let deliveries = self.machine.receive(consumer);
            assert_same(&deliveries, &std::mem::take(&mut self.model.delivered));
            let id = Some(consumer.subscription.id);
            self.out.extend(deliveries.into_iter().map(|delivery| (delivery, id)));
        }
        for (name, model) in [(QUEUE, &self.model), (DEAD, &self.dead)] {
            let report = self.machine.queue(name).report();
            let (status, deaths) = (report.status, [report.dropped, report.dead_lettered]);
            let ready = model.tally(|state| state == State::Ready);
            let held = model.tally(|state| matches!(state, State::Held { .. }));
            let out = model.tally(|state| state == State::Out);
            assert_eq!(
                (status.ready, status.held, status.unacknowledged, deaths),
                (ready, held, out, model.deaths),
                "{name}, with {:?}",
                model.arguments
            );
        }
    }

    fn letter(&mut self) -> Letter {
        let rng = &mut self.rng;
        self.published += 1;
        let key = (rng.u8(..8) > 0).then(|| rng.u64(..6));
        // Among the messages of one key, priority would contend with order.
        let keyed_priority = key.filter(|_| self.model.arguments.ordered_by.is_some());
        Letter {
            number: self.published,
            is_transient: rng.u8(..4) == 0,
            priority: keyed_priority.map_or(rng.u8(..5), |key| key as u8 / 2),
            ttl_ms: one_in(4, rng, &[0, 1, 50, 200, 200, 1_000, 4_000]),
            deliver_after_ms: one_in(6, rng, &[1, 49, 199, 700, 3_000]),
            exchange_delay_ms: None,
            id: rng.bool().then(|| rng.u64(..100)),
            key,
        }
    }

    fn publish(&mut self) {
        let letters: Vec<_> = (0..self.rng.u8(1..14)).map(|_| self.letter()).collect();
        letters.iter().for_each(|letter| println!("{letter:?}"));
        assert_eq!(self.machine.publish(QUEUE, &letters), self.model.publish(&letters));
    }

    fn get(&mut self) {
        let acknowledges = self.rng.u8(..4) > 0;
        let found = self.machine.get(QUEUE, acknowledges).unwrap();
        assert_same(found.as_slice(), self.model.get().as_slice());
        match found {
            Some(delivery) if acknowledges => self.out.push((delivery, None)),
            Some(delivery) => self.model.settle(delivery.number, Outcome::Done),
            None => {}
        }
        self.compare();
    }

    fn subscribe(&mut self) {
        self.cancel();
        let prefetch = self.rng.u16(1..12);
        self.consumer = Some(self.machine.subscribe(QUEUE, Some(prefetch)));
        self.model.credit = prefetch.into();
    }

    fn cancel(&mut self) {
        if let Some(consumer) = self.consumer.take() {
            self.machine.client.cancel(&consumer.subscription);
            self.model.credit = 0;
        }
    }

    fn settle(&mut self) {
        use Outcome::{Done, Failed, Rejected, Returned};
        let outcome = self.rng.choice([Done, Done, Rejected, Failed, Failed, Returned]).unwrap();
        let arguments = &self.model.arguments;
        // What a consumer gets next would depend on whether the message must first be read back.
        if outcome != Done
            && (arguments.counts_deliveries()
                || arguments.is_limited()
                || arguments.ordered_by.is_some())
        {
            self.cancel();
        }
        self.pass_deadlines();
        self.rng.shuffle(&mut self.out);
        let count = self.rng.usize(..=self.out.len());
        // Retries are stored anew as they are read, so the first may die before the last is back.
        let may_die = self.model.arguments.is_limited()
            || self.model.out_deadlines().any(|at| at < self.model.now);
        if may_die && self.model.arguments.counts_deliveries() {
            for _ in 0..count {
                self.give_back(1, outcome);
                self.compare();
            }
        } else {
            self.give_back(count, outcome);
        }
    }

    /// In its last millisecond, whether a message that comes back expires depends on the disk.
    fn pass_deadlines(&mut self) {
        while self.model.out_deadlines().any(|at| at == self.model.now) {
            self.wait_for(1);
        }
    }

    fn give_back(&mut self, count: usize, outcome: Outcome) {
        let (queue, mut draft) = (self.machine.queue(QUEUE), Draft::default());
        let current = self.consumer.as_ref().map(|consumer| consumer.subscription.id);
        for (delivery, consumer) in self.out.drain(..count) {
            println!("{outcome:?} {}", delivery.number);
            draft.settle(&queue, Settlement { receipt: delivery.receipt, outcome, consumer });
            self.model.settle(delivery.number, outcome);
            self.model.credit += u64::from(consumer.is_some() && consumer == current);
        }
        self.machine.commit(&mut draft);
    }

    fn wait(&mut self) {
        let span_ms = self.rng.choice([1, 10, 50, 150, 600]).unwrap();
        self.wait_for(span_ms);
    }

    /// Stops just before each event and at it, so that nothing is early or late.
    fn wait_for(&mut self, span_ms: u64) {
        let end = self.model.now + span_ms;
        while self.model.now < end {
            let event = self.model.next_event().min(end);
            for now in [event - 1, event] {
                self.machine.set_time(now);
                self.model.now = now;
                self.compare();
            }
        }
    }

    fn take_dead_letters(&mut self) {
        let expected: Vec<_> = std::iter::from_fn(|| self.dead.get()).collect();
        expected.iter().for_each(|item| self.dead.settle(item.letter.number, Outcome::Done));
        assert_same(&self.machine.drain(DEAD), &expected);
    }

    fn restart(mut self) -> Self {
        self.cancel();
        let (is_crash, disk) = (self.rng.bool(), self.machine.disk.clone());
        if is_crash {
            self.out.clear();
            self.machine.node.sync().unwrap();
        } else {
            self.pass_deadlines();
            self.give_back(self.out.len(), Outcome::Interrupted);
            self.compare();
            self.machine.stop().unwrap();
        }
        let disk = if self.rng.bool() { disk.reboot() } else { disk.restart_process() };
        // One that is overdue dies only once it has been read, and so out of order.
        if !self.model.holds_short_lived() {
            self.model.now += self.rng.choice([0, 0, 100, 1_500]).unwrap();
        }
        self.model.restart(is_crash);
        self.dead.restart(is_crash);
        self.machine = Machine::open(disk, self.model.now, self.rng.u64(..)).unwrap();
        self
    }

    fn finish(mut self) {
        self.cancel();
        while self.model.tally(|_| true).count > 0 {
            self.subscribe();
            self.compare();
            self.give_back(self.out.len(), Outcome::Done);
            self.compare();
            self.wait();
        }
        self.take_dead_letters();
        self.machine.assert_gives_everything_back();
    }
}
