tapetum_layer(cpu USES tapetum_compiler)
