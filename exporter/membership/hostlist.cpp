#include "exporter/membership/hostlist.hpp"
