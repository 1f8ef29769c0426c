"""Exports a checkpoint with torch.onnx, under the names that Optimum and onnx-community use."""

import argparse
from pathlib import Path

import torch
import transformers


class Wrapper(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model


class SamEncoder(Wrapper):
    outputs = ("image_embeddings", "image_positional_embeddings")

    def forward(self, pixels):
        positions = self.model.get_image_wide_positional_embeddings()
        return self.model.get_image_embeddings(pixels), positions.repeat(pixels.shape[0], 1, 1, 1)


class SamDecoder(Wrapper):
    prompts = ("input_points", "input_labels")
    outputs = ("iou_scores", "pred_masks")

    def forward(self, points, labels, embeddings, positions):
        sparse, dense = self.model.prompt_encoder(points, labels, None, None)
        masks, scores = self.model.mask_decoder(embeddings, positions, sparse, dense, True)
        return scores, masks


class Sam2Encoder(Wrapper):
    outputs = ("image_embeddings.0", "image_embeddings.1", "image_embeddings.2")

    def forward(self, pixels):
        return tuple(self.model.get_image_embeddings(pixels))


class Sam2Decoder(Wrapper):
    prompts = ("input_points", "input_labels", "input_boxes")
    outputs = ("iou_scores", "pred_masks", "object_score_logits")

    def forward(self, points, labels, boxes, finest, fine, coarse):
        # A box is two labelled corners. Without a branch, this serves for no boxes too.
        corners = boxes.reshape(points.shape[0], points.shape[1], -1, 2)
        corner_labels = torch.ones_like(corners[..., 0], dtype=torch.int64).cumsum(2) + 1
        found = self.model(
            image_embeddings=[finest, fine, coarse],
            input_points=torch.cat([points, corners], 2),
            input_labels=torch.cat([labels, corner_labels], 2),
        )
        return found.iou_scores, found.pred_masks, found.object_score_logits


def export(module, inputs, free_axes, path, arguments):
    """`inputs` are examples by name, and `free_axes` names the axes whose sizes may vary."""
    settings = {"input_names": list(inputs), "output_names": list(module.outputs)}
    if arguments.dynamo:
        # One object for each name, so that the exporter knows which sizes are equal.
        dims = {name: torch.export.Dim(name) for axes in free_axes for name in axes.values()}
        shapes = [{axis: dims[name] for axis, name in axes.items()} for axes in free_axes]
        settings |= {"dynamic_shapes": shapes, "external_data": False}
    else:
        settings["dynamic_axes"] = dict(zip(inputs, free_axes, strict=True))
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        path,
        dynamo=arguments.dynamo,
        opset_version=arguments.opset,
        **settings,
    )


@torch.no_grad()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--opset", type=int, required=True)
    parser.add_argument("--dynamo", action="store_true")
    parser.add_argument("--attention", default="eager")
    parser.add_argument("--free-batch", action="store_true")
    arguments = parser.parse_args()

    is_sam = transformers.AutoConfig.from_pretrained(arguments.checkpoint).model_type == "sam"
    family = transformers.SamModel if is_sam else transformers.Sam2Model
    model = family.from_pretrained(arguments.checkpoint, attn_implementation=arguments.attention)
    encoder = (SamEncoder if is_sam else Sam2Encoder)(model.eval())
    decoder = (SamDecoder if is_sam else Sam2Decoder)(model)

    # Dynamo takes a size of one in an example to be fixed.
    images = 2 if arguments.dynamo and arguments.free_batch else 1
    batch = {0: "batch_size"} if arguments.free_batch else {}
    side = model.config.prompt_encoder_config.image_size
    pixels = torch.randn(images, 3, side, side)
    path = arguments.folder / "vision_encoder.onnx"
    export(encoder, {"pixel_values": pixels}, [batch], path, arguments)

    per_point = {**batch, 1: "point_batch_size", 2: "nb_points_per_image"}
    prompts = {
        "input_points": (torch.rand(images, 3, 5, 2) * side, per_point),
        "input_labels": (torch.ones(images, 3, 5, dtype=torch.int64), per_point),
        "input_boxes": (torch.rand(images, 3, 4) * side, {**batch, 1: "num_boxes_per_image"}),
    }
    if arguments.dynamo and not is_sam:
        # It cannot prove that the boxes divide among the prompts, so there is one prompt.
        per_point.pop(1)
        prompts = {name: (x[:, :1].clone(), axes) for name, (x, axes) in prompts.items()}
        prompts["input_boxes"] = (torch.rand(images, 2, 4) * side, prompts["input_boxes"][1])
    inputs = {name: prompts[name] for name in decoder.prompts}
    inputs |= {name: (x, batch) for name, x in zip(encoder.outputs, encoder(pixels), strict=True)}
    export(
        decoder,
        {name: x.contiguous() for name, (x, _) in inputs.items()},
        [axes for _, axes in inputs.values()],
        arguments.folder / "prompt_encoder_mask_decoder.onnx",
        arguments,
    )


if __name__ == "__main__":
    main()
