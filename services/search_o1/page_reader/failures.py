"""Why a page has no text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp

from search_o1.core.sources import FailureKind
from search_o1.documents import Document, Unreadable
from search_o1.guard import RefusedAddress

# A page about bot checks uses the same words, but is longer than one that only bars the way.
_CHALLENGE_CHARS = 1_500
_CHALLENGE_TITLE = re.compile(
    r"(just a moment|one moment,? please|attention required|access denied|access to this page has been denied"
    r"|are you a (robot|human)|robot (check|or human)|(human|bot|security) verification|security check(point)?"
    r"|client challenge|pardon our interruption|request (rejected|blocked)|making sure you.re not a bot"
    r"|ddos-guard|captcha|(403 )?forbidden|安全验证|百度安全验证)\s*($|[.…!?|:–—-])",
    re.I,
)
_CHALLENGE_TEXT = re.compile(
    r"(verify(ing)?|confirm|prove|make sure) (that )?you(.re| are) (a human|human|not a (ro)?bot)"
    r"|checking (your browser|if the site connection is secure)|enable (javascript and cookies|js and disable any ad)"
    r"|unusual (traffic|activity) from your|incapsula incident id|complete the security check",
    re.I,
)


class PageError(Exception):
    def __init__(self, kind: FailureKind, detail: str) -> None:
        super().__init__(detail)
        self.kind: FailureKind = kind


def is_challenge(document: Document) -> bool:
    return len(document.text) < _CHALLENGE_CHARS and bool(
        _CHALLENGE_TITLE.match(document.title) or _CHALLENGE_TEXT.search(document.text)
    )


@contextmanager
def as_page_errors() -> Iterator[None]:
    """Sorts what can go wrong into kinds. The details are our own words, because a server's could be anything."""
    try:
        yield
    except RefusedAddress as error:
        raise PageError("refused-address", str(error)) from None
    except Unreadable as error:
        raise PageError("unreadable", str(error)) from None
    except TimeoutError:
        raise PageError("timeout", "the page did not arrive in time") from None
    except aiohttp.ClientSSLError:
        raise PageError("certificate", "the site's certificate or TLS set-up is not valid") from None
    except aiohttp.ClientConnectorDNSError:
        raise PageError("connection", "the site's name does not resolve") from None
    except aiohttp.ClientConnectorError:
        raise PageError("connection", "the site accepts no connection") from None
    except (ValueError, aiohttp.NonHttpUrlClientError):
        raise PageError(
            "refused-address", "the URL, or one that it redirects to, is not a valid http or https URL"
        ) from None
    except (aiohttp.ClientError, OSError) as error:
        raise PageError("connection", f"the reply was cut short or garbled ({type(error).__name__})") from None
