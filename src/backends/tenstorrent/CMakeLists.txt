tapetum_layer(tenstorrent USES tapetum_cpu)
