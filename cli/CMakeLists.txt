file(GLOB shared_sources CONFIGURE_DEPENDS *.cpp dialect/*.cpp remote/*.cpp)
list(FILTER shared_sources EXCLUDE REGEX "/command_line[^/]*$|main.cpp$")
add_library(drover_cli STATIC ${shared_sources}
  condor/submit_file.cpp condor/translation.cpp
  lsf/translation.cpp sge/translation.cpp
  pbs/accounting.cpp pbs/attributes.cpp pbs/extensions.cpp pbs/nodes.cpp pbs/program.cpp
  pbs/resource_list.cpp pbs/site.cpp pbs/site_table.cpp pbs/statements.cpp pbs/translation.cpp
  pbs/values.cpp
  slurm/resources.cpp slurm/translation.cpp slurm/values.cpp)
target_link_libraries(drover_cli PUBLIC drover_transport nlohmann_json::nlohmann_json)

add_executable(drover
  command_line.cpp command_line_admin.cpp command_line_cluster.cpp command_line_jobs.cpp main.cpp)
target_link_libraries(drover PRIVATE drover_quick_client drover_cli CLI11::CLI11)

foreach(program courier rsh)
  add_executable(drover-${program} remote/${program}_main.cpp)
  target_link_libraries(drover-${program} PRIVATE drover_cli)
endforeach()

add_executable(drover-doctor doctor/cluster_checks.cpp doctor/host_checks.cpp doctor/main.cpp)
target_link_libraries(drover-doctor PRIVATE drover_cli drover_config CLI11::CLI11)

add_executable(drover-web
  web/cluster_api.cpp web/exchange.cpp web/http.cpp web/jobs_api.cpp web/main.cpp web/metrics.cpp
  web/routes.cpp web/site.cpp)
target_link_libraries(drover-web
  PRIVATE drover_cli drover_daemon PkgConfig::microhttpd prometheus-cpp::core)
add_dependencies(drover-web dashboard)

add_executable(drover-scribe scribe/letter.cpp scribe/main.cpp)
target_link_libraries(drover-scribe PRIVATE drover_cli)

add_library(drover_logs STATIC sim/sources.cpp)
target_link_libraries(drover_logs PUBLIC drover_cli drover_config CLI11::CLI11 PRIVATE ZLIB::ZLIB)

add_executable(drover-sim sim/main.cpp sim/report.cpp sim/results.cpp)
target_link_libraries(drover-sim PRIVATE drover_logs pugixml::pugixml)

add_executable(drover-import
  import/configuration.cpp import/findings.cpp import/main.cpp import/maui.cpp
  import/maui_credentials.cpp import/maui_file.cpp import/past_jobs.cpp import/torque_files.cpp
  import/torque_job.cpp import/waiting_jobs.cpp)
target_link_libraries(drover-import PRIVATE drover_logs pugixml::pugixml)

add_dialect(torque
  COMMANDS pbsdsh pbsnodes qalter qdel qdisable qenable qhold qmgr qmove qnodes qorder qrerun qrls
           qrun qselect qsig qstart qstat qstop qsub tracejob
  SOURCES pbs/job_changes.cpp pbs/job_controls.cpp pbs/layouts.cpp pbs/main.cpp pbs/pbsdsh.cpp
          pbs/pbsnodes.cpp pbs/qmgr.cpp pbs/qselect.cpp pbs/qstat.cpp pbs/qsub.cpp pbs/records.cpp
          pbs/tracejob.cpp)
target_link_libraries(drover-torque PRIVATE pugixml::pugixml)

add_dialect(maui
  COMMANDS canceljob checkjob checknode diagnose releaseres setres setspri showbf showq showres
           showstart showstats
  SOURCES maui/diagnose.cpp maui/jobs.cpp maui/main.cpp maui/reservations.cpp maui/showq.cpp
          maui/showstats.cpp)

add_dialect(slurm
  COMMANDS sacct sbatch scancel scontrol sinfo squeue srun
  SOURCES slurm/columns.cpp slurm/controls.cpp slurm/job_fields.cpp slurm/jobs.cpp slurm/main.cpp
          slurm/sacct.cpp slurm/sbatch.cpp slurm/sinfo.cpp slurm/squeue.cpp slurm/srun.cpp
          slurm/step.cpp slurm/step_gpus.cpp slurm/task.cpp)

add_dialect(lsf COMMANDS bjobs bkill bsub SOURCES lsf/main.cpp)
