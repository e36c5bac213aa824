"""For `accelerate launch`. Fails unless the ranks end with the weights of one CPU process."""

import torch
from accelerate import Accelerator
from checks_training import make_model
from job import races
from torch.utils.data import DataLoader, TensorDataset


def train(model, optimizer, batches, backward):
    for inputs, targets in batches:
        backward(torch.nn.functional.mse_loss(model(inputs), targets))
        optimizer.step()
        optimizer.zero_grad()


accelerator = Accelerator()
assert accelerator.distributed_type == "MULTI_NPU"
assert torch.distributed.get_backend() == "hccl"

reference, model = make_model(), make_model()
rows = TensorDataset(torch.randn(32, 6), torch.randn(32, 5))
optimizers = [torch.optim.SGD(each.parameters(), lr=0.1) for each in (reference, model)]
train(reference, optimizers[0], DataLoader(rows, batch_size=8), torch.Tensor.backward)
prepared = accelerator.prepare(model, optimizers[1], DataLoader(rows, batch_size=4))
train(*prepared, accelerator.backward)

for ours, theirs in zip(model.parameters(), reference.parameters(), strict=True):
    assert ours.device == torch.device("npu", accelerator.local_process_index)
    torch.testing.assert_close(ours.cpu(), theirs)
assert not races(), races()
accelerator.print(f"trained on {accelerator.num_processes} ranks")
accelerator.end_training()
