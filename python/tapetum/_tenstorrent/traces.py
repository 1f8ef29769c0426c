"""Replays a stage's calls with one command, for as long as that is safe."""

import warnings
from typing import Any

from .._errors import InferenceError, TapetumWarning
from .stage import Stage, reason_for


class Traces:
    """A replay writes wherever the calls' intermediate tensors lay when it was captured, though
    those have been freed. So whatever is to outlive a run must be allocated before every capture:
    `drop` comes first, and a stage is captured again once it has run without one.
    """

    def __init__(self, ttnn: Any, device: Any, enabled: bool) -> None:
        self._ttnn, self._device, self._enabled = ttnn, device, enabled
        self._captured: dict[Stage, tuple[Any, list[Any]]] = {}
        self._settled: set[Stage] = set()
        self._programs = 0

    def run(self, stage: Stage) -> list[Any]:
        """The outputs' tensors. The next run of any stage may overwrite them."""
        self._heed_new_programs()
        if stage in self._settled:
            self.capture(stage)
        if stage in self._captured:
            trace, outputs = self._captured[stage]
            self._ttnn.execute_trace(self._device, trace, cq_id=0, blocking=False)
            return outputs
        if not stage.has_run:
            self.drop()
        return stage.issue()

    def finish(self, stage: Stage) -> None:
        """Ends a run, once its outputs have been copied."""
        self._heed_new_programs()
        self._settled.add(stage)

    def capture(self, stage: Stage) -> None:
        if not self._enabled or not stage.has_run or stage in self._captured:
            return
        trace = None
        try:
            trace = self._ttnn.begin_trace_capture(self._device, cq_id=0)
            try:
                outputs = stage.issue()
            finally:
                self._ttnn.end_trace_capture(self._device, trace, cq_id=0)
            self._captured[stage] = trace, outputs
        except (RuntimeError, InferenceError) as error:
            self._enabled = False
            message = f"cannot capture a trace, so calls go one by one: {reason_for(error)}"
            warnings.warn(message, TapetumWarning, stacklevel=2)
        finally:
            if trace is not None and stage not in self._captured:
                self._ttnn.release_trace(self._device, trace)

    def forget(self, stage: Stage) -> None:
        self._settled.discard(stage)
        if stage in self._captured:
            self._ttnn.release_trace(self._device, self._captured.pop(stage)[0])

    def drop(self) -> None:
        for stage in list(self._captured):
            self.forget(stage)
        self._settled.clear()

    def _heed_new_programs(self) -> None:
        """A compiled program lies in the card's memory too."""
        programs = self._device.num_program_cache_entries()
        if programs != self._programs:
            self._programs = programs
            self.drop()
