"""What a user asks for."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from search_o1.core.answer_schema import checked
from search_o1.core.text import clean

Method = Literal["search-o1", "direct", "rag", "ragent"]
Profile = Literal["default", "paper"]
Task = Literal["qa", "choice", "math", "code"]

MAX_QUESTION_CHARS = 100_000
MAX_BATCH_JOBS = 50_000


def _tidy(value: Any) -> Any:
    return clean(value).strip() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION_CHARS), BeforeValidator(_tidy)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
Domain = Annotated[str, Field(pattern=r"^[\w-]+(\.[\w-]+)*$", max_length=253), AfterValidator(str.lower)]
Webhook = Annotated[str, Field(pattern=r"^https?://[!-~]+$", max_length=2_000)]
ModelName = Annotated[str, Field(pattern=r"^[!-~]{1,200}$")]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


class Limits(Strict):
    searches: int = Field(10, ge=0, le=100)
    turns: int = Field(15, ge=1, le=200)
    """How often the model may pause for a result before it must answer."""
    top_k: int = Field(10, ge=1, le=20)
    """Hits a search."""
    tokens: int = Field(100_000, ge=1, le=10_000_000)
    """Tokens that the models may write. When they are spent, one short call asks for the answer."""
    seconds: float = Field(3600, gt=0, le=86_400)
    """The deadline, counted from admission."""


class Turn(Strict):
    role: Literal["system", "user", "assistant"]
    text: Text


class JobRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"question": "Which river runs through the birthplace of Marie Curie?"}]}
    )

    question: Text
    method: Method = "search-o1"
    task: Task = "qa"
    profile: Profile = "default"
    """`paper` uses the paper's sampling and page windows."""
    collection: Name | None = None
    """Search these documents, and not the web."""
    web: bool | None = None
    """Set it to search the web as well as the collection."""
    allow_domains: tuple[Domain, ...] = Field((), max_length=100)
    block_domains: tuple[Domain, ...] = Field((), max_length=100)
    require_search: bool = False
    """Refuse an answer that comes before any search."""
    model: ModelName | None = None
    """One of the models that the server offers."""
    seed: int | None = Field(None, ge=0, lt=2**31)
    context: tuple[Turn, ...] = Field((), max_length=200)
    """Earlier turns of a conversation."""
    answer_schema: Annotated[dict[str, Any], AfterValidator(checked)] | None = None
    """A JSON Schema. The job succeeds only with an `answer` that is JSON text and fits it."""
    webhook: Webhook | None = None
    """Where to POST when the job ends."""
    limits: Limits = Limits()

    @model_validator(mode="after")
    def _has_somewhere_to_search(self) -> Self:
        if self.web is False and self.collection is None:
            raise ValueError("web can be false only with a collection; to search nothing, use the method `direct`")
        return self

    @model_validator(mode="after")
    def _may_search_if_it_must(self) -> Self:
        if self.require_search and self.method == "direct":
            raise ValueError("require_search cannot be set with the method `direct`, which never searches")
        if self.limits.searches == 0 and (self.require_search or self.method == "rag"):
            raise ValueError("limits.searches must be at least 1 with require_search, or with the method `rag`")
        return self

    @property
    def searches_web(self) -> bool:
        return self.collection is None or bool(self.web)


class BatchRequest(Strict):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"jobs": [{"question": "Who designed the Eiffel Tower's lifts?"}]}]}
    )

    jobs: list[JobRequest] = Field(min_length=1, max_length=MAX_BATCH_JOBS)
    webhook: Webhook | None = None
    """Where to POST when the last job ends."""


class ForkRequest(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"seq": 8, "finding": "Curie was born in Warsaw."}]})

    seq: int = Field(ge=2)
    """Keep the parent's steps up to the one that holds this event, and go on from there."""
    model: ModelName | None = None
    finding: Annotated[Text, Field(max_length=4_000)] | None = None
    """Put this in place of the finding at `seq`, which must be a `found` event."""
