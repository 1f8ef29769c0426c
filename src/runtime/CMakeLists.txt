tapetum_layer(runtime USES tapetum_cpu)
