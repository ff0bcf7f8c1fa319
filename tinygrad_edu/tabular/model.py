"""A trained model with all that it needs to predict from a table, and its file."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import models, saving
from ..atomic import FilePath
from ..data.tables import Hint, Table, TableError, load_table
from ..data.tables.messages import listed, print_notes, quoted
from ..data.tables.reading import Source, as_list
from .averaging import average_of, members_of
from .matching import match_columns
from .preprocessing import Preprocessor
from .target import Target

FORMAT, VERSION = "tinygrad_edu table model", 1
_LARGEST_INPUT = 1e30  # in deviations from the mean; powers of more would overflow
_ROWS_AT_ONCE = 10_000


@dataclass(repr=False)
class TableModel:
    description: str
    columns: list[str]  # those of the training table, in its order
    missing: list[str]  # the user's own marks for "no value"
    preprocessor: Preprocessor
    target: Target
    estimator: Any  # fitted on the coded inputs and target

    def __repr__(self) -> str:
        names = listed([feature.name for feature in self.preprocessor.features])
        return f"TableModel({self.description}: predicts {quoted(self.target.name)} from {names})"

    def predict(
        self, source: Source, *, with_inputs: bool = False, verbose: bool = True, **reading: Any
    ) -> pd.DataFrame:
        """A row for each of a file's or a DataFrame's: "prediction", and each class's probability.

        Columns are matched by name, and `with_inputs` puts them before the predictions. Notes on
        doubtful cells go to standard error and `attrs["notes"]`. The rest is for `read_table`.
        """
        features = {feature.name: feature for feature in self.preprocessor.features}

        def match(names: list[str]) -> dict[str, str]:
            return match_columns(list(features), names, self.columns, self.target.name)

        def hints(names: list[str]) -> dict[str, Hint]:
            needed = {found: features[name].hint for name, found in match(names).items()}
            return dict.fromkeys(names, Hint("text")) | needed

        reading["missing"] = [*self.missing, *as_list(reading.get("missing", ()))]
        table = load_table(source, hints, **reading)
        matched = match(list(table.frame))
        inputs = table.frame[list(matched.values())].set_axis(list(matched), axis="columns")
        result = self.predictions(dataclasses.replace(table, frame=inputs))
        if with_inputs:
            given = source if isinstance(source, pd.DataFrame) else table.frame
            while result.columns.isin(given.columns).any():
                result = result.add_prefix("new_")
            result = pd.concat([given, result], axis=1)
        if verbose:
            print_notes(table.notes)
        result.attrs["notes"] = table.notes
        return result

    def predictions(self, table: Table) -> pd.DataFrame:
        """For a table whose columns have the training table's names and types."""
        with np.errstate(over="ignore"):
            inputs = self.preprocessor.transform(table)
        if (absurd := (np.abs(inputs) > _LARGEST_INPUT).any(axis=1)).any():
            raise TableError(f"a value on {table.where(absurd)} is too large to predict from")
        blocks = np.split(inputs, range(_ROWS_AT_ONCE, len(inputs), _ROWS_AT_ONCE))
        index, labels = table.frame.index, self.target.labels
        if not labels:
            scaled = np.concatenate([self.estimator.predict(block) for block in blocks])
            return pd.DataFrame({"prediction": self.target.decode(scaled)}, index)
        probabilities = np.vstack([self.estimator.predict_proba(block) for block in blocks])
        result = pd.DataFrame(probabilities, index, [f"probability_{label}" for label in labels])
        result.insert(0, "prediction", self.target.decode(probabilities.argmax(axis=1)))
        return result

    def state(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "version": VERSION,
            "description": self.description,
            "columns": self.columns,
            "missing": self.missing,
            "features": self.preprocessor.state(),
            "target": dataclasses.asdict(self.target),
            "estimators": [models.to_state(member) for member in members_of(self.estimator)],
        }

    def save(self, path: FilePath) -> None:
        """Write one safetensors file, which holds data and no code."""
        saving.save(self.state(), path)


def load(path: FilePath) -> TableModel:
    """The model that `save` or `tinygrad-edu train` wrote."""
    state = saving.load(path)
    if not isinstance(state, dict) or str(state.get("format")) != FORMAT:
        raise ValueError(f"{path} is not a table model: `tinygrad-edu train` writes those")
    if str(state.get("version")) != str(VERSION):
        raise ValueError(
            f"{path} is a table model of version {quoted(state.get('version'))}, and this release "
            f"reads version {VERSION}: install a newer tinygrad_edu"
        )
    try:
        preprocessor, target = Preprocessor.from_state(state["features"]), Target(**state["target"])
        estimator = average_of([models.from_state(member) for member in state["estimators"]])
        # A file whose parts do not fit together fails here, and not in the middle of a job.
        predict = estimator.predict_proba if target.labels else estimator.predict
        outputs = predict(np.zeros((1, preprocessor.width)))
        if outputs.size != max(len(target.labels), 1) or not np.isfinite(outputs).all():
            raise ValueError("its weights do not fit its labels")
        described = (state["description"], state["columns"], state["missing"])
        return TableModel(*described, preprocessor, target, estimator)
    except (KeyError, TypeError, IndexError, ValueError, AttributeError) as error:
        raise ValueError(f"cannot load {path}: the model in it is damaged ({error})") from None
