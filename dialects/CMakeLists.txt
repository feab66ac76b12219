add_folder(dialects USES core os planner config transport client
  POSIX_ONLY /commands/ dialects/pbs/site/ dialects/maui/ dialects/import/ dialects/scribe/)
target_link_libraries(drover_dialects PRIVATE pugixml::pugixml)
if(WIN32)
  return()
endif()

add_program(drover-scribe dialects/scribe/main.cpp drover_dialects)
add_program(drover-import dialects/import/main.cpp drover_dialects)

add_dialect(torque dialects/pbs/commands/main.cpp
  pbsdsh pbsnodes qalter qdel qdisable qenable qhold qmgr qmove qnodes qorder qrerun qrls qrun qselect
  qsig qstart qstat qstop qsub tracejob)
add_dialect(maui dialects/maui/main.cpp
  canceljob checkjob checknode diagnose releaseres setres setspri showbf showq showres showstart
  showstats)
add_dialect(slurm dialects/slurm/commands/main.cpp sacct sbatch scancel scontrol sinfo squeue srun)
add_dialect(lsf dialects/lsf/commands/main.cpp bjobs bkill bsub)
