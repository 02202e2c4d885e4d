"""Builds, trains and samples small real models. `python models.py DEVICE OUT` saves the results.

It knows nothing of Tensorand.
"""

import os
import sys

import diffusers
import torch
import transformers
from torch.utils.data import DataLoader


def import_torchvision():
    if folder := os.environ.get("TENSORAND_TORCHVISION"):
        sys.path.append(folder)
    if torch.version.cuda is None:
        # Its compiled operators cannot load, but importing it needs their names.
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
    import torchvision

    return torchvision


def language_model():
    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 32, "vocab_size": 99, "n_positions": 32}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=None)
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")


def unet():
    blocks = {"down_block_types": ["DownBlock2D"] * 2, "up_block_types": ["UpBlock2D"] * 2}
    return diffusers.UNet2DModel(
        8, block_out_channels=(8, 16), norm_num_groups=4, layers_per_block=1, dropout=0.1, **blocks
    )


class Augmented(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return index, torch.randint(99, (12,)), torch.randn(3, 8, 8)


def train(model, loss_of, device):
    """What the generators alone decide, and what also depends on the device's arithmetic."""
    drawn = [one.detach().clone() for one in model.state_dict().values()]
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.register_forward_hook(lambda *call: drawn.append(mask_of(*call)))
    optimiser = torch.optim.SGD(model.parameters(), lr=0.01)
    model.train()
    for batch in DataLoader(Augmented(), batch_size=4, shuffle=True, num_workers=2):
        drawn.extend(batch)
        loss_of(*(one.to(device) for one in batch)).backward()
        optimiser.step()
        optimiser.zero_grad()
    model.eval()
    return drawn, [one.detach() for one in model.parameters()]


def mask_of(_, inputs, output):
    return (output != 0) | (inputs[0] == 0)


def run_language_model(device):
    with torch.device(device):
        model = language_model()
    drawn, computed = train(model, lambda _, ids, __: model(ids, labels=ids).loss, device)
    prompt = torch.zeros(2, 1, dtype=torch.int64, device=device)
    return drawn, [*computed, model.generate(prompt, do_sample=True, max_new_tokens=12)]


def run_resnet(device):
    resnet = import_torchvision().models.resnet
    with torch.device(device):
        model = resnet.ResNet(resnet.BasicBlock, [1, 1, 1, 1], num_classes=8)
        model.fc = torch.nn.Sequential(torch.nn.Sigmoid(), torch.nn.Dropout(0.3), model.fc)
    entropy = torch.nn.functional.cross_entropy
    return train(model, lambda labels, _, images: entropy(model(images), labels), device)


def run_diffusion(device):
    with torch.device(device):
        model = unet()
    scheduler, noises = diffusers.DDPMScheduler(num_train_timesteps=20), []

    def loss_of(_, __, images):
        noise, steps = torch.randn_like(images), torch.randint(20, (4,), device=device)
        noises.extend([noise, steps])
        return (
            (model(scheduler.add_noise(images, noise, steps), steps).sample - noise).pow(2).mean()
        )

    drawn, computed = train(model, loss_of, device)
    model.register_forward_pre_hook(lambda _, inputs: computed.append(inputs[0]))
    pipeline = diffusers.DDPMPipeline(model, scheduler)
    pipeline.set_progress_bar_config(disable=True)
    images = pipeline(batch_size=2, num_inference_steps=4, output_type="np").images
    return [*drawn, *noises, computed[-4]], [*computed, torch.from_numpy(images)]


if __name__ == "__main__":
    torch.use_deterministic_algorithms(True)
    results = {}
    for run in (run_language_model, run_diffusion, run_resnet):
        torch.manual_seed(0)
        drawn, computed = run(sys.argv[1])
        drawn.append(torch.rand(4, device=sys.argv[1]))
        results[run.__name__] = [[one.cpu() for one in part] for part in (drawn, computed)]
    torch.save(results, sys.argv[2])
