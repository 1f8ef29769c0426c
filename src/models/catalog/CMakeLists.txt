tapetum_layer(catalog USES tapetum_bevformer tapetum_sam)
