"""BERT's and RoBERTa's forward pass, with the last layer computed at the wanted tokens only."""

from typing import Any

import transformers
from torch import Tensor, nn

from bench.training.fast.attention import attend, dropped_share, pick, split_heads
from bench.training.fast.graphs import through_layers

BERTS = ("BertModel", "RobertaModel", "XLMRobertaModel")


def is_stock(model: Any, names: tuple[str, ...]) -> bool:
    """Return whether `model` has one of these classes. A subclass may compute otherwise."""
    name = type(model).__name__
    return name in names and type(model) is getattr(transformers, name)


def is_bert(model: Any, names: tuple[str, ...] = BERTS) -> bool:
    """Return whether `model` has one of the classes `names`, and layers that `bert_layer` runs."""
    return (
        is_stock(model, names)
        and not model.config.is_decoder
        and getattr(model.config, "position_embedding_type", "absolute") == "absolute"
    )


def masked_lm_head(model: Any) -> nn.Module:
    head: nn.Module = model.cls if hasattr(model, "cls") else model.lm_head
    return head


def bert_at(model: Any, ids: Tensor, mask: Tensor, positions: Tensor) -> Tensor:
    """Return the last layer's vectors at `positions`: [windows, positions, width]."""
    hidden, layers = model.embeddings(input_ids=ids), list(model.encoder.layer)
    # The last layer's shape changes with the number of `positions`, too often for a graph.
    hidden = through_layers(bert_layer, layers[:-1], hidden, mask)
    return bert_layer(layers[-1], hidden, mask, positions) if layers else pick(hidden, positions)


def bert_layer(layer: Any, hidden: Tensor, mask: Tensor, positions: Tensor | None = None) -> Tensor:
    """Return one layer's output at `positions`, or at every token for None."""
    # Every token is still a key and a value; only the queries, and all after them, narrow.
    wanted, own = pick(hidden, positions), layer.attention.self
    query, key, value = (
        split_heads(vectors, own.num_attention_heads)
        for vectors in (own.query(wanted), own.key(hidden), own.value(hidden))
    )
    mixed = attend(query, key, value, mask[:, None, None, :], dropped_share(own.dropout))
    return after_attention(layer, mixed, wanted)


def after_attention(layer: Any, mixed: Tensor, wanted: Tensor) -> Tensor:
    """Finish a layer: project the `mixed` values, add the inputs `wanted`, and feed forward."""
    attended = layer.attention.output(mixed, wanted)
    output: Tensor = layer.output(layer.intermediate(attended), attended)
    return output
