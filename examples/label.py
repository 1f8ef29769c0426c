"""Turns boxes into masks, and saves them as COCO records."""

import json
from pathlib import Path

from tapetum import Sam

EYES = [[135, 85, 210, 150], [290, 105, 350, 165]]
NOSE = [230, 220, 300, 270]

with Sam.from_pretrained() as sam:
    out = sam("cat.jpg", boxes=[*EYES, NOSE])
records = out.to_coco(image_id=1, category_id=[1, 1, 2])
Path("labels.json").write_text(json.dumps(records))
out.plot().save("labels.png")
print(out)
