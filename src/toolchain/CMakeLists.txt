tapetum_layer(toolchain USES tapetum_catalog)
