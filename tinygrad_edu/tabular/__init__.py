"""From a table to a trained model and its predictions.

>>> result = tabular.train("penguins.csv", target="species")
>>> result.model.save("penguins.safetensors")
>>> tabular.load("penguins.safetensors").predict("new.csv")
"""

from ..data.tables import TableError  # first, as it says how to install pandas if that is missing

# isort: split
from .model import TableModel, load
from .result import Result
from .training import train

__all__ = ["Result", "TableError", "TableModel", "load", "train"]
