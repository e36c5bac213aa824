"""A small training step that uses both routes, and is quick to import and to repeat."""

import functools

import torch
import torch.nn.functional as F
from torch import nn


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(32, 16)
        self.convolution = nn.Conv1d(16, 16, 3, padding=1)
        self.norm = nn.LayerNorm(16)
        self.projection = nn.Linear(16, 48)
        self.head = nn.Linear(16, 32)

    def forward(self, tokens):
        x = self.embedding(tokens)
        x = x + F.gelu(self.convolution(x.mT)).mT
        with torch.autocast(tokens.device.type, torch.bfloat16):
            heads = self.projection(self.norm(x)).unflatten(-1, (3, 2, 8)).permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + attended.transpose(1, 2).flatten(2).roll(1, -1)
        x = F.softplus(x.sort(-1).values).cumsum(1)
        kept = tokens > 3
        return F.cross_entropy(self.head(x)[kept], tokens[kept])


class Training:
    """Every instance starts from the same weights and sees the same batch."""

    def __init__(self, device="npu"):
        generator = torch.Generator().manual_seed(0)
        self.network = Network()
        for weight in self.network.parameters():
            nn.init.normal_(weight, std=0.2, generator=generator)
        self.network.to(device)
        tokens = torch.randint(32, (2, 8), generator=generator).to(device)
        self.loss = functools.partial(self.network, tokens)

    def step(self):
        """The update comes last and takes no memory, so a step that fails changes no weight."""
        self.network.zero_grad()
        self.loss().backward()
        weights = list(self.network.parameters())
        nn.utils.clip_grad_norm_(weights, 1.0)
        with torch.no_grad():
            torch._foreach_add_(weights, [weight.grad for weight in weights], alpha=-0.1)

    def weights(self):
        return torch.cat([weight.detach().cpu().flatten() for weight in self.network.parameters()])


def weights_after(steps, device="npu"):
    training = Training(device)
    for _ in range(steps):
        training.step()
    return training.weights()
