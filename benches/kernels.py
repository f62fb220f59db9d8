"""Compares running code through rmd-editor with a bare kernel under jupyter_client.

Run it with the Python of the test environment, on Linux, after `cargo build --release`:

    "$(tests/setup)/bin/python" benches/kernels.py

The two sides take turns, so that both meet the same load. It exits with 1 if a target is missed.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from jupyter_client.manager import start_new_kernel

Action = Callable[[], object]
KERNELS = {"r": "ir", "python": "python3"}


class ToolError(Exception):
    pass


class Server:
    """An rmd-editor process and a document."""

    def __init__(self, process: subprocess.Popen[str], document: Path) -> None:
        self.process, self.document = process, document
        client = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self.send({"id": 1, "method": method, "params": params})
        assert self.process.stdout
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool: str, **arguments: object) -> str:
        arguments["file_path"] = str(self.document)
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result["isError"]:
            raise ToolError(result["content"][0]["text"])
        return "\n".join(block["text"] for block in result["content"] if "text" in block)

    def run_chunk(self) -> str:
        return self.call("execute_cell", index=0, timeout=300)

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) * 1024 / 1e6


@contextmanager
def serving(binary: Path, text: str, name: str = "a.Rmd") -> Iterator[Server]:
    """Serves a document in a folder of its own."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([binary], stdin=pipe, stdout=pipe, text=True) as process,
    ):
        document = Path(folder, name)
        document.write_text(text)
        yield Server(process, document)


def chunks(language: str, *codes: str) -> str:
    return "\n".join(f"```{{{language}}}\n{code}\n```\n" for code in codes)


@contextmanager
def ours(binary: Path, language: str) -> Iterator[Action]:
    with serving(binary, chunks(language, "40 + 2")) as server:

        def run() -> None:
            assert server.run_chunk().endswith("42")

        yield run


@contextmanager
def bare(language: str) -> Iterator[Action]:
    manager, client = start_new_kernel(kernel_name=KERNELS[language], stderr=subprocess.DEVNULL)

    def run() -> None:
        reply = client.execute_interactive("40 + 2", output_hook=lambda _: None)
        assert reply["content"]["status"] == "ok"

    try:
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def first_result(start: Callable[[], AbstractContextManager[Action]]) -> float:
    began = time.perf_counter()
    with start() as run:
        run()
        return time.perf_counter() - began


def seconds(action: Action) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def compare(name: str, target: float, rounds: int, *sides: Callable[[], float]) -> bool:
    samples = [[side() for side in sides] for _ in range(rounds)]
    mine, theirs = (statistics.median(side) * 1000 for side in zip(*samples, strict=True))
    print(f"{name}: {mine:.1f} ms against {theirs:.1f} ms = {mine / theirs:.2f} (target {target})")
    return bool(mine / theirs <= target)


def parse_arguments(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """Also puts this Python's environment, with its R, first on the path."""
    built = Path(__file__).parent.parent / "target/release/rmd-editor"
    parser.add_argument("binary", type=Path, nargs="?", default=built)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return parser.parse_args()


def main() -> int:
    binary = parse_arguments(argparse.ArgumentParser(description=__doc__)).binary
    met = []
    for language, target in [("r", 0.85), ("python", 0.6)]:
        starts = [partial(ours, binary, language), partial(bare, language)]
        sides = [partial(first_result, start) for start in starts]
        met.append(compare(f"first result, {language}", target, 11, *sides))
    with ours(binary, "r") as mine, bare("r") as theirs:
        sides = [partial(seconds, mine), partial(seconds, theirs)]
        met.append(compare("trivial chunk, r", 1.5, 300, *sides))
    for name, code in [
        ("in lines", "for _ in range(200_000): print('x' * 999)"),
        ("at once", "print('x' * 200_000_000)"),
    ]:
        with serving(binary, chunks("python", code)) as server:
            file = Path(server.run_chunk().rpartition(" is in ")[2])
            assert file.stat().st_size >= 200_000_000
            peak = server.peak_megabytes()
        print(f"200 MB printed {name}: the server peaks at {peak:.0f} MB (target 150)")
        met.append(peak < 150)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
