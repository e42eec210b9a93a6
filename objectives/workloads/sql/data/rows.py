"""JSON templates for a table's rows."""

import json
import math
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from objectives.workloads import feed
from objectives.workloads.sql.data.conditions import Wish
from objectives.workloads.sql.data.event_time import Times
from objectives.workloads.sql.data.keys import Key, salt
from objectives.workloads.sql.data.learning import Learnt, Texture
from objectives.workloads.sql.data.pieces import Pieces
from objectives.workloads.sql.data.samples import parsed_json
from objectives.workloads.sql.data.values import TIME_FORMS, escaped, literal, time_slot, within
from objectives.workloads.sql.query.expressions import Column, Literal, Step, number_in
from objectives.workloads.sql.query.patterns import KEY, regex_example
from objectives.workloads.sql.settings import ColumnSettings, InputSettings
from objectives.workloads.sql.tables import STRING, TEXT, DataType, Table

GENERATED = object()  # in place of a sample's value
_BYTES = ("BINARY", "VARBINARY")
_JSON_TYPES = {"BOOLEAN": DataType("BOOLEAN"), "INT": DataType("INTEGER"), "DOUBLE": DataType("DOUBLE")}
_KEY_DIGITS = 6
_ELEMENTS = 2
_FEW = 1000


@dataclass(frozen=True)
class Derived:
    """All that the query and the samples say about the columns."""

    times: Times
    pieces: Pieces
    keys: Mapping[Column, Key]
    shapes: Mapping[Column, str]
    learnt: Learnt
    largest: Mapping[Column, int]  # where the query casts a column to a narrower type


class Rows:
    def __init__(self, table: Table, derived: Derived, settings: InputSettings) -> None:
        self._table, self._derived, self._settings = table, derived, settings
        self._pieces, self._given = derived.pieces, settings.of(table.name).columns
        self._chance = random.Random(0)
        self._wishes: Mapping[Column, Wish] = {}
        self._decks: dict[tuple[Column, int], list[Any]] = defaultdict(list)
        self._element = 0
        self.always_null: dict[str, None] = {}

    def template(self, wishes: Mapping[Column, Wish], sample: Any = GENERATED) -> str:
        self._wishes = wishes
        return self._value(DataType("ROW", children=self._table.columns), Column(self._table.feed, ()), sample)

    def _value(self, kind: DataType, column: Column, sample: Any) -> str:
        given, key = self._given.get(column.stored, ColumnSettings()), self._derived.keys.get(column)
        wish = self._wishes.get(column, Wish())
        if given.values and not kind.root.startswith("TIMESTAMP"):
            return literal(kind, column.stored, self._dealt(column, given.values))
        if (time := self._time(kind, column, given, sample)) is not None:
            return time if kind.is_number else f'"{time}"'
        overridden = given != ColumnSettings() and not kind.children
        if sample is not None and (overridden or self._derived.learnt.grows(column)):
            sample = GENERATED
        if given.chooses_values and KEY not in (wish.text or KEY * (wish.low is None or wish.low != wish.high)):
            wish = Wish()
        if sample is GENERATED and wish.null and not given.chooses_values:
            return "null"
        if sample is GENERATED and key and key.values:
            sample = self._dealt(column, key.values)
        if kind.children and (sample is GENERATED or isinstance(sample, list if kind.root == "ARRAY" else dict)):
            return self._nested(kind, column, sample)
        if kind.root in TEXT and self._pieces.holds_json(column):
            inner = parsed_json(sample) if isinstance(sample, str) else sample
            if inner is GENERATED or isinstance(inner, dict | list):
                return f'"{escaped(self._json(column, inner))}"'
        if sample is GENERATED:
            return self._generated(kind, column, wish, given)
        if kind.root in TEXT and isinstance(sample, str) and sample in self._derived.learnt.seen_once.get(column, ()):
            return '"' + self._text(column, len(sample.encode(errors="replace")), of_key=False) + '"'
        return literal(kind, column.stored, sample)

    def _dealt(self, column: Column, values: Sequence[Any]) -> Any:
        """Each value in turn from a shuffled deck, so that their shares are exact."""
        deck = self._decks[column, self._element]
        deck += [] if deck else self._chance.sample(list(values), len(values))
        return deck.pop()

    def _time(self, kind: DataType, column: Column, given: ColumnSettings, sample: Any) -> str | None:
        times = self._derived.times
        form = TIME_FORMS.get(kind.root) or times.forms.get(column)
        if given.time_format and kind.root not in TIME_FORMS:
            form = {"s": Decimal(1), "ms": Decimal(1000), "us": Decimal(10**6)}.get(
                given.time_format, given.time_format
            )
        is_plain_day = kind.root in TIME_FORMS and not kind.root.startswith("TIMESTAMP") and sample is not GENERATED
        lacking = (sample is None or self._wishes.get(column, Wish()).null) and column not in times.of_events
        if form is None or is_plain_day or lacking or kind.children or (isinstance(form, str) and kind.is_number):
            return None
        return time_slot(form, times.offsets_ms.get(column, 0) if given.offset_ms is None else given.offset_ms)

    def _nested(self, kind: DataType, column: Column, sample: Any) -> str:
        def inner(step: Step, child: DataType, value: Any) -> str:
            return self._value(child, self._pieces.inner(column, step), value)

        if kind.root == "ROW":  # a column that the sample lacks, such as Kafka's metadata, is generated
            given = {} if sample is GENERATED else sample
            return _object(
                {
                    name: inner(Step("field", name), child, given.get(name, GENERATED))
                    for name, child in kind.children.items()
                }
            )
        if kind.root == "ARRAY":
            places = [step.name + 1 for step in self._pieces.of(column, "element") if isinstance(step.name, int)]
            elements = [GENERATED] * max([_ELEMENTS, *places]) if sample is GENERATED else sample
            return self._array(elements, lambda n, value: inner(Step("element", n), kind.children["0"], value))
        if kind.root == "MAP" and kind.children["0"].root in TEXT:
            names = [str(step.name) for step in self._pieces.of(column, "item")] or ["a"]
            items = dict.fromkeys(names, GENERATED) if sample is GENERATED else sample
            return _object(
                {name: inner(Step("item", name), kind.children["1"], value) for name, value in items.items()}
            )
        self.always_null[column.stored] = None
        return "null"

    def _array(self, elements: Sequence[Any], element: Callable[[int, Any], str]) -> str:
        outer, parts = self._element, []
        for n, value in enumerate(elements):
            self._element = outer + n
            parts.append(element(n, value))
        self._element = outer
        return f"[{','.join(parts)}]"

    def _json(self, column: Column, sample: Any) -> str:
        def inner(name: str | int, value: Any) -> str:
            piece = self._pieces.inner(column, Step("json", name))
            if self._pieces.holds_json(piece) or isinstance(value, dict | list):
                return self._json(piece, value)
            if (
                value is not GENERATED
                and not isinstance(value, str)
                and not self._derived.learnt.grows(piece)
                and piece not in self._derived.times.forms
            ):
                return json.dumps(value)
            return self._value(_JSON_TYPES.get(piece.path[-1].detail, STRING), piece, value)

        names = [step.name for step in self._pieces.of(column, "json")]
        if sample is GENERATED and all(isinstance(name, int) for name in names):
            sample = [GENERATED] * (1 + max(map(int, names)))
        elif sample is GENERATED:
            sample = dict.fromkeys(map(str, names), GENERATED)
            if text := self._wishes.get(column, Wish()).text:  # the query also searches the whole string
                return _object(
                    {name: inner(name, GENERATED) for name in sample} | {"_": json.dumps(text.replace(KEY, ""))}
                )
        if isinstance(sample, dict):
            return _object({name: inner(name, value) for name, value in sample.items()})
        return self._array(sample, inner) if isinstance(sample, list) else json.dumps(sample)

    def _generated(self, kind: DataType, column: Column, wish: Wish, given: ColumnSettings) -> str:
        if kind.root == "BOOLEAN":
            return wish.text if wish.text in ("true", "false") else self._dealt(column, ("true", "false"))
        if kind.is_number:
            exact = number_in(Literal(wish.text))  # the query reads the number as text
            return self._number(kind, column, wish if exact is None else Wish(low=exact, high=exact), given)
        if kind.root in _BYTES:  # Base64, which has three bytes in four letters
            of_key = column in self._derived.keys
            choice = self._derived.keys[column].choice if of_key else ""
            return f'"{choice}{feed.text(4 * math.ceil((given.length or 16) / 3), 0, of_key=of_key, letters=62)}"'
        if kind.root not in TEXT:
            self.always_null[column.stored] = None
            return "null"
        shape = wish.text if wish.text is not None else self._derived.shapes.get(column, KEY)
        middle = self._composed(column) or self._number(kind, column, wish, given) + self._padding(
            kind, column, shape, given
        )
        return '"' + middle.join(json.dumps(part)[1:-1] for part in shape.split(KEY)) + '"'

    def _composed(self, column: Column) -> str:
        """The inside of a string from which the query splits or matches pieces."""

        def inside(step: Step) -> str:
            value = self._value(STRING, column.inner(step), GENERATED)
            return "" if value == "null" else value[1:-1]

        def text(written: object) -> str:
            return json.dumps(str(written))[1:-1]

        if steps := self._pieces.of(column, "part"):
            parts = {step.name: inside(step) for step in steps if step.detail == steps[0].detail}
            return text(steps[0].detail).join(parts.get(n, "1") for n in range(2 + max(map(int, parts))))
        if steps := self._pieces.of(column, "pair"):
            between, assigning = map(text, steps[0].detail.split("\0")[:2])
            return between.join(text(step.name) + assigning + inside(step) for step in steps)
        found = []
        for regex in dict.fromkeys(step.detail for step in self._pieces.of(column, "group")):
            steps = sorted(step for step in self._pieces.of(column, "group") if step.detail == regex)
            wishes = {step: self._wishes.get(column.inner(step), Wish()) for step in steps}
            groups = {
                int(step.name): wish.text or self._derived.shapes.get(column.inner(step), KEY)
                for step, wish in wishes.items()
            }
            example = regex_example(regex, self._chance, groups) or KEY
            numbers = [
                self._number(STRING, column.inner(step), wishes[step], ColumnSettings())
                for step in steps
                if KEY in groups[int(step.name)]
            ]
            first, *others = map(text, example.split(KEY))
            found.append(first + "".join((numbers[n:] or ["1"])[0] + part for n, part in enumerate(others)))
        return " ".join(found)

    def _number(self, kind: DataType, column: Column, wish: Wish, given: ColumnSettings) -> str:
        key, has_range = self._derived.keys.get(column), wish.low is not None or wish.high is not None
        if has_range and (wish.low == wish.high or not (key or given.chooses_values)):
            return within(wish, kind)
        if key is None:
            key = self._plain_key(kind, column, given)
            # The smallest numbers are the most frequent ones.
            shunned = [int(each) for each in wish.unlike if isinstance(each, Decimal) and 0 < each < _FEW]
            if shunned and not given.chooses_values and max(shunned) < kind.largest:
                key = replace(key, first=max(shunned) + 1, different=min(key.different, kind.largest - max(shunned)))
        if has_range and not ((wish.low or 0) <= 1 and wish.high is None):
            count = min(key.different, self._settings.keys or self._settings.default_keys)
            first = (
                math.ceil(wish.low)
                if wish.low is not None
                else min(1, math.floor(wish.high or 0) - count * ((wish.high or 0) < 1) + 1)
            )
            last = kind.largest if wish.high is None else math.floor(wish.high)
            key = replace(key, first=first, different=max(1, min(key.different, last - first + 1)))
        different = min(key.different, self._derived.largest.get(column, key.different))
        return key.choice + feed.number(different, key.first, key.step)

    def _plain_key(self, kind: DataType, column: Column, given: ColumnSettings) -> Key:
        """For a column that no state is keyed by."""
        draw, skew = salt([column]) + self._element, self._settings.skew if given.skew is None else given.skew
        if given.unique or given.recent:
            return Key(feed.moving(draw, 1, 0, given.recent or 1, skew), kind.largest, 0)
        count = min(kind.largest, given.keys or self._settings.keys or self._settings.default_keys)
        return Key(feed.fixed(draw, 0, max(1, count), skew), max(1, count), int(count > 0))

    def _padding(self, kind: DataType, column: Column, shape: str, given: ColumnSettings) -> str:
        key = self._derived.keys.get(column)
        length = min(kind.size, key.length if key else given.length or 0) - _KEY_DIGITS - (0 if key else len(shape) - 1)
        return self._text(column, length, of_key=bool(key or given.keys)) if length > 0 else ""

    def _text(self, column: Column, length: int, *, of_key: bool) -> str:
        textures = self._derived.learnt.textures
        key = self._derived.keys.get(column)
        texture = (key.texture if key else textures.get(column)) or Texture(self._settings.compressibility)
        return feed.text(length, texture.compressibility, of_key=of_key, letters=texture.letters)


def _object(fields: Mapping[str, str]) -> str:
    return "{" + ",".join(f"{json.dumps(name)}:{value}" for name, value in fields.items()) + "}"
