"""Fine-tunes a tiny BERT on padded batches, in a loop of its own."""

import torch
from transformers import BertConfig, BertForSequenceClassification

torch.manual_seed(24)
device = "cuda" if torch.cuda.is_available() else "cpu"

config = BertConfig(
    vocab_size=60,
    hidden_size=32,
    num_hidden_layers=1,
    num_attention_heads=2,
    intermediate_size=64,
    max_position_embeddings=32,
    hidden_dropout_prob=0.1,
    attention_probs_dropout_prob=0.1,
    initializer_range=0.2,
    attn_implementation="sdpa",
)
model = BertForSequenceClassification(config).to(device).train()
optimizer = torch.optim.SGD(model.parameters(), lr=0.02)

for step in range(4):
    batch = {
        "input_ids": torch.randint(1, 60, (6, 20)),
        "attention_mask": (torch.arange(20) < torch.randint(5, 20, (6, 1))).long(),
        "labels": torch.randint(2, (6,)),
    }
    with torch.autocast(device, torch.bfloat16, enabled=step >= 2):
        loss = model(**{name: value.to(device) for name, value in batch.items()}).loss
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("step", step, "loss", loss.item())
