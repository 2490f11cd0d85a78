fabricprobe_module(membership base nlohmann_json::nlohmann_json)
fabricprobe_module(config membership hardware yaml-cpp OpenSSL::Crypto)
