"""A denoising autoencoder, trained and validated by Lightning."""

import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader


class Denoiser(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(20, 40), nn.ReLU(), nn.Dropout(0.2), nn.Linear(40, 20)
        )

    def forward(self, x):
        return nn.functional.mse_loss(self.layers(x + 0.3 * torch.randn_like(x)), x)

    def training_step(self, batch):
        loss = self(batch)
        print("step", self.global_step, "loss", loss.item())
        return loss

    def validation_step(self, batch):
        print("validation loss", self(batch).item(), "on", self.device)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-2)


L.seed_everything(26)
data = torch.randn(64, 20)
trainer = L.Trainer(
    max_epochs=2,
    devices=1,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
    enable_model_summary=False,
)
trainer.fit(
    Denoiser(),
    DataLoader(data[:48], batch_size=16, shuffle=True),
    DataLoader(data[48:], batch_size=16),
)
