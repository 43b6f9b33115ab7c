"""Fine-tune only the embedding rows that a task's windows use.

The other rows get no gradient and are never read, yet they are most of a small model's weights,
and the optimiser would pass over them at every step.
"""

import torch
from torch import Tensor, nn

from bench.encoders.huggingface import LastLayer


class UsedRows(nn.Module):
    row_of: Tensor

    def __init__(self, table: nn.Embedding, ids: Tensor) -> None:
        super().__init__()
        padding = [] if table.padding_idx is None else [table.padding_idx]
        used = torch.cat([ids.reshape(-1), ids.new_tensor(padding)]).unique()
        # Any other id points past the table, so that using one is an error and not a wrong row.
        row_of = torch.full((table.num_embeddings,), len(used))
        row_of[used] = torch.arange(len(used))
        self.register_buffer("row_of", row_of, persistent=False)
        self.weight = nn.Parameter(table.weight.detach()[used])
        self.padding_idx = int(row_of[padding[0]]) if padding else None

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(self.row_of[ids], self.weight, self.padding_idx)


def keep_used_rows(model: nn.Module, ids: Tensor) -> None:
    """Shrink a transformers model's word embeddings to `ids`. Other models are left alone."""
    if not isinstance(model, LastLayer):
        return
    table = model.model.get_input_embeddings()
    if type(table) is nn.Embedding and table.max_norm is None:
        model.model.set_input_embeddings(UsedRows(table, ids))
