"""Trains a small transformer with Liger's kernels and `torch.compile`, and prints its losses."""

import json

import torch
from liger_kernel.transformers import functional as liger
from torch import nn

WORDS, WIDTH, HEADS, STEPS = 512, 256, 4, 50


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.scales = nn.ParameterList(torch.ones(WIDTH) for _ in range(2))
        self.attend, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.gate, self.up = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.down = nn.Linear(2 * WIDTH, WIDTH)

    def forward(self, x):
        parts = self.attend(normalize(x, self.scales[0])).unflatten(-1, (3, HEADS, -1))
        q, k, v = parts.permute(2, 0, 3, 1, 4)
        is_later = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
        weights = (q @ k.mT / 8).masked_fill(is_later, -torch.inf).softmax(-1)
        x = x + self.mix((weights @ v).transpose(1, 2).flatten(2))
        y = normalize(x, self.scales[1])
        return x + self.down(swiglu(self.gate(y), self.up(y)))


# Liger launches these itself, between the graphs that Inductor compiles.
swiglu = torch.compiler.disable(liger.liger_swiglu)


@torch.compiler.disable
def normalize(x, scale):
    return liger.liger_rms_norm(x, scale, 1e-6, in_place=False)


torch.manual_seed(0)
blocks = (torch.compile(Block()) for _ in range(2))
model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *blocks, nn.Linear(WIDTH, WORDS)).cuda()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
successors = torch.randperm(WORDS, device="cuda")
losses = []
for _ in range(STEPS):
    words = torch.randint(WORDS, (8, 64), device="cuda")
    loss = liger.liger_cross_entropy(model(words).flatten(0, 1), successors[words].flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
print(json.dumps(losses))
