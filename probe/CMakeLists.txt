fabricprobe_module(base fmt::fmt tl::expected)
fabricprobe_module(hardware base spdlog::spdlog PkgConfig::hwloc)
fabricprobe_module(verbs hardware PkgConfig::ibverbs)
fabricprobe_module(measure verbs)
