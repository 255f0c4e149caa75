"""A definition's text in any of its formats, and the same text made to hold other data."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.definitions.parsing.tree import Unreadable
from workbench.editing.aliases import followed
from workbench.editing.spans import json_spans, yaml_spans
from workbench.editing.spelling import as_written, plainly
from workbench.editing.splicing import Splicer
from workbench.editing.writing import Style, load_yaml
from workbench.errors import WorkbenchError
from workbench.values import Json, JsonObject, parse_json

_PROMPT = "system_prompt"
_MARKDOWN = re.compile(r"(\s*---[ \t]*\n.*?)(^---[ \t]*$)(.*)", re.DOTALL | re.MULTILINE)
_INDENT = re.compile(r"^[^\s#].*[:{][ \t]*\n(?:[ \t]*(?:#.*)?\n)*([ \t]+)[^\s#]|\A\s*\{\n([ \t]+)", re.MULTILINE)
_FLUSH_LIST = re.compile(r"^( *)\w+:[ \t]*\n\1- ", re.MULTILINE)


class Source:
    def __init__(self, path: Path, text: str) -> None:
        """Raises WorkbenchError unless the text holds a mapping, or nothing."""
        self._path, self.text = path, text
        suffix = path.suffix.lower()
        parts = _MARKDOWN.match(text) if suffix == ".md" else None
        self._head, self._fence, self._body = parts.groups() if parts else (text, "", "")
        indent = _INDENT.search(self._head)
        step = (indent[1] or indent[2]) if indent else "  "
        self._style = Style(step, suffix == ".json", indents_lists=not _FLUSH_LIST.search(self._head))
        try:
            written = self._load(self._head)
        except (Unreadable, ValueError) as error:
            raise WorkbenchError(f"{path}: {error}") from None
        if not isinstance(written, dict):
            raise WorkbenchError(f"{path} must hold keys and their values. Correct it in an editor.")
        self._written = written
        self.data = plainly(written)
        self._prompt_in_body = bool(parts) and (bool(self._body.strip()) or not self.data.get(_PROMPT))
        self._beside_body = {key: value for key, value in self.data.items() if key == _PROMPT}
        if self._body.strip():
            self.data[_PROMPT] = self._body.strip()

    def with_aliases_followed(self, data: JsonObject) -> JsonObject:
        if self._style.is_json or "&" not in self._head or not (root := yaml_spans(self._head)):
            return data
        written = as_written(data, self._written)
        changed = followed(root, self._written, written, {})
        return data if changed == written else plainly(changed)

    def holding(self, data: JsonObject) -> str:
        """Raises WorkbenchError rather than give a text that would be read as something else."""
        prompt = data.get(_PROMPT) or ""
        if not self._prompt_in_body or not isinstance(prompt, str):
            return self._head_holding(data) + self._fence + self._body
        keys = {key: value for key, value in data.items() if key != _PROMPT} | self._beside_body
        return self._head_holding(keys) + self._fence + self._body_holding(prompt)

    def _body_holding(self, prompt: str) -> str:
        old, new = self._body.strip(), re.sub("\r\n?", "\n", prompt).strip()
        if old and new:
            before, _, after = self._body.partition(old)
            return before + new + after
        return self._body if old == new else f"\n{new}\n" if new else "\n"

    def _head_holding(self, data: JsonObject) -> str:
        wanted = as_written(data, self._written)
        if json.dumps(wanted) == json.dumps(self._written):
            return self._head
        for text in self._attempts(wanted):
            with suppress(Unreadable, ValueError):
                if self._load(text) == wanted:
                    return text
        raise WorkbenchError(f"This change cannot be made without rewriting {self._path}. Make it in an editor.")

    def _attempts(self, wanted: JsonObject) -> Iterator[str]:
        """The least intrusive first."""
        ended = self._head if not self._head or self._head.endswith("\n") else self._head + "\n"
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
