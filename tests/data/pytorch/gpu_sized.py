import torch


class Model(torch.nn.Module):
    def __init__(self, features):
        super().__init__()
        self.norm = torch.nn.RMSNorm(features)  # Only the current exporter has it.
        self.linear = torch.nn.Linear(features, features, bias=False)

    def forward(self, x, gate):
        return self.linear(self.norm(x)) * gate


batch_size, features = 1 << 30, 1 << 20


def get_inputs():
    return [torch.randn(batch_size, features, device="cuda") * 2, torch.rand((batch_size, features)).cuda()]


def get_init_inputs():
    return [features]
