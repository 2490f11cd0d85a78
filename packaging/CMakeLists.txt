include(GNUInstallDirs)
set(data ${CMAKE_INSTALL_DATADIR}/fabricprobe)

install(TARGETS fabricprobe fabricprobe-neighbors)
# systemd looks in lib/, also where libraries go to lib64/.
install(FILES systemd/fabricprobe.service systemd/fabricprobe-neighbors.service DESTINATION lib/systemd/system)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME fabricprobe.conf)
install(FILES config.yaml systemd/nvidia.conf DESTINATION ${data}/examples)
install(FILES manual/fabricprobe.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES manual/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME fabricprobe)
install(PROGRAMS slurm/prolog slurm/epilog slurm/health-check DESTINATION ${data}/slurm)
install(PROGRAMS self-test DESTINATION ${data})
install(FILES slurm/common.sh DESTINATION ${data}/slurm)
install(DIRECTORY ../dashboards/prometheus ../dashboards/alertmanager DESTINATION ${data})
install(DIRECTORY ../dashboards/grafana/dashboards ../dashboards/grafana/provisioning DESTINATION ${data}/grafana)
install(DIRECTORY ../docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

if(FABRICPROBE_BUNDLED_LICENSES)
  install(DIRECTORY ${FABRICPROBE_BUNDLED_LICENSES} DESTINATION ${CMAKE_INSTALL_DOCDIR})
endif()

# Only the packages write to /etc: they know how to keep an operator's changes, and `cmake --install` does not.
install(FILES config.yaml DESTINATION /etc/fabricprobe COMPONENT conffile EXCLUDE_FROM_ALL)

include(packages.cmake)
