"""SAM3 as transformers runs it, corrected where that departs from Meta's model."""

import importlib.util
import sys
import types
from pathlib import Path

import numpy as np
import torch
import transformers
from PIL import Image
from sam3_weights import VOCABULARY
from sam_oracle import Oracle, View

PADDING_LABEL = -10


def clip_tokenizer():
    """OpenCLIP's, which Meta's is a copy of. The rest of that package is not imported."""
    package = types.ModuleType("open_clip_alone")
    package.__path__ = [str(VOCABULARY.parent)]
    sys.modules[package.__name__] = package
    module = importlib.import_module("open_clip_alone.tokenizer")
    return module.SimpleTokenizer(str(VOCABULARY), context_length=32)


def load_detector(model):
    config = transformers.AutoConfig.from_pretrained(model)
    config = getattr(config, "detector_config", config)
    config.vision_config.backbone_config.layer_norm_eps = 1e-5
    return transformers.Sam3Model.from_pretrained(model, config=config, dtype=torch.float32).eval()


def pixel_values(image, side):
    """Resized by Pillow, as we do; torchvision's pixels can be one level from these."""
    resized = np.array(image.convert("RGB").resize((side, side), Image.Resampling.BILINEAR))
    return torch.from_numpy(resized).permute(2, 0, 1)[None] / 127.5 - 1


def detector_inputs(prompt, size, tokenizer):
    """Without a box, even one that is only padding, transformers leaves out the geometry token."""
    prompt = {"text": prompt} if isinstance(prompt, str) else prompt
    ids = tokenizer(prompt.get("text", "visual"))
    corners = torch.tensor(prompt.get("example_boxes", [[0, 0, 1, 1]])) / torch.tensor(size * 2)
    boxes = torch.cat([corners[:, :2] + corners[:, 2:], corners[:, 2:] - corners[:, :2]], dim=1)
    return {
        "input_ids": ids,
        "attention_mask": (ids != 0).long(),
        "input_boxes": (boxes * torch.tensor([0.5, 0.5, 1, 1]))[None],
        "input_boxes_labels": torch.tensor([prompt.get("example_labels", [PADDING_LABEL])]),
    }


class Sam3View:
    """One image, encoded once."""

    @torch.inference_mode()
    def __init__(self, model: str | Path, image):
        self.name, self.image = model, image
        self.model, self.tokenizer = load_detector(model), clip_tokenizer()
        self.pixels = pixel_values(image, self.model.config.image_size)
        self.vision = self.model.get_vision_features(self.pixels)

    @torch.inference_mode()
    def stages(self, prompt):
        """Every stage's result, under the name of Tapetum's port for it."""
        seen = {}
        watched = ["text_projection", "geometry_encoder", "detr_encoder", "detr_decoder"]
        hooks = [
            getattr(self.model, name).register_forward_hook(
                lambda _module, _inputs, result, name=name: seen.update({name: result})
            )
            for name in watched
        ]
        inputs = detector_inputs(prompt, self.image.size, self.tokenizer)
        output = self.model(vision_embeds=self.vision, **inputs)
        for hook in hooks:
            hook.remove()
        finest, fine, features = (x.permute(0, 2, 3, 1) for x in self.vision.fpn_hidden_states[:3])
        geometry = seen["geometry_encoder"]
        corners = output.pred_boxes[0]
        return {
            "trunk": self.vision.last_hidden_state,
            "features": features,
            "fine": fine,
            "finest": finest,
            "text": seen["text_projection"][inputs["attention_mask"] == 1],
            "geometry": geometry.last_hidden_state[geometry.attention_mask],
            "memory": seen["detr_encoder"].last_hidden_state,
            "queries": seen["detr_decoder"].intermediate_hidden_states[-1],
            "logits": output.pred_logits[0],
            "presence": output.presence_logits[0],
            "boxes": torch.cat(
                [(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]], 1
            ),
            "corners": corners,
            "mask_logits": output.pred_masks[0],
        }

    def instances(self, stages):
        """Each query's score, box and a way to make its mask, as Meta's processor has them."""
        scores = stages["logits"].sigmoid() * stages["presence"].sigmoid()
        boxes = stages["corners"] * torch.tensor(self.image.size * 2)

        def mask(query):
            plane = stages["mask_logits"][query][None, None]
            size = self.image.size[::-1]
            return torch.nn.functional.interpolate(plane, size, mode="bilinear")[0, 0].numpy() > 0

        return scores.numpy(), boxes.numpy(), mask

    @torch.inference_mode()
    def tracker(self):
        """For clicks and boxes, on the same run of the ViT."""
        model = transformers.Sam3TrackerModel.from_pretrained(self.name, dtype=torch.float32)
        model.vision_encoder.backbone.forward = lambda *_, **__: self.vision
        side = self.pixels.shape[-1]
        images = transformers.Sam3ImageProcessor(size={"height": side, "width": side})
        oracle = Oracle(model, transformers.Sam3TrackerProcessor(images, target_size=side))
        # Meta adds this to the embedding; transformers adds it to a level that it then drops.
        no_memory = model.no_memory_embedding.clone().view(1, -1, 1, 1)
        model.no_memory_embedding.zero_()
        *finer, embedding = model.get_image_embeddings(self.pixels)
        return View(oracle, self.image, [*finer, embedding + no_memory])
