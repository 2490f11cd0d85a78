#include "exporter/config/keys.hpp"
