"""Separates the reasoning that a model writes between tags, such as `<think>`, from the text of its answer."""

import re
from collections.abc import Callable
from enum import Enum, auto

from workbench.providers.base import ModelRequest
from workbench.records.enums import TextKind
from workbench.records.messages import Block

_OPENING = "<think>"
_CLOSING = "</think>"
_MODELS_OWN_TAGS = {
    _OPENING: _CLOSING,
    "[THINK]": "[/THINK]",
    "<seed:think>": "</seed:think>",
    "◁think▷": "◁/think▷",
    "<|channel|>analysis<|message|>": "<|end|><|start|>assistant<|channel|>final<|message|>",
}
# A prompt that names one of these asks for it as part of the answer.
_COMMON_TAGS = {"<thinking>": "</thinking>", "<thought>": "</thought>", "<reasoning>": "</reasoning>"}
# A tag that is followed by a space and a small letter is the first word of a sentence about that tag.
_SENTENCE_GOES_ON = re.compile(r" [a-z]")
_LOOK_AHEAD = 2
# A closing tag that is quoted, or that stands as a word within a sentence, is only being mentioned.
_MENTION_BEFORE = re.compile(r"""([`'"“‘(]|[^\s.!?] +)\Z""")
_JSON_START = re.compile(r'\s*(\{|"|\[\s*["{[])')


class _Place(Enum):
    START = auto()
    REASONING = auto()
    UNSURE = auto()
    """No tag has opened, but a closing tag may yet show that all this was reasoning."""
    GAP = auto()
    ANSWER = auto()


class TagSplitter:
    """Sorts one text into reasoning and answer as it arrives. Only the start of a text can be reasoning.

    Some chat templates put the opening tag in the prompt, so that the model writes only the closing one. In a stream,
    what comes before that has by then been passed on as text. A text that is fed whole is sorted rightly.
    """

    def __init__(self, request: ModelRequest, emit: Callable[[TextKind, str], None]) -> None:
        self._request = request
        self._emit = emit
        self._place = _Place.START
        self._opening = ""
        self._closing = _CLOSING
        self._held = ""
        """The end of the text so far, which may be the start of a tag."""
        self._before: list[str] = []
        """What has been passed on while no tag has closed."""

    def feed(self, piece: str) -> None:
        """Take the next piece of the text, and pass on all that cannot be part of a tag."""
        self._held += piece
        if self._place is _Place.START:
            self._find_opening(more_may_come=True)
        self._pass_on()

    def end(self) -> None:
        """Pass on whatever is still held back."""
        if self._place is _Place.START:
            self._find_opening(more_may_come=False)
            self._pass_on()
        self._emit("reasoning" if self._place is _Place.REASONING else "text", self._held)
        self._held = ""

    def _find_opening(self, *, more_may_come: bool) -> None:
        text = self._held.lstrip()
        for opening, closing in (_MODELS_OWN_TAGS | _COMMON_TAGS).items():
            undecided = opening.startswith(text[: len(opening)]) and len(text) < len(opening) + _LOOK_AHEAD
            if undecided and more_may_come:
                return
            if not text.startswith(opening) or _SENTENCE_GOES_ON.match(text, len(opening)):
                continue
            if opening in _MODELS_OWN_TAGS or not self._request.mentions(opening):
                self._place = _Place.REASONING
                self._opening = opening
                self._closing = closing
                self._held = text.removeprefix(opening)
                return
        self._place = _Place.UNSURE

    def _pass_on(self) -> None:
        if self._place in (_Place.REASONING, _Place.UNSURE):
            self._find_closing()
        if self._place is _Place.GAP:
            self._held = self._held.lstrip()
            if self._held:
                self._place = _Place.ANSWER
        if self._place is _Place.ANSWER:
            self._emit("text", self._held)
            self._held = ""

    def _find_closing(self) -> None:
        kind: TextKind = "reasoning" if self._opening else "text"
        at = self._held.find(self._closing)
        if at < 0:
            self._release(kind, len(self._held) - _overlap(self._held, self._closing))
        elif self._ends_reasoning("".join(self._before) + self._held[:at]):
            self._release("reasoning", at)
            self._held = self._held.removeprefix(self._closing)
            self._place = _Place.GAP
        else:
            self._place = _Place.ANSWER

    def _ends_reasoning(self, before: str) -> bool:
        """Tell whether a closing tag after this text is markup, as against something that the answer talks about."""
        if self._opening:
            return True
        in_code = before.count("```") % 2 == 1 or _JSON_START.match(before)
        if in_code or _OPENING in before or _MENTION_BEFORE.search(before[-20:]):
            return False
        return not self._request.mentions(_CLOSING)

    def _release(self, kind: TextKind, length: int) -> None:
        self._before.append(self._held[:length])
        self._emit(kind, self._held[:length])
        self._held = self._held[length:]


def _overlap(text: str, tag: str) -> int:
    """Return the length of the longest end of the text with which the tag starts."""
    return next((length for length in range(len(tag) - 1, 0, -1) if text.endswith(tag[:length])), 0)


def with_reasoning_apart(request: ModelRequest, content: list[Block]) -> list[Block]:
    """Return a reply's blocks, with any tagged reasoning at the start of its text moved to a block of its own."""
    for index, block in enumerate(content):
        if block["type"] != "text":
            continue
        reasoning, answer = _split(request, block["text"])
        parts: list[Block] = []
        if reasoning.strip():
            parts.append({"type": "thinking", "thinking": reasoning.strip(), "tagged": True})
        if answer:
            parts.append({**block, "text": answer})
        return [*content[:index], *parts, *content[index + 1 :]]
    return content


def _split(request: ModelRequest, text: str) -> tuple[str, str]:
    parts: dict[TextKind, list[str]] = {"reasoning": [], "text": []}
    splitter = TagSplitter(request, lambda kind, piece: parts[kind].append(piece))
    splitter.feed(text)
    splitter.end()
    return "".join(parts["reasoning"]), "".join(parts["text"])
