"""Plans a script, and finds everything that keeps it from running."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from flink_config.errors import InputError
from objectives.workloads import ON_CONFLICT
from objectives.workloads.sql.planning.functions import Function, declared_functions
from objectives.workloads.sql.planning.jvm import planner_jvm
from objectives.workloads.sql.planning.planner import Plan, Planner
from objectives.workloads.sql.planning.script import Script


def plan_script(
    script: Script, options: Mapping[str, str], jars: Sequence[Path] = (), *, own_image: bool = False
) -> Plan:
    """The blockers name no file yet. With `own_image`, a function's class may be in it."""
    settings = {ON_CONFLICT: "false", **{key: value for key, value in options.items() if key.startswith("table.")}}
    with planner_jvm() as gateway:
        functions = declared_functions(gateway, script.statements, jars)
        plan = _with_best_guesses(list(functions.values()), lambda: Planner(gateway, settings, functions).plan(script))
    if plan.blockers and (guessed := [each.name for each in functions.values() if each.guesses and own_image]):
        doubt = f" (the types of {', '.join(guessed)} were guessed; with its jar under workload.jars they are read)"
        plan.blockers = [InputError(each.message + doubt, line=each.line) for each in plan.blockers]
    for function in functions.values():
        if not (function.found or own_image):
            message = f"the class {function.class_name} is in no jar; name its jar under workload.jars"
            plan.blockers.append(InputError(message, line=function.statement.line))
    plan.blockers = sorted([*script.blockers, *plan.blockers], key=lambda each: each.line or 0)
    return plan


def _with_best_guesses(functions: Sequence[Function], attempt: Callable[[], Plan]) -> Plan:
    """Tries other types for one unknown function after the other, and keeps those that get the script furthest."""

    def progress(plan: Plan) -> tuple[int, int]:
        return -len(plan.blockers), len(plan.statements)

    best = attempt()
    for function in functions:
        kept = guesses = function.guesses
        for start in range(1, len(guesses)):
            if best.blockers:
                function.guesses = guesses[start:]
                if progress(plan := attempt()) > progress(best):
                    best, kept = plan, function.guesses
        function.guesses = kept
    return best
