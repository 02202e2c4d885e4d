"""Three small models of Hugging Face's, in float64, with their data and their ways to be split."""

import torch
import transformers
from torch import nn
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
)

BATCH, LENGTH, WORDS = 12, 8, 16
SIZES = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2}


def by_columns(*names):
    return {name: ColwiseParallel() for name in names}


def by_rows(*names):
    return {name: RowwiseParallel() for name in names}


class Text:
    def batch(self, n):
        """Each sample counts upwards, so that there is something to learn."""
        starts = torch.randint(WORDS, (BATCH, 1), generator=torch.Generator().manual_seed(n))
        tokens = (starts + torch.arange(LENGTH + 1)) % WORDS
        return tokens[:, :-1], tokens[:, 1:]


class Llama(Text):
    def build(self):
        config = transformers.LlamaConfig(
            **SIZES, num_key_value_heads=2, intermediate_size=64, vocab_size=WORDS
        )
        config.attention_dropout, config.use_cache = 0.3, False
        config.initializer_range = 0.2  # so that attention, and its mask, matter from the start
        model = transformers.LlamaForCausalLM(config)
        for name, module in list(model.named_modules()):
            if name.endswith("norm"):  # Its own would round to float32.
                model.set_submodule(name, nn.RMSNorm(module.weight.shape, 1e-6))
        return model

    def layers(self, model):
        return model.model.layers

    def plan(self):
        attention = (f"self_attn.{one}_proj" for one in "qkv")
        columns = by_columns(*attention, "mlp.gate_proj", "mlp.up_proj")
        return columns | by_rows("self_attn.o_proj", "mlp.down_proj")

    def stage(self, model, index, x):
        x = x if index else model.model.embed_tokens(x)
        angles = model.model.rotary_emb(x, torch.arange(LENGTH, device=x.device)[None])
        x = model.model.layers[index](x, position_embeddings=angles)
        return model.lm_head(model.model.norm(x)) if index else x


class Bert(Text):
    def build(self):
        config = transformers.BertConfig(
            **SIZES, intermediate_size=64, vocab_size=WORDS, max_position_embeddings=32
        )
        config.tie_word_embeddings, config.pad_token_id = False, None
        model = transformers.BertForMaskedLM(config)
        model.cls.predictions.bias.requires_grad_(False)  # It is unused, which DDP would not allow.
        return model

    def layers(self, model):
        return model.bert.encoder.layer

    def plan(self):
        attention = (f"attention.self.{one}" for one in ("query", "key", "value"))
        columns = by_columns(*attention, "intermediate.dense")
        return columns | by_rows("attention.output.dense", "output.dense")

    def stage(self, model, index, x):
        x = model.bert.encoder.layer[index](x if index else model.bert.embeddings(x))
        return model.cls(x) if index else x


class Vit:
    def batch(self, n):
        generator = torch.Generator().manual_seed(n)
        labels = torch.randint(4, (BATCH,), generator=generator)
        images = torch.randn(BATCH, 4, 4, 4, generator=generator, dtype=torch.float64)
        return images + nn.functional.one_hot(labels, 4)[..., None, None], labels

    def build(self):
        config = transformers.Dinov2Config(
            **SIZES, mlp_ratio=2, image_size=4, patch_size=2, num_channels=4, num_labels=4
        )
        config.drop_path_rate, config.use_mask_token = 0.3, False
        config.hidden_dropout_prob = config.attention_probs_dropout_prob = 0.1
        return transformers.Dinov2ForImageClassification(config)

    def layers(self, model):
        return model.dinov2.encoder.layer

    def plan(self):
        columns = by_columns(*(f"attention.{one}_proj" for one in "qkv"), "mlp.fc1")
        return columns | by_rows("attention.o_proj", "mlp.fc2")

    def stage(self, model, index, x):
        x = model.dinov2.encoder.layer[index](x if index else model.dinov2.embeddings(x))
        if not index:
            return x
        x = model.dinov2.layernorm(x)
        return model.classifier(torch.cat([x[:, 0], x[:, 1:].mean(1)], 1))


MODELS = {"Llama": Llama(), "BERT": Bert(), "ViT": Vit()}


def built(kind):
    torch.manual_seed(0)
    return kind.build().double().train()


def share_of_loss(logits, labels):
    """The parts' shares add up to the whole batch's mean."""
    mean = nn.functional.cross_entropy(logits.flatten(0, -2), labels.flatten())
    return mean * len(labels) / BATCH
