"""The Muon optimiser (Jordan et al., 2024), which trains a network from random weights in fewer steps than AdamW."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_LEAST_SIDE = 32
_ADAMW_RMS = 0.2
"""Steps are scaled to the size of AdamW's, so that one learning rate serves both."""


class Muon(torch.optim.AdamW):
    """Weight matrices step along their orthogonalised momentum. Vectors and thin matrices are left to AdamW.

    PyTorch's own Muon takes no convolutions, and launches its kernels matrix by matrix.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None and min(len(weight), weight.numel() // len(weight)) >= _LEAST_SIDE:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._step_matrices(weights, group["lr"], group["weight_decay"])
        return super().step(closure)

    def _step_matrices(self, weights: list[Any], rate: float, decay: float) -> None:
        gradients, state = torch.stack([weight.grad for weight in weights]), self.state[weights[0]]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(gradients))
        ahead = gradients.lerp(state["momentum"].lerp_(gradients, 1 - _MOMENTUM), _MOMENTUM).flatten(2)
        steps = _orthogonalised(ahead).float().reshape(gradients.shape)
        torch._foreach_mul_(weights, 1 - rate * decay)
        torch._foreach_add_(weights, steps.unbind(), alpha=-rate * _ADAMW_RMS * max(ahead.shape[1:]) ** 0.5)
        for weight in weights:
            weight.grad = None


def _orthogonalised(matrices: Tensor) -> Tensor:
    """`[N, A, B]` with all singular values brought near 1, by five Newton-Schulz iterations."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    matrices = matrices.bfloat16() if matrices.is_cuda else matrices
    for _ in range(5):
        square = matrices @ matrices.mT
        factor = torch.baddbmm(square, square, square, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, factor, matrices, beta=3.4445)
    return matrices
