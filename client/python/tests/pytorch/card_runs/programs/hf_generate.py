"""Samples from a tiny GPT-2 with `generate`."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel, set_seed

set_seed(23)
device = "cuda" if torch.cuda.is_available() else "cpu"

config = GPT2Config(
    vocab_size=200,
    n_positions=32,
    n_embd=32,
    n_layer=1,
    n_head=2,
    initializer_range=0.2,
    bos_token_id=0,
    eos_token_id=None,
    pad_token_id=0,
)
model = GPT2LMHeadModel(config).to(device).eval()
prompt = torch.randint(1, 200, (2, 4)).to(device)

for options in ({"top_k": 0}, {"top_k": 20, "temperature": 0.7}, {"top_k": 0, "top_p": 0.8}):
    tokens = model.generate(
        prompt, attention_mask=torch.ones_like(prompt), do_sample=True, max_new_tokens=8, **options
    )
    print(tokens.tolist())
