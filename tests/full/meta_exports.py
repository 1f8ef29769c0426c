"""transformers' modules behind the inputs and outputs of Meta's and samexporter's exports."""

import torch
from torch.nn import functional

PROMPTS = ("point_coords", "point_labels", "mask_input", "has_mask_input")
SAM2_FEATURES = ("high_res_feats_0", "high_res_feats_1", "image_embed")


class Part(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model
        self.side = model.config.prompt_encoder_config.image_size

    def dense_prompt(self, mask, has_mask):
        prompts = self.model.prompt_encoder
        absent = prompts.no_mask_embed.weight.reshape(1, -1, 1, 1)
        return has_mask * prompts.mask_embed(mask) + (1 - has_mask) * absent

    def tokens(self, points, labels, label_rows):
        prompts = self.model.prompt_encoder
        places = prompts.shared_embedding(points[None] + 0.5, (self.side, self.side))
        kinds = labels[None, ..., None]
        rows = {-1: prompts.not_a_point_embed.weight, **dict(enumerate(label_rows))}
        return places * (kinds != -1) + sum(row * (kinds == kind) for kind, row in rows.items())

    def decode(self, embedding, tokens, dense, multimask, **more):
        positions = self.model.get_image_wide_positional_embeddings()
        found = self.model.mask_decoder(embedding, positions, tokens, dense, multimask, **more)
        return found[0][0], found[1][0]


class Encoder(Part):
    def forward(self, image):
        if image.ndim == 3:
            mean = torch.tensor([123.675, 116.28, 103.53])
            image = ((image - mean) / torch.tensor([58.395, 57.12, 57.375])).permute(2, 0, 1)
            height, width = image.shape[1:]
            image = functional.pad(image, (0, self.side - width, 0, self.side - height))[None]
        return self.model.get_image_embeddings(image)


class MetaDecoder(Part):
    def __init__(self, model, single):
        super().__init__(model)
        self.single = single

    def forward(self, embedding, points, labels, mask, has_mask, size):
        rows = [table.weight for table in self.model.prompt_encoder.point_embed]
        given = embedding, self.tokens(points, labels, rows), self.dense_prompt(mask, has_mask)
        both = zip(self.decode(*given, False), self.decode(*given, True), strict=True)
        logits, scores = (torch.cat(parts, 1) for parts in both)
        if self.single:
            favour = torch.tensor([[1000.0, 0, 0, 0]]) * (points.shape[1] - 2.5)
            best = (torch.arange(logits.shape[0]), torch.argmax(scores + favour, 1))
            logits, scores = logits[best][:, None], scores[best][:, None]
        size = size.to(torch.int64)
        return functional.interpolate(logits, (size[0], size[1]), mode="bilinear"), scores, logits


class Sam2Decoder(Part):
    def forward(self, embedding, finest, fine, points, labels, mask, has_mask):
        points = torch.cat([points, torch.zeros(points.shape[0], 1, 2)], 1)
        labels = torch.cat([labels, -torch.ones(labels.shape[0], 1)], 1)
        tokens = self.tokens(points, labels, self.model.prompt_encoder.point_embed.weight)
        dense = self.dense_prompt(mask, has_mask)
        logits, scores = self.decode(
            embedding, tokens, dense, True, high_resolution_features=[finest, fine]
        )
        return logits.clamp(-32, 32), scores


def save(module, inputs, outputs, free_axes, path):
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=list(outputs),
        dynamic_axes=free_axes,
        opset_version=17,
        dynamo=False,
    )


def example_prompts(side):
    mask = torch.randn(1, 1, side // 4, side // 4)
    values = torch.rand(1, 5, 2) * side, torch.ones(1, 5), mask, torch.ones(1)
    return dict(zip(PROMPTS, values, strict=True))


@torch.no_grad()
def export_sam(model, folder, preprocess=False, single=False):
    encoder = Encoder(model)
    side = encoder.side
    image = torch.rand(side, side, 3) if preprocess else torch.rand(1, 3, side, side)
    free = {"input_image": {0: "image_height", 1: "image_width"}} if preprocess else None
    save(encoder, {"input_image": image}, ["image_embeddings"], free, folder / "sam.encoder.onnx")
    size = torch.tensor([150.0, 225.0])
    save(
        MetaDecoder(model, single),
        {"image_embeddings": encoder(image), **example_prompts(side), "orig_im_size": size},
        ["masks", "iou_predictions", "low_res_masks"],
        {name: {1: "num_points"} for name in PROMPTS[:2]},
        folder / "sam.decoder.onnx",
    )


@torch.no_grad()
def export_sam2(model, folder):
    encoder = Encoder(model)
    image = torch.rand(1, 3, encoder.side, encoder.side)
    save(encoder, {"image": image}, SAM2_FEATURES, None, folder / "sam2.encoder.onnx")
    features = dict(zip(SAM2_FEATURES, encoder(image), strict=True))
    save(
        Sam2Decoder(model),
        {"image_embed": features["image_embed"], **features, **example_prompts(encoder.side)},
        ["masks", "iou_predictions"],
        {name: {0: "num_labels"} for name in PROMPTS[2:]}
        | {name: {0: "num_labels", 1: "num_points"} for name in PROMPTS[:2]},
        folder / "sam2.decoder.onnx",
    )
