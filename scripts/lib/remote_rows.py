"""The rows of scripts/peers for the remote device, over loopback on PoCL."""

import os
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path

from pairs import PITOT, Line, compare, estimate, output_of

COPY = 64 << 20


@contextmanager
def served(scratch: Path) -> Iterator[list[str]]:
    """Gives the words that run a program remotely, up to the --."""
    if not (scratch / "keys").exists():
        output_of(str(PITOT), "remote", "keys", str(scratch / "keys"))
    keys = f"--keys={scratch / 'keys'}"
    with subprocess.Popen(
        [PITOT, "serve", keys, "--listen=127.0.0.1:0"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as server:
        try:
            assert server.stdout is not None
            yield [str(PITOT), "remote", "run", keys, f"--server={server.stdout.readline().split()[-1]}"]
        finally:
            server.terminate()


def bare_tls_seconds(keys: Path) -> float:
    """For one copy between two processes that do nothing else, with the same library and cipher."""
    repeats, data = 6, bytearray(COPY)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        if (child := os.fork()) == 0:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            with context.wrap_socket(socket.create_connection(listener.getsockname())) as sender:
                for _ in range(repeats + 1):
                    sender.sendall(data)
                sender.recv(1)
            os._exit(0)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(keys / "server.crt", keys / "server.key")
        with context.wrap_socket(listener.accept()[0], server_side=True) as receiver:
            ends = []
            for _ in range(repeats + 1):
                rest = memoryview(data)
                while rest:
                    rest = rest[receiver.recv_into(rest) :]
                ends.append(time.perf_counter())
        os.waitpid(child, 0)
    return (ends[-1] - ends[0]) / repeats


def calls_and_copies(scratch: Path, pairs: int) -> list[Line]:
    (scratch / "headers").mkdir(exist_ok=True)
    (scratch / "headers/factor.h").write_text("#define FACTOR 3\n")
    probe = [str(PITOT.with_name("opencl_probe")), "speeds"]
    with served(scratch) as front, chdir(scratch):
        rounds = []
        for _ in range(pairs):
            local, remote = (
                [float(word) for word in output_of(*words).split()]
                for words in (probe, [*front, "--", *probe])
            )
            rounds.append((remote, [*local[:2], *[bare_tls_seconds(scratch / "keys")] * 2]))
    lines = []
    for i, (name, target) in enumerate(
        [
            ("launch and finish / local", 4),
            ("queued launch / local", 3),
            ("upload / bare TLS", 0.8),
            ("download / bare TLS", 0.8),
        ]
    ):
        ours, theirs = (estimate([pair[side][i] for pair in rounds]).value for side in (0, 1))
        ratio = estimate([(remote[i] / peer[i]) ** (1 if i < 2 else -1) for remote, peer in rounds])
        detail = (
            f"{ours * 1e6:.1f} against {theirs * 1e6:.1f} us"
            if i < 2
            else f"{COPY / ours / 1e9:.2f} against {COPY / theirs / 1e9:.2f} GB/s"
        )
        lines.append(Line(f"remote: {name}", ratio, target, i >= 2, detail))
    return lines


def oblivious_gemm(scratch: Path, pairs: int) -> list[Line]:
    """By the wall clock. The last CPU is the senders', and so the device's on neither side."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:-1]))

    def seconds(*words: str) -> float:
        return float(output_of(*words, str(PITOT.with_name("opencl_probe")), "multiplies"))

    with served(scratch) as front:
        sides = ([*front, "--oblivious", "--round-to=100ms", "--"], ["taskset", "-c", cpus])
        for words in sides:
            seconds(*words)
        found = compare(lambda: seconds(*sides[0]), lambda: seconds(*sides[1]), max(2, pairs // 2))
    return [
        Line(
            "remote: oblivious GEMM time / local",
            found.ratio,
            1.1,
            False,
            f"{found.ours * 1e3:.1f} against {found.theirs * 1e3:.1f} ms",
        )
    ]
