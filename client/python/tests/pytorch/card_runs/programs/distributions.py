"""Samples from torch.distributions, whose parameters are on the device."""

import torch
from torch import distributions as D

torch.manual_seed(14)
device = "cuda" if torch.cuda.is_available() else "cpu"

a = torch.tensor([0.25, 1.0, 2.5, 30.0], device=device)
p = torch.tensor([0.125, 0.25, 0.5, 0.875], device=device)

for distribution in [
    D.Normal(a, p),
    D.Uniform(-a, a),
    D.Bernoulli(p),
    D.Categorical(p),
    D.Exponential(a),
    D.Laplace(a, p),
    D.Gumbel(a, p),
    D.LogNormal(p, p),
    D.Cauchy(a, p),
    D.Geometric(p),
    D.Gamma(a, p),
    D.Beta(a, p + 1),
    D.Dirichlet(a),
    D.StudentT(a + 2),
    D.Poisson(a),
    D.Binomial(100, p),
    D.NegativeBinomial(a, p),
    D.Multinomial(20, p),
    D.MultivariateNormal(a, scale_tril=torch.diag(p)),
    D.RelaxedOneHotCategorical(p[2], p),
    D.MixtureSameFamily(D.Categorical(p), D.Normal(a, p)),
]:
    sample = distribution.sample((50,))
    print(type(distribution).__name__, sample.flatten()[-4:].tolist())
print("on the CPU", D.Gamma(2.0, 1.0).sample((3,)).tolist())
