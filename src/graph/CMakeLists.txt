tapetum_layer(graph USES tapetum_base)

# Whole models run on these references, and at -O2 GCC leaves loops of unknown length scalar.
set_source_files_properties(operators/convolution.cpp operators/matrix.cpp
                            PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
