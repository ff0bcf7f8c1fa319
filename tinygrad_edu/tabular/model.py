"""A trained model with all that it needs to predict from a table, and its file."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .. import models, saving
from ..atomic import FilePath
from ..data.tables import Table, TableError
from ..data.tables.reading import as_list, print_notes
from ..data.tables.text import listed, matching_name, nearest_name, quoted
from .averaging import average_of, members_of
from .features import Number
from .preprocessing import Preprocessor
from .sources import Source, as_table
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
        measured = {f.name for f in self.preprocessor.features if isinstance(f, Number)}

        def as_written(names: list[str]) -> list[str]:
            parsed = {found for name, found in self._match(names).items() if name in measured}
            return [name for name in names if name not in parsed]

        reading["missing"] = [*self.missing, *as_list(reading.get("missing", ()))]
        table = as_table(source, as_written, **reading)
        matched = self._match(list(table.frame))
        used = pd.DataFrame({name: table.frame[found].array for name, found in matched.items()})
        used.index = table.frame.index
        result = self.predictions(Table(used, table.notes, table.lines))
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

    def _match(self, names: list[str]) -> dict[str, str]:
        """For each column that the model needs, the one of `names` that holds it."""
        needed = [feature.name for feature in self.preprocessor.features]
        if _are_positions(names):
            # Without a header, a column fewer would shift all those after it.
            layouts = [self.columns, [name for name in self.columns if name != self.target.name]]
            layout = next((layout for layout in layouts if len(layout) == len(names)), None)
            if layout is None or not _are_positions(self.columns):
                wanted = f"the {len(self.columns)} columns that training had, or all but the target"
                raise TableError(
                    f"the table has {len(names)} columns and no header, and the model needs "
                    + (
                        wanted
                        if _are_positions(self.columns)
                        else f"the names {listed(needed, 10)}"
                    )
                )
            return {name: names[layout.index(name)] for name in needed}
        # A column that has another's exact name is that other column, however alike they look.
        spare = [name for name in names if name not in self.columns]
        matched = {name: name if name in names else matching_name(name, spare) for name in needed}
        if absent := [name for name, found in matched.items() if found is None]:
            nearest = nearest_name(absent[0], spare)
            hint = f": is {quoted(nearest)} meant for {quoted(absent[0])}?" if nearest else ""
            raise TableError(f"the table lacks {listed(absent, 10)}, which the model needs{hint}")
        if len(set(matched.values())) < len(needed):
            raise TableError(f"spell the columns' names as in training: {listed(needed, 10)}")
        return {name: str(found) for name, found in matched.items()}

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


def _are_positions(names: list[str]) -> bool:
    return names == [str(position) for position in range(len(names))]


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
