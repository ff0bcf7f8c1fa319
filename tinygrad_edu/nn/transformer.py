"""Multi-head attention, and the transformer encoder that is built on it."""

import copy
from collections.abc import Callable
from typing import Any

from .. import ops
from ..engine.value import Value
from ..functions.arguments import in_dtype
from . import functional as F
from . import init
from .activations import Dropout
from .containers import ModuleList
from .functional.activations import checked_probability
from .functional.attention import as_bias, attention_weights
from .linear import Linear
from .module import Module
from .normalization import LayerNorm
from .weights import check_sizes, parameter

__all__ = ["MultiheadAttention", "TransformerEncoder", "TransformerEncoderLayer"]


class MultiheadAttention(Module):
    """Attention in `num_heads` heads side by side, each with projections of its own."""

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        *,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        **storage: Any,
    ) -> None:
        kdim, vdim = (embed_dim if size is None else size for size in (kdim, vdim))
        check_sizes(self, embed_dim=embed_dim, num_heads=num_heads, kdim=kdim, vdim=vdim)
        self.embed_dim, self.kdim, self.vdim, self.num_heads = embed_dim, kdim, vdim, num_heads
        self.head_dim, left_over = divmod(embed_dim, num_heads)
        if left_over:
            raise ValueError(f"{self._label()}: num_heads must divide embed_dim")
        self.dropout, self.batch_first = checked_probability(dropout), batch_first
        self.in_proj_weight = None
        if embed_dim == kdim == vdim:  # the query's, key's and value's weights, stacked
            self.in_proj_weight = parameter(
                self, "in_proj_weight", 3 * embed_dim, embed_dim, **storage
            )
        else:
            self.q_proj_weight = parameter(self, "q_proj_weight", embed_dim, embed_dim, **storage)
            self.k_proj_weight = parameter(self, "k_proj_weight", embed_dim, kdim, **storage)
            self.v_proj_weight = parameter(self, "v_proj_weight", embed_dim, vdim, **storage)
        for weight in self.parameters():
            init.xavier_uniform_(weight)
        self.in_proj_bias = (
            parameter(self, "in_proj_bias", 3 * embed_dim, **storage) if bias else None
        )
        self.out_proj = Linear(embed_dim, embed_dim, bias, **storage)
        if self.out_proj.bias is not None:
            init.zeros_(self.out_proj.bias)

    def _label(self) -> str:
        return f"MultiheadAttention({self.embed_dim}, {self.num_heads})"

    def forward(
        self,
        query: Any,
        key: Any,
        value: Any,
        key_padding_mask: Any = None,
        need_weights: bool = True,
        attn_mask: Any = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Value, Value | None]:
        """The result, in the shape of `query`, and the weights (batch, queries, keys) if needed.

        Inputs are (positions, batch, width), or batch first if the layer was made so. A boolean
        mask is True where a query must not look; a float one is added to the scores.
        """
        given = self._checked(query, key, value)
        batched = len(given[0].shape) == 3
        q, k, v = map(self._heads, given, range(3))
        bias = self._bias(attn_mask, key_padding_mask, q, k, batched)
        dropout, weights = self.dropout * self.training, None
        if need_weights:
            weights = F.dropout(attention_weights(q, k, bias, is_causal, None), dropout)
            mixed = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
            weights = weights if batched else weights.squeeze(0)
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, bias, dropout, is_causal)
        mixed = ops.permute(mixed, (0, 2, 1, 3) if self.batch_first else (2, 0, 1, 3))
        return self.out_proj(ops.reshape(mixed, given[0].shape)), weights

    def _checked(self, *inputs: Any) -> list[Value]:
        values = [in_dtype(x, self.out_proj.weight.dtype) for x in inputs]
        q, k, v = (x.shape for x in values)
        widths, axis = (self.embed_dim, self.kdim, self.vdim), 0 if self.batch_first else 1
        fits = len(q) == len(k) in (2, 3) and k[:-1] == v[:-1] and (q[-1], k[-1], v[-1]) == widths
        if not fits or (len(q) == 3 and q[axis] != k[axis]):
            axes = "batch, positions" if self.batch_first else "positions, batch"
            raise ValueError(
                f"{self._label()} needs a query, key and value of shape ({axes}, width), with "
                f"widths {widths} and a value for each key, but got {q}, {k} and {v}: check "
                "batch_first"
            )
        return values

    def _heads(self, x: Value, role: int) -> Value:
        """The query, key or value (role 0, 1 or 2) as (batch, heads, positions, head_dim)."""
        rows = slice(role * self.embed_dim, (role + 1) * self.embed_dim)
        stacked = self.in_proj_weight
        weight = getattr(self, f"{'qkv'[role]}_proj_weight") if stacked is None else stacked[rows]
        x = F.linear(x, weight, None if self.in_proj_bias is None else self.in_proj_bias[rows])
        if len(x.shape) == 2:
            x = x.unsqueeze(0 if self.batch_first else 1)
        x = ops.reshape(x, (*x.shape[:2], self.num_heads, self.head_dim))
        return ops.permute(x, (0, 2, 1, 3) if self.batch_first else (1, 2, 0, 3))

    def _bias(self, attn_mask: Any, padding: Any, q: Value, k: Value, batched: bool) -> Any:
        """Both masks as one array to add to the scores, or None."""
        (batch, heads, queries, _), keys = q.shape, k.shape[2]
        per_head: dict[Any, Any] = {(batch * heads, queries, keys): (batch, heads, queries, keys)}
        total = None
        for name, mask, layouts in (
            ("attn_mask", attn_mask, {(queries, keys): (queries, keys), **per_head}),
            ("key_padding_mask", padding, {(batch,) * batched + (keys,): (batch, 1, 1, keys)}),
        ):
            if mask is not None:
                bias = as_bias(self._label(), mask, q.dtype, true_attends=False)
                if bias.shape not in layouts:
                    raise ValueError(
                        f"{self._label()}: for these inputs {name} must have shape "
                        f"{' or '.join(map(str, layouts))}, but got {bias.shape}"
                    )
                bias = ops.reshape(bias, layouts[bias.shape])
                total = bias if total is None else total + bias
        return total

    def extra_repr(self) -> str:
        shown = self._unusual(dropout=0, batch_first=False)
        return ", ".join([f"{self.embed_dim}, {self.num_heads}", *shown])


class TransformerEncoderLayer(Module):
    """Self-attention, then a two-layer network at each position, each added to its own input.

    A LayerNorm follows each sum, or with `norm_first` comes before each of the two parts.
    """

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: str | Callable[[Value], Value] = "relu",
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        **storage: Any,
    ) -> None:
        if not callable(activation) and activation not in ("relu", "gelu"):
            raise ValueError(
                "TransformerEncoderLayer: activation must be 'relu', 'gelu' or a function, but got "
                f"{activation!r}"
            )
        self.self_attn = MultiheadAttention(
            d_model, nhead, dropout, bias, batch_first=batch_first, **storage
        )
        self.linear1 = Linear(d_model, dim_feedforward, bias, **storage)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, bias, **storage)
        self.norm1 = LayerNorm(d_model, layer_norm_eps, bias=bias, **storage)
        self.norm2 = LayerNorm(d_model, layer_norm_eps, bias=bias, **storage)
        self.dropout1, self.dropout2 = Dropout(dropout), Dropout(dropout)
        self.activation = getattr(F, activation) if isinstance(activation, str) else activation
        self.norm_first = norm_first

    def forward(
        self,
        src: Any,
        src_mask: Any = None,
        src_key_padding_mask: Any = None,
        is_causal: bool = False,
    ) -> Value:
        def attend(x: Value) -> Value:
            mixed, _ = self.self_attn(
                x, x, x, src_key_padding_mask, False, src_mask, is_causal=is_causal
            )
            return self.dropout1(mixed)

        def transform(x: Value) -> Value:
            return self.dropout2(self.linear2(self.dropout(self.activation(self.linear1(x)))))

        x = in_dtype(src, self.linear1.weight.dtype)
        for part, norm in ((attend, self.norm1), (transform, self.norm2)):
            x = x + part(norm(x)) if self.norm_first else norm(x + part(x))
        return x


class TransformerEncoder(Module):
    """`num_layers` copies of an encoder layer, one after another, and then `norm` if given."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = False,
    ) -> None:
        if enable_nested_tensor:
            raise ValueError("TransformerEncoder: there are no nested tensors to enable")
        check_sizes(self, num_layers=num_layers)
        self.layers = ModuleList(copy.deepcopy(encoder_layer) for _ in range(num_layers))
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self, src: Any, mask: Any = None, src_key_padding_mask: Any = None, is_causal: bool = False
    ) -> Value:
        for layer in self.layers:
            src = layer(src, mask, src_key_padding_mask, is_causal)
        return src if self.norm is None else self.norm(src)
