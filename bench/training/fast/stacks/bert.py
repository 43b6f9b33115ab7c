"""The layers of BERT, RoBERTa, ELECTRA and DistilBERT."""

from typing import Any

from torch import Tensor, nn

from bench.training.fast.attention import attend, dropped_share, pick, split_heads
from bench.training.fast.bert import BERTS, bert_layer, is_bert, is_stock
from bench.training.fast.stacks.stack import LayerParts, Output, Stack


class Bert(Stack):
    """BERT, RoBERTa and ELECTRA, which have the same layers."""

    @staticmethod
    def runs(model: Any) -> bool:
        return is_bert(model, (*BERTS, "ElectraModel"))

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        # A small ELECTRA's embeddings are narrower than its layers.
        widen = getattr(self.model, "embeddings_project", nn.Identity())
        hidden: Tensor = widen(super().embed(ids, mask))
        return hidden

    def layer(self, layer: Any, hidden: Tensor, mask: Tensor, positions: Tensor | None) -> Tensor:
        return bert_layer(layer, hidden, mask, positions)

    def parts(self) -> list[LayerParts]:
        def of(layer: Any) -> LayerParts:
            own, ends = layer.attention.self, (layer.attention.output, layer.output)
            attended, output = (Output(end.dense, end.dropout, end.LayerNorm) for end in ends)
            attention = own.query, own.key, own.value, own.num_attention_heads, own.dropout
            return LayerParts(*attention, attended, layer.intermediate, output)

        return list(map(of, self.layers))


class DistilBert(Stack):
    """BERT's layers under other names, with no dropout after the attention's projection."""

    @staticmethod
    def runs(model: Any) -> bool:
        return is_stock(model, ("DistilBertModel",))

    @property
    def layers(self) -> nn.ModuleList:
        layers: nn.ModuleList = self.model.transformer.layer
        return layers

    def layer(self, layer: Any, hidden: Tensor, mask: Tensor, positions: Tensor | None) -> Tensor:
        wanted, own = pick(hidden, positions), layer.attention
        query, key, value = (
            split_heads(vectors, own.n_heads)
            for vectors in (own.q_lin(wanted), own.k_lin(hidden), own.v_lin(hidden))
        )
        mixed = attend(query, key, value, mask[:, None, None, :], dropped_share(own.dropout))
        attended = layer.sa_layer_norm(own.out_lin(mixed) + wanted)
        output: Tensor = layer.output_layer_norm(layer.ffn(attended) + attended)
        return output

    def parts(self) -> list[LayerParts]:
        def of(layer: Any) -> LayerParts:
            own, ffn = layer.attention, layer.ffn
            return LayerParts(
                *(own.q_lin, own.k_lin, own.v_lin, own.n_heads, own.dropout),
                Output(own.out_lin, None, layer.sa_layer_norm),
                lambda vectors: ffn.activation(ffn.lin1(vectors)),
                Output(ffn.lin2, ffn.dropout, layer.output_layer_norm),
            )

        return list(map(of, self.layers))
