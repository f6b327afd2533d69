"""Read and edit DSH's cordis.patch.yml files, keeping the user's comments and layout.

DSH's configuration is a list of rows, one for each plugin that it loads. An entry in a patch file either
inserts rows or overrides fields of the row with a given id.
"""

import io
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from dsh_ihow_memory.launcher import SetupError
from dsh_ihow_memory.shim import ROW_ID


def _dump(data: Any) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.dump(data, stream)
    return stream.getvalue()


class Patch:
    """One cordis.patch.yml; `text` holds the edits until the caller saves it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.original = self.text = path.read_bytes().decode() if path.exists() else ""
            self.entries = self._load()
        except (UnicodeError, YAMLError) as error:
            # ruamel's full message quotes the line, which may hold a key.
            mark = getattr(error, "problem_mark", None)
            where = f" at line {mark.line + 1}" if mark else ""
            raise SetupError(f"{path} is not valid UTF-8 YAML{where}", "correct that file") from None
        if not isinstance(self.entries, list) or not all(isinstance(entry, dict) for entry in self.entries):
            raise SetupError(f"{path} must be a YAML list of patch entries", "correct that file")

    def _load(self) -> Any:
        yaml = YAML()
        yaml.preserve_quotes = True
        entries = yaml.load(self.text)
        return [] if entries is None else entries

    def rename(self, entries: list[Any], old: str, new: str) -> None:
        lines = self.text.split("\n")
        for line, column in sorted((entry.lc.value("id") for entry in entries), reverse=True):
            lines[line] = lines[line][:column] + lines[line][column:].replace(old, new, 1)
        self.text = "\n".join(lines)

    def append(self, entry: dict[str, Any], comment: str) -> None:
        entries = self._load()
        if not entries:
            self.text = "".join(re.findall(r"^#.*\n", self.text, re.MULTILINE))
        elif entries.fa.flow_style() or re.search(r"^\.\.\.", self.text, re.MULTILINE):
            entries.fa.set_block_style()  # we cannot append after `]` or `...`, so rewrite the list
            self.text = _dump(entries)
        indent = self._load().lc.col if entries else 0
        addition = textwrap.indent(f"# {comment}\n{_dump([entry])}", " " * indent)
        addition = addition if self.text.endswith("\n") else f"\n{addition}"
        self.text += addition.replace("\n", "\r\n") if "\r\n" in self.text else addition


@dataclass
class Row:
    """A row's fields after all overrides, and the patch entries that set them, in order."""

    fields: dict[str, Any]
    sources: list[tuple[Patch, Any]] = field(default_factory=list)

    @property
    def enabled(self) -> bool:
        return self.fields.get("disabled") is not True

    @property
    def config(self) -> dict[str, Any]:
        config = self.fields.get("config") or {}
        if not isinstance(config, dict):
            fault = f"the config of row {self.fields.get('id')} must be a mapping"
            raise SetupError(fault, f"correct {self.sources[-1][0].path}")
        return config


def _inserted(rows: Any) -> Iterator[Any]:
    for row in rows if isinstance(rows, list) else []:
        if isinstance(row, dict):
            yield row
            yield from _inserted(row.get("config"))  # a group row lists more rows in its config


def compose(patches: list[Patch]) -> tuple[Row, list[Row]]:
    """Apply the patches as DSH does, and return the plugin's row and the rows that the user inserted.

    A later entry replaces each field that it names; nested values such as `config` are not merged.
    """
    ours = Row({"id": ROW_ID})
    inserted: list[Row] = []
    for patch in patches:
        for entry in patch.entries:
            if "insert" in entry:
                for fields in _inserted(entry["insert"]):
                    # Of two rows with one id, the later one runs. Renaming the id must reach both.
                    twins = (row for row in inserted if row.fields.get("id", ...) == fields.get("id"))
                    twin = next(twins, None)
                    inserted = [row for row in inserted if row is not twin]
                    inserted.append(Row(dict(fields), [*(twin.sources if twin else ()), (patch, fields)]))
            elif "id" in entry:
                targets = [row for row in (ours, *inserted) if row.fields.get("id") == entry["id"]]
                for row in targets[-1:]:
                    row.fields |= entry
                    row.sources.append((patch, entry))
    return ours, inserted
