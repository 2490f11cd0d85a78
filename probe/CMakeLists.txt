fabricprobe_module(base fmt::fmt tl::expected)
fabricprobe_module(hardware base spdlog::spdlog PkgConfig::hwloc)
