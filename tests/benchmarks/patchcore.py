"""A PatchCore-style baseline (Roth et al., 2022) for one pair, at its cheapest.

ResNet-18 stands in for the wide ResNet-50, and a random tenth of the reference's patches for the
greedy coreset. Both make it faster than the original.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch.nn import functional


class PatchCore:
    def __init__(self):
        torch.set_num_threads(1)
        self.weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    @torch.inference_mode()
    def score(self, image, reference):
        """Each patch's distance to its nearest patch of the reference."""
        memory = self.patches(reference)
        memory = memory[torch.randperm(len(memory))[: len(memory) // 10]]
        return torch.cdist(self.patches(image), memory).min(dim=1).values

    def patches(self, image):
        grey = (torch.tensor(image).float() / 255 - 0.45) / 0.225
        x = grey.expand(1, 3, -1, -1).contiguous(memory_format=torch.channels_last)
        x = functional.max_pool2d(self.convolve(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        middle = self.layer(self.layer(x, 1), 2)
        maps = [functional.avg_pool2d(each, 3, 1, 1) for each in (middle, self.layer(middle, 3))]
        return torch.cat([maps[0], functional.interpolate(maps[1], middle.shape[2:])], 1)[0].flatten(1).T

    def layer(self, x, number):
        for block in (0, 1):
            name, stride = f"layer{number}.{block}", 2 if number > 1 and block == 0 else 1
            y = self.convolve(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
            if stride == 2:
                x = self.convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", 2)
            x = (x + self.convolve(y, f"{name}.conv2", f"{name}.bn2", 1)).relu()
        return x

    def convolve(self, x, convolution, norm, stride):
        kernel = self.weights[f"{convolution}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self.weights[f"{norm}.{part}"] for part in parts))
