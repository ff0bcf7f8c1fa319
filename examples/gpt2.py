"""GPT-2 from its Hugging Face weights. It needs `pip install huggingface_hub tokenizers`."""

import argparse
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn

Memory = dict[nn.Module, tuple[Value, Value]]  # each block's keys and values for the text so far


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.ln_1, self.ln_2 = heads, nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = {"c_attn": nn.Linear(width, 3 * width), "c_proj": nn.Linear(width, width)}
        self.mlp = {"c_fc": nn.Linear(width, 4 * width), "c_proj": nn.Linear(4 * width, width)}

    def forward(self, x: Value, memory: Memory) -> Value:
        qkv = self.attn["c_attn"](self.ln_1(x))
        q, k, v = qkv.view(*x.shape[:2], 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        if self in memory:
            k, v = (tg.cat(pair, dim=2) for pair in zip(memory[self], (k, v)))
        memory[self] = k, v
        new, seen = q.shape[2], k.shape[2]
        attended = F.scaled_dot_product_attention(q, k, v, tg.ones(new, seen).tril(seen - new) > 0)
        x = x + self.attn["c_proj"](attended.transpose(1, 2).reshape(x.shape))
        return x + self.mlp["c_proj"](F.gelu(self.mlp["c_fc"](self.ln_2(x)), approximate="tanh"))


class GPT2(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width = config["n_embd"]
        self.wte = nn.Embedding(config["vocab_size"], width)
        self.wpe = nn.Embedding(config["n_positions"], width)
        self.h = [Block(width, config["n_head"]) for _ in range(config["n_layer"])]
        self.ln_f = nn.LayerNorm(width)

    def forward(self, ids: Value, memory: Memory | None = None) -> Value:
        """Logits for `ids`. With the `memory` of earlier calls, they go on from that text."""
        memory = {} if memory is None else memory
        start = memory[self.h[0]][0].shape[2] if memory else 0
        x = self.wte(ids) + self.wpe(tg.arange(start, start + ids.shape[1]))
        for block in self.h:
            x = block(x, memory)
        return F.linear(self.ln_f(x), self.wte.weight)


def pretrained(file: Callable[[str], Any]) -> GPT2:
    """`file(name)` gives the path of one of the model's files."""
    model = GPT2(json.loads(Path(file("config.json")).read_bytes()))
    state = {}
    for key, weight in tg.load(file("model.safetensors")).items():
        if not key.endswith((".attn.bias", ".masked_bias")):  # those are stored causal masks
            transposed = ".c_" in key and weight.ndim == 2  # stored as (inputs, outputs)
            state[key.removeprefix("transformer.")] = weight.T if transposed else weight
    model.load_state_dict(state)
    return model.eval().requires_grad_(False)


def generate(model: GPT2, ids: list[int], count: int, top_k: int) -> Iterator[int]:
    """Draw each next token from the `top_k` likeliest."""
    memory: Memory = {}
    for _ in range(count):
        logits, tokens = model(tg.tensor([ids]), memory)[0, -1].topk(top_k)
        ids = tokens[tg.multinomial(logits.softmax(0), 1)].tolist()
        yield ids[0]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="A neural network learns by")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a hub name, or a folder")
    parser.add_argument("--tokens", type=int, default=40)
    parser.add_argument("--top-k", type=int, default=20)
    args = parser.parse_args(argv)
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    folder = Path(args.model)
    file = folder.joinpath if folder.is_dir() else partial(hf_hub_download, args.model)
    tokenizer, model = Tokenizer.from_file(str(file("tokenizer.json"))), pretrained(file)
    ids = tokenizer.encode(args.prompt).ids
    if not ids or len(ids) + args.tokens > len(model.wpe.weight):
        parser.error(f"give a prompt, and ask for at most {len(model.wpe.weight)} tokens with it")
    print(tokenizer.decode([*ids, *generate(model, ids, args.tokens, args.top_k)]))


if __name__ == "__main__":
    main()
