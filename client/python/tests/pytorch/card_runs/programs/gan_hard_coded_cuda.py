"""An old-fashioned GAN that assumes a GPU."""

import torch
from torch import nn

torch.manual_seed(4)
torch.cuda.manual_seed_all(44)

generator = nn.Sequential(nn.Linear(8, 32), nn.ReLU(), nn.Linear(32, 2)).cuda()
critic = nn.Sequential(
    nn.Linear(2, 32), nn.LeakyReLU(0.2, inplace=True), nn.Dropout(0.3), nn.Linear(32, 1)
).cuda()
# Drawn again after the move, and so by the other generator.
for layer in generator:
    if isinstance(layer, nn.Linear):
        layer.weight.data.normal_(0.0, 0.2)
criterion = nn.BCEWithLogitsLoss().cuda()
generator_optimizer = torch.optim.Adam(generator.parameters(), lr=2e-3, betas=(0.5, 0.999))
critic_optimizer = torch.optim.Adam(critic.parameters(), lr=2e-3, betas=(0.5, 0.999))
ones, zeros = torch.ones(48, 1).cuda(), torch.zeros(48, 1).cuda()

for step in range(4):
    real = (torch.randn(48, 2) + 2).cuda()
    fake = generator(torch.cuda.FloatTensor(48, 8).normal_())
    soft_ones = ones.new(48, 1).uniform_(0.8, 1.0)
    critic_loss = criterion(critic(real), soft_ones) + criterion(critic(fake.detach()), zeros)
    critic_optimizer.zero_grad()
    critic_loss.backward()
    critic_optimizer.step()

    generator_loss = criterion(critic(fake), ones)
    generator_optimizer.zero_grad()
    generator_loss.backward()
    generator_optimizer.step()
    print("step", step, "critic", critic_loss.item(), "generator", generator_loss.item())
print(fake.device, fake.is_cuda, fake.type(), fake.cpu().device)
