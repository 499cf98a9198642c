"""Every setting, read from environment variables that start with SEARCH_O1_."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from search_o1.errors import UserError

PREFIX = "SEARCH_O1_"

Backend = Literal["auto", "vllm", "sglang", "llama.cpp", "ollama", "chat"]
ProviderName = Literal["searxng", "brave", "serper", "tavily", "exa", "ddgs", "wikipedia", "bing", "retriever"]


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    return dict(part.partition("=")[::2] for part in _split(value)) if isinstance(value, str) else value


def _url(value: str) -> str:
    """Kept as it was written. The error leaves the value out, because it may hold a password."""
    url = value.strip()
    with suppress(ValueError):
        if (
            re.fullmatch(r"https?://(?!/)[^\s\\]+", url)
            and url.isprintable()
            and str(AnyHttpUrl(url).host).encode("idna")
        ):
            return url
    raise ValueError("it must look like http://host:8000 or https://host/path")


def _key(secret: SecretStr | None) -> SecretStr | None:
    key = secret.get_secret_value().strip() if secret else ""
    if not (key.isascii() and key.isprintable()):
        raise ValueError("it holds a character that no key has, so copy it again")
    return SecretStr(key) if key else None


Commas = BeforeValidator(_split)
HttpUrl = Annotated[str, AfterValidator(_url)]
Key = Annotated[SecretStr | None, AfterValidator(_key)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True, extra="ignore")

    home: Path = Path.home() / ".local/share/search-o1"
    """Where `up` keeps its data."""
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None

    url: HttpUrl = "http://127.0.0.1:8080"
    """The gateway that the client calls."""
    api_key: Key = None
    """The client's key. `migrate` and `up` also store it as the first key."""

    model_url: Annotated[tuple[HttpUrl, ...], NoDecode, Commas] = ()
    """An OpenAI-style base URL. Several are replicas of one model, and a job stays on one."""
    model: str | None = None
    model_api_key: Key = None
    model_backend: Backend = "auto"
    model_context: PositiveInt | None = None
    """The context size in tokens, for a server that does not state it."""
    reader_model_url: Annotated[tuple[HttpUrl, ...], NoDecode, Commas] = ()
    """The document reasoner's own server. By default it shares the reasoner's."""
    reader_model: str | None = None
    reader_model_api_key: Key = None
    reader_thinking: int | None = Field(None, ge=0)
    """A cap on the document reasoner's thinking in tokens; 0 turns it off."""
    guidance: Literal["auto", "on", "off"] = "auto"
    markers: Literal["auto", "search-o1", "search-r1", "r1-searcher"] = "auto"

    max_active_jobs: PositiveInt = 128
    """The admission window. The rest wait in Postgres."""
    lease_seconds: PositiveFloat = 20
    """How long a silent worker keeps its step."""
    search_patience_seconds: PositiveFloat = 120
    """How long a job waits while every search provider is down."""
    retention_days: PositiveFloat | None = None
    """Erase jobs this long after they end. By default they are kept."""

    search: Annotated[tuple[ProviderName, ...], NoDecode, Commas] = ()
    """Providers in failover order. By default: each one that has a URL or key set, or else ddgs and Wikipedia."""
    search_rates: Annotated[dict[ProviderName, PositiveFloat], NoDecode, BeforeValidator(_pairs)] = {}
    """Requests a second across all searchers, such as `brave=20`."""
    search_cache_seconds: int = Field(3600, ge=0)
    searxng_url: HttpUrl | None = None
    retriever_url: HttpUrl | None = None
    bing_url: HttpUrl | None = None
    bing_api_key: Key = None
    brave_url: HttpUrl = "https://api.search.brave.com"
    brave_api_key: Key = None
    serper_url: HttpUrl = "https://google.serper.dev"
    serper_api_key: Key = None
    tavily_url: HttpUrl = "https://api.tavily.com"
    tavily_api_key: Key = None
    exa_url: HttpUrl = "https://api.exa.ai"
    exa_api_key: Key = None
    wikipedia_url: HttpUrl = "https://en.wikipedia.org"

    fetch_allow: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, Commas] = ()
    """Private networks that the page reader and webhooks may reach."""
    contact: str | None = Field(None, pattern=r"^[ -~]+$")
    """A URL or email address for the user agent, so that sites can reach the operator."""
    page_cache_seconds: int = Field(3600, ge=0)
    jina_url: HttpUrl | None = None
    """Read pages through this Jina Reader, such as https://r.jina.ai."""
    jina_api_key: Key = None

    metrics_port: PositiveInt | None = None
    """Where a service offers Prometheus metrics. Off by default."""
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """The environment's settings, as a service sees them."""
        try:
            return cls(**overrides)._with_one_login_each()
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            raise UserError(f"{PREFIX}{str(fault['loc'][0]).upper()} is not valid: {cause}.") from None

    @classmethod
    def attach(cls, **overrides: Any) -> Self:
        """The same, with gaps filled from the stack that `up` runs, unless the environment names another gateway."""
        own = cls.load(**overrides)
        stack = cls.load(_env_file=own.stack_file, _env_prefix="STACK_")
        if "url" in own.model_fields_set and own.url.rstrip("/") != stack.url:
            return own
        merged = stack.model_copy(update={name: getattr(own, name) for name in own.model_fields_set})
        return merged._with_one_login_each()

    def _with_one_login_each(self) -> Self:
        """A URL's password and a bearer key would both need the Authorization header."""
        reader = "reader_model_url" if self.reader_model_url else "model_url"
        pairs = [(f"{stem}url", f"{stem}api_key") for stem in ("", "model_", "tavily_", "jina_")]
        for url, key in (*pairs, (reader, "reader_model_api_key")):
            if getattr(self, key) and any("@" in urlsplit(one).netloc for one in _split(getattr(self, url)) or ()):
                raise UserError(f"{PREFIX}{url.upper()} holds a login and {PREFIX}{key.upper()} is set. Keep only one.")
        return self

    @property
    def stack_file(self) -> Path:
        """Where a running `up` leaves its settings, as STACK_NAME=value lines, for commands in other terminals."""
        return self.home / "stack.env"

    def require(self, name: str) -> str:
        """The value of a secret that has no default."""
        secret: SecretStr | None = getattr(self, name)
        if secret is None:
            raise UserError(f"Set {PREFIX}{name.upper()}, or run `search-o1 up` in another terminal.")
        return secret.get_secret_value()

    def redact(self, text: str) -> str:
        """Servers echo keys in their errors, so every outside message passes through here."""
        secrets = (value.get_secret_value() for _, value in self if isinstance(value, SecretStr))
        for secret in sorted(secrets, key=len, reverse=True):  # One may hold another.
            text = text.replace(secret, "[redacted]")
        return text
