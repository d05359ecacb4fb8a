#!/usr/bin/env python3
"""Measures Leveret's memory and lateness while it holds millions of timed messages.

Most fall due far ahead, at random times. Scattered among them are those of a burst, 10,000 a second,
which are consumed after a restart. Needs Linux.
"""

import argparse
import random
import signal
import socket
import struct
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from bench import TARGET_DIR, find_leveret
from bench_brokers import Leveret

DAY_MS = 86_400_000
BURST_PER_MS = 10
BURST_MS = 5_000
# How the time is given, and how far ahead the scattered messages reach.
HORIZONS = {"x-deliver-at": 365 * DAY_MS, "x-delay": 49 * DAY_MS, "expiration": 365 * DAY_MS}
METHOD, HEADER, BODY = 1, 2, 3


def short(text: str) -> bytes:
    return bytes([len(text)]) + text.encode()


def sized(content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + content


def table(entries: dict[str, str]) -> bytes:
    return sized(
        b"".join(short(key) + b"S" + sized(text.encode()) for key, text in entries.items())
    )


def frame(kind: int, channel: int, payload: bytes) -> bytes:
    return struct.pack(">BH", kind, channel) + sized(payload) + b"\xce"


def method(channel: int, class_id: int, method_id: int, arguments: bytes = b"") -> bytes:
    return frame(METHOD, channel, struct.pack(">HH", class_id, method_id) + arguments)


def now_ms() -> float:
    return time.time() * 1000


class Client:
    def __init__(self, url: str) -> None:
        address = urlsplit(url)
        self.socket = socket.create_connection((address.hostname, address.port or 5672))
        self.input = self.socket.makefile("rb")
        self.call(b"AMQP\0\0\x09\x01")
        login = table({}) + short("PLAIN") + sized(b"\0guest\0guest") + short("en_US")
        self.call(method(0, 10, 11, login))
        tuning = method(0, 10, 31, struct.pack(">HIH", 1, 131072, 0))
        self.call(tuning + method(0, 10, 40, short("/") + b"\0\0"))
        self.call(method(1, 20, 10, b"\0"))

    def read(self) -> tuple[int, bytes]:
        kind, _, size = struct.unpack(">BHI", self.input.read(7))
        payload = self.input.read(size + 1)[:-1]
        if kind == METHOD and payload[:4] in (b"\0\x0a\0\x32", b"\0\x14\0\x28"):
            sys.exit(f"error: the broker refused: {payload[7:-4].decode()}")
        return kind, payload

    def call(self, request: bytes) -> None:
        self.socket.sendall(request)
        self.read()

    def declare(self, queue: str, arguments: dict[str, str]) -> None:
        self.call(method(1, 50, 10, b"\0\0" + short(queue) + b"\x02" + table(arguments)))


def publishes(how: str, messages: int, burst_at: int) -> Iterator[bytes]:
    """In runs short enough that one reading of the clock serves for each."""
    routes = {"x-delay": ("delays", "due"), "expiration": ("", "waiting")}
    exchange, key = routes.get(how, ("", "due"))
    publish = method(1, 60, 40, b"\0\0" + short(exchange) + short(key) + b"\0")
    burst = [burst_at + n // BURST_PER_MS for n in range(BURST_MS * BURST_PER_MS)]
    in_burst = dict(zip(random.sample(range(messages), len(burst)), burst, strict=True))
    for first in range(0, messages, 200):
        now, run = int(now_ms()), []
        for number in range(first, min(first + 200, messages)):
            due = in_burst.get(number) or now + random.randrange(DAY_MS, HORIZONS[how])
            if how == "expiration":
                properties = b"\x11\0\x02" + short(str(due - now))
            else:
                value = struct.pack(">q", due if how == "x-deliver-at" else due - now)
                properties = b"\x30\0" + sized(short(how) + b"l" + value) + b"\x02"
            header = frame(HEADER, 1, struct.pack(">HHQ", 60, 0, 16) + properties)
            run.append(publish + header + frame(BODY, 1, struct.pack(">qq", due, number)))
        yield b"".join(run)


def measure(broker: Leveret, how: str, messages: int) -> str:
    broker.start()
    client = Client(broker.url)
    client.declare("due", {})
    client.declare("waiting", {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "due"})
    exchange = short("delays") + short("x-delayed-message") + b"\x02"
    client.call(method(1, 40, 10, b"\0\0" + exchange + table({"x-delayed-type": "fanout"})))
    client.call(method(1, 50, 20, b"\0\0" + short("due") + short("delays") + b"\0\0" + table({})))
    burst_at = int(now_ms()) + 2_000 + messages // 400
    for run in publishes(how, messages, burst_at):
        client.socket.sendall(run)
    client.call(method(1, 20, 40, struct.pack(">HBHH", 200, 0, 0, 0)))
    peak = broker.mebibytes("VmHWM")
    broker.stop(signal.SIGKILL)
    broker.start()
    client = Client(broker.url)
    client.call(method(1, 60, 20, b"\0\0" + short("due") + short("") + b"\x02" + table({})))
    if now_ms() > burst_at:
        sys.exit("error: publishing outlasted the wait for the burst; is the machine busy?")
    lateness: list[float] = []
    while len(lateness) < BURST_MS * BURST_PER_MS:
        kind, payload = client.read()
        if kind == BODY:
            lateness.append(now_ms() - struct.unpack(">qq", payload)[0])
    lateness.sort()
    peak = max(peak, broker.mebibytes("VmHWM"))
    p50, p99 = (lateness[len(lateness) * share // 100] for share in (50, 99))
    return f"| `{how}` | {peak:.0f} MiB | {lateness[0]:.1f} / {p50:.1f} / {p99:.1f} ms |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--by", action="append", choices=HORIZONS, help="how times are given; default: each way")
    add("--leveret", metavar="BINARY", help="default: built with cargo build --release")
    add("--messages", type=int, default=10_000_000, metavar="N", help="default: %(default)s")
    arguments = parser.parse_args()
    if arguments.messages < BURST_MS * BURST_PER_MS:
        parser.error(f"the burst alone has {BURST_MS * BURST_PER_MS} messages")
    binary = find_leveret(arguments.leveret)
    print("| Timed by | Peak memory | Lateness: least / p50 / p99 |\n| --- | --- | --- |")
    for how in arguments.by or HORIZONS:
        with (
            tempfile.TemporaryDirectory(prefix="bench-", dir=TARGET_DIR) as folder,
            closing(Leveret(binary, Path(folder), core=0)) as broker,
        ):
            print(measure(broker, how, arguments.messages), flush=True)


if __name__ == "__main__":
    main()
