"""The Python client: `Client().ask("…").answer`."""

from search_o1.client.jobs import Client
from search_o1.client.transport import ApiError, Unreachable
from search_o1.core.job import Batch, Job, Trace
from search_o1.core.request import JobRequest, Limits

__all__ = ["ApiError", "Batch", "Client", "Job", "JobRequest", "Limits", "Trace", "Unreachable"]
