"""What can go wrong, sorted by what to do about it. Each message names the cause and, where one exists, the fix."""


class UserError(Exception):
    """Something that the person at the keyboard can fix. Commands print it as one line."""


class StepError(Exception):
    """A step could not do its I/O."""


class Outage(StepError):
    """A server is down, loading or rate-limited. The step waits, and no retry is charged."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Glitch(StepError):
    """This one request went wrong. The step is retried a few times."""


class Refusal(StepError):
    """The same request will never work, so the job fails."""


class ContextOverflow(StepError):
    """The model server refused a prompt as too long. The method sends a shorter one."""
