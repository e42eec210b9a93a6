"""Finds values that pass a query's conditions. What it cannot work out is left to chance, and named."""

import operator
import random
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal

from objectives.workloads.sql.query.expressions import (
    Call,
    Column,
    Expression,
    Literal,
    Ref,
    Step,
    call,
    is_text,
    is_time,
    number_in,
    refs_in,
    text_in,
)
from objectives.workloads.sql.query.inversion import case_values, linear, needs, subject_of
from objectives.workloads.sql.query.patterns import KEY, like_example, regex_example, similar_to_regex

COMPARISONS: dict[str, Callable[..., bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MIRRORED = {"=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_NEGATED = {"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_TRUTHS = {"NOT": False, "IS TRUE": True, "IS NOT FALSE": True, "IS FALSE": False, "IS NOT TRUE": False}
_ALIASES = {"IS NOT DISTINCT FROM": "=", "IS DISTINCT FROM": "<>"}
_AFFIXES = {"STARTSWITH": "{}" + KEY, "ENDSWITH": KEY + "{}"}
_SEARCHES = {"POSITION": 0, "LOCATE": 0, "INSTR": 1}  # where each has the text that it looks for
_HAIR = Decimal("1e-9")  # what a strict bound lies inside its limit
_TRIES = 8


@dataclass(frozen=True)
class Wish:
    """What the conditions want of one column."""

    text: str | None = None  # it may hold the key
    low: Decimal | None = None
    high: Decimal | None = None
    unlike: frozenset[str | Decimal] = frozenset()
    null: bool | None = None

    def merged(self, other: "Wish") -> "Wish | None":
        """None if no value meets both."""
        lows, highs = (
            [each for each in pair if each is not None] for pair in ((self.low, other.low), (self.high, other.high))
        )
        text = (
            self.text
            if other.text is None
            else other.text
            if self.text is None
            else _fitting_both(self.text, other.text)
        )
        both = Wish(
            text,
            max(lows, default=None),
            min(highs, default=None),
            self.unlike | other.unlike,
            other.null if self.null is None else self.null,
        )
        is_set = text is not None or bool(lows or highs)
        clashes = (
            text is None and self.text is not None,
            {self.null, other.null} >= {True, False},
            both.null and is_set,
            bool(lows and highs) and max(lows) > min(highs),
            text in both.unlike or (both.low == both.high and both.low in both.unlike),
        )
        return None if any(clashes) else both


def _fitting_both(one: str, other: str) -> str | None:
    """Each may have the key in place of any text."""
    if one == other:
        return one
    if KEY not in one or KEY not in other:
        exact, loose = (other, one) if KEY in one else (one, other)
        start, found, end = loose.partition(KEY)
        return exact if found and exact.startswith(start) and exact.endswith(end) else None
    (start, _, end), (other_start, _, other_end) = one.partition(KEY), other.partition(KEY)
    starts, ends = sorted((start, other_start), key=len), sorted((end, other_end), key=len)
    return starts[1] + KEY + ends[1] if starts[1].startswith(starts[0]) and ends[1].endswith(ends[0]) else None


Wishes = Mapping[Ref, Wish]


def with_wishes(wishes: Wishes, more: Iterable[tuple[Ref, Wish]]) -> Wishes | None:
    merged = dict(wishes)
    for ref, wish in more:
        if (both := merged.get(ref, Wish()).merged(wish)) is None:
            return None
        merged[ref] = both
    return merged


class Solver:
    def __init__(self, chance: random.Random, times: Collection[Column]) -> None:
        self._chance, self._times = chance, times
        self.left_to_chance: dict[Column, None] = {}

    def passing(self, conditions: Iterable[Expression], wishes: Wishes) -> Wishes | None:
        """Among alternatives it chooses at random. None if the conditions contradict each other or `wishes`."""
        whole = Call("AND", tuple(conditions))
        return next((found for _ in range(_TRIES) if (found := self._meet(whole, True, wishes)) is not None), None)

    def _meet(self, condition: Expression, truth: bool, wishes: Wishes) -> Wishes | None:
        if isinstance(condition, Literal):
            return wishes if condition.value == truth else None
        if isinstance(condition, Ref):
            return with_wishes(wishes, [(condition, Wish(str(truth).lower()))])
        name, operands = _ALIASES.get(condition.name, condition.name), condition.operands
        if name in ("AND", "OR"):
            return (self._all if (name == "AND") == truth else self._any)(operands, truth, wishes)
        if name in _TRUTHS:
            return self._meet(operands[0], truth == _TRUTHS[name], wishes)
        if name in COMPARISONS:
            return self._compare(name if truth else _NEGATED[name], operands[0], operands[1], wishes)
        if name in ("IS NULL", "IS NOT NULL"):
            return self._null(operands[0], truth == (name == "IS NULL"), wishes)
        if name in ("CASE", "IF"):
            return self._case(condition, lambda value: value if truth else call("NOT", value), wishes)
        if subject := subject_of(condition):
            return self._meet(subject, truth, wishes)
        if name == "ARRAY_CONTAINS" and isinstance(array := operands[0], Ref):
            element = array.inner(Step("element", 0))
            return self._compare("=" if truth else "<>", element, operands[1], wishes)
        example = self._example(name, operands)
        if example is not None and not truth:
            return with_wishes(
                wishes, ((ref, Wish(unlike=frozenset([text]))) for ref, text in needs(operands[0], example) or ())
            )
        return self._give_up(condition, wishes) if example is None else self._write(operands[0], example, wishes)

    def _all(self, conditions: Iterable[Expression], truth: bool, wishes: Wishes) -> Wishes | None:
        for each in conditions:
            if (met := self._meet(each, truth, wishes)) is None:
                return None
            wishes = met
        return wishes

    def _any(self, conditions: Collection[Expression], truth: bool, wishes: Wishes) -> Wishes | None:
        shuffled = self._chance.sample(list(conditions), len(conditions))
        # NULL comes last, because a row that passes as NULL has no key.
        shuffled.sort(key=lambda each: isinstance(each, Call) and each.name == ("IS NULL" if truth else "IS NOT NULL"))
        return next((found for each in shuffled if (found := self._meet(each, truth, wishes)) is not None), None)

    def _case(self, case: Call, test: Callable[[Expression], Expression], wishes: Wishes) -> Wishes | None:
        whens = (*case.operands[:-1:2], Literal(True))
        arms = [
            Call("AND", (test(value), whens[n], *(call("NOT", earlier) for earlier in whens[:n])))
            for n, value in enumerate(case_values(case))
        ]
        return self._any(arms, True, wishes)

    def _example(self, name: str, operands: tuple[Expression, ...]) -> str | None:
        pattern = text_in(operands[1]) if len(operands) > 1 else None
        if pattern is None:
            return None
        if name == "LIKE":
            return like_example(pattern, text_in(operands[-1]) or "" if len(operands) > 2 else "")
        if name in ("REGEXP", "RLIKE", "SIMILAR TO"):
            return regex_example(similar_to_regex(pattern) if name == "SIMILAR TO" else pattern, self._chance)
        return _AFFIXES[name].format(pattern) if name in _AFFIXES else None

    def _null(self, subject: Expression, null: bool, wishes: Wishes) -> Wishes | None:
        if isinstance(subject, Literal):
            return wishes if (subject.value is None) == null else None
        if isinstance(subject, Call) and subject.name in ("CASE", "IF"):
            return self._case(subject, lambda value: call("IS NULL" if null else "IS NOT NULL", value), wishes)
        if isinstance(subject, Call) and subject.name != "OPTIONAL" and len(refs := refs_in(subject)) == 1:
            subject = refs[0]
        return with_wishes(wishes, [(subject, Wish(null=null))]) if isinstance(subject, Ref) else wishes

    def _compare(self, sign: str, left: Expression, right: Expression, wishes: Wishes) -> Wishes | None:
        if isinstance(left, Literal) and isinstance(right, Literal):
            comparable = type(left.value) is type(right.value) and left.value is not None
            return wishes if comparable and COMPARISONS[sign](left.value, right.value) else None
        if isinstance(left, Literal):
            sign, left, right = MIRRORED[sign], right, left
        refs = refs_in(left, right)
        if isinstance(left, Call) and left.name in ("CASE", "IF") and not is_time(left):
            return self._case(left, lambda value: call(sign, value, right), wishes)
        if not refs or is_time(left) or any(ref.column in self._times for ref in refs):
            return wishes  # times are arranged for the whole log, not row by row
        if not isinstance(right, Literal):
            return self._alike(left, right, wishes) if sign == "=" else wishes
        if isinstance(right.value, bool):
            return self._meet(left, right.value == (sign == "="), wishes)
        if (text := text_in(right)) is not None and (is_text(left) or number_in(right) is None):
            if sign == "<>":
                return with_wishes(
                    wishes, ((ref, Wish(unlike=frozenset([part]))) for ref, part in needs(left, text) or ())
                )
            # Generated text starts with a digit, and so sorts before words.
            return wishes if sign == "<" else self._write(left, text + KEY * (sign == ">"), wishes)
        number = number_in(right)
        return None if number is None else self._bound(sign, left, number, wishes)

    def _bound(self, sign: str, subject: Expression, number: Decimal, wishes: Wishes) -> Wishes | None:
        if line := linear(subject):
            sign, limit = MIRRORED[sign] if line.factor < 0 else sign, (number - line.offset) / line.factor
            if sign == "<>":
                return with_wishes(wishes, [(line.ref, Wish(unlike=frozenset([limit])))])
            low, high = limit + _HAIR * (sign == ">"), limit - _HAIR * (sign == "<")
            return with_wishes(
                wishes, [(line.ref, Wish(low=None if "<" in sign else low, high=None if ">" in sign else high))]
            )
        while inner := subject_of(subject):
            subject = inner
        name, operands = (subject.name, subject.operands) if isinstance(subject, Call) else ("", ())
        if name in _SEARCHES and (sought := text_in(operands[_SEARCHES[name]])) is not None:
            absent = COMPARISONS[sign](0, number)
            return wishes if absent else self._write(operands[1 - _SEARCHES[name]], sought + KEY, wishes)
        if name in ("CHAR_LENGTH", "CHARACTER_LENGTH") and number < 100_000:
            length = int(number) + (sign == ">") - (sign == "<")
            if sign == "<>" or (">" in sign and length <= 1) or ("<" in sign and length >= 7):
                return wishes
            return self._write(operands[0], "1" * (length - 1) + KEY if ">" in sign else "1" * length, wishes)
        # Some of any keys have a wanted remainder, and that is production's share too.
        return wishes if name in ("MOD", "%", "?") or sign == "<>" else self._give_up(subject, wishes)

    def _alike(self, left: Expression, right: Expression, wishes: Wishes) -> Wishes | None:
        """The two sides of a join take on each other's wishes. That their keys meet is arranged elsewhere."""
        one, other = linear(left), linear(right)
        if not (one and other and (one.factor, one.offset) == (other.factor, other.offset)):
            return wishes
        shared = [(to.ref, wishes[of.ref]) for of, to in ((one, other), (other, one)) if of.ref in wishes]
        return with_wishes(wishes, shared)

    def _write(self, subject: Expression, text: str, wishes: Wishes) -> Wishes | None:
        if any(ref.column in self._times for ref in refs_in(subject)):
            return wishes
        if (parts := needs(subject, text)) is None:
            return self._give_up(subject, wishes)
        return with_wishes(wishes, ((ref, Wish(part)) for ref, part in parts))

    def _give_up(self, expression: Expression, wishes: Wishes) -> Wishes:
        self.left_to_chance |= dict.fromkeys(ref.column for ref in refs_in(expression))
        return wishes
