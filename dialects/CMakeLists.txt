add_folder(dialects USES core os planner config transport client
  POSIX_ONLY dialects/common/commands/ dialects/sge/commands/ dialects/pbs/site/ dialects/pbs/status/
  EXCLUDE "dialects/(pbs|slurm|lsf)/commands/" "dialects/(maui|import|scribe)/")
target_link_libraries(drover_dialects PUBLIC pugixml::pugixml CLI11::CLI11)
if(WIN32)
  return()
endif()

add_program(drover-scribe dialects/scribe drover_dialects)
add_program(drover-import dialects/import drover_dialects)

add_dialect(torque dialects/pbs/commands
  pbsdsh pbsnodes qalter qdel qdisable qenable qhold qmgr qmove qnodes qorder qrerun qrls qrun qselect
  qsig qstart qstat qstop qsub tracejob)
add_dialect(maui dialects/maui
  canceljob checkjob checknode diagnose releaseres setres setspri showbf showq showres showstart
  showstats)
add_dialect(slurm dialects/slurm/commands
  sacct sacctmgr salloc sbatch scancel scontrol seff sinfo squeue srun sshare sstat)
add_dialect(lsf dialects/lsf/commands bjobs bkill bsub)
