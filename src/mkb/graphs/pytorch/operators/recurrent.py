"""Recurrent layers, step by step: torch's own have no peepholes, no clipping and no choice of activations."""

import functools
import math
from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def activation_functions(
    names: Sequence[str], alphas: Sequence[float], betas: Sequence[float]
) -> list[Callable[[Tensor], Tensor]]:
    """Each function that has an alpha or a beta takes the next one, or else its default."""
    known: dict[str, tuple[Callable[..., Tensor], tuple[float, ...]]] = {
        "affine": (lambda alpha, beta, x: alpha * x + beta, (1, 0)),
        "elu": (lambda alpha, x: F.elu(x, alpha), (1,)),
        "hardsigmoid": (lambda alpha, beta, x: (alpha * x + beta).clamp(0, 1), (0.2, 0.5)),
        "leakyrelu": (lambda alpha, x: F.leaky_relu(x, alpha), (0.01,)),
        "relu": (torch.relu, ()),
        "scaledtanh": (lambda alpha, beta, x: alpha * torch.tanh(beta * x), (1, 1)),
        "sigmoid": (torch.sigmoid, ()),
        "softplus": (F.softplus, ()),
        "softsign": (F.softsign, ()),
        "tanh": (torch.tanh, ()),
        "thresholdedrelu": (lambda alpha, x: F.threshold(x, alpha, 0), (1,)),
    }
    given = iter(alphas), iter(betas)
    return [
        functools.partial(function, *(next(values, usual) for values, usual in zip(given, defaults, strict=False)))
        for function, defaults in (known[name.lower()] for name in names)
    ]


def unrolled(
    cell: Callable[..., list[Tensor]],
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None,
    lengths: Tensor | None,
    initial: Sequence[Tensor | None],
    direction: str,
) -> list[Tensor]:
    """The hidden state at every step, then the last of each state. `cell(side, gates, *states)` gives the next."""
    sides = []
    for side in range(len(w)):
        projected = F.linear(x, w[side], None if bias is None else sum(bias[side].chunk(2)))
        states = [x.new_zeros(x.shape[1], r.shape[2]) if state is None else state[side] for state in initial]
        history = [states[0]] * len(x)
        for step in range(len(x))[:: -1 if side or direction == "reverse" else 1]:
            new = cell(side, projected[step] + F.linear(states[0], r[side]), *states)
            running = torch.tensor(True) if lengths is None else (step < lengths)[:, None]
            states = [torch.where(running, after, before) for after, before in zip(new, states, strict=True)]
            history[step] = torch.where(running, new[0], 0)
        sides.append([torch.stack(history), *states])
    return [torch.stack(parts, -3) for parts in zip(*sides, strict=True)]


def RNN(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_h: Tensor | None = None,
    *,
    hidden_size: int = 0,
    activations: Sequence[str] = ("Tanh", "Tanh"),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float = math.inf,
    direction: str = "forward",
    outputs: int = 1,
) -> Tensor | list[Tensor]:
    functions = activation_functions(activations, activation_alpha, activation_beta)

    def cell(side: int, gate: Tensor, _: Tensor) -> list[Tensor]:
        return [functions[side](gate.clamp(-clip, clip))]

    results = unrolled(cell, x, w, r, bias, lengths, [initial_h], direction)
    return results if outputs > 1 else results[0]


def LSTM(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    initial_h: Tensor | None = None,
    initial_c: Tensor | None = None,
    peepholes: Tensor | None = None,
    *,
    hidden_size: int = 0,
    activations: Sequence[str] = ("Sigmoid", "Tanh", "Tanh") * 2,
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float = math.inf,
    direction: str = "forward",
    input_forget: int = 0,
    outputs: int = 1,
) -> Tensor | list[Tensor]:
    functions = activation_functions(activations, activation_alpha, activation_beta)

    def cell(side: int, gates: Tensor, _: Tensor, c: Tensor) -> list[Tensor]:
        of_gate, of_candidate, of_output = functions[3 * side : 3 * side + 3]
        i, o, f, candidate = gates.chunk(4, -1)
        peep_i, peep_o, peep_f = (0, 0, 0) if peepholes is None else peepholes[side].chunk(3)
        i = of_gate((i + peep_i * c).clamp(-clip, clip))
        f = 1 - i if input_forget else of_gate((f + peep_f * c).clamp(-clip, clip))
        c = f * c + i * of_candidate(candidate.clamp(-clip, clip))
        return [of_gate((o + peep_o * c).clamp(-clip, clip)) * of_output(c), c]

    results = unrolled(cell, x, w, r, bias, lengths, [initial_h, initial_c], direction)
    return results[:outputs] if outputs > 1 else results[0]
