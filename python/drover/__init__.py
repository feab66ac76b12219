"""Runs commands, sweeps, pipelines and Python functions on a Drover cluster."""

from ._client import Client
from ._errors import DroverError, JobError, RemoteError
from ._executor import Executor
from ._future import Future
from ._handles import Campaign, Job
from ._records import Retried, Status

__all__ = [
    "Campaign",
    "Client",
    "DroverError",
    "Executor",
    "Future",
    "Job",
    "JobError",
    "RemoteError",
    "Retried",
    "Status",
]
