"""The starting noise of a diffusion model, as PyTorch makes it on an A100, with neither.

On that card, `torch.manual_seed(42); torch.randn(1, 4, 64, 64, device="cuda")` gives the same bits.
"""

import tensorand

generator = tensorand.Generator(42, "torch-cuda:a100")
latents = generator.normal((1, 4, 64, 64))

print(" ".join(f"{value:.4f}" for value in latents.flat[:4]))
print(f"made on {latents.info.device} with {latents.info.recipe.arithmetic} arithmetic")
