"""Which column is what: as the options say, or as the names and contents make plain."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import filterfalse

from mr_algos.errors import DataError, UsageError
from mr_algos.options import Options
from mr_algos.records.dialect import ORIGINAL
from mr_algos.records.layout import LABEL_NAMES, is_id_name, name_key
from mr_algos.records.numbers import Kind
from mr_algos.records.output import Style
from mr_algos.records.table import Roles, Rules, Source, Table


def listed(names: Sequence[str], most: int = 6) -> str:
    """Names for a message, with the middle of a long list left out."""
    return ", ".join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])


class Columns:
    """The columns of a table's files, with those that folder names add."""

    def __init__(self, sources: Sequence[Source], options: Options) -> None:
        self.sources, self.options = tuple(sources), options
        self.file, self.layout = sources[0].name, sources[0].layout
        self.kinds: dict[str, Kind] = {}
        self.by_key: dict[str, str] = {}
        for layout in {id(source.layout): source.layout for source in sources}.values():
            for name, kind in zip(layout.names, layout.kinds, strict=True):
                name = self.by_key.setdefault(name_key(name), name)
                if self.kinds.get(name, "empty") == "empty":
                    self.kinds[name] = kind
        self.in_files = list(self.kinds)
        for name in (name for source in sources for name in source.constants if name not in self.by_key):
            self.by_key[name], self.kinds[name] = name, "category"
        self.names = list(self.kinds)

    @property
    def is_original(self) -> bool:
        return self.layout.dialect is not None and self.layout.dialect.delimiter == ORIGINAL

    def find(self, name: str | None) -> str | None:
        """This table's spelling of a name, if it has such a column."""
        return None if name is None else self.by_key.get(name_key(name))

    def select(self, option: str, text: str | None, numbered_as: "Columns | None" = None) -> list[str]:
        """Read a list of names, numbers from 1, and ranges of numbers."""
        if text is None:
            return []
        chosen, numbered = [], (numbered_as or self).names
        for item in [text] if "," in text and self.find(text) else text.split(","):
            span = re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", item)
            first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, 0)
            by_number = numbered[first - 1 : last] if 1 <= first <= last <= len(numbered) else []
            by_name = [name] if (name := self.find(item)) else []
            if by_name and by_number and by_name != by_number:
                raise UsageError(
                    f"{option} {item} could be the column named {item} or column number {item} of {self.file}; "
                    f"write {first}-{first} for the number"
                )
            found = by_name or by_number or [name for name in self.names if name.startswith(f"{item}[")]
            if not found:
                raise UsageError(
                    f"{option}: {self.file} has no column {item!r}; its {len(self.names)} are {listed(self.names, 12)}"
                )
            chosen += found
        return list(dict.fromkeys(chosen))

    def one(self, option: str, text: str | None) -> str | None:
        chosen = self.select(option, text)
        if len(chosen) > 1:
            raise UsageError(f"{option} takes one column, not {listed(chosen)}")
        return chosen[0] if chosen else None

    def plain_id(self, taken: Sequence[str | None]) -> str | None:
        """The column whose name or place marks it as the id."""
        ids = self.names[:1] if self.is_original else sorted(filter(is_id_name, self.in_files), key=_is_not_id)
        return next((name for name in ids if name not in taken), None)

    def plain_label(self, taken: Sequence[str | None]) -> str | None:
        """The column whose name or place marks it as the label."""
        labels = list(filter(None, map(self.find, LABEL_NAMES)))
        if self.is_original and self.layout.lead == 2:
            labels = self.names[1:2]
        return next((name for name in labels if name not in taken), None)

    def roles(
        self,
        *,
        kinds: Sequence[Kind] = ("number",),
        special: Sequence[str | None] = (),
        find_label: Callable[[list[str]], str | None] = lambda _: None,
    ) -> Roles:
        """Settle the id, the label and the features.

        Without --features, every other column of these `kinds` is one. `special` columns have roles
        of their own. If no name marks a label, `find_label` may choose one from the columns still free.
        """
        options = self.options
        chosen = self.select("--features", options.features)
        categorical = self.select("--categorical", options.categorical)
        row_id, label = self.one("--id", options.id), self.one("--label", options.label)
        if label in chosen or (label and label == row_id):
            raise UsageError(f"{label} is the label, so it cannot be a feature or the id too")
        taken = [*chosen, *categorical, *special, row_id, label]
        row_id = row_id or self.plain_id(taken)
        used = {*taken, row_id}
        free = [name for name in self.in_files if name not in used and not is_id_name(name)]
        label = label or self.plain_label([*taken, row_id]) or find_label(list(filterfalse(_is_remark, free)))
        if not chosen:
            plain = {name for name in free if self.kinds[name] in kinds or self._is_gap(name)}
            chosen = [name for name in self.names if name != label and (name in plain or name in categorical)]
        if not chosen:
            raise DataError(
                f"{self.file} has no column of numbers ({self.layout.description}; columns: {listed(self.names)}); "
                "check --delimiter, or name the features with --features or --categorical"
            )

        def kind_of(name: str) -> Kind:
            if name in categorical or (self.kinds[name] == "category" and "category" in kinds):
                return "category"
            return "date" if self.kinds[name] == "date" else "number"

        return Roles(tuple(chosen), tuple(map(kind_of, chosen)), row_id, label)

    def _is_gap(self, name: str) -> bool:
        """Whether a column is empty in the first rows but may be filled later, unlike one after a last separator."""
        return self.kinds[name] == "empty" and (name != self.in_files[-1] or not re.fullmatch(r"column \d+", name))

    def kept(self, row_id: str | None, numbered_as: "Columns | None" = None) -> tuple[str, ...] | None:
        """What stands before each result: --keep, or else the id, or else the whole row."""
        if self.options.keep is not None:
            return () if self.options.keep == "none" else tuple(self.select("--keep", self.options.keep, numbered_as))
        if row_id:
            return (row_id,)
        has_lines = all(source.layout.dialect or source.layout.sparse for source in self.sources)
        return None if has_lines and self.options.format == "tsv" else tuple(self.in_files)

    def table(self, roles: Roles, rules: Rules) -> Table:
        """The table that reads these roles, once every file is seen to have them."""
        needed = [*roles.features, roles.id, roles.label, roles.amount, roles.group, *(roles.keep or ())]
        keys = {name_key(name): name for name in needed if name}
        for source in {(id(source.layout), *source.constants): source for source in self.sources}.values():
            lacking = [name for key, name in keys.items() if not source.has(key)]
            if lacking and not source.layout.sparse:
                raise DataError(
                    f"{source.name} has no column {listed(lacking)} (it has {listed(source.layout.names)}); "
                    "choose the columns with --features"
                )
        rules = replace(rules, skip_bad_rows=self.options.skip_bad_rows)
        return Table(self.sources, roles, rules, Style(self.options.format == "csv"))

    def describe(self, roles: Roles, amount: str = "label") -> str:
        """Say in one line how the table is read. `amount` is what users call that role."""
        given = [("id", roles.id), ("label", roles.label), (amount, roles.amount), ("group", roles.group)]
        used = {name_key(name) for name in (*roles.features, *(name for _, name in given)) if name}
        unused = [name for name in self.names if name_key(name) not in used]
        parts = [f"{role} {name}" for role, name in given if name]
        parts.append(f"{len(roles.features):,} feature{'s' * (len(roles.features) > 1)} ({listed(roles.features)})")
        parts += [f"left out {listed(unused, 12)}"] if unused else []
        return f"{Table(self.sources, roles).name}: {self.layout.description}; {'; '.join(parts)}"


def _is_remark(name: str) -> bool:
    """Whether a column's name shows it to be free text, which is nobody's label."""
    return re.fullmatch(r"(remark|note|comment|description|memo)s?", name_key(name)) is not None


def _is_not_id(name: str) -> bool:
    return name_key(name) != "id"
