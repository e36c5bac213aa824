"""`hostnpu prefix`: where the C SDK is."""

from typing import Any

from hostnpu import _sdk


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "prefix", help="print the folder with the C headers, the libraries and set_env.sh"
    )
    parser.set_defaults(run=lambda _: print(_sdk.prefix()))
