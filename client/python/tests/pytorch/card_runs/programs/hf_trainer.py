"""Trains a tiny GPT-2 with Hugging Face's Trainer, from the start or from a checkpoint."""

import argparse

import torch
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    PrinterCallback,
    Trainer,
    TrainingArguments,
    set_seed,
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--resume", metavar="CHECKPOINT")
args = parser.parse_args()

set_seed(25)
config = GPT2Config(
    vocab_size=32,
    n_positions=16,
    n_embd=16,
    n_layer=1,
    n_head=2,
    resid_pdrop=0.1,
    embd_pdrop=0.1,
    attn_pdrop=0.1,
    initializer_range=0.2,
    bos_token_id=0,
    eos_token_id=0,
    attn_implementation="sdpa",
)
model = GPT2LMHeadModel(config)
texts = torch.randint(32, (20, 16), generator=torch.Generator().manual_seed(0))

trainer = Trainer(
    model=model,
    args=TrainingArguments(
        output_dir="output",
        per_device_train_batch_size=4,
        max_steps=8,
        learning_rate=1e-2,
        optim="adamw_torch_fused",
        lr_scheduler_type="linear",
        logging_steps=1,
        save_steps=3,
        seed=25,
        report_to="none",
        disable_tqdm=True,
    ),
    train_dataset=[{"input_ids": text, "labels": text} for text in texts],
)
trainer.remove_callback(PrinterCallback)
trainer.train(resume_from_checkpoint=args.resume)
for entry in trainer.state.log_history:
    if "loss" in entry:
        print("step", entry["step"], "loss", entry["loss"])
