file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fleet_sim ${sources})
target_link_libraries(fleet_sim PRIVATE node_status sweeper)
set_target_properties(fleet_sim PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Sizes that take a fraction of a second each. The script `benchmark` runs the large ones.
function(fabricprobe_simulation scenario nodes length)
  foreach(topology on off)
    add_test(NAME sim.${scenario}.topology-${topology}
             COMMAND fleet_sim ${scenario} --nodes ${nodes} --length ${length} --topology ${topology} ${ARGN})
    set_tests_properties(sim.${scenario}.topology-${topology} PROPERTIES TIMEOUT 300)
  endforeach()
endfunction()

# Of 51 ports, two late ones would already miss the 98%, and any change of the code deals new cards.
fabricprobe_simulation(ports 128 1m --spare 3)
fabricprobe_simulation(intermittent 40 1m)
fabricprobe_simulation(near-the-mark 40 10m)
fabricprobe_simulation(dead-path 40 2m)
fabricprobe_simulation(one-slow-uplink 40 10m)
fabricprobe_simulation(slow-uplinks 40 10m)
fabricprobe_simulation(slow-leaf 40 4m)
fabricprobe_simulation(slow-rail 40 4m)
fabricprobe_simulation(slow-host 40 3m)
fabricprobe_simulation(healthy 40 20m --bursts 10m)
fabricprobe_simulation(busy 64 3m)
fabricprobe_simulation(check 40 1m)
fabricprobe_simulation(scale-bad-port 301 1m)
