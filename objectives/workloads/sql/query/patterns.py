"""Text that fits a LIKE pattern or a regular expression."""

import random
import re
import string
import warnings
from collections.abc import Mapping
from re import _parser  # type: ignore[attr-defined]
from typing import Any

# Stands for the number that differs from row to row. A script cannot hold this character.
KEY = "\0"
_PLAIN = "1" + string.ascii_lowercase + string.ascii_uppercase + string.digits + " _-.,:/"


def like_example(pattern: str, escape: str = "") -> str:
    """The key takes the place of the last `%`."""
    pieces = re.findall(rf"(?s){re.escape(escape or chr(92))}[%_\\{re.escape(escape)}]|.", pattern)
    last = max((n for n, piece in enumerate(pieces) if piece == "%"), default=-1)
    return "".join(KEY if n == last else {"%": "", "_": "x"}.get(piece, piece[-1]) for n, piece in enumerate(pieces))


def similar_to_regex(pattern: str) -> str:
    return "^(?:" + "".join({"%": ".*", "_": ".", ".": r"\."}.get(each, each) for each in pattern) + ")$"


def regex_example(regex: str, chance: random.Random, groups: Mapping[int, str] | None = None) -> str | None:
    """Text in which the regular expression finds a match, with these texts as its groups where they fit.

    With no groups given, a key is put in if there is room for one. None for an expression that Python cannot read.
    """
    regex = re.sub(r"\(\?<(?=[A-Za-z])", "(?P<", regex)
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled, parsed = re.compile(regex), _parser.parse(regex)
    except (re.error, RecursionError, OverflowError):
        return None

    def fits(text: str, wanted: Mapping[int, str]) -> bool:
        def shown(written: str, key: str) -> str:
            return written.replace(KEY, key)

        found = ((key, compiled.search(shown(text, key))) for key in ("7", "1234567"))
        return all(match and all(match[n] == shown(part, key) for n, part in wanted.items()) for key, match in found)

    wanted = {n: text for n, text in (groups or {}).items() if n <= compiled.groups}
    candidates = [(wanted[0], wanted)] if 0 in wanted else []
    if wanted:
        candidates += [(_example(parsed, chance, wanted, []), wanted)]
        # A group that takes no bare number, such as a word or a path, may take one at its end.
        longer = {n: text.replace(KEY, _example(_group(parsed, n), chance, {}, []) + KEY) for n, text in wanted.items()}
        candidates += [(_example(parsed, chance, longer, []), longer)]
    plain = _example(parsed, chance, {}, [])
    candidates += [(_example(parsed, chance, {}, [KEY]), {}), (plain + KEY, {}), (plain, {})]
    return next((text for text, parts in candidates if fits(text, parts)), None)


def _group(parsed: Any, number: int) -> Any:
    """The items of a group, wherever it is nested."""
    if isinstance(parsed, tuple) and len(parsed) == 2 and str(parsed[0]) == "SUBPATTERN" and parsed[1][0] == number:
        return parsed[1][3]
    inner = parsed if isinstance(parsed, tuple | list | _parser.SubPattern) else ()
    return next((found for each in inner if (found := _group(each, number))), ())


def _example(items: Any, chance: random.Random, groups: Mapping[int, str], key: list[str]) -> str:
    """`key` holds the key until a repeat of digits has taken it."""
    pieces = []
    for code, argument in items:
        match str(code):
            case "SUBPATTERN":
                pieces.append(groups.get(argument[0]) or _example(argument[3], chance, groups, key))
            case "ATOMIC_GROUP":
                pieces.append(_example(argument, chance, groups, key))
            case "BRANCH":
                pieces.append(_example(chance.choice(argument[1]), chance, groups, key))
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, inner = argument
                once = _example(inner, chance, groups, [])
                pieces.append(key.pop() if key and once == "1" and most > 20 else once * min(most, max(least, 1), 1000))
            case "LITERAL":
                pieces.append(chr(argument))
            case "ANY" | "IN" | "NOT_LITERAL":
                options = argument if str(code) == "IN" else ()
                named = (
                    chr(each if isinstance(each, int) else each[0])
                    for kind, each in options
                    if str(kind) in ("LITERAL", "RANGE")
                )
                one = re._compiler.compile(_parser.SubPattern(_parser.State(), [(code, argument)]))  # type: ignore[attr-defined]
                pieces.append(next((each for each in (*_PLAIN, *named) if one.match(each)), ""))
    return "".join(pieces)
