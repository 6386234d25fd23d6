"""Finds places in the plugin's own source, for the log and for crash reports."""

import re
import sys
from collections.abc import Callable, Iterable
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world.imports import runtime

P = ParamSpec("P")
R = TypeVar("R")

_SDK_MODULES = ("davit", "davit_component", "wit_world")
_MAX_PLACES = 5
# componentize-py mounts the standard library under its name, and each folder of the Python path under its number.
_STANDARD_LIBRARY = "/python/"
_MOUNT = re.compile(r"^/\d+/")


def _is_the_plugins(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package not in _SDK_MODULES and not frame.f_code.co_filename.startswith(_STANDARD_LIBRARY)


def _places(frames: Iterable[tuple[FrameType, int]]) -> list[str]:
    """Returns `FILE:LINE` for each of the plugin's own frames, or for every frame if it has none."""
    every = list(frames)
    own = [it for it in every if _is_the_plugins(it[0])]
    return [f"{_MOUNT.sub('', frame.f_code.co_filename)}:{line}" for frame, line in own or every]


def caller() -> str:
    """The place from which the plugin has called the SDK."""
    return _places(walk_stack(sys._getframe(1)))[0]


def reporting_crashes(export: Callable[P, R]) -> Callable[P, R]:
    """Makes an exception end the call with its message and its places, innermost first."""

    def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return export(*args, **kwargs)
        except BaseException as error:
            frames = list(walk_tb(error.__traceback__))[::-1]
            # An `Err` that the export itself raises is its result.
            if isinstance(error, Err) and frames[0][0].f_code is export.__code__:
                raise
            report = f"{type(error).__name__}: {error} (at {', from '.join(_places(frames)[:_MAX_PLACES])})"
            # The host reports what was printed, if anything was, in place of the abort's message.
            print(report, file=sys.stderr, flush=True)
            runtime.abort(report)
            raise

    return guarded
