#!/usr/bin/env bats
# The short form of tests/soak/run.

load ../soak/soak

# bats test_tags=slow
@test "one mishap of each kind gives no false port fault, and leaks nothing" {
  soak 0 1
}
