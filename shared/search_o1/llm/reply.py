"""A reply, gathered as it streams in."""

from collections.abc import Callable
from dataclasses import dataclass, field

from search_o1.core.markers import END_THINK, THINK
from search_o1.core.text import clean


@dataclass
class Reply:
    on_text: Callable[[str], bool] | None
    thinking: bool = False
    """Whether the prompt ends inside think tags."""
    pieces: list[str] = field(default_factory=list)
    finish: str | None = None
    """The server's own word for why it stopped, or `cut`."""
    prompt_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int | None = None
    _in_field: bool = False

    def add(self, text: str | None, reasoning: str | None, finish: str | None, stop: object = None) -> None:
        """`stop` is the stop string that the server says it met. It is part of what the model wrote."""
        piece = ""
        if reasoning:
            piece = reasoning if self.thinking else THINK + reasoning
            self.thinking = self._in_field = True
        if text:
            if self._in_field:
                piece += END_THINK
                self.thinking = self._in_field = False
            piece += text
        if finish:
            self.finish = finish
            if isinstance(stop, str) and stop not in (written := "".join(self.pieces) + piece):
                # A server may have streamed the first characters before it knew that they began a stop string.
                piece += stop[max(n for n in range(len(stop)) if written.endswith(stop[:n])) :]
        if piece := clean(piece):
            self.pieces.append(piece)
            # Once the server has finished, the token counts are all that is left, and they are worth the wait.
            if self.on_text and self.on_text(piece) and not self.finish:
                self.finish = "cut"
