tapetum_layer(sam USES tapetum_models_common tapetum_media)
# Too small to be worth a unit of its own.
file(GLOB serving serving/*.cpp)
set_source_files_properties(${serving} PROPERTIES UNITY_GROUP sam)
