tapetum_layer(base USES fmt::fmt nlohmann_json::nlohmann_json Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS TAPETUM_VERSION="${PROJECT_VERSION}")
