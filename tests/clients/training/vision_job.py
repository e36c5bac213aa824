"""python vision_job.py CASE... runs diffusers or torchvision, and writes CASE.pt for each."""

import sys

import tiny_llama
import torch
import torchvision
from torchvision.models import detection


def stable_diffusion(device, dtype=torch.float32, offload=False):
    import diffusers
    import transformers

    torch.manual_seed(0)
    widths = {"block_out_channels": (16, 32), "norm_num_groups": 8, "layers_per_block": 1}
    text = transformers.CLIPTextConfig(
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        vocab_size=64,
        bos_token_id=0,
        eos_token_id=1,
    )
    tokenizer = tiny_llama.tokenizer()
    tokenizer.model_max_length = 16
    pipeline = diffusers.StableDiffusionPipeline(
        unet=diffusers.UNet2DConditionModel(
            **widths,
            sample_size=16,
            cross_attention_dim=32,
            attention_head_dim=2,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "UpBlock2D"),
        ),
        vae=diffusers.AutoencoderKL(
            **widths,
            down_block_types=("DownEncoderBlock2D",) * 2,
            up_block_types=("UpDecoderBlock2D",) * 2,
        ),
        text_encoder=transformers.CLIPTextModel(text).eval(),
        tokenizer=tokenizer,
        scheduler=diffusers.EulerDiscreteScheduler(steps_offset=1),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).to(dtype)
    if offload:
        pipeline.enable_model_cpu_offload(device=device)
    else:
        pipeline.to(device)
    noise = torch.randn(1, 4, 16, 16).to(dtype)
    return pipeline("w1 w2 w3", latents=noise, num_inference_steps=4, output_type="pt").images


def detector():
    torch.manual_seed(0)
    stages = {
        str(stage): torchvision.ops.Conv2dNormActivation(inputs, outputs, stride=stride)
        for stage, (inputs, outputs, stride) in enumerate([(3, 8, 4), (8, 16, 2)])
    }
    backbone = detection.backbone_utils.BackboneWithFPN(
        torch.nn.ModuleDict(stages), {name: name for name in stages}, [8, 16], 16
    )
    return detection.FasterRCNN(
        backbone,
        min_size=64,
        max_size=96,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(
            ((16,), (32,), (48,)), ((0.5, 1, 2),) * 3
        ),
        rpn_post_nms_top_n_train=32,
        rpn_post_nms_top_n_test=32,
        box_roi_pool=torchvision.ops.MultiScaleRoIAlign(list(stages), 3, 2, canonical_scale=32),
        box_head=detection.faster_rcnn.TwoMLPHead(16 * 3 * 3, 32),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(32, 3),
        box_detections_per_img=10,
        # Samplers that take every box leave nothing to a device's random numbers.
        rpn_batch_size_per_image=10_000,
        box_batch_size_per_image=10_000,
    )


def faster_rcnn(device):
    """Trains for two steps, and then detects."""
    model = detector().to(device)
    images = [torch.rand(3, 60, 80).to(device), torch.rand(3, 70, 64).to(device)]
    boxes = torch.tensor([[[5.0, 6, 30, 41], [35, 12, 62, 33]], [[9, 20, 52, 61], [3, 2, 21, 19]]])
    labels = torch.tensor([1, 2], device=device)
    targets = [{"boxes": each, "labels": labels} for each in boxes.to(device)]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    losses = []
    for _ in range(2):
        optimizer.zero_grad()
        losses.append(model(images, targets))
        sum(losses[-1].values()).backward()
        optimizer.step()
    with torch.no_grad():
        detections = model.eval()(images)
    return {"losses": losses, "weights": model.state_dict(), "detections": detections}


CASES = {
    "diffusion": stable_diffusion,
    "diffusion-offload": lambda device: stable_diffusion(device, offload=True),
    "diffusion-fp16": lambda device: stable_diffusion(device, torch.float16),
    "detection": faster_rcnn,
}

if __name__ == "__main__":
    for case in sys.argv[1:]:
        torch.save(torch.utils._pytree.tree_map(torch.Tensor.cpu, CASES[case]("npu")), f"{case}.pt")
