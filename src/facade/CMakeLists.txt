tapetum_layer(facade USES tapetum_toolchain)
