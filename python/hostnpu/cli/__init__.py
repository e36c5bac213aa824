"""The `hostnpu` command.

Each public module here is a subcommand. Its `add_parser(subparsers)` adds a parser whose default
`run` takes the parsed arguments and returns an exit status or None. Every module is imported for
every command, so none may import PyTorch until it runs.
"""

import argparse
import importlib.metadata
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="hostnpu", description="An Ascend NPU for PyTorch that needs no hardware."
    )
    version = importlib.metadata.version("hostnpu")
    parser.add_argument("--version", action="version", version=f"hostnpu {version}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}").add_parser(subparsers)
    arguments = parser.parse_args(argv)
    try:
        status = arguments.run(arguments)
        sys.stdout.flush()
    except RuntimeError as error:  # A bad setting, or a missing SDK.
        print(f"hostnpu: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status or 0
