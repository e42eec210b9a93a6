"""What the options say of the Kubernetes operator's autoscaler."""

from collections.abc import Mapping

from flink_config import keys


def is_autoscaled(options: Mapping[str, str]) -> bool:
    return _is_on(options, "enabled", unset=False) and _is_on(options, "scaling.enabled", unset=True)


def autotuning_key(options: Mapping[str, str]) -> str | None:
    """The key that turns memory autotuning on. An unset autoscaler counts as on, as the operator may turn it on."""
    if all(_is_on(options, name, unset=True) for name in ("enabled", "scaling.enabled")):
        return _key(options, "memory.tuning.enabled") if _is_on(options, "memory.tuning.enabled", unset=False) else None
    return None


def _key(options: Mapping[str, str], name: str) -> str | None:
    return next(filter(options.get, (prefix + name for prefix in keys.AUTOSCALER_PREFIXES)), None)


def _is_on(options: Mapping[str, str], name: str, *, unset: bool) -> bool:
    key = _key(options, name)
    return options[key].strip().lower() == "true" if key else unset
