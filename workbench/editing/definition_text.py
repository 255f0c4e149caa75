"""A definition's text in any of its formats, and the same text made to hold other data."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.definitions.parsing.tree import Unreadable
from workbench.editing.aliases import follow_aliases
from workbench.editing.spans import json_spans, yaml_spans
from workbench.editing.spelling import as_written, canonical
from workbench.editing.splicing import Splicer
from workbench.editing.writing import Style, load_yaml
from workbench.errors import WorkbenchError
from workbench.values import Json, JsonObject, parse_json

_PROMPT = "system_prompt"
# The front matter with its opening fence, the closing fence, and the body.
_MARKDOWN = re.compile(r"(\s*---[ \t]*\n.*?)(^---[ \t]*$)(.*)", re.DOTALL | re.MULTILINE)
# The indentation of the first nested line, in YAML (group 1) or JSON (group 2).
_INDENT = re.compile(r"^[^\s#].*[:{][ \t]*\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)[^\s#]|\A\s*\{\n([ \t]+)", re.MULTILINE)
# A list whose dashes are not indented below its key.
_FLUSH_LIST = re.compile(r"^( *)\w+:[ \t]*\n\1- ", re.MULTILINE)


class DefinitionText:
    """The text of a YAML, JSON or Markdown definition, and the data that it holds.

    The head is the part with keys and values: a Markdown file's front matter, or all of any other file. The body of a
    Markdown file is its system prompt.
    """

    def __init__(self, path: Path, text: str) -> None:
        """Raises WorkbenchError unless the text holds a mapping, or nothing."""
        self._path = path
        self.text = text
        suffix = path.suffix.lower()
        self._head = text
        self._fence = self._body = ""
        if suffix == ".md" and (parts := _MARKDOWN.match(text)):
            self._head, self._fence, self._body = parts.groups()
        self._style = _style_of(self._head, is_json=suffix == ".json")
        try:
            written = self._load(self._head)
        except (Unreadable, ValueError) as error:
            raise WorkbenchError(f"{path}: {error}") from None
        if not isinstance(written, dict):
            raise WorkbenchError(f"{path} must hold keys and their values. Correct it in an editor.")
        self._written = written
        self.data = canonical(written)
        self._prompt_in_body = bool(self._fence) and (bool(self._body.strip()) or not self.data.get(_PROMPT))
        # A prompt key in the front matter stays as it is while the body holds the prompt.
        self._prompt_in_head = {key: value for key, value in self.data.items() if key == _PROMPT}
        if self._body.strip():
            self.data[_PROMPT] = self._body.strip()

    def with_aliases_followed(self, data: JsonObject) -> JsonObject:
        """Return changed data in which the YAML aliases of each changed anchor have changed with it."""
        if self._style.is_json or "&" not in self._head or not (root := yaml_spans(self._head)):
            return data
        written = as_written(data, self._written)
        changed = follow_aliases(root, self._written, written, {})
        if changed == written:
            return data
        return canonical(changed)

    def rewritten(self, data: JsonObject) -> str:
        """Return this text with the least change that makes it hold `data`.

        Raises WorkbenchError rather than return a text that would be read as something else.
        """
        prompt = data.get(_PROMPT) or ""
        if not self._prompt_in_body or not isinstance(prompt, str):
            return self._rewritten_head(data) + self._fence + self._body
        keys = {key: value for key, value in data.items() if key != _PROMPT} | self._prompt_in_head
        return self._rewritten_head(keys) + self._fence + self._rewritten_body(prompt)

    def _rewritten_body(self, prompt: str) -> str:
        old = self._body.strip()
        new = re.sub("\r\n?", "\n", prompt).strip()
        if old and new:
            before, _, after = self._body.partition(old)
            return before + new + after
        if new:
            return f"\n{new}\n"
        if old:
            return "\n"
        return self._body

    def _rewritten_head(self, data: JsonObject) -> str:
        wanted = as_written(data, self._written)
        if json.dumps(wanted) == json.dumps(self._written):
            return self._head
        for text in self._attempts(wanted):
            with suppress(Unreadable, ValueError):
                if self._load(text) == wanted:
                    return text
        raise WorkbenchError(f"This change cannot be made without rewriting {self._path}. Make it in an editor.")

    def _attempts(self, wanted: JsonObject) -> Iterator[str]:
        """Yield heads that may hold the wanted data, the least changed first."""
        ended = self._head
        if ended and not ended.endswith("\n"):
            ended += "\n"  # The splicer needs every line to have an end.
        root = json_spans(ended) if self._style.is_json else yaml_spans(ended)
        # A block of text would swallow an indented comment below it, which text in quotes cannot.
        for style in (self._style, replace(self._style, blocks=False)):
            if root is None:
                yield f"{ended}{style.entries(wanted, '')}\n"
                continue
            if ended != self._head:
                yield Splicer(ended, style).rewrite(root, self._written, wanted).removesuffix("\n")
            # The added line end may have become part of a block of text.
            yield Splicer(ended, style).rewrite(root, self._load(ended), wanted)

    def _load(self, text: str) -> Json:
        data = parse_json(text) if self._style.is_json else load_yaml(text)
        return {} if data is None else data


def _style_of(head: str, *, is_json: bool) -> Style:
    """Read a file's habits of indentation, so that new values can follow them."""
    step = "  "
    if indent := _INDENT.search(head):
        step = indent[1] or indent[2]
    return Style(step=step, is_json=is_json, indents_lists=not _FLUSH_LIST.search(head))
