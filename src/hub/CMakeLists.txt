find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
tapetum_layer(hub USES tapetum_base LIBRARIES CURL::libcurl OpenSSL::Crypto
              TEST_LIBRARIES OpenSSL::Crypto)
