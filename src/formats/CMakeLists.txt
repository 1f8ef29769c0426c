tapetum_layer(formats USES tapetum_graph)
