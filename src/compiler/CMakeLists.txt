tapetum_layer(compiler USES tapetum_graph)
