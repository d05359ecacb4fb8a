"""Throwaway brokers for bench.py: on loopback, pinned to one core, with all files in one folder."""

import os
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

LOOPBACK = "127.0.0.1"
# RabbitMQ takes a minute to recover a large backlog.
PATIENCE_SECONDS = 300

Process = subprocess.Popen[bytes]


class RunError(Exception):
    pass


def pin_to(core: int) -> Callable[[], None]:
    return lambda: os.sched_setaffinity(0, {core})


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [bound.getsockname()[1] for bound in sockets]


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        # Connecting to a free port can, rarely, connect a socket to itself.
        return probe.connect_ex((LOOPBACK, port)) == 0 and probe.getsockname()[1] != port


class Broker(ABC):
    def __init__(self, folder: Path, core: int, port: int) -> None:
        self.folder = folder
        self.core = core
        self.port = port
        self.url = f"amqp://guest:guest@{LOOPBACK}:{port}/%2f"
        self.config = folder / "rabbitmq.conf"
        self.config.write_text(f"listeners.tcp.1 = {LOOPBACK}:{port}\n")
        self.output = folder / "output"
        # Settings meant for the user's own broker must not reach this one.
        inherited = os.environ.items()
        self.env = {
            key: text for key, text in inherited if not key.startswith(("RABBITMQ_", "ERL_"))
        }
        # In the order they started, so the broker is last.
        self.processes: list[Process] = []

    @abstractmethod
    def command(self) -> list[str | Path]: ...

    @property
    def pid(self) -> int:
        return self.processes[-1].pid

    def mebibytes(self, field: str) -> float:
        """A size from the process's status, such as VmRSS."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def start(self) -> float:
        """Waits until the port accepts, and returns the Unix time at which the process began."""
        began = time.time()
        self.spawn(self.command(), self.port)
        return began

    def spawn(self, command: list[str | Path], port: int) -> None:
        with self.output.open("ab") as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self.folder,
                    env=self.env,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    preexec_fn=pin_to(self.core),  # noqa: PLW1509 (there are no threads)
                )
            except OSError as error:
                raise RunError(f"cannot start {command[0]}: {error}") from error
        self.processes.append(process)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not accepts(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RunError(f"{command[0]} never opened port {port}\n{self.output_tail()}")
            time.sleep(0.001)

    def stop(self, stop_with: signal.Signals) -> None:
        self.processes[-1].send_signal(stop_with)
        try:
            self.processes[-1].wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired as error:
            raise RunError(f"the broker ignored {stop_with.name}\n{self.output_tail()}") from error
        self.processes.pop()

    def close(self) -> None:
        while self.processes:
            self.stop(signal.SIGKILL)

    def output_tail(self) -> str:
        lines = self.output.read_text(errors="replace").splitlines()[-10:]
        return "\n".join(f"  broker: {line}" for line in lines)


class Leveret(Broker):
    def __init__(self, binary: Path, folder: Path, core: int) -> None:
        port, management, prometheus = free_ports(3)
        super().__init__(folder, core, port)
        self.binary = binary
        self.management = f"http://{LOOPBACK}:{management}"
        self.metrics = f"http://{LOOPBACK}:{prometheus}/metrics"
        with self.config.open("a") as config:
            config.write(f"management.tcp.ip = {LOOPBACK}\nmanagement.tcp.port = {management}\n")
            config.write(f"prometheus.tcp.port = {prometheus}\n")

    def command(self) -> list[str | Path]:
        return [self.binary, "serve", "--config", self.config, "--data-dir", self.folder / "data"]


class RabbitMq(Broker):
    def __init__(self, server: Path, folder: Path, core: int) -> None:
        port, distribution_port, self.epmd_port = free_ports(3)
        super().__init__(folder, core, port)
        self.server = server
        (folder / "plugins").write_text("[].\n")
        self.env |= {
            # A conda environment keeps erl and epmd beside the server.
            "PATH": f"{server.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": LOOPBACK,
            "ERL_EPMD_PORT": str(self.epmd_port),
            "ERL_AFLAGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_NODENAME": "bench@localhost",
            "RABBITMQ_DIST_PORT": str(distribution_port),
            "RABBITMQ_CONFIG_FILE": str(self.config),
            "RABBITMQ_ADVANCED_CONFIG_FILE": str(folder / "advanced.config"),
            "RABBITMQ_CONF_ENV_FILE": str(folder / "rabbitmq-env.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "log"),
            "RABBITMQ_LOGS": "-",
            # Makes the start script become the Erlang VM, so its process id is the broker's.
            "RUNNING_UNDER_SYSTEMD": "true",
        }

    def command(self) -> list[str | Path]:
        return [self.server]

    def start(self) -> float:
        # Erlang would otherwise start an epmd of its own, as a daemon that outlives the run.
        if not self.processes:
            self.spawn(["epmd"], self.epmd_port)
        return super().start()
