"""Runs one messaging scenario with pika. Usage: scenarios.py URL SCENARIO"""

import sys
import time
import uuid
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import pika
from pika.adapters.blocking_connection import BlockingChannel
from pika.exceptions import UnroutableError
from pika.exchange_type import ExchangeType
from pika.spec import Basic, BasicProperties

PATIENCE_SECS = 10
DIRECT_REPLY_TO = "amq.rabbitmq.reply-to"
PERSISTENT = BasicProperties(delivery_mode=2)


class Delivery(NamedTuple):
    method: Basic.Deliver
    properties: BasicProperties
    body: bytes


class Inbox:
    """A consumer whose deliveries are taken one at a time."""

    def __init__(self, channel: BlockingChannel, queue: str, *, auto_ack: bool) -> None:
        self.channel = channel
        self.waiting: deque[Delivery] = deque()
        channel.basic_consume(
            queue,
            lambda _, *delivery: self.waiting.append(Delivery(*delivery)),
            auto_ack=auto_ack,
        )

    def take(self) -> Delivery:
        deadline = time.monotonic() + PATIENCE_SECS
        while not self.waiting:
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise TimeoutError("no delivery arrived")
            self.channel.connection.process_data_events(remaining)
        return self.waiting.popleft()

    def ack(self, delivery: Delivery) -> None:
        self.channel.basic_ack(delivery.method.delivery_tag or 0)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"{what}: wanted {wanted!r}, found {found!r}")


def connect() -> BlockingChannel:
    """A channel on a connection of its own."""
    return pika.BlockingConnection(pika.URLParameters(sys.argv[1])).channel()


def unique_name() -> str:
    return f"clients.python.{uuid.uuid4()}"


def private_queue(channel: BlockingChannel) -> str:
    return str(channel.queue_declare("", exclusive=True).method.queue)


def durable_queue(channel: BlockingChannel) -> str:
    return str(channel.queue_declare(unique_name(), durable=True).method.queue)


def drain(channel: BlockingChannel, queue: str) -> list[str]:
    bodies = []
    while (body := channel.basic_get(queue, auto_ack=True)[2]) is not None:
        bodies.append(body.decode())
    return bodies


def work_queue() -> None:
    """A busy worker is passed over, and its task goes to another when it leaves."""
    producer, stuck, worker = connect(), connect(), connect()
    queue = durable_queue(producer)
    tasks = [f"task {number}".encode() for number in range(6)]
    for task in tasks:
        producer.basic_publish("", queue, task, PERSISTENT)

    stuck.basic_qos(prefetch_count=1)
    expect("held task", Inbox(stuck, queue, auto_ack=False).take().body, tasks[0])
    worker.basic_qos(prefetch_count=1)
    inbox = Inbox(worker, queue, auto_ack=False)

    def work_on(task: bytes, *, redelivered: bool) -> None:
        delivery = inbox.take()
        expect("task", delivery.body, task)
        expect("redelivered", delivery.method.redelivered, redelivered)
        inbox.ack(delivery)

    for task in tasks[1:]:
        work_on(task, redelivered=False)
    stuck.connection.close()
    work_on(tasks[0], redelivered=True)
    worker.connection.close()
    expect("tasks left", producer.queue_delete(queue).method.message_count, 0)


def check_routes(
    kind: ExchangeType,
    keys: list[str],
    subscribers: list[tuple[list[str], list[str]]],
) -> None:
    """Publishes each key as a body. A subscriber is its bindings and what it must get."""
    publisher, subscriber = connect(), connect()
    exchange = unique_name()
    publisher.exchange_declare(exchange, kind, auto_delete=True)
    queues = [private_queue(subscriber) for _ in subscribers]
    for queue, (bindings, _) in zip(queues, subscribers, strict=True):
        for binding in bindings:
            subscriber.queue_bind(queue, exchange, binding)

    # Once confirmed, a message is in every queue that it will ever reach.
    publisher.confirm_delivery()
    for key in keys:
        publisher.basic_publish(exchange, key, key.encode())
    for queue, (bindings, wanted) in zip(queues, subscribers, strict=True):
        expect(f"messages for {bindings}", drain(subscriber, queue), wanted)


def publish_subscribe() -> None:
    keys = ["opened", "paid", "发货"]
    check_routes(ExchangeType.fanout, keys, [([""], keys), (["x"], keys), ([], [])])


def routing() -> None:
    check_routes(
        ExchangeType.direct,
        ["info", "error", "debug", "warning"],
        [(["error"], ["error"]), (["warning", "error"], ["error", "warning"])],
    )


def topics() -> None:
    check_routes(
        ExchangeType.topic,
        ["order", "order.paid", "order.eu.paid", "refund.paid", "refund"],
        [
            (["order.*"], ["order.paid"]),
            (["order.#"], ["order", "order.paid", "order.eu.paid"]),
            (["*.paid", "#.paid"], ["order.paid", "order.eu.paid", "refund.paid"]),
        ],
    )


def check_calls(client: BlockingChannel, reply_to: str) -> None:
    """The server answers each request with its body in capitals."""
    server = connect()
    queue = private_queue(server)
    requests = Inbox(server, queue, auto_ack=False)
    replies = Inbox(client, reply_to, auto_ack=True)
    for call, (question, answer) in enumerate([(b"ab", b"AB"), (b"cd", b"CD")]):
        asking = BasicProperties(reply_to=reply_to, correlation_id=str(call))
        client.basic_publish("", queue, question, asking)

        request = requests.take()
        answering = BasicProperties(correlation_id=request.properties.correlation_id)
        address = str(request.properties.reply_to)
        server.basic_publish("", address, request.body.upper(), answering)
        requests.ack(request)

        reply = replies.take()
        expect("reply", reply.body, answer)
        expect("correlation id", reply.properties.correlation_id, str(call))


def rpc() -> None:
    client = connect()
    check_calls(client, private_queue(client))


def direct_reply_to() -> None:
    check_calls(connect(), DIRECT_REPLY_TO)


def confirms() -> None:
    """Confirmed messages are in their queue, and an unroutable one comes back first."""
    channel = connect()
    queue = durable_queue(channel)
    channel.confirm_delivery()
    bodies = [str(number) for number in range(100)]
    for body in bodies:
        channel.basic_publish("", queue, body.encode(), PERSISTENT, mandatory=True)
    expect("stored messages", drain(connect(), queue), bodies)
    channel.queue_delete(queue)

    returned = []
    try:
        channel.basic_publish("", queue, b"lost", mandatory=True)
    except UnroutableError as error:
        returned = [(each.method.reply_code, each.body) for each in error.messages]
    expect("returned messages", returned, [(312, b"lost")])


SCENARIOS: dict[str, Callable[[], None]] = {
    "work-queue": work_queue,
    "publish-subscribe": publish_subscribe,
    "routing": routing,
    "topics": topics,
    "rpc": rpc,
    "direct-reply-to": direct_reply_to,
    "confirms": confirms,
}

if __name__ == "__main__":
    SCENARIOS[sys.argv[2]]()
