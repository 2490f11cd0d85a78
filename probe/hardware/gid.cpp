#include "probe/hardware/gid.hpp"
