"""Draws the mask under one click."""

from tapetum import Sam

with Sam.from_pretrained() as sam:
    out = sam("cat.jpg", points=[[220, 150]])
print(out)
out.plot().save("mask.png")
