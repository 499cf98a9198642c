"""JSON logs that carry the job's id and never a secret."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime
from uuid import UUID

from search_o1.settings import Settings

current_job: ContextVar[UUID | None] = ContextVar("current_job", default=None)


class JsonLines(logging.Formatter):
    def __init__(self, service: str, settings: Settings) -> None:
        super().__init__()
        self._service, self._settings = service, settings

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "service": self._service,
            "logger": record.name,
            "job": current_job.get(),
            "message": self._settings.redact(super().format(record)),
        }
        return json.dumps({key: value for key, value in line.items() if value is not None}, default=str)


def configure(service: str, settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(service, settings))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("search_o1").setLevel(settings.log_level)
    logging.captureWarnings(True)
