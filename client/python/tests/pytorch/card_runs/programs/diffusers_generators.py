"""A tiny DDPM pipeline, with each kind of generator that diffusers takes."""

import torch
from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

torch.manual_seed(27)
torch.backends.cudnn.allow_tf32 = False
device = "cuda" if torch.cuda.is_available() else "cpu"

unet = UNet2DModel(
    sample_size=8,
    in_channels=3,
    out_channels=3,
    layers_per_block=1,
    block_out_channels=(8,),
    down_block_types=("DownBlock2D",),
    up_block_types=("UpBlock2D",),
    norm_num_groups=4,
)
pipeline = DDPMPipeline(unet.eval(), DDPMScheduler(num_train_timesteps=100)).to(device)
pipeline.set_progress_bar_config(disable=True)

generators = {
    "default": None,
    "host": torch.Generator("cpu").manual_seed(1),
    "device": torch.Generator(device).manual_seed(1),
    "host list": [torch.Generator("cpu").manual_seed(seed) for seed in (2, 3)],
    "device list": [torch.Generator(device).manual_seed(seed) for seed in (2, 3)],
}
for name, generator in generators.items():
    images = pipeline(
        batch_size=2, generator=generator, num_inference_steps=3, output_type="np"
    ).images
    print(name, "mean", images.mean().item(), "pixel", images[1, 4, 4].tolist())
