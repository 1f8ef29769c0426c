"""Masks for everything that a phrase names."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._images import ImageLike
from ._sam import Phrases, Query, Sam, _segment, _with_phrases
from ._segmentation import Segmentation

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Sam3(Sam):
    """Masks for everything that a phrase names, and from clicks and boxes as by `Sam`.

    `Sam3.from_pretrained()` loads facebook/sam3, which is gated: ask for access on its page, and
    then run `hf auth login`.
    """

    _native_class = _native.Sam3

    def __call__(
        self,
        image: ImageLike,
        phrases: Phrases | None = None,
        /,
        **query: Unpack[Query],
    ) -> Segmentation:
        """Finds each phrase's instances, best first. The last image stays encoded.

        Args:
            image: As for `Sam`, whose keywords also apply.
            phrases: The same as `prompts`.
            prompts: A noun phrase or up to 64 of them. One may also be a dict of "text",
                "example_boxes", "example_labels" (0 for a thing to leave out) and "threshold", or
                one of `Sam`'s.
            threshold: The score that an instance must pass. The default is 0.5.
            max_instances: For each prompt. The default is 50.
            dedupe_iou: Of two phrases' masks with a greater IoU, keep only the better.
            input_size: Refuse to run unless the model sees images at this size.

        Raises:
            InputError: An argument has the wrong type, shape or value.
        """
        return _segment(self._open(), image, None, _with_phrases(query, phrases))
