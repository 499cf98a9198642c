"""Why a page has no text."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus

import aiohttp

from search_o1.core.sources import FailureKind
from search_o1.documents import Document, Unreadable
from search_o1.guard import RefusedAddress

# A page about bot checks or errors uses the same words, but is longer than one that only bars the way.
_NOTICE_CHARS = 1_500
_STUB_CHARS = 200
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
    r"|unusual (traffic|activity) from your|incapsula incident id|complete the security check"
    r"|you(.ve| have) been blocked|your (request|ip( address)?) (was|has been) blocked",
    re.I,
)
_STATUSES = "|".join(f"{status.value}\\W+{status.phrase}" for status in HTTPStatus if status >= 400)
_ERROR_HEADLINE = re.compile(
    rf"(^|[|–—-] )((http )?(error\W+)?({_STATUSES})|(http )?error [45]\d\d|(404|error)$|404 error"
    r"|(oops\W+|sorry\W+)?(error\W+)?(404\W+)?(page |file )?not found|too many requests|rate limit(ed| exceeded)"
    r"|(internal )?server error|service (temporarily )?unavailable|bad gateway|something went wrong)\s*($|[.!|(–—-])",
    re.I,
)
_STUB = re.compile(
    r"^(# )?(loading|please wait|redirecting( you)?( to\b.*)?)\W*$|if you are not (automatically )?redirected"
    r"|(enable|turn on|requires?) javascript|javascript is (required|disabled|not available)",
    re.I | re.M,
)


class PageError(Exception):
    def __init__(self, kind: FailureKind, detail: str) -> None:
        super().__init__(detail)
        self.kind: FailureKind = kind


def check_content(document: Document) -> None:
    """Raises `PageError` for what a site sends with a 200 in place of the page."""
    title, text = document.title, document.text
    if len(text) >= _NOTICE_CHARS:
        return
    if _CHALLENGE_TITLE.match(title) or _CHALLENGE_TEXT.search(text):
        raise PageError("challenge", "the site shows a bot check in place of the page")
    headline = text.partition("\n")[0].lstrip("# ")
    if _ERROR_HEADLINE.search(title) or _ERROR_HEADLINE.match(headline) or _is_error_object(text):
        raise PageError("status", "the site shows an error in place of the page")
    if len(text) < _STUB_CHARS and _STUB.search(text):
        raise PageError("unreadable", "it shows its text only after running scripts")


def _is_error_object(text: str) -> bool:
    with suppress(ValueError, AttributeError, RecursionError):
        reply = json.loads(text)
        return bool(reply.get("error") or reply.get("errors")) or reply.get("status") in ("error", "blocked")
    return False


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
