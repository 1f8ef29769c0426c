tapetum_layer(catalog USES tapetum_sam)
