"""Mixed precision in float16, with a scale so large that the first steps are skipped."""

import torch
from torch import nn

torch.manual_seed(11)

# Autocast makes some of these layers' results float16, and others float32.
model = nn.Sequential(
    nn.Linear(32, 64),
    nn.Dropout(0.2),
    nn.LayerNorm(64),
    nn.Dropout(0.2),
    nn.Linear(64, 64),
    nn.Softplus(),
    nn.Dropout(0.2),
    nn.Linear(64, 10),
).to("cuda")
optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3, fused=True)
scaler = torch.amp.GradScaler("cuda", init_scale=2.0**30, backoff_factor=2.0**-8)

for step in range(6):
    x, y = torch.randn(40, 32, device="cuda"), torch.randint(10, (40,), device="cuda")
    with torch.autocast(device_type="cuda", dtype=torch.float16):
        logits = model(x)
        loss = nn.functional.cross_entropy(logits + 0.1 * torch.randn_like(logits), y)
    optimizer.zero_grad(set_to_none=True)
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    scaler.step(optimizer)
    scaler.update()
    print("step", step, "loss", loss.item(), "scale", scaler.get_scale(), logits.dtype, loss.dtype)
