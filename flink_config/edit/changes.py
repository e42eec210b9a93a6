"""A change to a configuration, apart from the file it is made in."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from flink_config.errors import InputError
from flink_config.lookup import canonical, current_name


@dataclass(frozen=True)
class ConfigChanges:
    """Options to set, and keys to remove under all their names."""

    overrides: Mapping[str, str] = field(default_factory=dict)
    removals: Sequence[str] = ()

    def normalised(self) -> ConfigChanges:
        """The same change under current keys. A key that is both set and removed is set."""
        for key in (*self.overrides, *self.removals):
            if not re.fullmatch(r"[A-Za-z0-9_][\w./-]*", key, re.ASCII):
                raise InputError("this is not a Flink key; use letters, digits, dots and hyphens", key=key)
        for key, value in self.overrides.items():
            if not value.strip() or not value.isprintable():
                raise InputError("the value must be one line of visible text; correct it", key=key)
        overrides = canonical(self.overrides)
        removals = dict.fromkeys(map(current_name, self.removals))
        return ConfigChanges(overrides, tuple(key for key in removals if key not in overrides))

    def applied_to(self, options: Mapping[str, str]) -> dict[str, str]:
        change = self.normalised()
        kept = {key: value for key, value in canonical(options).items() if key not in change.removals}
        return {**kept, **change.overrides}
