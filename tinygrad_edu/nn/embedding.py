"""The embedding layer."""

from typing import Any, Self

from ..engine.value import Value
from ..functions.arguments import as_float
from . import functional as F
from . import init
from .functional.symbols import padding_row
from .module import Module, Parameter
from .weights import check_sizes, parameter

__all__ = ["Embedding"]


class Embedding(Module):
    """A learned vector for each symbol number. That of `padding_idx` is zeros, and stays so."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        **storage: Any,
    ) -> None:
        check_sizes(self, num_embeddings=num_embeddings, embedding_dim=embedding_dim)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx = padding_row(padding_idx, num_embeddings)
        self.weight = parameter(self, "weight", num_embeddings, embedding_dim, **storage)
        self.reset_parameters()

    @classmethod
    def from_pretrained(
        cls, embeddings: Any, freeze: bool = True, padding_idx: int | None = None
    ) -> Self:
        """A layer with the rows of `embeddings`, which train only if `freeze` is False."""
        table = as_float(embeddings)
        if len(table.shape) != 2:
            raise ValueError(f"Embedding needs a table (symbols, width), but got {table.shape}")
        layer = cls(table.shape[0], table.shape[1], padding_idx)
        layer.weight = Parameter(table, not freeze, name="weight")
        return layer

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            self.weight.data[self.padding_idx] = 0

    def forward(self, input: Any) -> Value:
        return F.embedding(input, self.weight, self.padding_idx)

    def extra_repr(self) -> str:
        shown = self._unusual(padding_idx=None)
        return ", ".join([f"{self.num_embeddings}, {self.embedding_dim}", *shown])
