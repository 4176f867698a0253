"""The state of an unfinished training run, in one file."""

import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray

from tfx_lib._support.files import replacing


@dataclass
class RunState:
    """How far a run has come. `run` identifies its pairs and settings."""

    run: str
    step: int = 0
    losses: list[float] = field(default_factory=list)  # since the last validation
    perfect_in_a_row: int = 0
    best_step: int = 0
    best_score: float = -1.0
    best_weights: list[NDArray[np.float32]] = field(default_factory=list)


def save_checkpoint(path: Path, progress: RunState, variables: Sequence[keras.Variable]) -> None:
    facts = {name: value for name, value in vars(progress).items() if name != "best_weights"}
    arrays = [variable.numpy() for variable in variables] + progress.best_weights
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *arrays, facts=json.dumps(facts))


def load_checkpoint(path: Path, run: str, variables: Sequence[keras.Variable]) -> RunState:
    """Set `variables` to what `path` holds, provided that it was saved by the same `run`."""
    try:
        with path.open("rb") as file, np.load(file) as stored:
            progress = RunState(**json.loads(stored["facts"].item()))
            arrays = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the checkpoint {path} is damaged; delete it to start again") from error
    shapes = [array.shape for array in arrays[: len(variables)]]
    if progress.run != run or shapes != [tuple(variable.shape) for variable in variables]:
        raise ValueError(
            f"{path} is from an unfinished run with other pairs or settings, or by another "
            "release; repeat that run to finish it, or delete the file to start again"
        )
    for variable, array in zip(variables, arrays, strict=False):
        variable.assign(array)
    progress.best_weights = arrays[len(variables) :]
    return progress
