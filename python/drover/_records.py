"""The types of what the command prints. The manual's page on JSON explains each field."""

from __future__ import annotations

from typing import Any, TypedDict


class Status(TypedDict):
    """A job, an array or a member, as `drover jobs --json` prints it."""

    id: str
    name: str
    user: str
    queue: str
    queues: list[str]
    group: str | None
    account: str | None
    qos: str | None
    campaign: str | None
    step: str | None
    row: dict[str, Any] | None
    state: str
    holds: list[str]
    nodes: int
    cores: int
    memory: int | None
    gpus: int | None
    time_limit: float | None
    constraints: list[str]
    priority: int
    start_after: float | None
    start_before: float | None
    deadline: float | None
    reservation: str | None
    retries: int
    dependencies: list[dict[str, Any]]
    array: str | None
    array_size: int | None
    members: dict[str, int] | None
    attempts: int
    checkpoints: int
    hosts: list[str]
    submitted: float
    started: float | None
    ended: float | None
    exit_code: int | None
    signal: int | None
    reason: str | None
    detail: str | None
    cpu_time: float | None
    peak_memory: int | None
    output: str | None
    error: str | None
    undelivered: str | None


class Retried(TypedDict):
    """How many jobs run again, and how many that had been skipped came back."""

    retried: int
    restored: int
