"""ResNet-18 from its Hugging Face weights. It needs `pip install huggingface_hub pillow`."""

import argparse

import numpy as np

import tinygrad_edu as tg
import tinygrad_edu.nn.functional as F
from tinygrad_edu import Value, nn

HUB_NAME = "timm/resnet18.a1_in1k"


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs  # where the channels double, the image halves
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Identity()
        if stride > 1:
            shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(outputs))

    def forward(self, x: Value) -> Value:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu()))
        return (self.downsample(x) + change).relu()


class ResNet18(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, padding=3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(inputs, outputs), Block(outputs, outputs))
            for inputs, outputs in ((64, 64), (64, 128), (128, 256), (256, 512))
        )
        self.fc = nn.Linear(512, 1000)

    def forward(self, x: Value) -> Value:
        x = F.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, stride=2, padding=1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))


def read_image(path: str) -> Value:
    """The picture's middle square, scaled as ImageNet's were in training."""
    from PIL import Image, ImageOps

    with Image.open(path) as image:
        square = ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (224, 224))
    pixels = (np.array(square) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return tg.tensor(pixels, tg.float32).permute(2, 0, 1).unsqueeze(0)


def main(argv: list[str] | None = None) -> Value:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image")
    parser.add_argument("--weights", help=f"a safetensors file (default: download {HUB_NAME})")
    args = parser.parse_args(argv)
    image = read_image(args.image)
    if not args.weights:
        from huggingface_hub import hf_hub_download

        args.weights = hf_hub_download(HUB_NAME, "model.safetensors")

    model = ResNet18().eval().requires_grad_(False)
    model.load_state_dict(tg.load(args.weights))
    logits = model(image)
    for chance, label in zip(*logits[0].softmax(0).topk(5)):
        print(f"ImageNet class {label.item():3}: {chance.item():.1%}")
    return logits


if __name__ == "__main__":
    main()
