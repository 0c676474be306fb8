"""Printing `fleet bar`. This loads no click, since a status line runs it every few seconds."""

import sys
from typing import Any

import msgspec


def show(row: dict[str, Any], output_format: str) -> None:
    if line := msgspec.json.encode(row) if output_format == "json" else row["text"].encode():
        sys.stdout.buffer.write(line + b"\n")
