tapetum_layer(graph USES tapetum_base)
